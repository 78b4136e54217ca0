"""Each mistake is refused at the call that made it, with the object and the value in the message."""

from types import SimpleNamespace

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA

NAN = float("nan")


def connect(w, variable="g_e", wiring=None, **options):
    return w.net.connect(w.cells, w.cells, variable, wiring or sn.AllToAll(), **{"weight": 1 * nS} | options)


def add(w, **values):
    return w.net.population("new", 3, sn.models.LIFConductance(), **values)


CASES = [
    (lambda w: sn.Network(dt=0.1), sn.UnitError, "dt needs a unit like ms, but 0.1 has no unit"),
    (lambda w: sn.Network(dt=0 * ms), sn.InputError, "dt must be positive"),
    (lambda w: add(w, v=-60), sn.UnitError, "'v' of population 'new' needs a unit like mV, but -60 has no unit"),
    (lambda w: add(w, v=5 * nS), sn.UnitError, "5 nS is in nS"),
    (lambda w: add(w, v=sn.Normal(0, 1)), sn.UnitError, r"Normal\(mean=0, std=1\) has no unit"),
    (lambda w: add(w, V=0 * mV), sn.UnknownNameError, "'new' has no variable or parameter 'V'. Did you mean 'v'"),
    (lambda w: add(w, v=[1, 2] * mV), sn.InputError, r"3 values, but has shape \(2,\)"),
    (lambda w: add(w, v=[1, NAN, 3] * mV), sn.InputError, r"must be finite, but is nan at \[1\]"),
    (lambda w: add(w, v=None), sn.InputError, "must be a number"),
    (lambda w: add(w, v=[[1 * mV], [1 * mV, 2 * mV]]), sn.InputError, "rows of different lengths"),
    (lambda w: add(w, refractory=-1 * ms), sn.InputError, "'refractory' .* must not be negative, but got -1 ms"),
    (lambda w: add(w, v=sn.Sampled([1] * mV, 1 * ms)), sn.InputError, "changed by its model"),
    (lambda w: add(w, i_ext=sn.Sampled([1] * pA, 0.25 * ms)), sn.InputError, "multiple of dt = 0.1 ms, not 0.25"),
    (lambda w: add(w, i_ext="t/ms*pA"), sn.EquationError, "cannot depend on time"),
    (lambda w: w.net.population("cells", 1, sn.models.AdEx()), sn.InputError, "already has something named 'cells'"),
    (lambda w: w.net.population("new", 2.5, sn.models.AdEx()), sn.InputError, "size of population 'new'.*not 2.5"),
    (lambda w: w.net.population("new", 2, sn.models.AdEx), sn.InputError, "Call it"),
    (lambda w: sn.models.LIFExp(tau=1 * ms), sn.UnknownNameError, "LIFExp has no parameter 'tau'"),
    (lambda w: sn.models.LIFExp(tau_m=10), sn.UnitError, "'tau_m' of LIFExp needs a unit like ms"),
    (lambda w: sn.Uniform(2 * mV, 1 * mV), sn.InputError, "low is above high"),
    (lambda w: sn.Normal(1 * mV, 1 * ms), sn.UnitError, "std of Normal needs a unit like mV"),
    (lambda w: sn.Normal(1, 0.1) * pA, sn.InputError, "put units and signs on its arguments"),
    (lambda w: sn.Uniform(0, 1 * pA), sn.UnitError, "low of Uniform needs a unit like pA"),
    (lambda w: add(w, v=[0, 1 * mV, 2 * mV]), sn.UnitError, "needs a unit like mV, but 0 has no unit"),
    (lambda w: w.cells[[1, [2, 3]]], sn.InputError, "list of whole numbers"),
    (lambda w: w.net.spike_source("new", 1, times=1 * ms), sn.InputError, "both ids and times"),
    (lambda w: w.sim.set(w.cells, "c_m", 0 * sn.units.pF), sn.InputError, "divide by zero .*'c_m'"),
    (lambda w: sn.FixedProbability(2), sn.InputError, "from 0 to 1, not 2"),
    (lambda w: w.cells[4], sn.OutOfRangeError, "index 4 is outside cells, which has 4"),
    (lambda w: w.cells[:5], sn.OutOfRangeError, "index 5 is outside cells"),
    (lambda w: w.cells[[1, 1]], sn.InputError, "neuron 1 more than once"),
    (lambda w: w.cells[[0.5]], sn.InputError, "whole numbers"),
    (lambda w: connect(w, "ge"), sn.UnknownNameError, "Did you mean 'g_e'"),
    (lambda w: connect(w, "g_l"), sn.InputError, "'g_l' of population 'cells' is constant"),
    (lambda w: connect(w, weight=6), sn.UnitError, "weight of projection 'cells->cells.g_e' needs a unit like nS"),
    (lambda w: connect(w, weight=np.ones(5) * nS), sn.InputError, r"16 values or a matrix of shape \(4, 4\)"),
    (lambda w: connect(w, delay=-0.5 * ms), sn.InputError, "delay .* must not be negative, but got -0.5 ms"),
    (lambda w: connect(w, delay=sn.Normal(1 * ms, 1 * ms)), sn.InputError, "TruncatedNormal"),
    (lambda w: connect(w, delay=1e5 * ms), sn.InputError, "past the limit of 65,535 steps"),
    (
        lambda w: connect(w, wiring=sn.Edges([0], [4])),
        sn.OutOfRangeError,
        "post of Edges must be from 0 to 3, but holds 4",
    ),
    (lambda w: connect(w, wiring=0.1), sn.InputError, "must be a rule"),
    (lambda w: sn.Edges([0, -1], [0, 0]), sn.OutOfRangeError, "holds -1"),
    (lambda w: sn.Edges([0, 1], [0, 0, 0]), sn.InputError, "not 2 and 3"),
    (lambda w: w.net.connect(w.cells[:2], w.cells, "v", sn.OneToOne(), weight=1 * mV), sn.InputError, "not 2 and 4"),
    (lambda w: w.net.connect(w.cells, "in", "v", sn.AllToAll(), weight=1), sn.InputError, "'in' is a source"),
    (
        lambda w: w.net.connect(w.cells[0], w.cells, "v", sn.FixedInDegree(1), weight=1 * mV, self_connections=False),
        sn.InputError,
        "no partner",
    ),
    (lambda w: sn.Network().record_spikes(w.cells), sn.InputError, "another network"),
    (lambda w: w.net.record_spikes("cels"), sn.UnknownNameError, "Did you mean 'cells'"),
    (lambda w: w.net.record(w.cells, "u"), sn.UnknownNameError, "'u' is not a variable"),
    (lambda w: w.net.record(w.cells, "v", start=2 * ms, stop=1 * ms), sn.InputError, "not after its start"),
    (lambda w: w.net.spike_source("new", 2, [2], [1] * ms), sn.OutOfRangeError, "ids of spike source 'new'"),
    (lambda w: w.net.spike_source("new", 2, [0, 1], [1] * ms), sn.InputError, "one time for each id"),
    (lambda w: w.net.spike_source("new", 2, [0], [-1] * ms), sn.InputError, "must not be negative"),
    (lambda w: w.net.poisson_source("new", 2, -5 * Hz), sn.InputError, "but got -5 Hz"),
    (
        lambda w: w.net.pulses(w.cells, "v", amplitude=1 * mV, start=0 * ms, width=1 * ms),
        sn.InputError,
        "drive a current",
    ),
    (
        lambda w: w.net.pulses(w.cells, "i_ext", amplitude=1 * pA, start=0 * ms, width=0.01 * ms),
        sn.InputError,
        "less than",
    ),
    (lambda w: sn.Simulation(sn.Network()), sn.InputError, "no populations"),
    (lambda w: sn.Simulation(w.net, 0), sn.InputError, "realizations must be a whole number"),
    (lambda w: sn.Simulation(w.net, [1, 1]), sn.InputError, "none twice"),
    (lambda w: sn.Simulation(w.net, seed=-1), sn.InputError, "seed"),
    (lambda w: sn.Simulation(w.net, precision="double"), sn.InputError, "'float32' or 'float64', not 'double'"),
    (lambda w: sn.Simulation(w.net, schedule="steped"), sn.InputError, "Did you mean 'stepped'"),
    (lambda w: sn.Simulation(w.net, device="abacus"), sn.DeviceError, "matches 'abacus'. There are: reference"),
    (lambda w: w.sim.run(100), sn.UnitError, "duration needs a unit like ms"),
    (lambda w: w.sim.run(-1 * ms), sn.InputError, "must not be negative"),
    (lambda w: w.sim.run(0.01 * ms), sn.InputError, "less than half a step"),
    (lambda w: w.sim.set(w.cells, "v", np.ones((3, 4)) * mV), sn.InputError, r"\(2, 4\), not \(3, 4\)"),
    (lambda w: w.sim.set(w.cells, "v", w.sim.get(w.cells, "v")), sn.UnitError, "has no unit"),
    (lambda w: w.sim.get(w.cells, "w"), sn.UnknownNameError, "no variable or parameter 'w'"),
    (lambda w: w.sim.inject("in", 0, 0.5 * ms), sn.InputError, "0.5 ms is in the past; the time is 1"),
    (lambda w: w.sim.inject(w.cells, 0, 2 * ms), sn.InputError, "not a spike source"),
    (lambda w: w.result.spikes(w.cells, realization=2), sn.InputError, r"no realization 2; these were run: \[0, 1\]"),
    (lambda w: w.net.run_regularly(w.cells, "v = 0*mV", dt=1 * ms), sn.UnknownNameError, "no dt=. Write every="),
    (lambda w: w.net.record(w.cells, "v", record=True), sn.UnknownNameError, "no record=. Give a selection"),
    (lambda w: w.net.record(w.cells, "v", evry=1 * ms), sn.UnknownNameError, "no evry=. Did you mean 'every'"),
    (lambda w: w.net.connect(w.cells, w.cells, "v", p=0.1), sn.UnknownNameError, "no p=. Give sn.FixedProbability"),
    (lambda w: connect(w, on_pre="g_e += w"), sn.UnknownNameError, "no on_pre=. That belongs to the synapse"),
    (lambda w: add(w, threshold="v > 0*mV"), sn.UnknownNameError, "no threshold=. That belongs to the model"),
    (lambda w: add(w, refractory=1 * ms, u=0), sn.UnknownNameError, "no variable or parameter 'u'"),
    (lambda w: sn.Neuron("v : 1", namespace={}), sn.UnknownNameError, "Neuron takes no namespace=. Give the values"),
    (lambda w: sn.Synapse(on_event="burst"), sn.UnknownNameError, "no on_event=. Connect from a net.event_source"),
    (lambda w: sn.Synapse(delay=1 * ms), sn.UnknownNameError, "no delay=. Give the delay to net.connect"),
    (lambda w: sn.Sampled([1], dt=1 * ms), sn.UnknownNameError, "Sampled takes no dt=. Write every="),
    (lambda w: sn.Simulation(w.net, dt=1 * ms), sn.UnknownNameError, "Simulation takes no dt=. All share"),
    (lambda w: w.sim.run(1 * ms, report="text"), sn.UnknownNameError, "run takes no report=. Write progress=True"),
    (lambda w: w.result.spikes("in"), sn.InputError, "spikes of in were not recorded"),
    (lambda w: w.result.trace(w.cells, "v"), sn.UnknownNameError, "'v' of cells was not recorded"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), CASES, ids=[case[2][:40] for case in CASES])
def test_mistake(mistake, error, message):
    net = sn.Network()
    cells = net.population("cells", 4, sn.models.LIFConductance())
    net.spike_source("in", 2)
    net.record_spikes(cells)
    sim = sn.Simulation(net, 2, device="reference")
    with pytest.raises(error, match=message) as caught:
        mistake(SimpleNamespace(net=net, cells=cells, sim=sim, result=sim.run(1 * ms)))
    assert isinstance(caught.value, sn.SpikenetError)
    assert (list(net.populations), net.projections, net.inputs, len(net.probes)) == (["cells", "in"], {}, {}, 1)
