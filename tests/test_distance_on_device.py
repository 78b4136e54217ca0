"""A device finds the host's edges by distance, and gives expressions the host's weights and delays."""

import os
import re
import shutil
from hashlib import sha256

import numpy as np
import pytest
from variants import python

import spikenet as sn
from spikenet.backends import sampling
from spikenet.backends.opencl.memory import nearby
from spikenet.backends.opencl.memory.sampler import DeviceSampler
from spikenet.lowering.context import BuildContext
from spikenet.lowering.wiring.connectivity import Connectivity
from spikenet.lowering.wiring.synapse_table import SynapseTable
from spikenet.units import ms, mV, pA, um

RULE = sn.ByDistance("0.9 * exp(-d / (60*um))", within=50 * um)
# Constants travel as data, so all that have these forms share their kernels.
WEIGHT = "{}*pA * exp(-d / ({}*um)) + {}*pA".format
DELAY = "{}*ms + d * ({}*ms/um)".format
FALLING, SLOW = WEIGHT(90, 30, 1), DELAY(0.3, 0.02)


@pytest.fixture(autouse=True)
def _all_on_device(monkeypatch):
    monkeypatch.setattr(sampling, "FEWEST_ON_DEVICE", 300)
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)
    monkeypatch.setattr(nearby, "_ENTRIES_ON_CPU", 2000)
    monkeypatch.setattr(nearby, "_ENTRIES_ON_GPU", 2000)
    monkeypatch.setattr(nearby, "_ENTRIES_TO_SORT", 700)


def cells_in(net, name, size, positions=None, **placement):
    cells = net.population(name, size, sn.models.LIFExp(), v=-52 * mV, i_ext=np.linspace(900, 2000, size) * pA)
    net.place(cells, positions, **placement)
    net.record(cells, "v")
    return cells


def sheet():
    net = sn.Network()
    return net, cells_in(net, "sheet", 120, box=[200, 130] * um, periodic=True)


def every_kind():
    (net, a), rng = sheet(), np.random.default_rng(1)
    # Most of these lie in a clump, whose rows outgrow the room that the others need; some are laps outside the box.
    places = rng.normal(50, 4, (90, 3)) * np.where(rng.random((90, 1)) < 0.3, 9, 1)
    cube = cells_in(net, "cube", 90, places * um, box=[120, 120, 70] * um, periodic=[False, True, True])
    line = cells_in(net, "line", 100, np.arange(100) * 5 * um)
    near = net.connect(a, a, "i_e", RULE, weight=FALLING, delay=SLOW, self_connections=False, name="near")
    net.connect(a[:9:-2], a[20:], "i_i", RULE, weight=WEIGHT(-70, 20, 20), delay=SLOW, name="both signs")
    net.connect(a, a, "i_e", near, weight=WEIGHT(0, 20, 7.3), delay=DELAY(0.4, 0), name="all equal")
    net.connect(a, a, "v", RULE, weight=0.1 * mV, delay=SLOW, name="jumps")
    net.connect(a, a, "i_e", RULE, weight=FALLING, delay=SLOW, shared=False, name="unshared")
    net.connect(a, a, "i_e", RULE, weight=WEIGHT(90, 1, 0), delay=SLOW, name="listed: negligible")
    net.connect(a, a, "v", RULE, weight=0.1 * mV, delay=DELAY(0, 0.02), name="listed: some jump")
    net.connect(cube, cube, "i_e", RULE, weight=9 * pA, delay=0.3 * ms, name="uniform")
    mixed = "randn()*pA + rand()*i_ext_pre/99 + (j - i + (dz + x_post)/um) * pA/N_pre"
    net.connect(cube, cube[5:], "i_e", sn.FixedInDegree(9), weight=mixed, delay=sn.Uniform(0.3 * ms, ms), name="inward")
    net.connect(line, line, "i_e", RULE, weight="(64 + dx/um/2**13) * pA", delay=sn.Uniform(0.3 * ms, ms), name="grid")
    return net


