"""What is learned has the same bits everywhere."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from conftest import on_all_kernels
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import learned_by, plastic, state_of

import spikenet as sn
from spikenet.backends.opencl.memory import calendar
from spikenet.backends.opencl.runtime import tuning
from spikenet.units import Hz, ms, mV, pA


def outcome(sim, duration=12 * ms):
    return sim.run(duration).digest(), state_of(sim), learned_by(sim)


def changed(sim):
    """With spikes that plastic synapses have yet to see."""
    sim.run(7 * ms)
    sim.normalize("pairs", 3 * mV)
    sim.set("reward", "tau_c", 30 * ms)
    sim.set("short", "weight", sn.Uniform(0 * pA, 2000 * pA))
    sim.set("inh", "learning", sn.PerRealization([1, 0, 1, 0]))
    sim.inject("given", [1], [7] * ms)
    return sim


@pytest.fixture(scope="module")
def expected_of_changed():
    return outcome(changed(sn.Simulation(plastic(), 3, device="reference")))


@on_all_kernels
def test_every_kernel_equals_the_reference(kernel, expected_of_changed):
    assert outcome(changed(sn.Simulation(plastic(), 3, **kernel))) == expected_of_changed


def test_float64_equals_the_reference(fast):
    verdict = sn.verify(plastic(), 15 * ms, 2, precision="float64", **fast.keywords)
    assert verdict, str(verdict)


def delayed():
    """Long enough delays for windows of several steps, and enough neurons for many groups."""
    net, delays = sn.Network(), sn.Uniform(0.5 * ms, 3 * ms)
    cells = net.population("cells", 333, sn.models.LIFDelta(), v=sn.Uniform(-65 * mV, -50 * mV), i_ext=800 * pA)
    rule = sn.synapses.STDP(a_plus=0.01 * mV, a_minus=0.01 * mV, w_max=0.2 * mV)
    net.connect(cells[5:], cells, "v", sn.FixedProbability(0.3), weight=0.1 * mV, delay=delays, synapse=rule, name="a")
    net.connect(cells, cells[:70], "v", sn.AllToAll(), weight=0.01 * mV, delay=0.7 * ms, synapse=rule, name="b")
    net.connect(cells, cells, "v", sn.FixedProbability(0.2), weight=-0.2 * mV, delay=1 * ms, name="static")
    net.record_spikes(cells)
    net.record(net["a"][::50], "w", every=0.3 * ms)
    return net


def with_groups(plan, device, schedule):
    shape = tuning.gpu_shape(plan, device, schedule)
    kernel = replace(shape.kernel, owns_targets=True, group=128, lanes=2, crews=2, has_calendars=True)
    return replace(shape, kernel=kernel, groups=3, window=5)


def in_many_waves(plan, device, schedule):
    with patch.object(tuning.GpuShapes, "one_wave", lambda _: None):
        shape = tuning.gpu_shape(plan, device, schedule)
    return replace(shape, kernel=replace(shape.kernel, local_header=False))


def in_rounds(plan, device, schedule):
    shape = tuning.gpu_shape(plan, device, "resident")
    return replace(
        shape, kernel=replace(shape.kernel, group=96, width=1, lanes=32, one_round=False, local_ring=0, crews=3)
    )


@pytest.mark.parametrize(
    "shape", [tuning.choose_shape, with_groups, in_many_waves, in_rounds], ids=lambda x: x.__name__
)
def test_every_way_to_share_out_the_synapses(device, reference, shape):
    """The second time, the calendars' lists are so short that many of them overflow."""
    expected = outcome(reference(delayed()), 25 * ms)
    for share in (calendar.SHARE_OF_ROWS, 0.004):
        with (
            patch.object(tuning, "choose_shape", shape),
            patch.multiple(calendar, SHARE_OF_ROWS=share, SPARE_ENTRIES=1),
        ):
            assert outcome(sn.Simulation(delayed(), device=device.handle, schedule="stepped"), 25 * ms) == expected


