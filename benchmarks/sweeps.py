"""One or a few cells in thousands of realizations, beside one population of the same total size."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import Hz, ms, mV, nS, pA

from .harness import ROUNDS, Peers, Row, case, timed


class Copies:
    """So many copies of a circuit, as realizations or side by side in one."""

    def __init__(self, count: int, as_realizations: bool) -> None:
        self.count, self.as_realizations = count, as_realizations
        self.realizations, self.side_by_side = (count, 1) if as_realizations else (1, count)

    def sweep(self, low: float, high: float, unit: Any) -> Any:
        """A value that rises from copy to copy."""
        values = np.linspace(low, high, self.count)
        return sn.PerRealization(values * unit) if self.as_realizations else values * unit

    def drawn(self, low: float, high: float, unit: Any, size: int) -> Any:
        """Another value for each of the `size` cells or edges in each copy."""
        values = np.random.default_rng(1).uniform(low, high, (self.count, size))
        return sn.PerRealization(values * unit) if self.as_realizations else values.T.ravel() * unit

    def edges(self, pre: Any, post: Any) -> sn.Edges:
        copies = np.arange(self.side_by_side)
        return sn.Edges(*(np.add.outer(np.multiply(ends, len(copies)), copies).ravel() for ends in (pre, post)))


def rate_curve(copies: Copies) -> sn.Network:
    net = sn.Network()
    cell = net.population("cell", copies.side_by_side, sn.models.LIFExp(), i_ext=copies.sweep(300, 600, pA))
    net.record_spikes(cell)
    return net


def fit(copies: Copies) -> sn.Network:
    net, current = sn.Network(), sn.Sampled(np.random.default_rng(1).normal(700, 400, 2000) * pA, every=1 * ms)
    cell = net.population("cell", copies.side_by_side, sn.models.AdEx(), i_ext=current, b=copies.sweep(0, 100, pA))
    net.record(cell, "v", every=0.5 * ms)
    return net


def bombarded(copies: Copies) -> sn.Network:
    net = sn.Network()
    cell = net.population("cell", copies.side_by_side, sn.models.LIFConductance(), i_ext=copies.sweep(0, 200, pA))
    net.poisson_input(cell, "g_e", rate=2000 * Hz, weight=1 * nS)
    net.record_counts(cell, 50 * ms)
    return net


def heart_cells(copies: Copies) -> sn.Network:
    net = sn.Network(dt=0.025 * ms)
    cell = net.population("cell", copies.side_by_side, sn.models.Noble1962(), v=copies.sweep(-85, -60, mV))
    net.record(cell, "v", every=1 * ms)
    return net


def coupled_pair(copies: Copies) -> sn.Network:
    net, size = sn.Network(dt=0.025 * ms), 2 * copies.side_by_side
    cells = net.population("cells", size, sn.models.HodgkinHuxley(), v=sn.Uniform(-70 * mV, -40 * mV))
    net.couple(cells, copies.edges([0], [1]), sn.junctions.Ohmic(copies.sweep(0, 0.1, nS)))
    net.record_spikes(cells)
    return net


def ring(copies: Copies) -> sn.Network:
    net, neurons = sn.Network(), np.arange(5)
    cells = net.population("cells", 5 * copies.side_by_side, sn.models.LIFExp(), i_ext=sn.Uniform(400 * pA, 500 * pA))
    weight = copies.drawn(-200, 200, pA, len(neurons))
    net.connect(cells, cells, "i_e", copies.edges(neurons, np.roll(neurons, 1)), weight=weight, delay=1 * ms)
    net.record_spikes(cells)
    return net


CIRCUITS: dict[str, tuple[Callable[[Copies], sn.Network], int]] = {
    "LIF cell, spikes": (rate_curve, 20_000),
    "AdEx cell, trace": (fit, 4000),
    "Cell with Poisson input, counts": (bombarded, 4000),
    "Cardiac cell, trace": (heart_cells, 2000),
    "Pair with a gap junction, spikes": (coupled_pair, 2000),
    "Ring of five, spikes": (ring, 10_000),
}


def whole_call(label: str, copies: Copies, device: str, steps_factor: int) -> None:
    build, steps = CIRCUITS[label]
    simulation = sn.Simulation(network := build(copies), copies.realizations, seed=1, device=device)
    simulation.run(steps * steps_factor * network.dt, progress=False)


def _rows(device: str, counts: tuple[int, ...], steps_factor: int) -> Iterator[Row]:
    """From declaring the network to its result. The best round leaves out compiling."""
    for label in CIRCUITS:
        for count in counts:
            forms = Copies(count, as_realizations=True), Copies(count, as_realizations=False)
            times = [[timed(whole_call, label, x, device, steps_factor)[0] for x in forms] for _ in range(ROUNDS)]
            ours, whole = np.min(times, axis=0)
            yield Row(f"{label} x {count:,}", ours / whole, "times", 1.5, note=f"one population's {whole:.3g} s")


@case
def cpu_sweeps(peers: Peers) -> Iterator[Row]:
    yield from _rows("cpu", (2000, 20_000), 1)


@case
def gpu_sweeps(peers: Peers) -> Iterator[Row]:
    yield from _rows("gpu", (2000, 20_000, 100_000), 2)
