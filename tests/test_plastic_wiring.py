"""Plastic synapses that a device has listed and sorted are those that the host would make."""

from samples import learned_by, state_of

import spikenet as sn
from spikenet.backends import sampling
from spikenet.backends.opencl.memory import arrangement
from spikenet.plan.recipes import WiringRecipe
from spikenet.units import ms, mV, pA

RULE = sn.synapses.STDP(a_plus=0.01 * mV, a_minus=0.012 * mV, w_max=0.2 * mV)


def driven_cells(net):
    cells = net.population("cells", 150, sn.models.LIFDelta(), v=sn.Uniform(-60 * mV, -50 * mV), i_ext=2000 * pA)
    net.record_spikes(cells)
    return cells


def every_rule():
    net = sn.Network()
    cells, drawn = driven_cells(net), {"weight": sn.Uniform(0 * mV, 0.2 * mV), "delay": sn.Uniform(0 * ms, 0.7 * ms)}
    for name, wiring, values in (
        ("in", sn.FixedInDegree(sn.Uniform(0, 20)), drawn),
        ("out", sn.FixedOutDegree(9), drawn),
        ("total", sn.FixedTotal(900), drawn),
        ("chance", sn.FixedProbability(0.2), drawn),
        ("all", sn.AllToAll(), {"weight": 0.01 * mV, "delay": 0.3 * ms}),
    ):
        net.connect(cells[7:], cells[:140][::-1], "v", wiring, synapse=RULE, name=name, **values)
        net.record(net[name][::99], "w")
    return net


def test_a_device_lists_and_sorts_every_rule_as_the_host_does(fast, reference, monkeypatch):
    def outcome(sim):
        first = sim.run(4 * ms).digest()
        sim.set("chance", "weight", sn.Uniform(0 * mV, 0.1 * mV))
        sim.normalize("in", 1 * mV)
        return first, sim.run(4 * ms).digest(), state_of(sim), learned_by(sim)

    expected = outcome(reference(every_rule(), 2))
    monkeypatch.setattr(sampling, "FEWEST_ON_DEVICE", 1)
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)
    monkeypatch.delattr(arrangement.HostArrangement, "rows")
    lister = WiringRecipe.draw_rows

    def only_for_the_trial(recipe, rows):
        assert "[7:" not in recipe.label
        return lister(recipe, rows)

    monkeypatch.setattr(WiringRecipe, "draw_rows", only_for_the_trial)
    assert outcome(fast(every_rule(), 2)) == expected
