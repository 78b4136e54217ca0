"""Runs NEST on the protocols of test_nest_models.py, and writes what it gives to nest_models.json."""

import json
from pathlib import Path

import nest
import numpy as np

nest.verbosity = nest.VerbosityLevel.ERROR
DURATION = 80
#: The times at which excitation and inhibition arrive, and of the spikes on both sides of a plastic synapse.
ARRIVALS = {"e": [3.0, 9.0, 10.5, 70.0], "i": [6.0, 40.0]}
PRE, POST = [5.0, 12.0, 30.0, 31.0, 60.0, 75.0, 95.0], [9.0, 10.0, 25.0, 35.5, 58.0, 59.5, 80.0]
ADAPTATION = {"q_stc": [40.0, -8.0], "tau_stc": [10.0, 50.0], "q_sfa": [4.0, 1.0], "tau_sfa": [15.0, 120.0]}
COBA = {"C_m": 200.0, "g_L": 10.0, "E_L": -60.0, "V_m": -60.0, "V_th": -50.0, "V_reset": -60.0, "t_ref": 5.0}
ALPHA = {"E_ex": 0.0, "E_in": -80.0, "tau_syn_ex": 5.0, "tau_syn_in": 10.0}
GLIF_FLAGS = ("spike_dependent_threshold", "after_spike_currents", "adapting_threshold")
GLIF_LEVELS = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (1, 1, 0), (1, 1, 1)]
#: NEST's model and its values, the steady current in pA, and the weight.
CELLS = {
    "LIFConductanceAlpha": ("iaf_cond_alpha", COBA | ALPHA, 130, 3),
    "AdExAlpha": ("aeif_cond_alpha", ALPHA | {"V_reset": -70.6}, 800, 5),
    "GIF": ("gif_psc_exp", ADAPTATION | {"Delta_V": 1e-6}, 300, 100),
    "GIFConductance": ("gif_cond_exp", ADAPTATION | {"Delta_V": 1e-6}, 300, 2),
} | {
    f"GLIF{k}": ("glif_psc", dict(zip(GLIF_FLAGS, map(bool, flags), strict=True)), 400, 100)
    for k, flags in enumerate(GLIF_LEVELS, 1)
}


def start():
    nest.ResetKernel()
    nest.resolution = 0.1


def arriving(times, target, weight, **synapse):
    source = nest.Create("spike_generator", {"spike_times": np.array(times) - 1})
    nest.Connect(source, target, syn_spec={"weight": float(weight), "delay": 1.0, **synapse})


def parrots(source, size):
    repeaters = nest.Create("parrot_neuron", size)
    nest.Connect(source, repeaters)
    return repeaters


def spikes_of(nodes, duration):
    recorder = nest.Create("spike_recorder")
    nest.Connect(nodes, recorder)
    nest.Simulate(duration)
    return recorder.events["senders"] - nodes[0].global_id, recorder.events["times"]


def voltmeter(cell):
    meter = nest.Create("voltmeter", {"interval": 2.0})
    nest.Connect(meter, cell)
    return meter


def cell(model, values, current, weight):
    start()
    neuron = nest.Create(model, params=values)
    nest.Connect(nest.Create("dc_generator", {"amplitude": current, "start": 0.9}), neuron, syn_spec={"delay": 0.1})
    lead = 0.1 * (model == "gif_psc_exp")  # Its synapses move the voltage a step before those of other models.
    for kind, sign in (("e", 1), ("i", -1)):
        arriving(np.array(ARRIVALS[kind]) + lead, neuron, sign * weight, receptor_type=int(model == "glif_psc"))
    meter = voltmeter(neuron)
    times = spikes_of(neuron, DURATION + 1)[1]
    return {"current": current, "weight": weight, "spikes": times[times <= DURATION], "v": meter.events["V_m"]}


def noisy_gif():
    start()
    ids, _ = spikes_of(nest.Create("gif_psc_exp", 4000, ADAPTATION | {"Delta_V": 4.0, "I_e": 200.0}), 100)
    counts = np.bincount(ids, minlength=4000)
    return {"mean": counts.mean(), "std": counts.std()}


def sine():
    start()
    neuron = nest.Create("iaf_psc_exp", params={"E_L": -65.0, "V_m": -65.0, "V_th": 0.0})
    values = {"amplitude": 200.0, "frequency": 45.0, "phase": 30.0, "offset": 50.0, "start": 4.9, "stop": 39.9}
    nest.Connect(nest.Create("ac_generator", values), neuron, syn_spec={"delay": 0.1})
    meter = voltmeter(neuron)
    nest.Simulate(51)
    return meter.events["V_m"]


