"""A liquid state machine, after Maass, Natschläger and Markram (2002): a column whose activity remembers its input.

The column has 135 cells on a grid, joined by synapses that depress and facilitate. Each realization is one trial, and
hears a spike train of its own: each segment of it is one of two templates, with every spike jittered. A linear readout
of the column's state at the end tells which templates were heard, the earlier ones less surely. Run this file for its
scores.
"""

from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import ms, mV, nA, nF

SEGMENT = 250 * ms
_GRID, _REACH = (15, 3, 3), 2
_INPUT_HERTZ, _JITTER_MS, _READOUT_MS = 20, 4, 30
#: By source and target: peak probability; mean U, tau_rec and tau_fac in ms, and weight in nA; and delay.
_SYNAPSES = {
    ("excitatory", "excitatory"): (0.3, 0.5, 1100, 50, 30, 1.5 * ms),
    ("excitatory", "inhibitory"): (0.2, 0.05, 125, 1200, 60, 0.8 * ms),
    ("inhibitory", "excitatory"): (0.4, 0.25, 700, 20, -19, 0.8 * ms),
    ("inhibitory", "inhibitory"): (0.1, 0.32, 144, 60, -19, 0.8 * ms),
}
#: By population: its size, its refractory period, and the mean weight of the input in nA.
_CELLS = {"excitatory": (108, 3 * ms, 18), "inhibitory": (27, 2 * ms, 9)}


def _spread(rng: np.random.Generator, mean: float, count: int) -> Any:
    """Gaussian, with a deviation of half the mean. A uniform value takes the place of a negative one."""
    values = rng.normal(mean, mean / 2, count)
    return np.where(values > 0, values, rng.uniform(0, 2 * mean, count))


def labels(trials: int, segments: int) -> Any:
    """Which template each trial hears, indexed [trial, segment]. The trials take all combinations in turn."""
    return np.arange(trials)[:, None] >> np.arange(segments) & 1


def _spike_times(trials: int, segments: int) -> sn.PerRealization:
    """A trial's spikes do not depend on how many trials there are."""
    rng, length = np.random.default_rng(2), SEGMENT.m_as(ms)
    templates = [
        [rng.uniform(k * length, (k + 1) * length, rng.poisson(_INPUT_HERTZ * length / 1000)) for _ in range(2)]
        for k in range(segments)
    ]
    exact = (np.concatenate([templates[k][x] for k, x in enumerate(heard)]) for heard in labels(trials, segments))
    return sn.PerRealization([abs(rng.normal(times, _JITTER_MS)) * ms for times in exact])


def build(trials: int = 1500, segments: int = 4) -> sn.Network:
    """NumPy draws the column, since parameters from a distribution would differ from trial to trial."""
    net, rng = sn.Network(dt=0.1 * ms), np.random.default_rng(1)
    points = rng.permutation(np.indices(_GRID).reshape(3, -1).T)
    places = dict(zip(_CELLS, np.split(points, [_CELLS["excitatory"][0]]), strict=True))
    source = net.spike_source("input", 1, 0, _spike_times(trials, segments))
    net.record_spikes(source)
    membrane = {"tau_m": 30 * ms, "c_m": 30 * nF, "e_l": 0 * mV, "v_th": 15 * mV, "v_reset": 13.5 * mV}
    model = sn.models.LIFExp(tau_e=3 * ms, tau_i=6 * ms, **membrane)
    for name, (size, refractory, weight) in _CELLS.items():
        start = sn.Uniform(13.5 * mV, 15 * mV)
        cells = net.population(name, size, model, refractory=refractory, i_ext=13.5 * nA, v=start)
        reached = np.flatnonzero(rng.random(size) < 0.3)
        weights = rng.exponential(weight, len(reached)) * nA
        net.connect(source, cells, "i_e", sn.Edges(0 * reached, reached), weight=weights)
        net.record_spikes(cells)
    for (pre, post), (peak, *dynamics, weight, delay) in _SYNAPSES.items():
        distances = np.linalg.norm(places[pre][:, None] - places[post], axis=2)
        chances = peak * np.exp(-((distances / _REACH) ** 2)) * (distances > 0)
        sources, targets = np.nonzero(rng.random(chances.shape) < chances)
        use, recovery, facilitation = (_spread(rng, mean, len(sources)) for mean in dynamics)
        synapse = sn.synapses.TsodyksMarkram(U=np.minimum(use, 1), tau_rec=recovery * ms, tau_fac=facilitation * ms)
        weights = np.sign(weight) * rng.exponential(abs(weight), len(sources)) * nA
        variable = "i_e" if weight > 0 else "i_i"
        net.connect(pre, post, variable, sn.Edges(sources, targets), weight=weights, delay=delay, synapse=synapse)
    return net


def states(result: sn.Result) -> Any:
    """Each cell's spikes through an exponential filter, at the result's end, indexed [trial, cell]."""

    def filtered(name: str, trial: int) -> Any:
        spikes = result.spikes(name, trial)
        return np.bincount(spikes.ids, np.exp((spikes.times - result.stop) / _READOUT_MS), _CELLS[name][0])

    return np.array([np.concatenate([filtered(name, trial) for name in _CELLS]) for trial in result.realizations])


def scores(result: sn.Result) -> Any:
    """For each segment, the share of the last third of the trials that a ridge regression on the others gets right."""
    segments, split = round(result.stop / SEGMENT.m_as(ms)), 2 * len(result.realizations) // 3
    signs = 2 * labels(result.realizations.max() + 1, segments)[result.realizations] - 1
    features = states(result)
    features -= features[:split].mean(axis=0)
    known = features[:split]
    readout = np.linalg.solve(known.T @ known + 0.01 * np.eye(known.shape[1]), known.T @ signs[:split])
    return (np.sign(features[split:] @ readout) == signs[split:]).mean(axis=0)


if __name__ == "__main__":
    for number, share in enumerate(scores(sn.Simulation(build(), seed=1).run(4 * SEGMENT)), 1):
        print(f"segment {number}: {share:.0%} right")
