"""Wang's (2002) decision network: two pools with saturating NMDA synapses compete for a noisy stimulus.

The parameters are those of Brian2's example of the paper, by Klaus Wimmer and Marcel Stimberg; the stimulus begins
earlier here. Each realization is one trial, and the trials take the coherences in turn. Run this file for the
psychometric curve.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import Hz, ms, mV, nF, nS

#: In per cent, in favour of pool A.
COHERENCES = (0, 3.2, 6.4, 12.8, 25.6, 51.2)
ONSET, OFFSET, DURATION = 500 * ms, 2500 * ms, 3000 * ms
POOLS = {"A": slice(0, 240), "B": slice(240, 480)}
_WITHIN = 1.7
_BETWEEN = 1 - 0.15 * (_WITHIN - 1) / 0.85

_MEMBRANE = """
    dv/dt = (g_l*(-70*mV - v) - (g_ampa + g_nmda*unblocked)*v + g_gaba*(-70*mV - v)) / c_m : mV (unless refractory)
    unblocked = 1 / (1 + exp(-0.062*v/mV) / 3.57) : 1
    dg_ampa/dt = -g_ampa / (2*ms) : nS
    dg_gaba/dt = -g_gaba / (5*ms) : nS
    g_nmda : nS
    """
_NMDA_GATE = """
    ds/dt = -s / (100*ms) + 0.5/ms * x * (1 - s) : 1
    dx/dt = -x / (2*ms) : 1
    """


def _cell(equations: str, c_m: Any, g_l: Any, refractory: Any) -> sn.Neuron:
    spiking: dict[str, Any] = {"threshold": "v > -50*mV", "reset": "v = -55*mV", "method": "euler"}
    return sn.Neuron(equations, {"c_m": c_m, "g_l": g_l}, refractory=refractory, start={"v": -52 * mV}, **spiking)


def _stimulus(coherences: Any, sign: int) -> sn.Sampled:
    """Each pool's rate is drawn anew every 50 ms. A trial's draws do not depend on how many trials there are."""
    starts = np.arange(0, OFFSET.m_as(ms) + 1, 50)
    noise = np.random.default_rng(1 + sign).normal(0, 4, (len(coherences), len(starts)))
    is_on = (starts >= ONSET.m_as(ms)) & (starts < OFFSET.m_as(ms))
    rates = np.maximum(40 + sign * 0.4 * coherences[:, None] + noise, 0) * is_on
    return sn.Sampled(rates[:, :, None] * Hz, every=50 * ms)


def build(coherence: float | Sequence[float] = COHERENCES, trials: int = 600) -> sn.Network:
    """It can run up to `trials` realizations."""
    net, everyone, delay = sn.Network(dt=0.1 * ms), sn.AllToAll(), 0.5 * ms
    pyramids = net.population("pyramids", 1600, _cell(_MEMBRANE + _NMDA_GATE, 0.5 * nF, 25 * nS, 2 * ms))
    interneurons = net.population("interneurons", 400, _cell(_MEMBRANE, 0.2 * nF, 20 * nS, 1 * ms))
    net.connect(pyramids, pyramids, "x", sn.OneToOne(), weight=1, delay=delay)
    # A pool's strong synapses are the weak ones that every cell gives it, and the difference on top.
    excitation: list[tuple[Any, Any, float]] = [(pyramids, pyramids[:480], _BETWEEN), (pyramids, pyramids[480:], 1)]
    excitation += [(pyramids[pool], pyramids[pool], _WITHIN - _BETWEEN) for pool in POOLS.values()]
    for pre, post, strength in excitation:
        net.connect(pre, post, "g_ampa", everyone, weight=strength * 0.05 * nS, delay=delay)
        net.sum(pre, "s", post, "g_nmda", everyone, weight=strength * 0.165 * nS)
    net.connect(pyramids, interneurons, "g_ampa", everyone, weight=0.04 * nS, delay=delay)
    net.sum(pyramids, "s", interneurons, "g_nmda", everyone, weight=0.13 * nS)
    for cells, inhibition, background in ((pyramids, 1.3, 2.1), (interneurons, 1.0, 1.62)):
        net.connect(interneurons, cells, "g_gaba", everyone, weight=inhibition * nS, delay=delay)
        net.poisson_input(cells, "g_ampa", rate=2400 * Hz, weight=background * nS)
    for sign, (name, pool) in zip((1, -1), POOLS.items(), strict=True):
        rate = _stimulus(np.resize(coherence, trials), sign)
        stimulus = net.poisson_source(f"stimulus {name}", 240, rate)
        net.connect(stimulus, pyramids[pool], "g_ampa", sn.OneToOne(), weight=2.1 * nS)
        net.record_counts(pyramids[pool], 50 * ms, pooled=True)
    return net


def psychometric(net: sn.Network, result: sn.Result, coherence: Sequence[float] = COHERENCES) -> dict[float, float]:
    """For each coherence, the share of trials in which pool A fires faster than B over the last 250 ms."""
    a, b = (result.counts(net["pyramids"][pool]).values[:, -5:].sum(axis=1) for pool in POOLS.values())
    shown = np.take(coherence, result.realizations, mode="wrap")
    return {float(each): float((a > b)[shown == each].mean()) for each in np.unique(shown)}


if __name__ == "__main__":
    network = build()
    for level, share in psychometric(network, sn.Simulation(network, 600, seed=1).run(DURATION)).items():
        print(f"coherence {level:4.1f}%: chose A in {share:.0%} of trials")
