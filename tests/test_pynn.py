"""The PyNN back end: what PyNN's own scenarios and the comparison with NEST leave open."""

import doctest
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import ms

pytest.importorskip("pyNN")
sim = import_module("spikenet.pynn")
errors = sim.errors


def setup(**options):
    sim.setup(**{"device": "reference", "progress": False} | options)


@pytest.fixture(autouse=True)
def _fresh():
    setup()


def signal(population, name="v", segment=-1, **options):
    return population.get_data(**options).segments[segment].filter(name=name)[0]


def trains(population, segment=-1):
    return [train.magnitude for train in population.get_data().segments[segment].spiketrains]


def static(pre, post, connector=None, receptor_type=None, **values):
    connector = connector or sim.AllToAllConnector()
    return sim.Projection(pre, post, connector, sim.StaticSynapse(**values), receptor_type=receptor_type)


def stdp(**values):
    rule, bounds = sim.SpikePairRule(A_plus=0.05, A_minus=0.06), sim.AdditiveWeightDependence(w_max=0.05)
    return sim.STDPMechanism(rule, bounds, **values)


def native(name, *parameters):
    return sim.RandomDistribution(name, parameters, rng=sim.NativeRNG(seed=3))


def busy_network():
    cells = sim.Population(10, sim.IF_cond_exp(i_offset=np.linspace(2, 5, 10), tau_refrac=2.0), label="cells")
    noise = sim.Population(10, sim.SpikeSourcePoisson(rate=800.0, start=2.0, duration=15.0))
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[3.0, 9.5, 10.0, 14.0]))
    static(noise, cells, sim.OneToOneConnector(), weight=0.01, delay=1.0)
    static(cue, cells, weight=0.02, delay=2.0)
    wiring = sim.FixedProbabilityConnector(0.3, rng=sim.NativeRNG())
    static(cells, cells, wiring, "inhibitory", weight=native("uniform", 0.01, 0.05), delay=native("uniform", 0.5, 3))
    plastic = sim.Projection(cells, cells, sim.FixedNumberPreConnector(3), stdp(weight=0.02, delay=1.5))
    sim.NoisyCurrentSource(stdev=0.3, dt=0.5).inject_into(cells[:4])
    sim.StepCurrentSource(times=[4.0, 13.0], amplitudes=[0.5, -0.5]).inject_into(cells[2:6])
    cells.record(["spikes", "v"])
    return cells, plastic


def test_importing_spikenet_leaves_pynn_alone():
    code = "import sys, spikenet; assert not {'pyNN', 'spikenet.pynn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_examples_in_the_docstrings_run():
    for module in (sim, sys.modules["spikenet.pynn.control"], sys.modules["spikenet.pynn.native"]):
        outcome = doctest.testmod(module, extraglobs={"sn": sn, "ms": ms})
        assert outcome.attempted and not outcome.failed


def test_a_device_and_the_exported_network_give_the_references_bits(device):
    found = []
    for where in ("reference", device.handle):
        setup(device=where, precision="float32", rng_seed=5)
        cells, _ = busy_network()
        network = sim.get_network()
        sim.run(20.0)
        found.append(signal(cells).magnitude)
    alone = sn.Simulation(network, seed=5, device="reference").run(20 * ms)
    assert np.array_equal(*found) and np.array_equal(found[0][:-1], alone.trace("cells").values[0])
    assert len(alone.spikes("cells")) > 15


def test_neither_stops_nor_new_objects_disturb_what_runs():
    cells, plastic = busy_network()
    sim.run(20.0)
    expected = signal(cells).magnitude, plastic.get("weight", "list")

    setup()
    cells, plastic = busy_network()
    sim.run(7.0, callbacks=[lambda t: t + 0.7])
    plastic.get("weight", "list")
    sim.run(3.0)
    late = sim.Population(2, sim.IF_curr_exp(), initial_values={"v": -60.0})
    static(cells, late, weight=0.1, delay=1.0)
    sim.NoisyCurrentSource(mean=0.0, stdev=0.0).inject_into(cells[:2])
    late.record("v")
    cells[:1].record("gsyn_inh")
    sim.run(10.0)
    assert signal(cells).magnitude == pytest.approx(expected[0], abs=1e-9)
    assert plastic.get("weight", "list") == expected[1] and np.ptp(np.array(expected[1])[:, 2]) > 0
    assert signal(late).t_start == 10 and signal(late)[0, 0] == -60 and signal(late)[-1, 0] > -60
    assert np.isnan(signal(cells, "gsyn_inh").magnitude[:, 0]).tolist() == [True] * 100 + [False] * 101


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


