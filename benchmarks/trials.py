"""A data set of spike trains, with a trial for each realization."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

import spikenet as sn
from spikenet.units import ms, pA, second

from .harness import Peers, Row, case

TRIALS, CHANNELS, SPIKES = 8000, 700, 8000


def _measure(device: str, division_size: int | None) -> dict[str, float]:
    """CPU and wall seconds of each stage, and the peak of the whole process, with the data as a user would hold it."""
    rng, figures = np.random.default_rng(1), dict[str, float]()
    lengths = rng.integers(SPIKES // 2, 3 * SPIKES // 2, TRIALS)
    ids = [rng.integers(0, CHANNELS, length, np.uint16) for length in lengths]
    times = [np.sort(rng.random(length, np.float32)) * second for length in lengths]
    clocks = [process_time(), perf_counter()]

    def finished(stage: str) -> None:
        figures[stage], figures[f"{stage} wall"] = process_time() - clocks[0], perf_counter() - clocks[1]
        clocks[:] = process_time(), perf_counter()

    net = sn.Network(dt=1 * ms)
    source = net.spike_source("channels", CHANNELS, sn.PerRealization(ids), sn.PerRealization(times))
    cells = net.population("cells", 128, sn.models.LIFExp())
    net.connect(source, cells, "i_e", sn.AllToAll(), weight=sn.Normal(20 * pA, 60 * pA))
    net.record_counts(cells)
    net.record_counts(source, pooled=True)
    finished("declare")
    result = sn.Simulation(net, device=device, division_size=division_size).run(1 * second, progress=False)
    finished("run")
    assert np.array_equal(result.counts(source).values[:, 0], lengths)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]  # ru_maxrss is inherited
    return figures | {"peak": int(peak) / 1e6, "rate": float(result.counts(cells).rates.mean())}


def data_set(device: str) -> Iterator[Row]:
    for size in (500, None):
        command = [sys.executable, "-m", __spec__.name, json.dumps([device, size])]
        found = json.loads(subprocess.check_output(command))
        label = f"{TRIALS:,} trials of {SPIKES:,} spikes, {f'divisions of {size}' if size else 'undivided'}"
        for stage in ("declare", "run"):
            yield Row(f"{label}: {stage}", found[stage], "CPU s", note=f"{found[f'{stage} wall']:.3g} s of wall time")
        yield Row(f"{label}: peak", found["peak"], "GB", note=f"{found['rate']:.1f} Hz")


@case
def cpu_trials(peers: Peers) -> Iterator[Row]:
    yield from data_set("cpu")


@case
def gpu_trials(peers: Peers) -> Iterator[Row]:
    yield from data_set("gpu")


if __name__ == "__main__":  # Each measurement has a process of its own, for its peak memory.
    print(json.dumps(_measure(*json.loads(sys.argv[1]))))
