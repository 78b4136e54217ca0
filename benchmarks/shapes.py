"""Shapes of network that stress one mechanism each: dense layers, large batches, heavy tails and wiring by distance."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.networks import brunel_stdp, microcircuit, spatial_sheet
from spikenet.units import Hz, mm, ms, mV, nS, second, um

from .harness import ROUNDS, Peers, Row, best_run, case, timed
from .large_networks import mean_rate


def dense_layer() -> sn.Network:
    """700 inputs at 12 Hz reach 1,024 cells, which reach each other, all to all."""
    net = sn.Network(dt=1 * ms)
    model = sn.Neuron(
        "dv/dt = (g - v) / (20*ms) : 1 \n dg/dt = -g / (5*ms) : 1", threshold="v >= 1", reset="v = 0", method="euler"
    )
    inputs, cells = net.poisson_source("inputs", 700, 12 * Hz), net.population("cells", 1024, model)
    net.connect(inputs, cells, "g", sn.AllToAll(), weight=sn.Normal(0.03, 0.01))
    net.connect(cells, cells, "g", sn.AllToAll(), weight=sn.Normal(0, 0.02))
    net.record_counts(cells, pooled=True)
    return net


def rate_network(weights: Any, size: int) -> sn.Network:
    net = sn.Network()
    model = sn.Neuron("dx/dt = (drive - x) / (10*ms) : 1 \n r : 1 \n drive : 1", update="r = tanh(x)", method="euler")
    units = net.population("units", size, model, x=sn.Normal(0, 1))
    net.sum(units, "r", units, "drive", sn.AllToAll(), weight=weights)
    net.record(units[:10], "x", every=1 * ms)
    return net


def connectome(size: int = 139_000, edges: int = 15_000_000) -> sn.Network:
    """Listed edges with heavy-tailed degrees and one delay. A few cells are driven, and most stay silent."""
    rng, net = np.random.default_rng(1), sn.Network()
    pre, post = (rng.choice(size, edges, p=(shares := rng.lognormal(0, 1, size)) / shares.sum()) for _ in range(2))
    weights = np.ceil(rng.lognormal(0.5, 1, edges)) * np.where(rng.random(size) < 0.6, 0.275, -0.5)[pre]
    model = sn.Neuron(
        "dv/dt = (-52*mV - v + g) / (20*ms) : mV (unless refractory) \n dg/dt = -g / (5*ms) : mV (unless refractory)",
        threshold="v > -45*mV",
        reset="v = -52*mV; g = 0*mV",
        refractory=2.2 * ms,
        start={"v": -52 * mV},
    )
    cells = net.population("cells", size, model)
    net.connect(cells, cells, "g", sn.Edges(pre, post), weight=weights * mV, delay=1.8 * ms)
    net.poisson_input(cells[:200], "v", rate=150 * Hz, weight=70 * mV)
    net.record_spikes(cells)
    return net


def learning_cells(wiring: Any, size: int, **options: Any) -> sn.Network:
    """Driven cells that reach each other through STDP synapses, with drawn weights and delays."""
    net, rule = sn.Network(), sn.synapses.STDP(a_plus=0.0001 * mV, a_minus=0.0001 * mV, w_max=0.02 * mV)
    cells = net.population("cells", size, sn.models.LIFDelta(), v=sn.Uniform(-65 * mV, -50 * mV))
    drawn = {"weight": sn.Uniform(0 * mV, 0.02 * mV), "delay": sn.Uniform(1 * ms, 3 * ms)}
    net.connect(cells, cells, "v", wiring, synapse=rule, **drawn, **options)
    net.poisson_input(cells, "v", rate=1200 * Hz, weight=1 * mV)
    net.record_counts(cells, pooled=True)
    return net


def torus(rule: Any, **values: Any) -> sn.Network:
    net = sn.Network()
    cells = net.population("cells", 20_000, sn.models.LIFConductance())
    net.place(cells, box=[3, 3] * mm, periodic=True)
    net.connect(cells, cells, "g_e", rule, **values)
    return net


def prepared(build: Callable[[], sn.Network], device: str, realizations: int = 1) -> tuple[float, sn.Simulation]:
    """The seconds from declaring a network to the end of its first step."""

    def start() -> sn.Simulation:
        simulation = sn.Simulation(network := build(), realizations, seed=1, device=device)
        simulation.run(network.dt)
        return simulation

    return timed(start)


@case
def gpu_dense_layer(peers: Peers) -> Iterator[Row]:
    seconds, result = best_run(sn.Simulation(dense_layer(), 256, seed=1, device="gpu"), 10 * second)
    note = f"{result.counts('cells').rates.mean():.1f} Hz"
    yield Row("700 inputs onto 1,024 all-to-all cells x 256", seconds * 100, "us/step", 9, note=note)


@case
def gpu_dense_sum(peers: Peers) -> Iterator[Row]:
    matrix = np.random.default_rng(1).standard_normal((8000, 8000), np.float32) / 60
    for label, weights in (("a matrix", matrix), ("drawn", sn.Normal(0, 1 / 60))):
        seconds, simulation = prepared(lambda weights=weights: rate_network(weights, 8000), "gpu")
        yield Row(f"Dense graded sum, 8,000^2, {label}: preparing", seconds, "s", 3)
    yield Row("Dense graded sum, 8,000^2", best_run(simulation, 200 * ms)[0] * 500, "us/step", 110)


@case
def cpu_dense_sum(peers: Peers) -> Iterator[Row]:
    matrix = np.random.default_rng(1).standard_normal((1024, 1024), np.float32) / 20
    simulation, vector = sn.Simulation(rate_network(matrix, 1024), seed=1, device="cpu"), matrix[0].copy()

    def products() -> None:
        for _ in range(5000):
            matrix @ vector

    times = [(timed(simulation.run, 500 * ms, progress=False)[0], timed(products)[0]) for _ in range(ROUNDS)]
    ours, numpy = np.min(times, axis=0) * 200
    yield Row("Dense graded sum, 1,024^2, beside NumPy's product", ours, "us/step", 0.8, numpy)


@case
def gpu_batches(peers: Peers) -> Iterator[Row]:
    for label, network, batch, target in (
        ("Microcircuit", microcircuit.build(), 16, 50),
        ("Connectome", connectome(), 30, 20),
    ):
        for realizations in (1, batch):
            simulation = sn.Simulation(network, realizations, seed=1, device="gpu")
            simulation.run(200 * ms, progress=False)
            seconds, result = best_run(simulation, 500 * ms)
            goal = target if realizations > 1 else None
            yield Row(f"{label} x {realizations}", seconds * 200, "us/step", goal, note=f"{mean_rate(result):.2f} Hz")


@case
def gpu_tenfold(peers: Peers) -> Iterator[Row]:
    simulation = sn.Simulation(microcircuit.build(10), seed=1, device="gpu")
    simulation.run(200 * ms, progress=False)
    seconds, result = best_run(simulation, 500 * ms)
    yield Row("Microcircuit, ten times the neurons", seconds * 200, "us/step", 30, note=f"{mean_rate(result):.2f} Hz")


def _own_plastic_synapses(device: str) -> Iterator[Row]:
    network, seconds = learning_cells(sn.FixedProbability(0.1), 300, shared=False), []
    for size in (128, 1):
        simulation = sn.Simulation(network, 128, seed=1, device=device, division_size=size)
        seconds.append(best_run(simulation, 100 * ms)[0])
    yield Row("STDP with shared=False x 128, beside each in turn", seconds[0], "s", 1, seconds[1])


@case
def cpu_own_plastic_synapses(peers: Peers) -> Iterator[Row]:
    return _own_plastic_synapses("cpu")


@case
def gpu_own_plastic_synapses(peers: Peers) -> Iterator[Row]:
    return _own_plastic_synapses("gpu")


@case
def cpu_wiring_by_distance(peers: Peers) -> Iterator[Row]:
    """Beside `FixedProbability` with as many synapses, whose values are drawn where the others are expressions."""
    near, anywhere = sn.ByDistance("0.5 * exp(-d**2 / (2*(190*um)**2))", within=760 * um), sn.FixedProbability(0.0126)
    single = {"weight": 1 * nS, "delay": 1 * ms}
    drawn = {"weight": sn.Normal(1 * nS, 0.1 * nS), "delay": sn.Uniform(0.5 * ms, 3 * ms)}
    of_distance = {"weight": "1.5*nS * exp(-d / (300*um))", "delay": "0.5*ms + d / (0.3*mm/ms)"}
    for label, own, others in (("one weight and delay", single, single), ("expressions", of_distance, drawn)):
        builds = partial(torus, near, **own), partial(torus, anywhere, **others)
        ours, random = np.min([[prepared(build, "cpu")[0] for build in builds] for _ in range(ROUNDS)], axis=0)
        yield Row(f"5 million synapses by distance, {label}", ours, "s", 0.5, random, "the peer is random wiring")


@case
def gpu_preparing(peers: Peers) -> Iterator[Row]:
    seconds, _ = prepared(lambda: spatial_sheet.build(np.sqrt(32) * mm, 6250 / mm**2), "gpu")
    yield Row("Wiring by distance, 200,000 cells, 50 million synapses: preparing", seconds, "s", 3)
    seconds, _ = prepared(lambda: brunel_stdp.build(size=100_000), "gpu")
    yield Row("STDP on 80 million synapses: preparing", seconds, "s", 4)
    for wiring in (sn.FixedProbability(0.008), sn.FixedOutDegree(800), sn.FixedTotal(80_000_000)):
        seconds, _ = prepared(lambda wiring=wiring: learning_cells(wiring, 100_000), "gpu")
        yield Row(f"The same by {type(wiring).__name__}, with drawn weights and delays", seconds, "s", 4)
