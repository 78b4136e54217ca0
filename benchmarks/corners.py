"""Every feature on networks of odd shapes, at two sizes. It reports each feature's worst time and worst growth."""

import io
import os
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from matplotlib.figure import Figure

import spikenet as sn
from spikenet import analysis, plot
from spikenet.networks import coba
from spikenet.units import ms, pA, second

from .harness import FOLDER, Peers, Row, case, timed
from .odd_networks import NETWORKS, WIRINGS, Job

_UNNOTICED = 0.05  # seconds; growth is measured from at least this
_ALLOWED_GROWTH = 15  # for ten times the job: sorting and leaving the cache take the rest

Works = Iterator[tuple[str, Callable[[], Any]]]


def _drawn(draw: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
    figure = Figure((9, 5), layout="constrained")
    draw(*arguments, ax=figure.subplots(), **keywords)
    figure.savefig(io.BytesIO(), format="png")


def _simulation(job: Job, device: str) -> sn.Simulation:
    return sn.Simulation(job.net, job.realizations, device=device, precision=job.precision)


def _changes(sim: sn.Simulation, path: Path, device: str) -> Works:
    name = "g_open" if "edges" in sim.network.couplings else "weight"
    yield "summary and HTML", lambda: (sim.summary(), sim._repr_html_())
    yield "get and set a variable", lambda: sim.set("cells", "v", sim.get("cells", "v", units=True))
    yield "set a parameter", lambda: sim.set("cells", "i_ext", sim.get("cells", "i_ext", units=True) + 1 * pA)
    yield "connections", lambda: sim.connections("edges")
    yield "get and set weights", lambda: sim.set("edges", name, sim.get("edges", name, units=True))
    if "edges" in sim.network.plastic:
        yield (
            "normalize",
            lambda: (sim.normalize("edges", sim.get("edges", "w", units=True)[0, 0]), sim.get("cells", "v")),
        )
    yield "save a checkpoint", lambda: sim.save(path)
    yield "load a checkpoint", lambda: sn.Simulation.load(path, device=device)
    yield "plot connectivity", lambda: (_drawn(plot.connectivity, sim), _drawn(plot.connectivity, sim, "edges"))
    yield "plot weights", lambda: _drawn(plot.weights, sim, "edges")
    yield "reset", sim.reset


def _uses(result: sn.Result, cells: Any, folder: Path) -> Works:
    some, cut, path = cells[: min(len(cells), 100)], 50 * ms, folder / "saved.h5"
    yield "spikes and rates", lambda: (result.spikes(cells), result.rates(cells), result._repr_html_())
    yield "digest", result.digest
    yield "select and concatenate", lambda: sn.Result.concatenate(result.select(stop=cut), result.select(start=cut))
    yield "save and load a result", lambda: (result.save(path), sn.Result.load(path).digest())
    for measure in (analysis.rates, analysis.cv, analysis.intervals, analysis.trial_fano, analysis.spectrum):
        yield measure.__name__, partial(measure, result, cells)
    for binned in (analysis.fano, analysis.synchrony):
        yield binned.__name__, partial(binned, result, cells, bin=5 * ms)
    yield "psth", partial(analysis.psth, result, cells, bin=5 * ms, every=0.5 * ms)
    yield "correlations", partial(analysis.correlations, result, some, bin=5 * ms)
    yield "correlogram", partial(analysis.correlogram, result, some, cells, bin=1 * ms, lag=20 * ms)
    yield "plot raster", partial(_drawn, plot.raster, result)
    yield "plot traces", lambda: _drawn(plot.traces, next(result.all_traces()))
    for draw in (plot.intervals, plot.spectrum, plot.realizations):
        yield f"plot {draw.__name__}", partial(_drawn, draw, result, cells)
    yield "to_sonata", partial(result.to_sonata, folder / "spikes.h5", 0)
    exports = {"pandas": result.to_pandas, "xarray": result.to_xarray, "neo": result.to_neo}
    for library, export in (exports | {"pynwb": partial(result.to_nwb, folder / "result.nwb")}).items():
        if find_spec(library):
            yield f"to {library}", export


def _times(make: Callable[[int], Job], factor: int, device: str, everything: bool) -> dict[str, float]:
    times: dict[str, float] = {}
    times["define"], job = timed(make, factor)
    times["build, with compiling"], sim = timed(_simulation, job, device)
    times["run"], _ = timed(sim.run, job.duration, progress=False)
    if not everything:
        return times
    with TemporaryDirectory() as temporary:
        cells, folder = job.net["cells"], Path(temporary)
        job.net.record(cells[: min(len(cells), 500)], "v", every=0.5 * ms)
        job.net.record(cells, "v", every=1 * ms, mean=True)
        job.net.record_counts(cells, 10 * ms)
        job.net.record_counts(cells, 1 * ms, pooled=True)
        if "edges" in job.net.plastic:
            job.net.record("edges", "w", every=50 * ms)
        sim = _simulation(job, device)
        times["run with every recording"], result = timed(sim.run, job.duration, progress=False)
        times["run to a file"], _ = timed(sim.run, job.duration, to=folder / "streamed.h5", progress=False)
        for works in (_changes(sim, folder / "checkpoint.h5", device), _uses(result, cells, folder)):
            times |= {name: timed(work)[0] for name, work in works}
    return times


def _command_times(network: str, factor: int, device: str) -> dict[str, float]:
    def command(*words: str) -> float:
        line = [sys.executable, "-m", "spikenet", *words, "--device", device]
        return timed(subprocess.run, line, check=True, capture_output=True, cwd=FOLDER.parent)[0]

    with TemporaryDirectory() as folder:
        file = Path(folder) / "network.py"
        file.write_text(
            f"from benchmarks.odd_networks import NETWORKS\nbuild = lambda: NETWORKS[{network!r}]({factor}).net"
        )
        run = ("run", str(file), "--duration", "100ms")
        return {
            "spikenet run --plot": command(*run, "--plot", f"{folder}/a.png"),
            "spikenet run --out": command(*run, "--out", f"{folder}/a.h5", "--checkpoint-every", "50ms"),
            "spikenet verify": command("verify", str(file), "--duration", "5ms"),
        }


def corners(device: str) -> Iterator[Row]:
    """CORNERS in the environment picks some networks, by parts of their names, and shows all their times."""
    wanted, found = os.environ.get("CORNERS"), defaultdict(list)
    _times(NETWORKS["ensemble"], 1, device, everything=True)  # for the imports
    for name, make in (NETWORKS | WIRINGS).items():
        if wanted is None or any(part in name for part in wanted.split(",")):
            small, large = (_times(make, factor, device, name in NETWORKS) for factor in (1, 10))
            if name in ("200 populations", "100 ms delays", "everything firing", "plastic"):
                small, large = small | _command_times(name, 1, device), large | _command_times(name, 10, device)
            for feature, seconds in large.items():
                found[feature].append((seconds, seconds / max(small[feature], _UNNOTICED), name))
            if wanted is not None:
                print(
                    name, ", ".join(f"{x} {small[x]:.2f} {large[x]:.2f}" for x in large if large[x] > 0.25), flush=True
                )
    for feature, rows in found.items():
        (seconds, _, slowest), (_, growth, steepest) = max(rows), max(rows, key=lambda row: row[1])
        note = f"({steepest}); longest {seconds:.2f} s ({slowest})"
        yield Row(f"{feature}: worst growth for ten times the job", growth, "x", _ALLOWED_GROWTH, note=note)


@case
def cpu_corners(peers: Peers) -> Iterator[Row]:
    yield from corners("cpu")


@case
def gpu_corners(peers: Peers) -> Iterator[Row]:
    yield from corners("gpu")


@case
def cpu_raster(peers: Peers) -> Iterator[Row]:
    result = sn.Simulation(coba.build(100_000), seed=1, device="cpu").run(5.2 * second, progress=False)
    _drawn(plot.raster, result, stop=1 * ms)  # for the imports and the fonts
    seconds, _ = timed(_drawn, plot.raster, result)
    yield Row("A raster, from the result to a PNG", seconds, "s", 2, note=f"{len(result.spikes('cells')):,} spikes")
