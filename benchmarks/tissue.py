"""Gated cells: sheets of Noble's 1962 cell under Euler at dt = 0.01 ms, and COBAHH."""

import os
from collections.abc import Iterator
from typing import Any

import spikenet as sn
from spikenet.backends.opencl.device.devices import candidates
from spikenet.networks import cobahh
from spikenet.units import ms, mV, nS, second

from .harness import Peers, Row, best_run, case, race


def sheet_network(side: int, junction: Any = None) -> sn.Network:
    net, lattice = sn.Network(dt=0.01 * ms), sn.Lattice((side, side))
    cells = net.population("cells", len(lattice), sn.models.Noble1962(method="euler"), v=sn.Uniform(-85 * mV, -60 * mV))
    net.couple(cells, lattice, junction or sn.junctions.Ohmic(76 * nS))
    net.record_spikes(cells)
    return net


def sheet(side: int, device: str, junction: Any = None) -> sn.Simulation:
    return sn.Simulation(sheet_network(side, junction), device=device)


def gated_row(side: int, device: str, ohmic: float, steps: int) -> Row:
    gated = sheet(side, device, sn.junctions.FourState(76 * nS, sn.junctions.CX43_CX45))
    seconds, _ = best_run(gated, steps * 0.01 * ms)
    note = f"{seconds / steps * 1e6:.1f} us/step"
    return Row(f"Noble sheet {side}^2, four-state junctions, over the ohmic time", seconds / ohmic, "x", 2, note=note)


def our_device(kind: str) -> dict[str, Any]:
    """What a peer needs to use the same OpenCL device. The system's loader cannot find the `cpu` extra."""
    device = candidates(kind)[0].handle
    listed = os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if "Intel" in device.platform.name else []
    runtime = next((entry for entry in listed if entry.endswith("libintelocl.so")), None)
    environment = {"OCL_ICD_VENDORS": runtime} if runtime else {}
    return {"environment": environment, "platform": device.platform.name, "device": device.name}


@case
def cpu_sheet(peers: Peers) -> Iterator[Row]:
    settings = {"side": 256, "seconds": 0.01, "precision": "float32"}
    with (
        peers.started("brian", network="noble_sheet", threads=2, **settings) as brian,
        peers.started("myokit_sheet", dt=0.01, **our_device("cpu"), **settings) as myokit,
    ):
        seconds, _, rival = race(sheet(256, "cpu"), 10 * ms, brian, myokit)
        note = f"Brian2 {brian.best * 1e3:.0f}, Myokit {myokit.best * 1e3:.0f}"
    yield Row("Noble sheet 256^2", seconds * 1e3, "us/step", 3, rival["seconds"] * 1e3, note)
    yield gated_row(256, "cpu", seconds, 1000)


@case
def cpu_cobahh(peers: Peers) -> Iterator[Row]:
    settings = {"network": "cobahh", "seconds": 1, "precision": "float32"}
    with peers.started("brian", **settings) as one, peers.started("brian", threads=2, **settings) as two:
        seconds, result, rival = race(sn.Simulation(cobahh.build(), seed=1, device="cpu"), 1 * second, one, two)
    note = f"{result.rates('cells').mean():.1f} Hz, Brian2 {rival['check']:.1f} Hz"
    yield Row("COBAHH 4,000, 1 s", seconds * 100, "us/step", 4, rival["seconds"] * 100, note)


@case
def gpu_sheet(peers: Peers) -> Iterator[Row]:
    seconds, _ = best_run(sheet(2048, "gpu"), 20 * ms)
    note = f"{2048**2 * 2000 / seconds / 1e9:.1f} billion cell-steps a second"
    yield Row("Noble sheet 2048^2", seconds * 500, "us/step", round(2048**2 / 70e3, 1), note=note)
    yield gated_row(2048, "gpu", seconds, 2000)
    yield Row("Noble sheet 256^2", best_run(sheet(256, "gpu"), 100 * ms)[0] * 100, "us/step", 4)
