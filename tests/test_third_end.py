"""Synapses with a third cell, such as an astrocyte. Brian2's side is in peers/."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import spikenet as sn
from spikenet.units import Hz, ms, um

BRIAN = json.loads((Path(__file__).parent / "peers" / "brian_astrocytes.json").read_text())
GLIA = sn.Neuron("Y : 1 \n x : 1 \n inverse = 1 / level : 1", {"level": 1})
SENSING = sn.Synapse("Y_third = w : 1 (summed) \n g_post = w*level_third : 1 (summed)")


def three(thirds=3, **values):
    net = sn.Network()
    sources, cells = net.spike_source("in", 2, [0, 1], 0 * ms), net.population("out", 3, sn.Neuron("g : 1"))
    return net, (sources, cells, "g"), net.population("glia", thirds, GLIA, **values)


def stepped(sim, steps=1):
    sim.run(steps * 0.1 * ms)
    return sim


def test_a_closed_loop_through_astrocytes_gives_brian_s_values(reference):
    net = sn.Network()
    sources = net.spike_source("in", 3, BRIAN["pre"][0], BRIAN["pre"][1] * ms)
    cells = net.population("cells", 2, sn.Neuron(BRIAN["cell"], method="rk4"))
    glia = net.population("glia", 2, sn.Neuron(BRIAN["astrocyte"], method="rk4"))
    model = sn.Synapse(BRIAN["synapse"] + "\n Y_third = y : 1 (summed)", on_pre=BRIAN["on_pre"], method="rk4")
    given = {"weight": BRIAN["weights"], "third": glia, "third_index": BRIAN["thirds"], "x": 1}
    owners = {"g": cells, "Y": glia, "G": glia}
    owners["bound"] = net.connect(sources, cells, "g", sn.AllToAll(), synapse=model, **given)
    for name, owner in owners.items():
        net.record(owner, name, every=3 * ms)
    result = reference(net).run(30 * ms)
    for name, owner in owners.items():
        assert np.max(BRIAN[name]) > 0.5
        np.testing.assert_allclose(result.trace(owner, name).values[0], BRIAN[name], atol=1e-5)


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (None, [0, 1, 2, 0, 1, 2]),
        (1, [1] * 6),
        (-1, [-1] * 6),
        ("i + j - 2", [-1, -1, 0, -1, 0, 1]),
        ("x_post // (20*um)", [0, 0, 2] * 2),
        ([2, 0, -1, 1, 1, 0], [2, 0, -1, 1, 1, 0]),
        ([[2, -1, 0]], [2, -1, 0] * 2),
    ],
)
def test_the_index_picks_each_synapse_s_cell_within_the_selection(reference, index, expected):
    net, ends, glia = three(4, level=[1, 10, 100, 1000])
    net.place("in", [[0], [0]] * um), net.place("out", [[0], [15], [45]] * um)
    weights, chosen = 2.0 ** np.arange(6), np.array([3, 1, 2])
    made = net.connect(*ends, sn.AllToAll(), weight=weights, synapse=SENSING, third=glia[chosen], third_index=index)
    sim, has_one = stepped(reference(net)), np.array(expected) >= 0
    assert sim.get(made, "third_index").tolist() == [expected]
    assert sim.get(made[1:3], "third_index").tolist() == [expected[1:3]]
    assert sim.connections(made).third.tolist() == expected
    assert sim.connections(made).third_ids.tolist() == np.where(has_one, chosen[expected], -1).tolist()
    assert sim.get(glia, "Y")[0].tolist() == np.bincount(chosen[expected], weights * has_one, 4).tolist()
    assert sim.get("out", "g")[0].tolist() == (weights * has_one * 10 ** chosen[expected]).reshape(2, 3).sum(0).tolist()


def test_the_plot_and_the_table_show_the_third_end(reference):
    net, ends, glia = three(4)
    net.connect(*ends, sn.AllToAll(), weight=1, synapse=SENSING, third=glia, third_index="j - 1")
    inputs = sn.plot.connectivity(reference(net), ax=Figure().subplots()).images[0].get_array()
    np.testing.assert_allclose(inputs.filled(0), [[0, 0, 0], [6 / 3, 0, 4 / 3], [4 / 4, 0, 0]])
    assert "out.g, with glia as third end" in net._repr_html_()


def test_without_a_third_cell_a_formula_reads_zero_and_values_can_be_set(reference):
    net, ends, glia = three(level=[2, 4, 8])
    model = sn.Synapse("seen = inverse_third : 1 \n g_post = seen : 1 (summed)")
    made = net.connect(*ends, sn.AllToAll(), weight=1, synapse=model, third=glia, third_index="j - 1")
    sim = stepped(reference(net))
    assert sim.get("out", "g").tolist() == [[0, 1, 0.5]]
    sim.set(glia, "level", 16)
    assert stepped(sim).get("out", "g").tolist() == [[0, 0.125, 0.125]]
    assert sim.get(made, "seen").tolist() == [[0, 0.0625, 0.0625] * 2]
    with pytest.raises(sn.InputError, match="part of its wiring"):
        sim.set(made, "third_index", 0)


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 1, 0, 2]])
def test_statements_change_the_third_cell_in_the_canonical_order(reference, order):
    net, ends, glia = three()
    pre, post, weight, index = np.array([[0, 0, 1, 1], [0, 2, 1, 2], [1, 2, 3, 4], [1, 1, -1, 1]])[:, order]
    model = sn.Synapse(on_pre="x_third = 10*x_third + w; Y_third += w")
    net.connect(*ends, sn.Edges(pre, post), weight=weight, synapse=model, third=glia, third_index=index)
    sim = stepped(reference(net), 2)
    assert [sim.get(glia, name).tolist() for name in "xY"] == [[[0, 124, 0]], [[0, 7, 0]]]
    assert sim.get("out", "g").tolist() == [[1, 3, 6]]


def test_state_that_reads_the_third_cell_is_each_synapse_s_own(reference):
    net, ends, glia = three(level=[1, 2, 3])
    model = sn.Synapse("n : 1", on_pre="n += level_third")
    made = net.connect(*ends, sn.AllToAll(), weight=1, synapse=model, third=glia)
    assert stepped(reference(net), 2).get(made, "n").tolist() == [[1, 2, 3] * 2]


@pytest.mark.parametrize(("index", "pick"), [(sn.PerRealization([0, 2]), 0), ("pick_post", sn.PerRealization([0, 2]))])
def test_the_index_can_differ_between_realizations(reference, index, pick):
    net, (sources, _, _), glia = three()
    cells = net.population("picking", 1, sn.Neuron("g : 1", {"pick": pick}))
    net.connect(sources, cells, "g", sn.AllToAll(), weight=1, synapse=SENSING, third=glia, third_index=index)
    assert stepped(reference(net)).get(glia, "Y").tolist() == [[2, 0, 0], [0, 0, 2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"third": None}, "names 'level_third', so it needs third="),
        ({"third": None, "synapse": sn.Synapse(on_pre="x_third += 1")}, "names 'x_third', so it needs third="),
        ({"third": None, "synapse": sn.Synapse("Y_third = w : 1 (summed)")}, "names 'Y_third', so it needs third="),
        ({"third": None, "third_index": 0}, "needs the cells too"),
        ({"synapse": None}, "without a synapse, connect takes no 'third'"),
        ({"synapse": sn.Synapse(on_pre="w += 1")}, "names no variable of it"),
        ({"third": "in"}, "has no variables"),
        ({}, "3 targets and 2 third cells"),
        ({"third_index": 2}, "reaches 2, but glia has 2 cells"),
        ({"third_index": "j"}, "reaches 2, but glia has 2 cells"),
        ({"third_index": "j / 2"}, "whole number, not 0.5"),
        ({"third_index": sn.Uniform(0, 2)}, r"floor\(rand\(\) \* 2\)"),
        ({"third_index": 0, "synapse": sn.Synapse(on_pre="level_third += 1")}, "is constant"),
        ({"third": "out", "synapse": sn.Synapse("g_third = w : 1 (summed)")}, "is a sum"),
        ({"third_index": 0, "synapse": sn.Synapse("y : 1", on_pre="x_third += y"), "y": "x_third"}, "cannot start"),
    ],
)
def test_refusals_say_what_to_write(reference, options, message):
    net, ends, glia = three(2)
    with pytest.raises(sn.InputError, match=message):
        net.connect(*ends, sn.AllToAll(), weight=1, **{"synapse": SENSING, "third": glia} | options)
        reference(net)


def test_the_third_cells_can_be_removed_only_with_the_synapses():
    net, ends, glia = three()
    net.connect(*ends, sn.AllToAll(), weight=1, synapse=SENSING, third=glia, name="tripartite")
    with pytest.raises(sn.InputError, match="only together with 'tripartite'"):
        net.remove(glia)


def everything():
    net = sn.Network()
    sources = net.poisson_source("sources", 9, 800 * Hz)
    model = sn.Neuron("dv/dt = (g - v)/ms : 1 \n dg/dt = -g/ms : 1 \n Y : 1", threshold="v > 0.5", reset="v = 0")
    cells = net.population("cells", 21, model)
    astrocyte = sn.Neuron("dG/dt = (Y - G)/tau : 1 \n Y : 1 \n x : 1 \n half = G/2 + 0.1 : 1", {"tau": 1 * ms})
    glia = net.population("glia", 19, astrocyte, tau=sn.PerRealization([1, 2, 3] * ms), G="rand()")
    looped = sn.Synapse(
        "dy/dt = (half_third*Y_third/9 - y)/ms : 1 \n Y_third = w*y : 1 (summed)",
        on_pre="r = rand()/(1 + G_third); y += r; g += w*r; x_third = 0.9*x_third + y",
    )
    given = {"third": glia[2:], "third_index": "floor(rand()*20) - 3", "delay": sn.Uniform(0 * ms, 0.4 * ms)}
    net.connect(sources, cells, "g", sn.FixedProbability(0.5), weight=0.5, synapse=looped, name="looped", **given)
    # These share their state by axon, and their third cells are among their sources and targets.
    shared = sn.Synapse("ds/dt = -s/ms : 1 \n Y_third = s*v_third : 1 (summed)", on_pre="s += 1")
    given = {"third": cells, "third_index": "(i + j) % 22 - 1"}
    net.connect(cells, cells, "g", sn.FixedInDegree(3), weight=0.1, synapse=shared, **given)
    net.record_spikes(cells)
    for part, name in ((glia, "G"), (glia, "x"), (cells, "Y"), ("looped", "y + G_third")):
        net.record(part, name)
    return net


def test_a_device_equals_the_reference(device, reference):
    result = sn.Simulation(everything(), device=device.handle).run(3 * ms)
    assert result.trace("cells").values.any() and result.trace("glia", "x").values.any()
    assert result.digest() == reference(everything()).run(3 * ms).digest()


def test_cuts_divisions_pickling_and_checkpoints_change_nothing(reference, tmp_path):
    whole, cut = reference(everything()), reference(pickle.loads(pickle.dumps(everything())), division_size=2)
    whole.run(0.9 * ms), cut.run(0.4 * ms), cut.run(0.5 * ms)
    for sim in (whole, cut):
        sim.set("glia", "tau", 0.5 * ms)
    cut.save(tmp_path / "cut.h5")
    resumed = sn.Simulation.load(tmp_path / "cut.h5", device="reference")
    assert resumed.run(1 * ms).digest() == whole.run(1 * ms).digest()