def gamma():
    start()
    source = nest.Create("sinusoidal_gamma_generator", {"rate": 200.0, "order": 2.5})
    ids, times = spikes_of(parrots(source, 100), 5000)
    return np.quantile(np.concatenate([np.diff(times[ids == k]) for k in range(100)]), [0.1, 0.3, 0.5, 0.7, 0.9])


def mip():
    start()
    _, times = spikes_of(parrots(nest.Create("mip_generator", {"rate": 2000.0, "p_copy": 0.25}), 8), 50_000)
    return np.bincount(np.bincount(np.rint(times * 10).astype(int)))[:6] / 500_000


def packet():
    start()
    source = nest.Create("pulsepacket_generator", {"pulse_times": [20.0], "activity": 20_000, "sdev": 2.0})
    return np.quantile(spikes_of(source, 40)[1], [0.05, 0.25, 0.5, 0.75, 0.95])


def quantal():
    start()
    source = parrots(nest.Create("spike_generator", {"spike_times": np.array(PRE) - 1}), 1)
    targets, recorder = nest.Create("iaf_psc_delta", 20_000), nest.Create("weight_recorder")
    values = {"n": 4, "a": 4, "U": 0.3, "u": 0.3, "tau_rec": 40.0, "tau_fac": 25.0, "weight_recorder": recorder}
    nest.CopyModel("quantal_stp_synapse", "quantal", values)
    nest.Connect(source, targets, syn_spec={"synapse_model": "quantal"})
    nest.Simulate(100)
    times, sizes = recorder.events["times"], recorder.events["weights"].astype(int)
    return [np.bincount(sizes[np.isclose(times, time)], minlength=5)[1:] / 20_000 for time in PRE]


def stdp(w_max, mu_plus, mu_minus, delay):
    """The weights that the spikes deliver."""
    start()
    pre, post = (parrots(nest.Create("spike_generator", {"spike_times": np.array(x) - 1}), 1) for x in (PRE, POST))
    recorder = nest.Create("weight_recorder")
    values = {"Wmax": w_max, "weight": 0.3 * w_max, "lambda": 0.1, "alpha": 1.2, "tau_plus": 15.0}
    nest.CopyModel(
        "stdp_synapse", "stdp", values | {"mu_plus": mu_plus, "mu_minus": mu_minus, "weight_recorder": recorder}
    )
    nest.Connect(pre, post, syn_spec={"synapse_model": "stdp", "delay": delay, "receptor_type": 1})
    nest.Simulate(110)
    return {"w_max": w_max, "mu": [mu_plus, mu_minus], "delay": delay, "weights": recorder.events["weights"]}


def clopath():
    """Pairs of spikes, on top of a steady current. The rule reads the voltage one delay before the source's spike."""
    start()
    neuron = nest.Create("aeif_psc_delta_clopath", params={"I_e": 300.0})
    arriving([15.0, 35.0, 55.0], neuron, 120)
    source = parrots(nest.Create("spike_generator", {"spike_times": np.array(PRE) - 0.9}), 1)
    recorder = nest.Create("weight_recorder")
    nest.CopyModel("clopath_synapse", "clopath", {"weight": 0.2, "delay": 0.1, "weight_recorder": recorder})
    nest.Connect(source, neuron, syn_spec={"synapse_model": "clopath"})
    meter = voltmeter(neuron)
    return {"spikes": spikes_of(neuron, 97)[1], "v": meter.events["V_m"], "weights": recorder.events["weights"]}


def nmda():
    start()
    neuron = nest.Create("iaf_bw_2001_exact", params={"V_th": 0.0, "gsl_error_tol": 1e-8})
    source = nest.Create("iaf_bw_2001_exact")
    arriving([5.0], source, 400, receptor_type=1)
    nest.Connect(source, neuron, syn_spec={"weight": 200.0, "delay": 1.0, "receptor_type": 3})
    meter = voltmeter(neuron)
    return {"source": spikes_of(source, 41)[1], "v": meter.events["V_m"]}


if __name__ == "__main__":
    found = {"version": nest.__version__, "arrivals": ARRIVALS, "pre": PRE, "post": POST}
    found["cells"] = {name: cell(*each) for name, each in CELLS.items()}
    found |= {each.__name__: each() for each in (noisy_gif, sine, gamma, mip, packet, quantal, clopath, nmda)}
    cases = [(-10.0, 1.0, 1.0, 0.5), (-10.0, 0.0, 0.0, 1.0), (-10.0, 0.4, 1.0, 2.0), (10.0, 0.0, 0.4, 3.0)]
    found["stdp"] = [stdp(*each) for each in cases]
    lines = (f'"{k}": {json.dumps(x, default=lambda array: array.round(6).tolist())}' for k, x in found.items())
    Path(__file__).with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
