"""The PyNN back end's connectors and synapses."""

import numpy as np
import pytest
from pynn_helpers import begin, native, signal, sim, static, stdp

import spikenet as sn


@pytest.fixture(autouse=True)
def _fresh():
    begin()


@pytest.mark.parametrize("connector", [sim.AllToAllConnector(), sim.FromListConnector([(0, 1), (0, 0)])])
@pytest.mark.parametrize("kind", [sim.StaticSynapse, sim.SimpleStochasticSynapse])
def test_weights_and_delays_that_are_set_between_runs_act(connector, kind):
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[1.0, 5.0, 9.0]))
    cells = sim.Population(2, sim.IF_curr_delta(tau_m=1e9))
    synapse = kind(weight=1.0, delay=1.0, **({} if kind is sim.StaticSynapse else {"p": 1.0}))
    projection = sim.Projection(cue, cells, connector, synapse)
    cells.record("v", sampling_interval=1.0)
    sim.run(4.0)
    projection.set(weight=[2.0, 3.0], delay=[2.0, 1.0])
    sim.run(4.0)
    projection[1].weight = 0.5
    sim.Population(1, sim.IF_curr_exp())
    sim.run(4.0)
    jumps = np.diff(signal(cells).magnitude, axis=0).round(5).T
    assert [{t + 1: x for t, x in enumerate(own) if x} for own in jumps] == [{2: 1, 7: 2, 11: 2}, {2: 1, 6: 3, 10: 0.5}]


def test_native_wiring_is_a_rule_and_reads_the_same_before_and_after_a_run():
    def projections():
        one, other, rng = sim.Population(30, sim.IF_cond_exp()), sim.Population(20, sim.IF_cond_exp()), sim.NativeRNG(1)
        values = {"weight": native("lognormal", -5.0, 0.5), "delay": native("normal_clipped", 1.5, 0.7, 0.1, np.inf)}
        return [
            static(one, one + other, sim.FixedProbabilityConnector(0.5, False, rng=rng), **values),
            static(one, one[5:], sim.FixedNumberPreConnector(29, False, rng=rng), **values),
            static(one + other, other, sim.FixedNumberPostConnector(30, with_replacement=True, rng=rng), **values),
            static(one, one, sim.FixedTotalNumberConnector(500, False, rng=rng), **values),
            static(one, other, sim.FixedNumberPreConnector(4, rng=rng), weight="0.01*d", delay=1.0),
        ]

    before = [np.array(each.get(["weight", "delay"], "list")) for each in projections()]
    begin()
    made = projections()
    assert [len(each) for each in made] == [len(each) for each in before]
    assert [isinstance(x.wiring, sn.Edges) for x in sim.get_network().projections.values()] == [False] * 6 + [True]
    sim.run(0.1)
    assert all(np.array_equal(x.get(["weight", "delay"], "list"), old) for x, old in zip(made, before, strict=True))
    chance, inward, outward, total, listed = (each.T for each in before)
    assert len(chance[0]) == pytest.approx(735, abs=70) and not (chance[0] == chance[1]).any()
    assert len(set(zip(*inward[:2], strict=True))) == 29 * 25 and not (inward[0] == inward[1] + 5).any()
    assert np.bincount(outward[0].astype(int)).tolist() == [30] * 50
    assert len(total[0]) == 500 and not (total[0] == total[1]).any()
    assert len(listed[0]) == 80 and listed[2] == pytest.approx(0.01 * abs(listed[0] - listed[1]))
    logarithms = np.log(outward[2])
    assert (logarithms.mean(), logarithms.std()) == pytest.approx((-5, 0.5), abs=0.05) and outward[3].min() >= 0.1


