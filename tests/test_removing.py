"""A network stays consistent when parts are taken out, and a simulation's does not change at all."""

import copy

import pytest

import spikenet as sn
from spikenet.units import Hz, ms, nS, pA


def built(extras):
    net = sn.Network()
    cells = net.population("cells", 4, sn.models.LIFExp().extended("i_gap : pA"), i_ext=2000 * pA)
    net.record(cells, "v")
    if extras:
        noise, reward = (net.poisson_source(name, 4, 2000 * Hz) for name in ("noise", "reward"))
        synapse = sn.Synapse(on_modulator="w += 1*pA", w_max=90 * pA)
        net.connect(noise, cells, "i_e", sn.AllToAll(), weight=9 * pA, synapse=synapse, modulator=reward, name="rule")
        net.couple(cells, sn.Lattice(4), sn.junctions.Ohmic(1 * nS), name="gaps")
        net.poisson_input(cells, "i_e", rate=5000 * Hz, weight=9 * pA, name="drive")
        net.record("rule", "w")
        net.record_spikes(noise)
    return net


def remove_extras(net):
    net.remove("noise", net["rule"], ["reward", "gaps"], net["drive"])


def test_what_is_left_runs_and_is_saved_as_if_nothing_else_had_been_there(simulate, tmp_path):
    net = built(extras=True)
    earlier = simulate(net)
    remove_extras(net)
    for sim, extras in ((earlier, True), (simulate(net), False)):
        expected = simulate(built(extras)).run(3 * ms).digest()
        sim.save(tmp_path / "a.h5")
        assert sim.run(3 * ms).digest() == expected
        assert sn.Simulation.load(tmp_path / "a.h5", device="reference").run(3 * ms).digest() == expected


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda net: ["drive", "cells"], "only together with 'rule', 'gaps'"),
        (lambda net: ["noise"], "only together with 'rule'"),
        (lambda net: ["reward"], "only together with 'rule'"),
        (lambda net: ["drive", "nois"], "Did you mean 'noise'"),
        (lambda net: [net["noise"][:2]], "only a whole part"),
        (lambda net: [net["rule"][:2]], "only a whole part"),
        (lambda net: [built(True)["drive"]], "another network"),
        (lambda net: built(True).probes, "another network"),
    ],
)
def test_a_refused_removal_changes_nothing(parts, message):
    before = (net := built(extras=True))._members
    with pytest.raises(sn.InputError, match=message):
        net.remove(*parts(net))
    assert net._members == before


def test_a_recording_can_be_removed_and_a_removed_part_not_used():
    net = built(extras=False)
    cells = net["cells"]
    net.remove(net.record(cells, "i_e"))
    assert [each.text for each in net.probes] == ["v"]
    net.remove(cells)
    assert net._members == []
    with pytest.raises(sn.InputError, match="removed"):
        net.record(cells, "v")


def test_a_simulations_network_can_be_changed_only_in_a_copy(reference):
    net = reference(built(extras=True)).network
    before = net._members
    for change in (
        lambda: net.remove("drive"),
        lambda: net.record("cells", "i_e"),
        lambda: net.poisson_source("more", 1, 1 * Hz),
        lambda: net.inputs.pop("drive"),
        lambda: setattr(net, "clock", sn.Network(1 * ms).clock),
    ):
        with pytest.raises(sn.InputError, match="cannot be changed"):
            change()
    for twin in (copy.copy(net), copy.deepcopy(net)):
        remove_extras(twin)
        assert (len(twin._members), net._members) == (2, before)