def test_parameters_and_variables_change_between_runs_through_views_and_assemblies():
    one = sim.Population(3, sim.IF_curr_exp(tau_m=1e9))
    other = sim.Population(2, sim.PointNeuron(sim.LIF(tau_m=1e9), fast=sim.CurrExpPostSynapticResponse(tau_syn=1.0)))
    both = one + other
    both.record("v")
    sim.run(1.0)
    both[2:4].set(i_offset=2.0)
    one[::-1][:1].initialize(v=-70.0)
    other[1:].set(**{"fast.tau_syn": 3.0})
    other[1:].initialize(**{"fast.isyn": 1.0})
    with pytest.raises(sn.InputError, match="cm"):
        one.set(i_offset=9.0, cm=-1.0)
    sim.run(1.0)
    assert signal(both).magnitude[-1] == pytest.approx([-65, -65, -68, -63, -65 + 3 * (1 - np.exp(-1 / 3))])
    assert both.get("i_offset").tolist() == [0, 0, 2, 2, 0] and other.get("fast.tau_syn").tolist() == [1, 3]
    assert one[2].get_initial_value("v") == -70


def test_reset_keeps_what_was_learned_and_set_and_brings_new_noise():
    cells, plastic = busy_network()
    sim.run(20.0)
    cells.set(v_thresh=-51.0)
    learned = plastic.get("weight", "list")
    sim.reset()
    assert plastic.get("weight", "list") == learned and sim.get_current_time() == 0
    sim.run(20.0)
    first, second = (signal(cells, segment=k).magnitude for k in (0, 1))
    assert np.array_equal(first[:20, 6:], second[:20, 6:]) and (first[:20, :4] != second[:20, :4])[1:].all()
    assert second.max() < -51 < first.max() and plastic.get("weight", "list") != learned


def test_clearing_cuts_the_recordings_without_loss():
    cells = sim.Population(2, sim.IF_curr_exp(i_offset=[8.0, 0.0]))
    cells.record(["spikes", "v"], sampling_interval=1.0)
    sim.run(9.0)
    whole, spikes = signal(cells).magnitude, trains(cells)[0]
    sim.reset()
    sim.run(4.5)
    early = cells.get_data(clear=True).segments[-1]
    sim.run(4.5)
    sim.reset()
    (late,) = cells.get_data().segments
    assert late.analogsignals[0].t_start == 5
    assert np.array_equal(np.vstack([each.analogsignals[0].magnitude for each in (early, late)]), whole)
    assert np.hstack([each.spiketrains[0].magnitude for each in (early, late)]).tolist() == spikes.tolist() != []


def test_random_sources_keep_their_rates_and_their_windows():
    setup(timestep=1.0)
    window, bins = {"start": 50.0, "duration": 200.0}, {"tbins": [0.0, 150.0], "a": [2.0, 4.0], "b": [0.01, 0.0025]}
    kinds = [
        (sim.SpikeSourcePoisson(rate=50.0, **window), 10, 1),
        (sim.SpikeSourcePoissonRefractory(rate=50.0, tau_refrac=10.0, **window), 10, 0.5),
        (sim.SpikeSourceGamma(alpha=2.5, beta=125.0, **window), 10, 2.5**-0.5),
        (sim.SpikeSourceInhGamma(**bins, **window), 15, None),
    ]
    populations = [sim.Population(400, kind) for kind, _, _ in kinds]
    staggered = sim.Population(3, sim.SpikeSourcePoisson(rate=1e4, start=[0.0, 7.0, 100.0], duration=[3.0, 1e10, 1.0]))
    sim.Assembly(*populations, staggered).record("spikes")
    sim.run(300.0)
    for population, (_, count, irregularity) in zip(populations, kinds, strict=True):
        times, gaps = np.concatenate(own := trains(population)), np.concatenate([np.diff(each) for each in own])
        assert (times.min(), times.max()) == (51, 250) and len(times) / 400 == pytest.approx(count, rel=0.05)
        assert irregularity is None or gaps.std() / gaps.mean() == pytest.approx(irregularity, rel=0.1)
    assert [(own.min(), own.max()) for own in trains(staggered)] == [(1, 3), (8, 300), (101, 101)]


