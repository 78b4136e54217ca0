"""The PyNN back end's runs, cells, sources and currents, where PyNN's scenarios and NEST's values leave them open."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pynn_helpers import begin, busy_network, native, signal, sim, static, stdp, trains

import spikenet as sn
from spikenet.units import ms


@pytest.fixture(autouse=True)
def _fresh():
    begin()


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
        begin(device=where, precision="float32", rng_seed=5)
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

    begin()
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
    begin(timestep=1.0)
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
        begin()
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


def test_callbacks_and_ends_between_steps_are_reached():
    sim.Population(1, sim.IF_curr_exp())
    called = []
    assert sim.run(0.64, callbacks=[lambda t: called.append(t) or t + 0.23]) == 0.7
    assert called == [0, 0.3, 0.6, 0.7]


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
        sim.errors.ConnectionError: [
            lambda: static(cells, cells, delay=0.04),
            lambda: static(cells, cells, weight=-1.0, receptor_type="inhibitory"),
            lambda: static(cells, currents, weight=1.0, receptor_type="inhibitory"),
            lambda: sim.Projection(cells, cells, from_list),
            lambda: sim.Projection(cells, currents, from_list),
            lambda: static(cells, cells, weight=native("normal", 0.0, 1e-9), receptor_type="inhibitory"),
        ],
        sim.errors.NonExistentParameterError: [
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
        begin(use_cvode=True)


def test_what_was_made_before_the_last_setup_cannot_reach_its_namesakes():
    def script():
        cells, current = sim.Population(1, sim.IF_cond_exp(), label="cells"), sim.DCSource(amplitude=0.0)
        cells.inject(current)
        cells.record(["v", "spikes"])
        made = cells, current, static(cells, cells, weight=0.1)
        sim.run(0.2)
        return made

    old, current, projection = script()
    assert "DCSource" in current.describe()
    begin()
    cells = script()[0]
    changes = [lambda: old.set(i_offset=5.0), lambda: old[:1].initialize(v=0.0), lambda: projection.set(weight=1.0)]
    changes += [lambda: current.set_parameters(amplitude=1.0), lambda: static(old, cells), lambda: old.record("v")]
    for call in (*changes, old.get_data, old.get_spike_counts, current.get_data, projection.size):
        with pytest.raises(sn.InputError, match="before the last setup"):
            call()
    sim.run(0.2)
    assert signal(cells).magnitude == pytest.approx(-65)


@pytest.mark.parametrize("options", [{}, {"spike_precision": "on_grid"}])
def test_listed_spikes_at_the_present_time_are_sent_once_and_recorded_only_once_asked_for(options):
    begin(**options)
    cue, cell = sim.Population(2, sim.SpikeSourceArray()), sim.Population(1, sim.IF_curr_delta(tau_m=1e12))
    static(cue, cell, weight=1.0, delay=0.1)
    cell.record("v")
    for cells, times in ((cue[:1], [0.0, 0.5]), (cue, [0.95, 1.0, 2.0]), (cue, [0.5, 2.0, 2.5])):
        cells.record("spikes")
        cue.set(spike_times=times)
        sim.run(1.0)
        cue.get_spike_counts()
    assert [own.tolist() for own in trains(cue)] == [[0, 0.5, 1, 2, 2.5], [1, 2, 2.5]]
    assert signal(cell).magnitude[-1, 0] == pytest.approx(-65 + 10)


def test_initial_values_of_a_view_leave_the_other_cells_random():
    cells = sim.Population(3, sim.IF_curr_exp(), initial_values={"v": sim.RandomDistribution("uniform", (-70, -60))})
    cells[:1].initialize(v=-55.0)
    cells.record("v")
    for _ in range(2):
        sim.run(0.1)
        sim.reset()
    first, second = (signal(cells, segment=k).magnitude[0] for k in (0, 1))
    assert first[0] == second[0] == -55 and (first != second)[1:].all()


def test_conductances_that_are_faster_than_the_step_are_followed():
    """Also if they become so between runs. Without leak, the voltage's rise follows from the conductance's area."""
    begin(timestep=1.0)
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[2.0]))
    alpha, late = (sim.Population(1, kind(tau_m=1e12)) for kind in (sim.IF_cond_alpha, sim.IF_cond_exp))
    static(cue, alpha + late, weight=0.02, delay=1.0)
    (alpha + late).record("v")
    sim.run(1.0)
    late.set(tau_syn_E=0.5)
    sim.run(9.0)
    areas = 0.02 * np.array([np.e * 0.3, 0.5])
    assert signal(alpha + late).magnitude[-1] + 65 == pytest.approx(-65 * np.expm1(-areas), rel=0.01)


def test_the_manual_lists_the_scenarios_that_are_not_run():
    from conformance.pynn import EXCEPTIONS

    page = (Path(__file__).parents[1] / "docs" / "pynn.md").read_text(encoding="utf-8")
    assert dict(re.findall(r"^\| `(test_\w+)` \| (.*) \|$", page, re.MULTILINE)) == EXCEPTIONS


def test_earlier_segments_can_be_read_in_any_part_and_any_number_of_times():
    first, second = (sim.Population(3, sim.IF_curr_exp(i_offset=[x, x + 1, x + 2])) for x in (4.0, 7.0))
    (first + second).record(["spikes", "v"])
    with pytest.raises(sim.errors.NothingToWriteError, match="until the simulation has run"):
        first.get_data()
    sim.run(5.0)
    voltages, spikes = signal(second).magnitude, trains(second)
    sim.reset(annotations={"trial": 1})
    sim.run(2.0)
    for _ in range(2):
        only_v, only_spikes = (second[::2].get_data(name).segments[0] for name in ("v", "spikes"))
        assert not len(only_v.spiketrains) and not len(only_spikes.analogsignals)
        assert np.array_equal(only_v.analogsignals[0].magnitude, voltages[:, ::2]) and only_v.annotations["trial"] == 1
        assert only_v.analogsignals[0].annotations["channel_ids"].tolist() == [3, 5]
        assert [x.annotations["source_index"] for x in only_spikes.spiketrains] == [0, 2]
        assert [x.magnitude.tolist() for x in only_spikes.spiketrains] == [x.tolist() for x in spikes[::2]]
        assert signal(first + second, segment=0).array_annotations["channel_index"].tolist() == list(range(6))
        assert len(trains(first + second, 0)) == 6 and len(trains(first, 0)) == 3
    assert np.array_equal(signal(second[:1] + second[1:], segment=0, clear=True).magnitude, voltages)
    assert len(second.get_data().segments) == 1


def test_a_listed_spike_a_last_bit_past_the_end_of_a_run_is_recorded():
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=0.1 * np.array([3, 6])))
    cue.record("spikes")
    for end in (0.3, 0.6):
        sim.run_until(end)
        assert cue.get_data(clear=True).segments[0].spiketrains[0].magnitude.tolist() == [end]


def test_a_current_refuses_lists_of_populations_and_times_that_are_nan():
    cells = sim.Population(4, sim.IF_curr_exp())
    sim.DCSource().inject_into(cells[0])
    with pytest.raises(TypeError, match="single cells, not a PopulationView"):
        sim.DCSource().inject_into([cells[:1], cells[2:]])
    with pytest.raises(ValueError, match="0 or later"):
        sim.StepCurrentSource(times=[1.0, np.nan], amplitudes=[1.0, 0.0])
