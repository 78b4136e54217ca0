"""Values and wiring that differ between realizations."""

import numpy as np
import pytest
from samples import SWEPT, state_of, swept

import spikenet as sn
from spikenet.backends import sampling
from spikenet.networks import coba
from spikenet.units import Hz, ms, mV, nS, pA


@pytest.mark.parametrize("drawn_on_device", [False, True])
def test_every_kernel_runs_a_sweep_as_the_reference_does(kernel, reference, monkeypatch, drawn_on_device):
    if drawn_on_device:
        monkeypatch.setattr(sampling, "FEWEST_ON_DEVICE", 1)
        monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 1)
    sims = [make(swept(shared=False), 4) for make in (reference, lambda *given: sn.Simulation(*given, **kernel))]
    assert len({sim.run(20 * ms).digest() for sim in sims}) == 1
    assert state_of(sims[0]) == state_of(sims[1])


@pytest.mark.parametrize("shared", [True, False])
def test_each_realization_is_the_plain_network_with_its_values(reference, shared):
    together = reference(swept(shared=shared), 4)
    result = together.run(20 * ms)
    assert len({len(result.spikes("cells", k)) for k in range(4)}) == 4
    for k in range(4):
        plain = reference(swept(k, shared), [k])
        assert plain.run(20 * ms).digest() == result.select(k).digest()
        assert plain.get("cells", "v").tobytes() == together.get("cells", "v")[k].tobytes()
        for name in (*together.network.projections, "graded"):
            np.testing.assert_equal(vars(plain.connections(name)), vars(together.connections(name, k)))


def test_wiring_is_drawn_afresh_only_where_asked(reference):
    sim = reference(swept(shared=False), 4)
    for name, kinds in (("fresh", 4), ("uniform", 1)):
        assert len({sim.connections(name, k).post.tobytes() for k in range(4)}) == kinds
    with pytest.raises(sn.InputError, match="another number of synapses"):
        sim.get("fresh", "weight")


def test_writing_swept_weights_back_changes_nothing(simulate):
    sims = [simulate(swept(), 4, division_size=size) for size in (None, 3)]
    for sim in sims:
        sim.run(4.1 * ms)
    for name in (*sims[1].network.projections, "graded"):
        sims[1].set(name, "weight", sims[1].get(name, "weight", units=True))
    assert sims[0].run(10 * ms).digest() == sims[1].run(10 * ms).digest()


@pytest.mark.parametrize("form", ["one each", "array", "each synapse"])
def test_setting_a_sweep_equals_declaring_it(simulate, form):
    weights = [2, 6, 11] * nS
    declared, sim = (simulate(coba.build(200, 20, w_e=w), 3) for w in (sn.PerRealization(weights), 1 * nS))
    count, given = len(sim.connections("excitation")), weights[:, None]
    listed = sn.PerRealization(given * np.ones(count))
    sim.set(
        "excitation", "weight", {"one each": sn.PerRealization(weights), "array": given, "each synapse": listed}[form]
    )
    assert sim.run(30 * ms).digest() == declared.run(30 * ms).digest()


def test_a_grid_runs_every_combination_and_results_keep_the_values(reference):
    grid = sn.Grid(rate=[0, 5000] * Hz, weight=[1 * mV, 2 * mV, 4 * mV])
    net = sn.Network()
    cells = net.population("cells", 200, sn.Neuron("v : mV"))
    net.record(cells, "v", start=9.9 * ms, mean=True)
    drive = net.poisson_input(cells, "v", **grid)
    result = reference(net, grid.realizations).run(10 * ms)
    assert grid.arrange(result.swept(drive, "weight")).tolist() == [[1, 2, 4]] * 2
    assert result.select([4, 0]).swept(drive, "rate").tolist() == [5000, 0]
    np.testing.assert_allclose(grid.arrange(result.trace(cells).values[:, 0]), [[0, 0, 0], [50, 100, 200]], rtol=0.05)
    with pytest.raises(sn.UnknownNameError, match="was not swept"):
        result.swept(cells, "v")


def test_results_follow_what_is_set(reference):
    sim = reference(swept(), [3, 1])
    sim.set("cells", "i_ext", 0 * pA)
    sim.set("cells", "v_th", sn.PerRealization([-50, -51, -52, -53] * mV))
    result = sim.run(1 * ms)
    assert result.swept("cells", "v_th").tolist() == [-53, -51]
    assert result.swept("uniform", "delay").tolist() == SWEPT["delay"].m[[3, 1]].tolist()
    assert ("cells", "i_ext") not in result.catalog.sweep
    some = sim.network["cells"][:2]
    sim.set(some, "v_th", sn.PerRealization([-40, -41, -42, -43] * mV))
    later = sim.run(1 * ms)
    assert later.swept(some, "v_th").tolist() == [-43, -41]
    for each in (later, sn.Result.concatenate(result, later)):
        with pytest.raises(sn.UnknownNameError, match="was not swept"):
            each.swept("cells", "v_th")


