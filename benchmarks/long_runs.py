"""Sweeps, streaming, short calls and clusters."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.backends.opencl.device.devices import candidates
from spikenet.networks import coba
from spikenet.units import ms, mV, nS, pA, second

from .harness import ROUNDS, Peers, Row, case, timed

STREAM = """
import re, sys
import spikenet as sn
from spikenet.networks import coba
net = coba.build()
net.record(net["cells"][:100], "v", every=1 * sn.units.ms)
duration = float(sys.argv[1]) * sn.units.second
sn.Simulation(net, 8, seed=1, device="cpu").run(duration, to=sys.argv[2], overwrite=True, progress=False)
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000)  # ru_maxrss is inherited
"""


def alternating(*works: Any) -> list[float]:
    return np.min([[timed(work)[0] for work in works] for _ in range(ROUNDS)], axis=0).tolist()


def sweep(device: str, duration: Any) -> Iterator[Row]:
    grid = sn.Grid(w_e=np.linspace(5.9, 6.1, 32) * nS, w_i=np.linspace(66, 68, 32) * nS)
    pair = [sn.Simulation(coba.build(**values), 1024, seed=1, device=device) for values in (grid, {})]
    rates = [sim.run(duration, progress=False).rates("cells").mean() for sim in pair]
    swept, plain = alternating(*(lambda sim=sim: sim.run(duration, progress=False) for sim in pair))
    note = f"{swept:.3g} s against {plain:.3g} s; {rates[0]:.1f} and {rates[1]:.1f} Hz"
    yield Row("COBA, a 32 x 32 sweep of weights over 1,024 plain", swept / plain, "x", 1.1, note=note)


def bare_round(device: str) -> Callable[[], None]:
    """The least that PyOpenCL needs for a launch, and to read and write a variable of COBA."""
    import pyopencl as cl

    chosen, values = candidates(device)[0], np.zeros(4000, np.float32)
    kernel, buffer = chosen.kernel("__kernel void k(__global float *x) { *x += 1; }", "k"), chosen.upload(values, "v")
    kernel.set_arg(0, buffer)

    def once() -> None:
        cl.enqueue_nd_range_kernel(chosen.queue, kernel, (1,), (1,))
        cl.enqueue_copy(chosen.queue, values, buffer)
        cl.enqueue_copy(chosen.queue, buffer, values)

    return once


def with_long_delays(device: str) -> sn.Simulation:
    net = sn.Network()
    cells, cue = net.population("cells", 4000, sn.models.LIFExp()), net.spike_source("cue", 10)
    net.connect(cue, cells, "i_e", sn.FixedProbability(0.02), weight=100 * pA, delay=1 * ms)
    delay = sn.Uniform(1 * ms, 2 * second)
    net.connect(cells, cells, "i_e", sn.FixedProbability(0.02), weight=11 * pA, delay=delay, name="own")
    return sn.Simulation(net, seed=1, device=device)


def short_calls(device: str) -> Iterator[Row]:
    sim, delayed, bare = (
        sn.Simulation(coba.build(), seed=1, device=device),
        with_long_delays(device),
        bare_round(device),
    )
    v, step, leak, weight = sim.get("cells", "v", units=True), 1 * ms, -60 * mV, 13 * pA

    def inject_and_run() -> None:
        delayed.inject("cue", 0, delayed.t)
        delayed.run(step)

    calls = {
        "run(1*ms)": (lambda: sim.run(step), 3),
        "get": (lambda: sim.get("cells", "v", units=True), 3),
        "set of a variable": (lambda: sim.set("cells", "v", v), 3),
        "set of a parameter": (lambda: sim.set("cells", "e_l", leak), 3),
        "inject and run(1*ms), with 2 s delays": (inject_and_run, 6),
        "set of weights, with 2 s delays": (lambda: delayed.set("own", "weight", weight), None),
    }
    for label, (call, target) in calls.items():
        own, least = (median(timed(work)[0] for _ in range(200 if target else 5)) for work in (call, bare))
        note = f"{own * 1e6:,.0f} against {least * 1e6:.0f} us"
        yield Row(f"{label}, over a bare round", own / least, "x", target, note=note)


def rounds(device: str) -> Iterator[Row]:
    simulation = sn.Simulation(coba.build(), seed=1, device=device)
    changes = {
        "a variable": lambda v, k: simulation.set("cells", "v", v),
        "a parameter": lambda v, k: simulation.set("cells", "e_l", (-60 + k / 1000) * mV),
    }
    for label, change in changes.items():

        def thousand(change: Any = change) -> None:
            for k in range(1000):
                simulation.run(1 * ms)
                change(simulation.get("cells", "v", units=True), k)

        yield Row(f"run(1*ms), get, and set of {label}", alternating(thousand)[0], "ms", 0.3)
    yield Row("reset()", median(timed(simulation.reset)[0] for _ in range(20)) * 1000, "ms")


@case
def cpu_short_calls(peers: Peers) -> Iterator[Row]:
    yield from short_calls("cpu")


@case
def gpu_short_calls(peers: Peers) -> Iterator[Row]:
    yield from short_calls("gpu")


@case
def cpu_sweep(peers: Peers) -> Iterator[Row]:
    yield from sweep("cpu", 50 * ms)
    yield from rounds("cpu")


@case
def gpu_sweep(peers: Peers) -> Iterator[Row]:
    yield from sweep("gpu", 1 * second)
    yield from rounds("gpu")
    for pooled in (True, False):
        network = coba.build(record=False)
        network.record_counts("cells", pooled=pooled)
        ready, simulation = timed(sn.Simulation, network, 20_000, seed=1, device="gpu")
        with simulation:
            seconds, result = timed(simulation.run, 1 * second, progress=False)
        note = f"{result.counts('cells').rates.mean():.1f} Hz; {ready:.1f} s to prepare"
        label = f"COBA x 20,000, 1 s, the rate of each {'realization' if pooled else 'neuron'}"
        yield Row(label, seconds, "s", 4, note=note)


@case
def cpu_streaming(peers: Peers) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "result.h5"
        short, long = (float(subprocess.check_output([sys.executable, "-c", STREAM, x, path])) for x in ("5", "50"))
        note = f"{long:.0f} against {short:.0f} MB, for a file of {path.stat().st_size / 1e6:.0f} MB"
        yield Row("Peak memory, streaming 50 s over 5 s", long / short, "x", 1.1, note=note)
        network = coba.build()
        network.record(network["cells"][:100], "v", every=1 * ms)
        simulation = sn.Simulation(network, 8, seed=1, device="cpu")
        streamed, kept = alternating(
            *(
                lambda x=x: simulation.run(10 * second, progress=False, **x)
                for x in ({"to": path, "overwrite": True}, {})
            )
        )
        yield Row("Time, streaming over keeping in memory", streamed / kept, "x", 1.2, note=f"{streamed:.2f} s")


@case
def cpu_dask(peers: Peers) -> Iterator[Row]:
    from distributed import Client, LocalCluster

    one_thread = {"DPCPP_CPU_NUM_CUS": "1", "POCL_MAX_PTHREAD_COUNT": "1"}
    seconds, digests = [], set()
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None, "env": one_thread}
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
            simulation = sn.Simulation(coba.build(), 64, seed=1, device="cpu", client=client)
            spent, result = timed(simulation.run, 10 * second, progress=False)
        seconds.append(spent)
        digests.add(result.digest())
    note = "equal digests" if len(digests) == 1 else "DIGESTS DIFFER"
    yield Row("COBA x 64, 10 s, two Dask workers against one", seconds[1], "s", 1.7, seconds[0], note)
