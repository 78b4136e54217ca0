"""Ordinary networks, drawn at random: on a CPU beside Brian2, and on an H100 beside a model of their work."""

import hashlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import Hz, ms

from .harness import OPTIONS, ROUNDS, Peers, Row, best_run, case, timed
from .ordinary_draws import DT, Draw, Projection, Range, draw
from .ordinary_work import cell_operations, events, h100_seconds

#: From so many operations and events in a step, Brian2 is also tried on two threads.
_WORTH_TWO_THREADS = 200_000


def _value(bounds: Range, unit: Any = 1) -> Any:
    low, high = bounds
    return low * unit if low == high else sn.Uniform(low * unit, high * unit)


def _synapse(drawn: Draw, projection: Projection) -> sn.Synapse | None:
    if projection.kind == "STDP":
        top = sum(projection.weight)
        return sn.synapses.STDP(a_plus=0.01 * top, a_minus=0.0105 * top, w_max=top)
    if projection.kind == "short-term":
        release, recovery, facilitation = drawn.short_term
        return sn.synapses.TsodyksMarkram(U=release, tau_rec=recovery * ms, tau_fac=facilitation * ms)
    return None


def network(drawn: Draw) -> sn.Network:
    net, groups = sn.Network(dt=DT * ms), []
    model = sn.Neuron(
        drawn.equations,
        {} if drawn.input == "constant" else {"drive": 0},
        threshold=drawn.threshold,
        reset=drawn.reset,
        refractory=drawn.refractory * ms if drawn.refractory else None,
        method=drawn.method,
    )
    for k, population in enumerate(drawn.populations):
        values = {name: _value(bounds) for name, bounds in (drawn.start | {"drive": population.drive}).items()}
        groups.append(cells := net.population(f"cells_{k}", population.size, model, **values))
        if drawn.poisson:
            variable, rate, weight = drawn.poisson
            net.poisson_input(cells, variable, rate=rate * Hz, weight=weight)
        if drawn.recording == "spikes":
            net.record_spikes(cells)
        else:
            net.record_counts(cells, pooled=True)
        if population.traced:
            net.record(cells[: population.traced], "v")
    for k, projection in enumerate(drawn.projections):
        net.connect(
            groups[projection.source][slice(*projection.cells)],
            groups[projection.target],
            projection.variable,
            sn.FixedProbability(projection.probability) if projection.probability < 1 else sn.AllToAll(),
            weight=_value(projection.weight),
            delay=_value(projection.delay, ms),
            synapse=_synapse(drawn, projection),
            name=f"synapses_{k}",
        )
    return net


def rates(drawn: Draw, result: sn.Result) -> list[float]:
    """Each population's mean rate."""
    names = [f"cells_{k}" for k in range(len(drawn.populations))]
    return [float(np.mean(result.rates(x) if drawn.recording == "spikes" else result.counts(x).rates)) for x in names]


def mean_rate(drawn: Draw, result: sn.Result) -> float:
    return float(np.average(rates(drawn, result), weights=[population.size for population in drawn.populations]))


def _work(drawn: Draw) -> float:
    """A rough count of operations in one step of all realizations, with 40 for a synaptic event."""
    expected = events(drawn, [drawn.rate] * len(drawn.populations))
    return drawn.size * drawn.batch * cell_operations(drawn) + 40 * (sum(expected.values()) + 9 * expected["STDP"])


def cpu_steps(drawn: Draw) -> int:
    """As many as keep Brian2 busy for a fraction of a second."""
    return int(np.clip(round(4e9 / _work(drawn), -3), 1000, 100_000))


