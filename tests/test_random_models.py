"""Random networks that combine all features give the same bits on every kernel, however they are run.

A network takes about ten seconds, so each test tries one. Set SPIKENET_TEST_EXAMPLES to search further.
"""

import os
from itertools import pairwise
from random import Random

import pytest
from conftest import KERNELS
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st
from random_models import REALIZATIONS, SYNAPSES, pick, random_changes, random_network

import spikenet as sn

STEPS = 24
EXAMPLES = int(os.environ.get("SPIKENET_TEST_EXAMPLES", "1"))


def state_in_row(sim, row):
    """The bits of all variables of the cells and synapses of one realization."""
    models = {name: cells.model for name, cells in sim.network.populations.items() if name in ("a", "b")}
    models |= {name: edges.state.model for name, edges in sim.network.plastic.items()}
    return {(name, x): sim.get(name, x)[row].tobytes() for name in models for x in models[name].equations.variables}


def check(random, kinds, variants, checkpoint):
    """Compares the reference with a variant whose run is also cut, saved, and resumed in smaller divisions."""
    net, variant = random_network(random, kinds), pick(random, "variant", variants)
    options = {"seed": pick(random, "seed", range(99)), "precision": pick(random, "precision", ["float32", "float64"])}
    cut_at, changed_at = pick(random, "cut at", range(1, 7)), pick(random, "changed at", range(7, 16))
    saved_at = pick(random, "saved at", [changed_at + 3, changed_at, STEPS - 1])
    calls, row = random_changes(random, kinds, changed_at), pick(random, "row", range(REALIZATIONS))
    note(f"changes: {calls}")

    def run_through(sim, *steps):
        results = []
        for start, stop in pairwise(steps):
            results.append(sim.run((stop - start) * net.dt, progress=False))
            for method, *arguments in calls if start < stop == changed_at else ():
                getattr(sim, method)(*arguments)
        return results

    plain = sn.Simulation(net, REALIZATIONS, device="reference", **options)
    expected = sn.Result.concatenate(run_through(plain, 0, changed_at, STEPS))
    assert plain.get("a", "count").any()

    with variant.in_force():
        sim = sn.Simulation(net, REALIZATIONS, **options, **variant.options)
        results = run_through(sim, 0, cut_at, changed_at, saved_at)
        sim.save(checkpoint, overwrite=True)
        sim = sn.Simulation.load(checkpoint, division_size=2, **variant.options)
        results += run_through(sim, saved_at, STEPS)
    assert sn.Result.concatenate(results).digest() == expected.digest()
    sim.save(checkpoint, overwrite=True)
    assert state_in_row(sn.Simulation.load(checkpoint, [row], device="reference"), 0) == state_in_row(plain, row)


@pytest.mark.parametrize(("half", "first_seed"), [(0, 26), (1, 50)])
def test_kernels_cuts_checkpoints_and_divisions_change_nothing(device, tmp_path, half, first_seed):
    """The two halves have every kind of synapse between them. The first seeds give varied cells and wiring."""
    if half and EXAMPLES == 1 and "Portable" in device.name:
        pytest.skip("PoCL takes twice as long to compile, so it has the second half only in a longer search")
    variants = [variant for variant in KERNELS if variant.device is device]

    # A smaller seed gives no simpler network, so there is nothing to shrink.
    @settings(max_examples=EXAMPLES, phases=[Phase.generate])
    @given(st.integers(first_seed, 2**32))
    def agrees(seed):
        check(Random(seed), list(SYNAPSES)[half::2], variants, tmp_path / "checkpoint.h5")

    agrees()
