"""Draws ordinary networks from a seed, as plain data from which spikenet and Brian2 build the same network.

Times are in ms, and rates in Hz. Recurrent input is weak and nearly balanced, so the drive sets the rate.
"""

from dataclasses import dataclass
from random import Random

import numpy as np

from .ordinary_cells import DRIVE_SPREAD, FLUCTUATION, MODELS, RATES

DT = 0.1
Range = tuple[float, float]  # of a uniform distribution, or one value twice
#: Tsodyks and Markram's U, tau_rec and tau_fac.
RELEASE, RECOVERY, FACILITATION = 0.2, 200, 50


@dataclass(frozen=True)
class Limits:
    cells: int
    cells_in_batch: int
    synapses: float
    plastic_synapses: float
    #: The most synaptic events in a second of all realizations together.
    events: float
    batches: tuple[int, ...]


LIMITS = {
    "cpu": Limits(100_000, 200_000, 1e7, 4e6, 5e8, (2, 4, 8, 16, 64)),
    "gpu": Limits(1_000_000, 4_000_000, 1e8, 8e6, 5e10, (4, 16, 64, 256, 1024)),
}


@dataclass(frozen=True)
class Population:
    size: int
    drive: Range
    #: How many of its cells have v recorded on every step.
    traced: int


@dataclass(frozen=True)
class Projection:
    source: int
    #: The first of the source's cells that take part, and the one after the last.
    cells: tuple[int, int]
    target: int
    variable: str
    probability: float
    weight: Range
    delay: Range
    #: "static", "STDP" or "short-term"
    kind: str


@dataclass(frozen=True)
class Draw:
    description: str
    model: str
    #: The arguments that `sn.Neuron` and Brian2's `NeuronGroup` have in common.
    equations: str
    threshold: str
    reset: str | None
    refractory: float
    method: str
    start: dict[str, Range]
    populations: list[Population]
    projections: list[Projection]
    #: "constant", "Poisson" or "noise"
    input: str
    #: The variable, rate and weight of Poisson input.
    poisson: tuple[str, float, float] | None
    #: "counts", "spikes" or "traces". Counts are the least that shows a rate.
    recording: str
    batch: int
    rate: float
    short_term: tuple[float, float, float] = (RELEASE, RECOVERY, FACILITATION)

    @property
    def size(self) -> int:
        return sum(population.size for population in self.populations)

    def synapses(self, projection: Projection) -> float:
        first, end = projection.cells
        return (end - first) * self.populations[projection.target].size * projection.probability