class Twin:
    """A draw as a compiled Brian2 program. One that is already in `builds` is used again."""

    def __init__(self, peers: Peers, drawn: Draw, builds: Path, threads: int = 0) -> None:
        settings = {"draw": asdict(drawn), "dt": DT, "steps": cpu_steps(drawn), "threads": threads}
        script = Path(peers.command("brian_ordinary", "")[1]).read_text()
        self.folder = builds.resolve() / hashlib.sha256(json.dumps([settings, script]).encode()).hexdigest()[:16]
        self._drawn, listing = drawn, self.folder / "counts.json"
        if not listing.exists():
            subprocess.run(peers.command("brian_ordinary", str(self.folder), **settings), check=True)
        self._count_files = json.loads(listing.read_text())

    def run(self) -> tuple[float, float]:
        """The seconds in its loop for the whole batch, and its rate. Two processes each take half of a batch."""
        drawn = self._drawn
        with TemporaryDirectory() as one, TemporaryDirectory() as other:
            folders = [one, other][: drawn.batch]
            processes = [subprocess.Popen(["./main", "--results_dir", f"{x}/"], cwd=self.folder) for x in folders]
            if any([process.wait() for process in processes]):  # noqa: C419 (all must have ended)
                raise RuntimeError("a peer stopped; its error is above")
            seconds = max(float(Path(x, "last_run_info.txt").read_text().split()[0]) for x in folders)
            spikes = sum(np.fromfile(Path(one, name), np.int32).sum() for name in self._count_files)
        return seconds * drawn.batch / len(folders), spikes / drawn.size / (cpu_steps(drawn) * DT / 1000)


def _beside_brian(peers: Peers, seed: int, builds: Path) -> Row:
    drawn = draw(seed, "cpu")
    steps, simulation = cpu_steps(drawn), sn.Simulation(network(drawn), drawn.batch, seed=seed, device="cpu")
    is_large = drawn.batch == 1 and _work(drawn) > _WORTH_TWO_THREADS
    twins = [Twin(peers, drawn, builds, threads) for threads in (0, 2)[: 1 + is_large]]
    ours, theirs = [], []
    for _ in range(ROUNDS):
        simulation.reset()
        seconds, result = timed(simulation.run, steps * DT * ms, progress=False)
        ours.append(seconds)
        theirs += [twin.run() for twin in twins]
    (rival, rival_rate), rate = min(theirs), mean_rate(drawn, result)
    verdict = "" if abs(rate - rival_rate) <= 0.25 * max(rate, rival_rate) else " (RATES DIFFER)"
    note = f"{rate:.1f} Hz, Brian2 {rival_rate:.1f} Hz{verdict}; {drawn.description}; {_schedule(simulation)}"
    return Row(f"Draw {seed}", min(ours) / steps * 1e6, "us/step", peer=rival / steps * 1e6, note=note)


def _beside_model(seed: int) -> Row:
    drawn = draw(seed, "gpu")
    expected = sum(h100_seconds(drawn, [drawn.rate] * len(drawn.populations)).values())
    steps = int(np.clip(round(0.03 / expected, -3), 1000, 20_000))
    with sn.Simulation(network(drawn), drawn.batch, seed=seed, device="gpu") as simulation:
        seconds, result = best_run(simulation, steps * DT * ms)
        schedule = _schedule(simulation)
    terms = h100_seconds(drawn, rates(drawn, result))
    model = " + ".join(f"{term * 1e6:.2g} {name}" for name, term in terms.items())
    note = f"{seconds / steps * 1e6:.3g} us a step; model {model}; {mean_rate(drawn, result):.1f} Hz"
    ratio = seconds / steps / sum(terms.values())
    return Row(f"Draw {seed}", ratio, "x model", note=f"{note}; {drawn.description}; {schedule}")


def _schedule(simulation: sn.Simulation) -> str:
    summary = simulation.summary()
    return f"{summary.schedule}: {summary.layout}"


@case
def cpu_ordinary(peers: Peers) -> Iterator[Row]:
    rows = []
    for seed in range(*OPTIONS.seeds):
        with TemporaryDirectory() as folder:
            rows.append(_beside_brian(peers, seed, OPTIONS.twins or Path(folder)))
        yield rows[-1]
    rows.sort(key=lambda row: row.peer / row.ours)
    # The lower of two middle draws stands for the median.
    for label, row, target in (
        ("median", rows[(len(rows) - 1) // 2], 5),
        ("worst", rows[0], 2),
        ("best", rows[-1], None),
    ):
        yield Row(f"{len(rows)} ordinary networks: the {label}", row.ours, row.unit, target, row.peer, row.label)


@case
def gpu_ordinary(peers: Peers) -> Iterator[Row]:
    ratios = []
    for seed in range(*OPTIONS.seeds):
        yield (row := _beside_model(seed))
        ratios.append(row.ours)
    for label, ratio, target in (
        ("median", median(ratios), None),
        ("worst", max(ratios), 3),
        ("best", min(ratios), None),
    ):
        yield Row(f"{len(ratios)} ordinary networks: the {label}", ratio, "x model", target)
