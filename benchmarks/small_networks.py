"""COBA and CUBA with 4,000 neurons, with all spikes recorded and returned."""

import os
import subprocess
import sys
from collections.abc import Iterator
from compileall import compile_dir
from pathlib import Path
from tempfile import TemporaryDirectory

import spikenet as sn
from spikenet.networks import coba, cuba
from spikenet.units import second

from .harness import ROUNDS, Peers, Row, best_run, case, race, timed


@case
def cpu_one_network(peers: Peers) -> Iterator[Row]:
    for name, module in (("coba", coba), ("cuba", cuba)):
        simulation = sn.Simulation(module.build(), seed=1, device="cpu")
        with (
            peers.started("brian", network=name, seconds=10, precision="float32") as single,
            peers.started("brian", network=name, seconds=10, precision="float64") as double,
        ):
            seconds, result, rival = race(simulation, 10 * second, single, double)
        note = f"{result.rates('cells').mean():.1f} Hz, Brian2 {rival['check']:.1f} Hz"
        yield Row(f"{name.upper()} 4,000, 10 s", seconds * 10, "us/step", 3, rival["seconds"] * 10, note)


@case
def cpu_ensemble(peers: Peers) -> Iterator[Row]:
    simulation, ours, theirs = sn.Simulation(coba.build(), 64, seed=1, device="cpu"), [], []
    settings = {"network": "coba", "seconds": 1, "precision": "float32"}
    with peers.started("brian", **settings) as one, peers.started("brian", **settings) as other:
        for _ in range(ROUNDS):
            ours.append(timed(simulation.run, 1 * second, progress=False)[0])
            for process in (one, other):
                process.ask(32)
            theirs.append(max(process.answer()["seconds"] for process in (one, other)))
    yield Row("COBA 4,000 x 64, 1 s; two Brian2 processes", min(ours), "s", 3, min(theirs))


def empty_caches(folder: str) -> dict[str, str]:
    """An environment in which no compiled kernel is found, until one run has been made in it."""
    return os.environ | dict.fromkeys(("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"), folder)


@case
def cpu_whole_process(peers: Peers) -> Iterator[Row]:
    quiet = {"check": True, "stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    ours = [sys.executable, "-m", "spikenet", "run", "coba", "--device", "cpu"]
    times: dict[str, list[tuple[float, float]]] = {"cold": [], "warm": []}
    compile_dir(Path(sn.__file__).parent, quiet=1)  # as pip does when it installs
    for _ in range(ROUNDS):
        with TemporaryDirectory() as cache, TemporaryDirectory() as build:
            theirs = peers.command("brian", build, network="coba", seconds=1, precision="float32")
            for pairs in times.values():
                own = timed(subprocess.run, ours, env=empty_caches(cache), **quiet)[0]
                pairs.append((own, timed(subprocess.run, theirs, **quiet)[0]))
    for (state, pairs), target in zip(times.items(), (3, 2), strict=True):
        own, rival = map(min, zip(*pairs, strict=True))
        yield Row(f"Whole process, COBA for 1 s, {state}", own, "s", target, rival)


@case
def gpu_coba(peers: Peers) -> Iterator[Row]:
    seconds, result = best_run(sn.Simulation(coba.build(), seed=1, device="gpu"), 10 * second)
    yield Row("COBA 4,000, 10 s", seconds * 10, "us/step", 1.05, note=f"{result.rates('cells').mean():.1f} Hz")

    seconds, result = best_run(sn.Simulation(coba.build(), 512, seed=1, device="gpu"), 1 * second)
    note = f"{result.rates('cells').sum() / 1e6:.1f} million spikes"
    yield Row("COBA 4,000 x 512, the whole run(1*second)", seconds, "s", 0.3, note=note)

    # Counting logs every spike on the device just as recording does, but leaves the log there.
    counted = coba.build()
    counted.probes.clear()
    counted.record_counts("cells", pooled=True)
    seconds, _ = best_run(sn.Simulation(counted, 512, seed=1, device="gpu"), 1 * second)
    yield Row("COBA 4,000 x 512, spikes logged and counted on the device", seconds * 100, "us/step", 5)
