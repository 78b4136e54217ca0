"""What models that spell out their own step need: its number, its input, and values that are not finite."""

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

import spikenet as sn
from spikenet.algebra.expr import walk
from spikenet.units import Hz, ms

CONDITIONS = [
    "t_in_timesteps % 3 == 1 and t_in_timesteps < stop",
    "(t_in_timesteps - 7) % 4 == 1",
    *(f"t_in_timesteps {op} stop" for op in ("<", "<=", ">", ">=", "==", "!=")),
    "t_in_timesteps // 4 + t_in_timesteps % 2.5",
]


def test_the_number_of_the_step_is_exact(simulate):
    stops = np.array([4, 4.5, 4 + 1e-12, -1, 2**53, inf, -inf, nan])
    formulas = "\n".join(f"c{k} = {text} : 1" for k, text in enumerate(CONDITIONS))
    model = sn.Neuron(
        f"{formulas}\nat_reset : 1\nheard : 1",
        {"stop": inf},
        threshold="t_in_timesteps == 6",
        reset="at_reset = t_in_timesteps",
        checked=False,
    )
    net = sn.Network(dt=0.3 * ms)
    cells = net.population("cells", len(stops), model, stop=stops)
    synapse = sn.Synapse("seen : 1", on_pre="seen = t_in_timesteps")
    edges = net.connect(cells, cells, "heard", sn.OneToOne(), weight=1, delay=0.6 * ms, synapse=synapse)
    net.run_regularly(cells, "heard = sin(t_in_timesteps)", every=3 * ms)
    for k in range(len(CONDITIONS)):
        net.record(cells, f"c{k}")
    sim = simulate(net)
    result = sim.run(3.6 * ms)
    for k, text in enumerate(CONDITIONS):
        wanted = [[eval(text, {"t_in_timesteps": n, "stop": stop}) for stop in stops] for n in range(12)]
        assert_array_equal(result.trace(cells, f"c{k}").values[0], wanted, text)
    assert (sim.get(cells, "at_reset") == 6).all()
    assert (sim.get(edges, "seen") == 8).all()
    assert sim.get(cells, "heard") == pytest.approx(np.sin(10))
    sim.set(cells, "stop", "t_in_timesteps + 1")
    assert (sim.get(cells, "stop") == 13).all()
    assert sim.get(cells, "c2").all()


def test_conditions_on_the_step_need_no_float64(reference):
    net = sn.Network()
    net.population("cells", 2, sn.Neuron("x : 1", {"stop": 2**24 + 1}, update=f"x += {CONDITIONS[0]}"))
    (population,) = reference(net)._loaded.engine.plan.populations
    assert np.float64 not in {each.type.type for each in walk(population.code.roots)}
    assert 2**24 + 1 in [table.item() for table in population.tables]


def _with_input(**options):
    net = sn.Network(dt=1 * ms)
    source = net.spike_source("source", 2, ids=[0, 1, 0], times=[1, 1, 4] * ms)
    model = sn.Neuron("got : 1 (input)\ntotal : 1\nlast : 1", update="total += got**2", threshold="got > 6", **options)
    return net, source, net.population("cells", 3, model)


def test_an_input_holds_only_what_arrives_in_the_step(simulate, tmp_path):
    net, source, cells = _with_input(reset="last = got")
    net.connect(source, cells[:2], "got", sn.AllToAll(), weight=2, delay=2 * ms)
    net.connect(source, cells[1:2], "got", sn.AllToAll(), weight=3, delay=2 * ms, synapse=sn.Synapse(on_pre="w -= 1"))
    every_step = sn.Synapse("dx/dt = -x*x/ms : 1", on_pre="x = 1; got_post += x")
    net.connect(source, cells[:1], "got", sn.AllToAll(), synapse=every_step)
    net.poisson_input(cells[2:], "got", rate=2000 * Hz, weight=0.25)
    net.record(cells, "got")
    net.record_spikes(cells)
    sim = simulate(net)
    first = sim.run(2 * ms).trace(cells, "got").values[0]
    sim.save(tmp_path / "saved.h5")
    sim = sn.Simulation.load(tmp_path / "saved.h5", **simulate.keywords)
    result = sim.run(6 * ms)
    got = np.vstack([first, result.trace("cells", "got").values[0]])
    assert_array_equal(got[:, :2].T, [[0, 2, 0, 4, 1, 0, 2, 0], [0, 0, 0, 10, 0, 0, 4, 0]])
    assert 1 < got[:, 2].sum() < 8
    assert_array_equal(sim.get("cells", "total")[0], (got**2).sum(axis=0))
    assert_array_equal(sim.get("cells", "last")[0], [0, 10, 0])
    assert_array_equal(result.spikes("cells").times, [4])
    assert not sim.get("cells", "got").any()


def test_update_hands_an_input_to_the_threshold_and_the_reset(simulate):
    net = sn.Network(dt=1 * ms)
    statements = {"update": "n += 1; over = n > i; n = where(over > 0, 0, n); over += 1", "reset": "seen += over"}
    net.population("cells", 3, sn.Neuron("over : 1 (input)\nn : 1\nseen : 1", threshold="over > 1", **statements))
    sim = simulate(net)
    sim.run(6 * ms)
    assert_array_equal(sim.get("cells", "seen")[0], [12, 6, 4])