def test_plastic_input_lies_outside_the_ring_whatever_its_length(fast, reference):
    sims, sizes = [fast(delayed(), schedule="resident"), reference(delayed())], []
    for delay in (10 * ms, 20 * ms):
        for sim in sims:
            sim.set("static", "delay", delay)
        assert outcome(sims[0], 8 * ms) == outcome(sims[1], 8 * ms)
        sizes.append(sims[0].summary().memory["input on its way"])
    # Delays that were set have a receiver on either side of the integration. Both take 4 bytes for each cell and step.
    assert sizes[1] - sizes[0] == 2 * 4 * sims[0]._loaded.engine.buffers.layout.padded[0] * 100


def test_a_realization_learns_alike_in_any_batch_and_unrecorded(fast):
    together, alone = (changed(fast(plastic(record), numbers)) for record, numbers in ((True, 4), (False, [2])))
    for sim in (together, alone):
        sim.run(9 * ms)
    for name in together.network.plastic:
        assert np.array_equal(together.get(name, "w")[2], alone.get(name, "w")[0])
    assert len({row.tobytes() for row in together.get("voltage", "w")}) == 4


def test_cuts_divisions_and_checkpoints_change_nothing(fast, reference, tmp_path):
    whole, cut = changed(reference(plastic(), 3)), changed(fast(plastic(), 3, division_size=2))
    parts = []
    for duration, options in ((0.1, {"device": "reference"}), (3.3, {**fast.keywords, "schedule": "stepped"})):
        cut.save(tmp_path / "checkpoint.h5")
        cut = sn.Simulation.load(tmp_path / "checkpoint.h5", **options)
        parts.append(cut.run(duration * ms))
    parts.append(cut.run(8.6 * ms, to=tmp_path / "result.h5"))
    assert (sn.Result.concatenate(parts).digest(), state_of(cut), learned_by(cut)) == outcome(whole)
    cut.reset()
    assert learned_by(cut) == learned_by(reference(plastic(), 3))


def test_writing_back_what_was_read_changes_nothing(reference):
    sims = [changed(reference(plastic(), 2)) for _ in range(2)]
    for name in ("pairs", "short", "inh", "triplets", "voltage"):
        sims[0].set(name, "weight", sims[0].get(name, "weight", units=True))
    assert outcome(sims[0]) == outcome(sims[1])


def test_wiring_that_is_not_shared(reference):
    together, alone = (reference(plastic(shared=False), numbers) for numbers in (3, [2]))
    for sim in (together, alone):
        sim.run(9 * ms)
    assert len(together.connections("pairs", 0)) != len(together.connections("pairs", 2))
    assert np.array_equal(together.connections("pairs", 2).weight, alone.connections("pairs").weight)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 99),
    size=st.integers(1, 150),
    chance=st.sampled_from([0.01, 0.2, 1]),
    longest=st.sampled_from([0.1, 0.4, 9]),
    rate=st.sampled_from([0, 300, 15_000]),
    cuts=st.lists(st.integers(0, 50), min_size=1, max_size=3),
    schedule=st.sampled_from(["resident", "stepped"]),
)
def test_random_networks_equal_the_reference(fast, reference, seed, size, chance, longest, rate, cuts, schedule):
    net, rule = sn.Network(), sn.synapses.STDP(a_plus=0.1 * mV, a_minus=0.12 * mV, w_min=-1 * mV, w_max=1 * mV)
    cells = net.population("cells", size, sn.models.LIFDelta(), v=sn.Uniform(-60 * mV, -49 * mV), i_ext=2000 * pA)
    values = {"weight": sn.Uniform(-1 * mV, 1 * mV), "delay": sn.Uniform(0 * ms, longest * ms), "synapse": rule}
    for source in (cells, net.poisson_source("noise", 7, rate * Hz)):
        net.connect(source, cells, "v", sn.FixedProbability(chance), **values)
    sim, expected = fast(net, 2, seed=seed, schedule=schedule), reference(net, 2, seed=seed)
    for steps in cuts:
        sim.run(steps * 0.1 * ms)
    expected.run(sum(cuts) * 0.1 * ms)
    assert (state_of(sim), learned_by(sim)) == (state_of(expected), learned_by(expected))