def test_a_course_that_is_too_long_for_one_series_comes_in_several(monkeypatch):
    monkeypatch.setattr("spikenet.pynn.courses._MOST_VALUES", 4)
    cell = sim.Population(1, sim.IF_curr_exp(tau_m=1e12))
    cell.inject(sim.StepCurrentSource(times=[0.1, 0.3, 1.0, 1.1, 4.0], amplitudes=[1.0, 2.0, 3.0, 1.0, 0.0]))
    cell.record("v")
    sim.run(5.0)
    assert signal(cell).magnitude[-1, 0] == pytest.approx(-65 + 0.2 + 1.4 + 0.3 + 2.9)
    with pytest.raises(NotImplementedError, match="too many times"):
        sim.get_network()


@pytest.mark.parametrize("celltype", [sim.IF_curr_delta, sim.IF_cond_exp])
def test_poisson_spikes_that_become_input_arrive_when_they_would_have(celltype):
    """Also after a new rate, and when they are then recorded after all."""
    name, lasting = ("v", "tau_m") if celltype is sim.IF_curr_delta else ("gsyn_exc", "tau_syn_E")
    arrivals = []
    for is_input in (True, False):
        setup()
        cells = sim.Population(50, celltype(**{lasting: 1e12}))
        noise = sim.Population(50, sim.SpikeSourcePoisson(rate=2e5, start=0.5))
        static(noise, cells, sim.OneToOneConnector(), weight=1e-4, delay=0.4)
        noise.record([] if is_input else "spikes")
        assert bool(sim.get_network().inputs) == is_input
        cells.record(name)
        sim.run(1.5)
        noise.set(rate=4e5)
        sim.run(1.0)
        noise.record("spikes")
        sim.run(0.2)
        noise.set(rate=0.0)
        sim.run(1.0)
        arrivals.append(np.rint(np.diff(signal(cells, name).magnitude.mean(axis=1)) / 20e-4).tolist())
    assert arrivals[0] == arrivals[1] == [0] * 9 + [1] * 10 + [2] * 12 + [0] * 6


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
    setup()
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
    setup(timestep=0.01)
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


def test_each_target_has_noise_of_its_own_and_the_recording_is_their_mean():
    cells = sim.Population(300, sim.IF_curr_exp(tau_m=1e12))
    noise = sim.NoisyCurrentSource(mean=0.5, stdev=2.0, start=0.3, stop=1.3, dt=0.5)
    noise.inject_into(cells)
    noise.record()
    cells.record("v")
    sim.run(0.8)
    noise.stdev = 1.0
    sim.run(1.0)
    currents = np.diff(signal(cells).magnitude, axis=0) / 0.1
    assert currents.std(axis=1) == pytest.approx([0] * 3 + [2] * 5 + [1] * 5 + [0] * 5, rel=0.15, abs=1e-6)
    assert currents[3] == pytest.approx(currents[7]) and abs(np.corrcoef(currents[7], currents[8])[0, 1]) < 0.2
    assert noise.get_data().magnitude[:-1, 0] == pytest.approx(currents.mean(axis=1), abs=1e-6)