def _log_uniform(rng: Random, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _sizes(rng: Random, size: int, count: int) -> list[int]:
    """Populations come in pairs of an excitatory and an inhibitory one. A single one holds both kinds."""
    shares = [share * rng.uniform(0.5, 1.5) for share in (4, 1) * 4][:count]
    return [max(round(size * share / sum(shares)), 2) for share in shares]


def _sources(rng: Random, sizes: list[int]) -> list[tuple[int, tuple[int, int]]]:
    """One excitatory and one inhibitory source."""
    if len(sizes) == 1:
        return [(0, (0, sizes[0] * 4 // 5)), (0, (sizes[0] * 4 // 5, sizes[0]))]
    return [(source, (0, sizes[source])) for source in (rng.randrange(kind, len(sizes), 2) for kind in (0, 1))]


def _equations(name: str, input: str, method: str) -> tuple[str, str]:
    """The text and its method. Brian2 integrates white noise only by Euler's method, which HH cells cannot take."""
    model = MODELS[name]
    term, lines = model.synapses.input, [model.equations, model.synapses.equations]
    if input == "constant":
        lines.append("drive : 1 (constant)")
    elif input == "noise" and name == "HH":
        term += " + noise"
        lines.append(f"noise = {FLUCTUATION / DT**0.5:.4f}*randn() : 1 (constant over dt)")
    elif input == "noise":
        term, method = f"{term} + {FLUCTUATION}*xi*ms**0.5", "euler"
    return "\n".join(lines).format(input=term), method


def _weight(kind: str, mean: float, is_spread: bool, rate: float) -> Range:
    if kind == "short-term":  # so that it delivers the mean once it is depressed
        mean *= 1 / RELEASE + rate * RECOVERY / 1000
    return (min(0, 2 * mean), max(0, 2 * mean)) if is_spread else (mean, mean)


def draw(seed: int, device: str) -> Draw:
    """The network with this seed, within the limits of a "cpu" or a "gpu"."""
    rng, limits = Random(seed), LIMITS[device]
    name, input = rng.choice(list(MODELS)), rng.choice(("constant", "Poisson", "noise"))
    model, plasticity = MODELS[name], rng.choice(("static", "static", "STDP", "short-term"))
    sizes = _sizes(rng, round(_log_uniform(rng, 100, limits.cells)), rng.choice((1, 1, 2, 2, 4, 8)))
    size, rate, recording = sum(sizes), _log_uniform(rng, 2, 50), rng.choice(("counts", "spikes", "spikes", "traces"))
    batch = min(rng.choice(limits.batches), max(limits.cells_in_batch // size, 1)) if rng.random() < 1 / 3 else 1
    most = limits.synapses if plasticity == "static" else limits.plastic_synapses * min(limits.batches[2] / batch, 1)
    degree = min(_log_uniform(rng, 10, 3000), size, min(most, limits.events / rate / batch) / size)
    shortest, is_spread = round(_log_uniform(rng, 0.5, 3), 1), rng.random() < 0.5
    delay = rng.choice(((0, 0), (shortest, shortest), (shortest, round(shortest + _log_uniform(rng, 1, 20), 1))))
    coupling, poisson_rate = rng.uniform(2, 10), round(_log_uniform(rng, 500, 4000))

    projections = []
    for target in range(len(sizes)):
        excitation, inhibition = _sources(rng, sizes)
        for (source, cells), (variable, unit), share, strength, kind in (
            (excitation, model.synapses.excitation, 0.8, 1, "static" if target % 2 else plasticity),
            (inhibition, model.synapses.inhibition, 0.2, 1.25, "static"),
        ):
            inputs = min(degree * share, cells[1] - cells[0])
            weight = _weight(kind, unit * strength * min(coupling / inputs, 0.4 / share), is_spread, rate)
            probability = inputs / (cells[1] - cells[0])
            projections.append(Projection(source, cells, target, variable, probability, weight, delay, kind))

    variable, unit = model.synapses.excitation
    jump = FLUCTUATION / (poisson_rate / 1000) ** 0.5 * (input == "Poisson")
    spread, populations = DRIVE_SPREAD * 3**0.5 * (input == "constant"), []
    traced = rng.choice((1, 10, 100)) * (recording == "traces")
    for k, cells in enumerate(sizes):
        drives = model.steady_drives if input == "constant" else model.noisy_drives
        own_rate = rate * rng.uniform(0.8, 1.25)
        drive = float(np.interp(own_rate, RATES, drives)) - jump * poisson_rate / 1000
        populations.append(Population(cells, (drive - spread, drive + spread), 0 if k else min(traced, cells)))

    equations, method = _equations(name, input, rng.choice(model.methods))
    delays = "none" if not delay[1] else f"{delay[0]:g} ms" if delay[0] == delay[1] else "{:g}-{:g} ms".format(*delay)
    description = (
        f"{size:,} {name} ({method}) in {len(sizes)} x {batch}, degree {degree:.0f}, {plasticity}, "
        f"{'spread' if is_spread else 'equal'} weights, delay {delays}, {input}, {recording}"
    )
    settled = jump * unit * poisson_rate / 1000 * 5  # the mean of g_e, which decays within 5 ms
    start = {variable: (settled, settled)} | model.start
    cell = (equations, model.threshold, model.reset, model.refractory_ms, method, start)
    poisson = (variable, poisson_rate, jump * unit) if input == "Poisson" else None
    return Draw(description, name, *cell, populations, projections, input, poisson, recording, batch, rate)