def test_native_synapses_that_are_read_or_set_before_a_run_act_as_they_read():
    cue = sim.Population(4, sim.SpikeSourceArray(spike_times=[0.1]))
    cells, wiring = (
        sim.Population(6, sim.IF_curr_delta(tau_m=1e12)),
        sim.FixedProbabilityConnector(0.6, rng=sim.NativeRNG()),
    )
    read, changed = (static(cue, cells, wiring, weight=native("uniform", 0.1, 1), delay=0.1) for _ in range(2))
    changed.set(delay=lambda d: 0.1 + 0.1 * (d > 1))
    total = sum(np.nansum(each.get("weight", "array"), axis=0) for each in (read, changed))
    assert [isinstance(x.wiring, sn.Edges) for x in sim.get_network().projections.values()] == [False, True]
    cells.record("v")
    sim.run(0.5)
    assert signal(cells).magnitude[-1] + 65 == pytest.approx(total)


@pytest.mark.parametrize("celltype", [sim.IF_curr_exp, sim.IF_curr_alpha])
def test_two_currents_that_decay_alike_become_one_without_changing_the_voltage(celltype):
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[0.5, 2.5]))
    merged, apart = (sim.Population(1, celltype(), initial_values={"isyn_inh": -0.2}, label=x) for x in ("one", "two"))
    for cells, wiring in ((merged, sim.FixedNumberPreConnector(1, rng=sim.NativeRNG())), (apart, None)):
        static(cue, cells, wiring, weight=1.0, delay=0.2)
        static(cue, cells, wiring, weight=-2.0, delay=0.9)
    assert ["isyn_inh" in sim.get_network()[label].units for label in ("one", "two")] == [False, True]
    (merged + apart).record("v")
    sim.run(2.0)
    (merged + apart).set(tau_syn_E=1.0, tau_syn_I=1.0)
    for refused in (lambda: merged.set(tau_syn_I=2.0), lambda: merged.initialize(isyn_exc=0.0)):
        with pytest.raises(NotImplementedError, match="two currents are one"):
            refused()
    sim.run(2.0)
    assert signal(merged).magnitude == pytest.approx(signal(apart).magnitude, abs=1e-9)
    sim.reset()
    (merged + apart).set(tau_syn_I=2.0)
    sim.run(4.0)
    assert np.array_equal(signal(merged), signal(apart))


@pytest.mark.parametrize("is_read_first", [True, False])
def test_native_plastic_synapses_keep_their_places(is_read_first):
    def projection():
        cells, wiring = sim.Population(20, sim.IF_cond_exp()), sim.FixedTotalNumberConnector(300, rng=sim.NativeRNG())
        synapse = stdp(weight=native("uniform", 0.01, 0.04), delay=native("uniform", 0.1, 2.0))
        return sim.Projection(cells, cells, wiring, synapse)

    drawn = np.array(projection().get(["weight", "delay"], "list"))
    begin()
    plastic = projection()
    if is_read_first:
        plastic.get("weight", "list")
    sim.run(0.2)
    assert np.array(plastic.get(["weight", "delay"], "list")) == pytest.approx(drawn, abs=1e-10)
    sim.reset()
    sim.run(0.2)
    assert np.array(plastic.get(["weight", "delay"], "list")) == pytest.approx(drawn, abs=1e-10)


def test_the_other_connectors_and_repeated_pairs(tmp_path):
    cells = sim.Population(2, sim.IF_cond_exp()) + sim.Population(1, sim.IF_cond_exp())
    listed = sim.Projection(cells, cells, sim.FromListConnector([(2, 0, 0.1, 1), (0, 1, 0.2, 2), (2, 0, 0.4, 3)]))
    combined = {x: listed.get("weight", "array", multiple_synapses=x)[2, 0] for x in ("sum", "min", "max")}
    assert combined == {"sum": 0.5, "min": 0.1, "max": 0.4}
    listed.save("all", str(tmp_path / "list.txt"))
    loaded = sim.Projection(cells, cells, sim.FromFileConnector(str(tmp_path / "list.txt")))
    assert sorted(loaded.get(["weight", "delay"], "list")) == sorted(listed.get(["weight", "delay"], "list"))
    mask = ~np.isnan(listed.get("weight", "array"))
    for connector in (sim.CloneConnector(listed), sim.ArrayConnector(mask)):
        assert static(cells, cells, connector, weight=0.3).get("weight", "list") == [(0, 1, 0.3), (2, 0, 0.3)]
    empty = static(cells, cells, sim.FixedProbabilityConnector(0.0))
    empty.set(weight=sim.RandomDistribution("uniform", (0, 1)))
    assert len(empty) == 0 and empty.get("weight", "list") == [] and np.isnan(empty.get("delay", "array")).all()
    sim.run(0.1)


