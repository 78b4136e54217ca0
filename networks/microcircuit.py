"""Potjans and Diesmann's (2014) square millimetre of cortex: 77,169 neurons and 299 million synapses.

The parameters are those of the reference implementation, INM-6/microcircuit-PD14-model. `scale` thins the neurons and
keeps each one's number of inputs, so the rates stay near the full model's down to about 0.2.
"""

from decimal import Decimal

import spikenet as sn
from spikenet.units import Hz, ms, mV, pA

NAMES = ["L23e", "L23i", "L4e", "L4i", "L5e", "L5i", "L6e", "L6i"]
SIZES = [20683, 5834, 21915, 5479, 4850, 1065, 14395, 2948]
EXTERNAL_INPUTS = [1600, 1500, 2100, 1900, 2000, 1900, 2900, 2100]
START_MEANS = [-68.28, -63.16, -63.33, -63.45, -63.11, -61.66, -66.72, -61.43]
START_SPREADS = [5.36, 4.57, 4.74, 4.94, 4.94, 4.55, 5.46, 4.48]
THALAMIC_SIZE = 902
#: The chance of at least one synapse, indexed [target][source]. The last source is the thalamus.
PROBABILITIES = [
    [0.1009, 0.1689, 0.0437, 0.0818, 0.0323, 0, 0.0076, 0, 0],
    [0.1346, 0.1371, 0.0316, 0.0515, 0.0755, 0, 0.0042, 0, 0],
    [0.0077, 0.0059, 0.0497, 0.1350, 0.0067, 0.0003, 0.0453, 0, 0.0983],
    [0.0691, 0.0029, 0.0794, 0.1597, 0.0033, 0, 0.1057, 0, 0.0619],
    [0.1004, 0.0622, 0.0505, 0.0057, 0.0831, 0.3726, 0.0204, 0, 0],
    [0.0548, 0.0269, 0.0257, 0.0022, 0.0600, 0.3158, 0.0086, 0, 0],
    [0.0156, 0.0066, 0.0211, 0.0166, 0.0572, 0.0197, 0.0396, 0.2252, 0.0512],
    [0.0364, 0.0010, 0.0034, 0.0005, 0.0277, 0.0080, 0.0658, 0.1443, 0.0196],
]
WEIGHT = 87.8085 * pA  # for a peak of 0.15 mV


def synapse_count(probability: float, pairs: int) -> float:
    """In decimals, whose logarithm is the same on every machine."""
    return float((1 - Decimal(str(probability))).ln() / (1 - 1 / Decimal(pairs)).ln())


def build(scale: float = 1, drive: str = "poisson", thalamus: bool = False) -> sn.Network:
    """`drive` is "poisson" or "dc". The thalamus fires at 120 Hz from 700 to 710 ms."""
    if drive not in ("poisson", "dc"):
        raise sn.InputError(f"drive must be 'poisson' or 'dc', not {drive!r}")
    cell = sn.Neuron(
        """
        dv/dt = (-65*mV - v) / (10*ms) + (i_syn + i_dc) / (250*pF) : mV (unless refractory)
        di_syn/dt = -i_syn / (0.5*ms) : pA
        """,
        {"i_dc": 0 * pA},
        threshold="v >= -50*mV",
        reset="v = -65*mV",
        refractory=2 * ms,
    )
    net = sn.Network(dt=0.1 * ms)
    for name, size, inputs, mean, spread in zip(NAMES, SIZES, EXTERNAL_INPUTS, START_MEANS, START_SPREADS, strict=True):
        rate = inputs * 8 * Hz
        current = rate * WEIGHT * 0.5 * ms if drive == "dc" else 0 * pA
        net.population(name, round(size * scale), cell, v=sn.Normal(mean * mV, spread * mV), i_dc=current)
        if drive == "poisson":
            net.poisson_input(name, "i_syn", rate=rate, weight=WEIGHT)
        net.record_spikes(name)
    sources = dict(zip(NAMES, SIZES, strict=True))
    if thalamus:
        net.poisson_source("thalamus", THALAMIC_SIZE, sn.Sampled(([0] * 70 + [120, 0]) * Hz, every=10 * ms))
        sources["thalamus"] = THALAMIC_SIZE

    for target, target_size, row in zip(NAMES, SIZES, PROBABILITIES, strict=True):
        for (source, source_size), probability in zip(sources.items(), row, strict=False):
            if not probability:
                continue
            count = round(synapse_count(probability, source_size * target_size) * scale)
            if source.endswith("i"):
                weight, delay = sn.TruncatedNormal(-4 * WEIGHT, 0.4 * WEIGHT, high=0 * pA), 0.75 * ms
            else:
                mean = 2 * WEIGHT if (source, target) == ("L4e", "L23e") else WEIGHT
                weight, delay = sn.TruncatedNormal(mean, 0.1 * mean, low=0 * pA), 1.5 * ms
            delays = sn.TruncatedNormal(delay, delay / 2, low=0.05 * ms)
            net.connect(source, target, "i_syn", sn.FixedTotal(count), weight=weight, delay=delays)
    return net