def test_a_device_gives_the_references_synapses(fast, reference, tmp_path):
    net, digests = every_kind(), []
    sims = reference(net, 2, seed=3), fast(net, 2, seed=3)
    drawn = [each.recipe.wiring.label for each in sims[1]._loaded.engine.plan.fanouts if each.is_drawn]
    assert len(drawn) == 9 and not any("listed" in label for label in drawn)
    assert len({sim._loaded.engine.plan.shortest_lag for sim in sims}) == 1
    for sim in sims:
        digest = sha256()
        for name in net.projections:
            edges = sim.connections(name, realization=1)
            assert sim.count(name, realization=1) == len(edges.pre)
            digest.update(np.array([edges.pre, edges.post, edges.weight, edges.delay], "<f8").tobytes())
        assert digest.hexdigest()[:16] == "02570a85fcf2ac8c"
        digests.append([sim.run(4 * ms).digest()])
        sim.set("near", "weight", WEIGHT(5, 70, 2))
        sim.set("both signs", "delay", DELAY(0.5, 0.01))
        digests[-1] += [sim.get("near", "weight").tobytes(), sim.run(2 * ms).digest()]
    assert digests[0] == digests[1]
    sims[1].save(tmp_path / "state.h5")
    assert sn.Simulation.load(tmp_path / "state.h5", device="reference").run(ms).digest() == sims[0].run(ms).digest()


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_measured_weights_get_the_quantum_of_listed_ones(device, precision):
    """Their mean lies far from a power of two, on one, and above one by less than its sum cuts off."""
    if not device.has_doubles:
        pytest.skip("needs float64")
    net = sn.Network()
    cells = net.population("cells", 40, sn.models.LIFExp())
    for first, step in [(3.3, 0.1), (64 - 19.5 / 3, 1 / 3), (64 - 19.5 / 3 + 1e-9, 1 / 3), (64, 2**-12), (1e-5, 7)]:
        net.connect(cells, cells, "i_e", sn.AllToAll(), weight=f"({first!r} + {step!r} * j) * pA")
    listed = BuildContext(net.clock, np.dtype(precision), 1, np.arange(1))
    measured = listed.drawing_with(sampling.Sampling(lambda: DeviceSampler(device)))
    for projection in net.projections.values():
        tables = [
            SynapseTable(Connectivity(projection, x), projection.weight, None, False, x) for x in (listed, measured)
        ]
        assert [bool(table.recipe) for table in tables] == [False, True]
        assert tables[0].exponent == tables[1].exponent


@pytest.mark.parametrize(
    ("weight", "delay", "message"),
    [
        (WEIGHT(90, -0.01, 1), SLOW, "weights of .* must be finite"),
        (WEIGHT(0, -0.01, 1), SLOW, "weights of .* must be finite"),
        (FALLING, DELAY(-0.01, 0.02), "must not be negative"),
        (FALLING, DELAY(0.3, 200), "past the limit"),
    ],
)
def test_a_device_refuses_bad_values_as_the_host_does(fast, weight, delay, message):
    net, cells = sheet()
    net.connect(cells, cells, "i_e", RULE, weight=weight, delay=delay)
    with pytest.raises(sn.InputError, match=message):
        fast(net)


def test_a_device_refuses_a_probability_that_is_bad_only_between_the_samples(fast):
    net = sn.Network()
    cells = cells_in(net, "line", 100, np.arange(100) * 7 * um)
    net.connect(cells, cells, "i_e", sn.ByDistance("0.5 + (abs(d**2/um**2 - 49) < 1e-6)", within=50 * um), weight=pA)
    with pytest.raises(sn.InputError, match=r"is 1\.5 at 7 um"):
        fast(net)


UNDER_OCLGRIND = """
import spikenet as sn
from spikenet.backends import sampling
from spikenet.running import trial
from spikenet.units import um

trial.passes_trial = lambda *_: True  # It would take long to interpret.
sampling.FEWEST_ON_DEVICE, sampling.LEAST_WORTH_COMPILING = 50, 0
net = sn.Network()
cells = net.population("cells", 24, sn.models.LIFExp())
net.place(cells, [*range(18), *range(100, 700, 100)] * um)
net.connect(cells, cells, "i_e", sn.ByDistance(0.9, within=20 * um), weight="dx*pA/um", delay="d*ms/um")
print(sn.Simulation(net, seed=1, device="Oclgrind")._loaded.engine.plan.fanouts[0].is_drawn)
"""


@pytest.mark.oclgrind
def test_the_search_has_no_race_and_stays_in_bounds():
    if not shutil.which("oclgrind") and not os.environ.get("CI"):
        pytest.skip("needs Oclgrind")
    done = python(UNDER_OCLGRIND, "oclgrind", "--data-races", "--uniform-writes")
    reports = [line for line in done.stderr.splitlines() if not re.fullmatch(r"\d+ warnings? generated\.", line)]
    assert (done.stdout, reports) == ("True\n", [])