def test_new_values_seeds_and_resets_compile_nothing(device):
    def sweep(*weights, seed):
        return sn.Simulation(
            coba.build(200, 20, w_e=sn.PerRealization(weights * nS)), 2, seed=seed, device=device.handle
        )

    first = sweep(5, 6, seed=1).run(20 * ms).digest()
    builds, sim = device.builds, sweep(3, 9.5, seed=2)
    sim.run(20 * ms)
    sim.reset(seed=1)
    sim.set("excitation", "weight", sn.PerRealization([5, 6] * nS))
    assert sim.run(20 * ms).digest() == first and device.builds == builds


@pytest.mark.parametrize("size", [None, 3])
def test_reset_starts_over_as_declared(simulate, size):
    sim = simulate(swept(), 4, division_size=size)
    first = sim.run(10 * ms).digest()
    sim.reset()
    assert sim.t == 0 * ms and sim.run(10 * ms).digest() == first
    sim.set("cells", "i_ext", 0 * pA)
    sim.set("uniform", "weight", 3 * mV)
    sim.inject("given", 0, 10 * ms)
    sim.reset()
    assert sim.run(10 * ms).digest() == first


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sn.Simulation(swept(), 5, device="reference", division_size=2), "none for number 4"),
        (lambda: coba.build(w_e=sn.PerRealization([1, 2] * mV)), "needs a unit like nS"),
        (lambda: coba.build(w_e=sn.PerRealization([[1, 2]] * nS)), "needs 1 for each realization"),
        (lambda: sn.Grid(), "needs keywords"),
        (lambda: sn.Grid(a=[1, 2]).arrange(np.zeros(3)), "has 2 realizations"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(sn.InputError, match=message):
        mistake()


def test_arithmetic_works_on_the_values():
    g = sn.PerRealization([1, 2, 4])
    for swept_value, expected in [
        (-g * (0.5 * mV), [-0.5, -1, -2]),
        (2 * mV / g + g * mV, [3, 3, 4.5]),
        (mV * g * g, [1, 4, 16]),
    ]:
        assert (swept_value.values.tolist(), swept_value.unit.name) == (expected, "mV")
    assert (np.array([1, 10]) * g).values.tolist() == [[1, 10], [2, 20], [4, 40]]
    with pytest.raises(sn.UnitError, match="do not go together"):
        g + 1 * mV
    with pytest.raises(sn.InputError, match="differ in length"):
        g * sn.PerRealization([1, 2])


def test_a_sweep_with_no_count_runs_whole(simulate):
    assert simulate(swept()).run(2 * ms).digest() == simulate(swept(), 4).run(2 * ms).digest()


def with_one_sweep(place):
    """Three values in that place, and none anywhere else."""

    def value(name, plain):
        return sn.PerRealization([1, 2, 3] * plain.units) if name == place else plain

    net, every_pair = sn.Network(), sn.AllToAll()
    model = sn.models.LIFExp(tau_m=value("model", 9 * ms)).extended("i_gap : pA \n extra : pA \n q : 1")
    series = sn.Sampled(np.zeros((3, 5, 1) if place == "samples" else 5) * pA, every=1 * ms)
    cells = net.population("cells", 2, model, v=value("start", 1 * mV), i_ext=series)
    net.connect(cells, cells, "i_e", every_pair, weight=value("weight", 1 * pA), delay=value("delay", 1 * ms))
    rule = sn.synapses.STDP(a_plus=value("stdp", 1 * pA), a_minus=1 * pA, w_max=9 * pA)
    net.connect(cells, cells, "i_i", every_pair, weight=value("w", 1 * pA), synapse=rule)
    net.sum(cells, "q", cells, "extra", every_pair, weight=value("sum", 1 * pA))
    net.couple(cells, sn.Edges([0], [1]), sn.junctions.Ohmic(value("junction", 1 * nS)))
    net.poisson_source("noise", 1, value("rate", 1 * Hz))
    net.pulses(cells, "e_l", amplitude=1 * mV, start=value("pulse", 1 * ms), width=1 * ms)
    return net


@pytest.mark.parametrize(
    "place", ["model", "start", "samples", "weight", "delay", "stdp", "w", "sum", "junction", "rate", "pulse", None]
)
def test_a_sweep_is_counted_wherever_it_stands(reference, place):
    assert len(reference(with_one_sweep(place)).realizations) == (3 if place else 1)


def test_sweeps_of_unequal_length_need_a_count(reference):
    net = with_one_sweep("start")
    net.poisson_source("other", 1, sn.Grid(rate=[1, 2] * Hz)["rate"])
    with pytest.raises(sn.InputError, match="'v' of 'cells' has values for 3, and 'rate' of 'other' has values for 2"):
        reference(net)
    assert len(reference(net, 2).realizations) == 2


def test_verify_runs_a_whole_sweep(device):
    net = sn.Network()
    net.population("cells", 1, sn.Neuron("dx/dt = x*x/ms : 1"), x=sn.PerRealization([0, 0, 1e30]))
    with pytest.raises(sn.NumericalError, match="realization 2"):
        sn.verify(net, 1 * ms, device=device.handle)
