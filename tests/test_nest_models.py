"""Built-in cells, sources, currents and synapses against what NEST gives. peers/nest_models.py has its side."""

import json
from pathlib import Path

import numpy as np
import pytest

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA

NEST = json.loads((Path(__file__).parent / "peers" / "nest_models.json").read_text())
ADAPTATION = {"q_stc": [40, -8] * pA, "tau_stc": [10, 50] * ms, "q_sfa": [4, 1] * mV, "tau_sfa": [15 * ms, 120 * ms]}
#: Each cell, the variables that get its synapses, and by how many ms its spikes may be off. NEST resets AdEx within
#: a step, holds GIF's adaptation over one, and resets GLIF from the voltage one step before the spike.
CELLS = {
    "LIFConductanceAlpha": (sn.models.LIFConductanceAlpha(), "x", 0),
    "AdExAlpha": (sn.models.AdExAlpha(), "x", 0.2),
    "GIF": (sn.models.GIF(**ADAPTATION, delta_v=0 * mV), "i", 0.1),
    "GIFConductance": (sn.models.GIFConductance(**ADAPTATION, delta_v=0 * mV), "g", 0.1),
} | {f"GLIF{k}": (sn.models.GLIF(k), "x", 0.1 * (k == 2)) for k in range(1, 6)}


@pytest.fixture(scope="module")
def cells():
    net = sn.Network()
    sources = {kind: net.spike_source(kind, 1, 0, times * ms) for kind, times in NEST["arrivals"].items()}
    for name, (model, prefix, _) in CELLS.items():
        cell, given = net.population(name, 1, model), NEST["cells"][name]
        net.pulses(cell, "i_ext", amplitude=given["current"] * pA, start=1 * ms, width=200 * ms)
        for kind, source in sources.items():
            is_current = name == "GIF" or name.startswith("GLIF")
            weight = given["weight"] * (nS if not is_current else 1 * pA if kind == "e" else -1 * pA)
            net.connect(source, cell, f"{prefix}_{kind}", sn.OneToOne(), weight=weight)
        net.record(cell, "v", every=2 * ms)
        net.record_spikes(cell)
    return sn.Simulation(net, device="reference").run(80.1 * ms, progress=False)


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_follows_nest_s(cells, name):
    expected = NEST["cells"][name]
    spikes, slack = expected["spikes"], CELLS[name][2]
    assert len(spikes) >= 3
    np.testing.assert_allclose(cells.spikes(name).times, spikes, rtol=0, atol=slack + 1e-6)
    errors = abs(cells.trace(name).values[0, 1:, 0] - expected["v"])
    assert errors[: int(spikes[0] / 2) - 1].max() < 1e-3
    assert np.median(errors) < 0.2 if slack else errors.max() < (0.1 if name in ("GLIF4", "GLIF5") else 1e-3)


def spikes_of(simulate, add, duration):
    net = sn.Network()
    net.record_spikes(source := add(net))
    return simulate(net).run(duration * ms).spikes(source)


def test_a_noisy_gif_fires_as_often_as_nest_s(reference):
    model = sn.models.GIF(**ADAPTATION, delta_v=4 * mV)
    spikes = spikes_of(reference, lambda net: net.population("gif", 2000, model, i_ext=200 * pA), 100)
    counts = np.bincount(spikes.ids, minlength=2000)
    assert {"mean": counts.mean(), "std": counts.std()} == pytest.approx(NEST["noisy_gif"], abs=0.04)


def test_a_sine_current_moves_a_cell_as_nest_s_does(reference):
    net = sn.Network()
    cell = net.population("cell", 1, sn.models.LIFExp(), v_th=0 * mV)
    lag = 2 * np.pi * 45 * 1e-4  # NEST's current has a delay of one step.
    wave = {"amplitude": 200 * pA, "frequency": 45 * Hz, "phase": np.pi / 6 - lag, "offset": 50 * pA}
    net.sine(cell, "i_ext", **wave, start=5 * ms, stop=40 * ms)
    net.record(cell, "v", every=2 * ms)
    np.testing.assert_allclose(reference(net).run(50.1 * ms).trace(cell).values[0, 1:, 0], NEST["sine"], atol=1e-4)


def test_gamma_intervals_are_nest_s(fast):
    spikes = spikes_of(fast, lambda net: net.gamma_source("gamma", 4, 200 * Hz, order=2.5), 10_000)
    intervals = np.concatenate([np.diff(spikes.times[spikes.ids == k]) for k in range(4)])
    np.testing.assert_allclose(np.quantile(intervals, [0.1, 0.3, 0.5, 0.7, 0.9]), NEST["gamma"], atol=0.21)


def test_correlated_trains_coincide_as_nest_s_do(reference):
    net = sn.Network()
    net.record_counts(
        source := net.correlated_source("mip", 8, 500 * Hz, correlation=0.25), every=0.1 * ms, pooled=True
    )
    together = reference(net, 1000).run(10 * ms).counts(source).values.ravel().astype(int)
    np.testing.assert_allclose(np.bincount(together)[:6] / together.size, NEST["mip"], atol=0.003)


def test_a_pulse_packet_is_as_wide_as_nest_s(reference):
    spikes = spikes_of(reference, lambda net: net.pulse_packet_source("packet", 3000, 20 * ms, spread=2 * ms), 30)
    assert sorted(spikes.ids) == list(range(3000))
    # NEST rounds each time up, and sends it a step later.
    expected = np.array(NEST["packet"]) - 0.15
    np.testing.assert_allclose(np.quantile(spikes.times, [0.05, 0.25, 0.5, 0.75, 0.95]), expected, atol=0.16)


def test_quanta_are_released_as_in_nest(reference):
    net = sn.Network(dt=1 * ms)
    source, sinks = (
        net.spike_source("source", 1, 0, NEST["pre"] * ms),
        net.population("sinks", 10_000, sn.Neuron("n : 1")),
    )
    rule = sn.synapses.QuantalRelease(n=4, U=0.3, tau_rec=40 * ms, tau_fac=25 * ms, most_sites=5)
    net.connect(source, sinks, "n", sn.AllToAll(), weight=1, synapse=rule)
    net.record(sinks, "n")
    released = np.diff(reference(net).run(100 * ms).trace(sinks).values[0], axis=0).astype(int)
    found = [np.bincount(released[int(time) - 1], minlength=5)[1:] / 10_000 for time in NEST["pre"]]
    np.testing.assert_allclose(found, NEST["quantal"], atol=0.02)
