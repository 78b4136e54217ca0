"""One large network at a time, with all spikes recorded and returned."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from time import time
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.networks import brunel, coba, cobahh, izhikevich, microcircuit, spatial_sheet
from spikenet.units import ms, second

from .harness import Peers, Row, best_run, case, race, timed
from .small_networks import empty_caches
from .tissue import sheet_network

TO_FIRST_STEP = """
import json, resource, sys, time
import spikenet as sn
from spikenet.networks import microcircuit
simulation = sn.Simulation(microcircuit.build(), device=sys.argv[1])
simulation.run(0.1 * sn.units.ms)
ready = time.time()
result = simulation.run(float(sys.argv[2]) * sn.units.ms, progress=False)
print(json.dumps([ready, result.wall_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024]))
"""


def microcircuit_process(device: str, milliseconds: float, **options: Any) -> tuple[float, float, float]:
    """Seconds to the first step, seconds for the run, and the peak of memory."""
    began, command = time(), [sys.executable, "-c", TO_FIRST_STEP, device, str(milliseconds)]
    ready, seconds, peak = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout)
    return ready - began, seconds, peak


def mean_rate(result: sn.Result) -> float:
    rates = [result.rates(name) for name in result.catalog.names]
    return sum(rate.sum() for rate in rates) / sum(rate.size for rate in rates)


def irregularity(spikes: Any) -> float:
    """The mean CV of the intervals, over the neurons that have at least three spikes."""
    order = np.argsort(spikes.ids, kind="stable")
    ids, gaps = spikes.ids[order], np.diff(spikes.times[order])
    owners, gaps = ids[1:][ids[1:] == ids[:-1]], gaps[ids[1:] == ids[:-1]]
    count, total, squares = (np.bincount(owners, gaps**power) for power in range(3))
    enough = count >= 2
    return float(np.sqrt(np.maximum(squares[enough] * count[enough] / total[enough] ** 2 - 1, 0)).mean())


@case
def gpu_microcircuit(peers: Peers) -> Iterator[Row]:
    with TemporaryDirectory() as cache:
        for state, target in (("cold", 4), ("warm", 2)):
            seconds = microcircuit_process("gpu", 0, env=empty_caches(cache))[0]
            yield Row(f"Microcircuit, process start to first step, {state}", seconds, "s", target)
    digests = set()
    for schedule in ("stepped", "persistent"):
        simulation = sn.Simulation(microcircuit.build(), device="gpu", schedule=schedule)
        digests.add(simulation.run(500 * ms).digest()[:16])
        seconds, result = timed(simulation.run, 10 * second, progress=False)
        rates = " ".join(f"{result.rates(name).mean():.2f}" for name in microcircuit.NAMES)
        cvs = " ".join(f"{irregularity(result.spikes(name)):.2f}" for name in microcircuit.NAMES)
        yield Row(
            f"Microcircuit, {schedule}",
            seconds * 10,
            "us/step",
            2.5 if schedule == "persistent" else None,
            note=f"{rates} Hz; CVs {cvs}; digests {digests}",
        )


@case
def gpu_large(peers: Peers) -> Iterator[Row]:
    for label, network, target in [
        ("Brunel C", brunel.build(), 2.5),
        ("COBA 100,000", coba.build(100_000), 4.5),
        ("COBA 1,000,000", coba.build(1_000_000), 12),
    ]:
        seconds, result = best_run(sn.Simulation(network, seed=1, device="gpu"), 1 * second)
        yield Row(label, seconds * 100, "us/step", target, note=f"{mean_rate(result):.1f} Hz")


@case
def cpu_large(peers: Peers) -> Iterator[Row]:
    for label, network, settings, target in [
        ("Brunel C", brunel.build(), {"network": "brunel", "size": 12_500}, 5),
        ("COBA 100,000", coba.build(100_000), {"network": "coba", "size": 100_000}, 3),
    ]:
        start = partial(peers.started, "brian", seconds=0.5, precision="float32", **settings)
        with start() as one, start(threads=2) as two:
            seconds, result, rival = race(sn.Simulation(network, seed=1, device="cpu"), 0.5 * second, one, two)
        note = f"{mean_rate(result):.1f} Hz, Brian2 {rival['check']:.1f} Hz"
        yield Row(label, seconds * 200, "us/step", target, rival["seconds"] * 200, note)


@case
def cpu_microcircuit(peers: Peers) -> Iterator[Row]:
    fifth = sn.Simulation(microcircuit.build(0.2), device="cpu")
    fifth.run(200 * ms, progress=False)
    tables = {
        name: getattr(microcircuit, name)
        for name in ("SIZES", "EXTERNAL_INPUTS", "START_MEANS", "START_SPREADS", "PROBABILITIES")
    }
    with peers.started("nest_microcircuit", scale=0.2, seconds=0.2, **tables) as nest:
        seconds, result, rival = race(fifth, 200 * ms, nest)
    note = f"{mean_rate(result):.2f} Hz, NEST {rival['check']:.2f} Hz"
    yield Row("Microcircuit, a fifth of the neurons", seconds * 500, "us/step", 5, rival["seconds"] * 500, note)
    ready, seconds, peak = microcircuit_process("cpu", 200)
    yield Row(
        "Microcircuit, peak memory", peak / 1e9, "GB", 4, note=f"{ready:.0f} s to build, {seconds * 500:.0f} us/step"
    )


def auto_rows(device: str, cases: dict[str, tuple[Callable[[], sn.Network], int, int]]) -> Iterator[Row]:
    for label, (build, realizations, steps) in cases.items():
        network, times = build(), {}
        for schedule in ("resident", "stepped", "persistent"):
            try:
                simulation = sn.Simulation(network, realizations, seed=1, device=device, schedule=schedule)
            except sn.DeviceError:
                continue
            first = timed(simulation.run, steps // 10 * network.dt, progress=False)[0]
            is_hopeless = first * 10 > 4
            times[schedule] = (first * 10 if is_hopeless else best_run(simulation, steps * network.dt)[0]) / steps * 1e6
        chosen = sn.Simulation(network, realizations, seed=1, device=device).schedule
        note = f"{chosen} of " + ", ".join(f"{name} {seconds:.3g}" for name, seconds in times.items())
        yield Row(f"auto over the best: {label}", times[chosen] / min(times.values()), "x", 1.2, note=note)


def _auto_cases(steps: int) -> dict[str, tuple[Callable[[], sn.Network], int, int]]:
    return {
        "COBA 4,000": (coba.build, 1, 5 * steps),
        "COBA 4,000 x 64": (coba.build, 64, steps),
        "COBA 16,000": (partial(coba.build, 16_000), 1, steps),
        "COBA 100,000": (partial(coba.build, 100_000), 1, steps),
        "COBAHH": (cobahh.build, 1, steps),
        "Brunel C": (brunel.build, 1, steps),
        "Izhikevich": (izhikevich.build, 1, steps),
        "spatial sheet": (spatial_sheet.build, 1, steps),
        "Noble sheet 256^2": (partial(sheet_network, 256), 1, steps // 2),
    }


@case
def cpu_auto(peers: Peers) -> Iterator[Row]:
    return auto_rows("cpu", _auto_cases(2000))


@case
def gpu_auto(peers: Peers) -> Iterator[Row]:
    return auto_rows(
        "gpu",
        _auto_cases(4000)
        | {
            "Brunel C x 8": (brunel.build, 8, 2000),
            "Brunel C x 256": (brunel.build, 256, 300),
            "COBA 4,000 x 4,000": (coba.build, 4000, 300),
        },
    )