def test_each_electrical_synapse_is_a_two_way_junction():
    begin(timestep=0.01)
    cells = sim.Population(4, sim.IF_cond_exp(tau_m=1e12), initial_values={"v": [-70.0, -60.0] * 2})
    pairs = sim.FromListConnector([(0, 1), (2, 3), (3, 2), (1, 1)])
    gaps = sim.Projection(cells, cells, pairs, sim.ElectricalSynapse(weight=0.1))
    cells.record("v")
    sim.run(1.0)
    gaps.set(weight=0.2)
    sim.run(1.0)
    assert signal(cells).magnitude[-1] + 65 == pytest.approx(
        5 * np.exp([-0.6, -0.6, -1.2, -1.2]) * [-1, 1, -1, 1], 5e-3
    )


def test_stochastic_synapses_release_as_their_means_say():
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[0.1, 2.1]))
    values = {"weight": 1.0, "U": 0.4, "tau_rec": 4.0, "tau_facil": 2.0}
    kinds = {1: sim.StochasticTsodyksMarkramSynapse(**values), 3: sim.MultiQuantalSynapse(n=3, **values)}
    targets = {sites: sim.Population(3000, sim.IF_curr_delta(tau_m=1e12)) for sites in kinds}
    for sites, synapse in kinds.items():
        projection = sim.Projection(cue, targets[sites], sim.AllToAllConnector(), synapse)
        targets[sites].record("v", sampling_interval=1.5)
    projection.initialize(a=3, u=0.4)
    sim.run(3.0)
    second = (0.4 + 0.4 * 0.6 * np.exp(-1)) * (1 - 0.4 * np.exp(-0.5))
    for sites, cells in targets.items():
        released = np.diff(signal(cells).magnitude, axis=0)
        assert set(released.round(6).flat) == set(range(sites + 1))
        assert released.mean(axis=1) / sites == pytest.approx([0.4, second], abs=0.03)


def test_axonal_stdp_and_parameters_that_differ_or_change():
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[1.0]))
    cells = sim.Population(2, sim.IF_cond_exp(tau_refrac=50.0))
    projection = sim.Projection(
        cue, cells, sim.AllToAllConnector(), stdp(weight=0.01, delay=2.0, dendritic_delay_fraction=0)
    )
    projection.set(tau_plus=[10.0, 20.0])
    sim.run(4.9)
    projection.set(A_plus=0.1)
    cells.initialize(v=0.0)
    sim.run(1.0)
    assert projection.get("weight", "array")[0] == pytest.approx(0.01 + 0.1 * 0.05 * np.exp([-0.2, -0.1]))