def test_noisy_currents_that_share_a_variable_keep_their_own_times():
    cells = sim.Population(2, sim.IF_curr_exp(tau_m=1e12))
    slow, late = sim.NoisyCurrentSource(dt=0.4), sim.NoisyCurrentSource(dt=0.6, start=0.2)
    cells[0].inject(slow)
    cells[1].inject(late)
    cells.record("v")
    sim.run(1.0)
    slow.dt = 0.3
    sim.run(1.0)
    changes = abs(np.diff(signal(cells).magnitude, 2, axis=0)) > 1e-9
    assert [(np.flatnonzero(own) + 1).tolist() for own in changes.T] == [[4, 8, 12, 15, 18], [2, 8, 14]]


def test_time_passes_before_there_are_cells():
    current = sim.DCSource(amplitude=2.0, start=0.5, stop=1.5)
    current.record()
    assert sim.run(1.0) == 1 and current.get_data().magnitude[:, 0].tolist() == [0] * 5 + [2] * 6
    cell = sim.Population(1, sim.IF_curr_exp(tau_m=1e12))
    cell.inject(current)
    cell.record("v")
    sim.run(1.0)
    assert signal(cell).magnitude[[0, -1], 0] == pytest.approx([-65, -64])


def test_what_was_recorded_before_a_failure_is_kept():
    cell = sim.Population(1, sim.Izhikevich(a=-1e30), initial_values={"u": 1.0})
    cell.record("u")
    sim.run(0.3)
    with pytest.raises(sn.NumericalError):
        sim.run(100.0)
    kept = signal(cell, "u").magnitude[:, 0]
    assert kept[:3] == pytest.approx([1, 1.5e30, 1.5e59]) and np.isnan(kept[-1])


def test_what_cannot_run_says_so_and_leaves_the_rest_as_it_was():
    cells, currents = sim.Population(2, sim.IF_cond_exp()), sim.Population(2, sim.IF_curr_exp(tau_syn_I=1.0))
    from_list = sim.FromListConnector([(0, 0, -1.0, 1.0)])
    refused = {
        NotImplementedError: [
            sim.MultiCompartmentNeuron,
            sim.Vogels2011Rule,
            lambda: sim.native_cell_type("iaf_psc_exp"),
            lambda: sim.SmallWorldConnector(1, 0.1),
            lambda: stdp(dendritic_delay_fraction=0.5),
            lambda: cells.record("v", locations="soma"),
            lambda: static(cells, cells, sim.AllToAllConnector(location_selector="soma")),
        ],
        errors.ConnectionError: [
            lambda: static(cells, cells, delay=0.04),
            lambda: static(cells, cells, weight=-1.0, receptor_type="inhibitory"),
            lambda: static(cells, currents, weight=1.0, receptor_type="inhibitory"),
            lambda: sim.Projection(cells, cells, from_list),
            lambda: sim.Projection(cells, currents, from_list),
            lambda: static(cells, cells, weight=native("normal", 0.0, 1e-9), receptor_type="inhibitory"),
        ],
        errors.NonExistentParameterError: [
            lambda: cells.set(tau=1.0),
            lambda: sim.Population(1, sim.IF_cond_exp(), initial_values={"u": 1.0}),
            lambda: sim.DCSource(size=1.0),
        ],
        ValueError: [lambda: cells.record("v", sampling_interval=0.25), lambda: sim.NoisyCurrentSource(dt=0.05)],
    }
    for error, calls in refused.items():
        for call in calls:
            with pytest.raises(error):
                call()
    assert len(sim.get_network().populations) == 2 and not sim.get_network().projections
    depressing = sim.Projection(cells, cells, sim.AllToAllConnector(), sim.TsodyksMarkramSynapse())
    sim.run(0.1)
    with pytest.raises(NotImplementedError, match="one value of U"):
        depressing.set(U=[0.1, 0.2, 0.3, 0.4])
    assert depressing.get("U", "list", with_address=False) == [0.5] * 4
    with pytest.warns(UserWarning, match="use_cvode"):
        setup(use_cvode=True)
    with pytest.raises(errors.ConnectionError, match="last setup"):
        static(cells, cells)
