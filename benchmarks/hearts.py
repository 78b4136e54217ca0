"""Monodomain sheets of published cardiac cells, from the CellML files in ../shared/cellml where those are present."""

from collections.abc import Iterator
from pathlib import Path

import spikenet as sn
from spikenet.units import mm, ms, mV

from .harness import FOLDER, Peers, Row, best_run, case, race, timed
from .tissue import our_device

FILES = FOLDER.parents[1] / "shared" / "cellml"
#: Each one's file, and a dt in ms at which Myokit's step is stable.
RACED = {"ten Tusscher": ("ten_tusscher_model_2006_epi", 0.02), "O'Hara-Rudy": ("ohara_rudy_2011_endo", 0.005)}


def sheet_of(path: Path, side: int, dt: float, **start: object) -> sn.Network:
    """Without sub-steps, so that a step is one of Myokit's."""
    net, lattice = sn.Network(dt=dt * ms), sn.Lattice((side, side), spacing=0.25 * mm)
    cell = sn.load_cell(path, max_step=None)
    net.record_spikes(net.tissue("sheet", lattice, cell, diffusivity=0.1 * mm**2 / ms, **start))
    return net


def _beside_myokit(
    peers: Peers, device: str, label: str, side: int, precision: str, steps: int, target: float
) -> Iterator[Row]:
    name, dt = RACED[label]
    if not (path := FILES / f"{name}.cellml").exists():
        return
    network = sheet_of(path, side, dt, v=sn.Uniform(-85 * mV, -60 * mV))
    simulation = sn.Simulation(network, seed=1, device=device, precision=precision)
    settings = {"path": str(path), "side": side, "dt": dt, "seconds": steps * dt / 1000, "precision": precision}
    with peers.started("myokit_sheet", **our_device(device), **settings) as myokit:
        seconds, _, rival = race(simulation, steps * dt * ms, myokit)
    yield Row(
        f"{label} sheet {side}^2, {precision}", seconds / steps * 1e6, "us/step", target, rival["seconds"] / steps * 1e6
    )


@case
def cpu_hearts(peers: Peers) -> Iterator[Row]:
    for label in RACED:
        yield from _beside_myokit(peers, "cpu", label, 128, "float32", 1000, 3)


@case
def gpu_hearts(peers: Peers) -> Iterator[Row]:
    for label, side in zip(RACED, (1024, 512), strict=True):
        yield from _beside_myokit(peers, "gpu", label, side, "float32", 4000, 3)
        yield from _beside_myokit(peers, "gpu", label, side, "float64", 1500, 2)


def _all_files(device: str, side: int) -> Iterator[Row]:
    for path in sorted(FILES.glob("*.cellml")):
        loading, network = timed(sheet_of, path, side, 0.005)
        preparing, simulation = timed(sn.Simulation, network, device=device)
        variables = len(network.tissues["sheet"].populations[0].model.equations.derivatives)
        nanoseconds = best_run(simulation, 1 * ms)[0] / 200 / side**2 * 1e9
        note = f"{variables} variables; {loading:.1f} s to load, {preparing:.1f} s to prepare"
        yield Row(path.stem, nanoseconds, "ns/cell", note=note)


@case
def cpu_cell_files(peers: Peers) -> Iterator[Row]:
    return _all_files("cpu", 64)


@case
def gpu_cell_files(peers: Peers) -> Iterator[Row]:
    return _all_files("gpu", 512)