def test_native_wiring_by_distance_is_a_rule_and_joins_the_pairs_that_pynn_does():
    def by_distance(pre, post, expression, space, rng, **values):
        connector = sim.DistanceDependentProbabilityConnector(expression, False, rng=rng)
        return sim.Projection(pre, post, connector, sim.StaticSynapse(**{"weight": 1.0} | values), space=space)

    cue = sim.Population(36, sim.SpikeSourceArray(spike_times=[0.3]), structure=sim.space.Grid2D(dx=0.1, dy=0.1))
    sheet, other = (
        sim.Population(36, sim.IF_curr_delta(tau_m=1e12, v_thresh=1e3), structure=sim.space.Grid2D(dx=0.1, dy=0.1, z=z))
        for z in (0.0, 5.0)
    )
    ring = sim.Space("xy", periodic_boundaries=((0, 0.6), None, None))
    cases = [
        (cue, sheet, "d <= 0.3", ring),
        (sheet[5:], sheet[::2] + other, "3 * ((d > 0.15) * (d**2 < 0.1))", ring),
        (sheet, sheet, "((d < 0.15) + (d < 0.25)) * 1.0 - (exp(-d) > 0.82)", ring),
        (sheet, sheet, "fmod(d, 0.3) < 0.15", ring),
        (sheet, sheet, "d < 0.15", sim.Space(scale_factor=2.0)),
    ]
    sim.run(0.1)
    made = [by_distance(*case, sim.NativeRNG()) for case in cases]
    is_rule = [isinstance(x.wiring, sn.ByDistance) for x in sim.get_network().projections.values()]
    assert is_rule == [True] * 4 + [False] * 2
    sheet.record("v")
    sim.run(0.5)
    assert signal(sheet).magnitude[-1] + 65 == pytest.approx(np.nansum(made[0].get("weight", "array"), axis=0))
    for projection, case in zip(made, cases, strict=True):
        assert projection.get("weight", "list") == by_distance(*case, sim.NumpyRNG(1)).get("weight", "list") != []

    line = sim.Population(400, sim.IF_curr_delta())
    drawn = by_distance(line, line, "0.8*exp(-d/3)", None, sim.NativeRNG(), delay="0.1 + 0.1*d")
    pre, post, delays = np.array(drawn.get("delay", "list")).T
    gaps = abs(pre - post).astype(int)
    assert np.bincount(gaps)[:5] / 800 == pytest.approx([0, *0.8 * np.exp(-np.arange(1, 5) / 3)], abs=0.05)
    assert delays == pytest.approx(0.1 + 0.1 * gaps)


def test_learned_weights_can_be_replaced_unread_and_together_with_their_bounds():
    cells = sim.Population(3, sim.IF_cond_exp(i_offset=[5.0, 6.0, 7.0]))
    plastic = sim.Projection(cells, cells, sim.AllToAllConnector(), stdp(weight=native("uniform", 0.02, 0.04)))
    for values in ({"weight": 0.03}, {"weight": 0.005, "w_max": 0.01}, {"weight": 0.07, "w_min": 0.06, "w_max": 0.08}):
        sim.run(5.0)
        plastic.set(**values)
    sim.run(5.0)
    with pytest.raises(ValueError, match="outside its bounds"):
        plastic.set(weight=0.065, w_max=0.062)
    sim.run(0.1)
    assert np.allclose(plastic.get("weight", "array"), 0.08, rtol=0, atol=1e-12)  # They have grown to their bound.


@pytest.mark.parametrize("size", [1, 2])
def test_distances_from_an_assembly_are_those_of_its_cells(size):
    first, second = sim.Population(size, sim.IF_curr_exp()), sim.Population(4, sim.IF_curr_exp())
    weights = static(first + second[2:], second, weight=lambda d: d).get("weight", "array")
    assert np.array_equal(weights, abs(np.array([*range(size), 2, 3])[:, None] - np.arange(4)))


def test_native_wiring_wraps_as_pynn_does_for_cells_far_outside_the_boundaries():
    cells, ring = sim.Population(12, sim.IF_curr_exp()), sim.Space(periodic_boundaries=((0, 4), None, None))
    connectors = (sim.DistanceDependentProbabilityConnector("d < 1.5", rng=x) for x in (sim.NativeRNG(), None))
    ours, theirs = (sim.Projection(cells, cells, each, space=ring).get("weight", "list") for each in connectors)
    assert ours == theirs


def test_a_list_sets_each_synapse_of_a_repeated_pair():
    cells = sim.Population(3, sim.IF_curr_exp())
    repeated = static(cells, cells, sim.FixedNumberPreConnector(4, with_replacement=True, rng=sim.NativeRNG()))
    sim.run(0.1)
    repeated.set(weight=np.arange(12.0), delay=[2.0])
    assert repeated.get(["weight", "delay"], "list", with_address=False) == [(k, 2) for k in range(12)]
    with pytest.raises(sim.errors.InvalidDimensionsError, match="each of the 12 synapses"):
        repeated.set(weight=[1.0, 2.0])


def test_listed_connections_to_targets_that_do_not_exist_give_a_warning():
    cells = sim.Population(2, sim.IF_curr_exp())
    with pytest.warns(UserWarning, match="2 listed connections .* 0 to 1"):
        assert len(static(cells, cells, sim.FromListConnector([(0, 1), (0, 2), (1, -1)]))) == 1