def test_an_input_takes_no_state(reference):
    net, source, cells = _with_input(spikes="while_true")
    net.connect(source, cells, "got", sn.AllToAll(), weight=2)
    assert not any(
        "got" in name for each in reference(net)._loaded.engine.plan.populations for name in each.state_names
    )


@pytest.mark.parametrize(
    "use",
    [
        lambda net, cells: sn.Neuron("x : 1 (input)", threshold="x > 1", reset="x = 0"),
        lambda net, cells: sn.Neuron("dx/dt = -x/ms : 1 (input)"),
        lambda net, cells: sn.Neuron("x : 1 (input, shared)"),
        lambda net, cells: net.population("more", 1, cells.model, got=1),
        lambda net, cells: net.population("more", 1, cells.model, got="rand()"),
        lambda net, cells: net.clamp(cells, "got", value=1),
        lambda net, cells: net.run_regularly(cells, "got += 1", every=1 * ms),
        lambda net, cells: net.sum(cells, "total", cells, "got", sn.AllToAll(), weight=1),
        lambda net, cells: net.sum(cells, "got", cells, "last", sn.AllToAll(), weight=1),
        lambda net, cells: net.connect(
            cells, cells, "last", "i == j", weight=1, synapse=sn.Synapse(on_pre="w += got_pre")
        ),
        lambda net, cells: net.connect(cells, cells, "got", "i == j", synapse=sn.Synapse(on_pre="got_post = 1")),
        lambda net, cells: sn.Simulation(net, device="reference").set(cells, "got", 0),
    ],
)
def test_an_input_can_only_be_added_to(use):
    net, _, cells = _with_input()
    with pytest.raises(sn.InputError, match=r"\(input\)|'input' does not apply"):
        use(net, cells)


def _unchecked(checked=False):
    model = sn.Neuron(
        "dv/dt = -v/tau : 1\nx : 1\ny : 1\nz : 1\ng : 1\nh : 1",
        {"tau": inf * ms, "zero": 0, "table": sn.Sampled([1, inf, nan], every=0.1 * ms, checked=False)},
        update="x += 1; y = where(i > 0, 1/zero, 2); z = table(0.1*ms * i)",
        threshold="t_in_timesteps == 1",
        checked=checked,
    )
    net = sn.Network()
    cells = net.population("cells", 3, model, v=1, x=[0, inf, nan])
    at_spikes = sn.Synapse("a : 1", {"b": 0}, on_pre="a += 1/b", checked=False)
    net.connect(cells, cells, "g", sn.OneToOne(), weight=1, synapse=at_spikes, a=[0, -inf, nan], name="at_spikes")
    summed = sn.Synapse("h_post = a + 1/b : 1 (summed)\na : 1", {"b": 0}, on_pre="a -= 1", checked=False)
    net.connect(cells, cells, "h", sn.OneToOne(), synapse=summed, a="-1/j")
    return net


def test_an_unchecked_model_runs_on_infinity_and_nan(simulate, tmp_path):
    sim = simulate(_unchecked())
    sim.run(2 * ms)
    wanted = {"v": [1, 1, 1], "x": [20, inf, nan], "y": [2, inf, inf], "z": [1, inf, nan], "h": [nan, inf, inf]}
    for name, values in wanted.items():
        assert_array_equal(sim.get("cells", name)[0], values, name)
    assert_array_equal(sim.get("at_spikes", "a")[0], [inf, nan, nan])
    sim.set("cells", "x", sim.get("cells", "x")[:, ::-1])
    sim.set("cells", "zero", nan)
    sim.save(tmp_path / "saved.h5")
    sim = sn.Simulation.load(tmp_path / "saved.h5", **simulate.keywords)
    sim.run(0.1 * ms)
    assert_array_equal(sim.get("cells", "x")[0], [nan, inf, 21])
    assert_array_equal(sim.get("cells", "y")[0], [2, nan, nan])


def test_what_is_checked_must_still_be_finite(reference):
    with pytest.raises(sn.InputError, match="'tau' must be finite"):
        _unchecked(checked=True)
    with pytest.raises(sn.InputError, match="must be finite"):
        sn.Network().poisson_source("source", 1, sn.Sampled([inf] * Hz, every=1 * ms, checked=False))
    net = _unchecked()
    with pytest.raises(sn.InputError, match="must be finite"):
        reference(net).set(net["at_spikes"][:1], "w", nan)
    delivers = sn.Synapse(on_pre="output += x_pre", largest_output=10, checked=False)
    net.connect("cells", "cells", "g", sn.OneToOne(), synapse=delivers)
    with pytest.raises(sn.NumericalError, match="more than its limit"):
        reference(net).run(1 * ms)


def test_devices_agree_on_unchecked_models(device):
    assert sn.verify(_unchecked(), 2 * ms, device=device.handle)


def test_input_that_nothing_reads_is_taken_all_the_same(kernel):
    net, source, cells = _with_input()
    deaf = net.population("deaf", 2, sn.Neuron("got : 1 (input)"))
    for target in (cells, deaf):
        net.connect(source, target, "got", sn.AllToAll(), weight=2, delay=2 * ms)
    assert sn.verify(net, 10 * ms, **kernel)
