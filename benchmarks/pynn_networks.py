"""PyNN scripts for some of the networks in networks/. Each takes the back end, and describes its network there."""

from typing import Any

from spikenet.networks import microcircuit as column


def _drawn(sim: Any, name: str, *parameters: float) -> Any:
    return sim.RandomDistribution(name, parameters, rng=sim.NativeRNG())


def coba(sim: Any, size: int = 4000) -> list[Any]:
    membrane = {"cm": 0.2, "tau_m": 20.0, "v_rest": -60.0, "v_reset": -60.0, "tau_refrac": 5.0}
    start = {"v": (-65.0, 5.0), "gsyn_exc": (0.04, 0.015), "gsyn_inh": (0.2, 0.12)}
    cells = sim.Population(size, sim.IF_cond_exp(tau_syn_E=5.0, tau_syn_I=10.0, e_rev_I=-80.0, **membrane))
    cells.initialize(**{name: _drawn(sim, "normal", *each) for name, each in start.items()})
    wiring, border = sim.FixedProbabilityConnector(80 / size, rng=sim.NativeRNG()), size * 4 // 5
    for sources, weight, receptor in ((cells[:border], 0.006, "excitatory"), (cells[border:], 0.067, "inhibitory")):
        sim.Projection(sources, cells, wiring, sim.StaticSynapse(weight=weight, delay=0.1), receptor_type=receptor)
    cells.record("spikes")
    return [cells]


def brunel(sim: Any, size: int = 12_500) -> list[Any]:
    """Regime C."""
    celltype = sim.IF_curr_delta(tau_m=20.0, v_rest=0.0, v_reset=10.0, v_thresh=20.0, tau_refrac=2.0)
    cells, border = sim.Population(size, celltype, initial_values={"v": 0.0}), size * 4 // 5
    for sources, count, weight in ((cells[:border], 1000, 0.1), (cells[border:], 250, -0.5)):
        wiring = sim.FixedNumberPreConnector(count, with_replacement=True, rng=sim.NativeRNG())
        sim.Projection(sources, cells, wiring, sim.StaticSynapse(weight=weight, delay=1.5))
    drive = sim.Population(size, sim.SpikeSourcePoisson(rate=20_000.0))
    sim.Projection(drive, cells, sim.OneToOneConnector(), sim.StaticSynapse(weight=0.1, delay=1.5))
    cells.record("spikes")
    return [cells]


def microcircuit(sim: Any, scale: float = 1) -> list[Any]:
    """With a Poisson source for each cell."""
    celltype = sim.IF_curr_exp(cm=0.25, tau_m=10.0, tau_syn_E=0.5, tau_syn_I=0.5, tau_refrac=2.0)
    weight, layers = column.WEIGHT.m_as("nA"), {}
    starts = zip(column.START_MEANS, column.START_SPREADS, strict=True)
    for name, size, inputs, start in zip(column.NAMES, column.SIZES, column.EXTERNAL_INPUTS, starts, strict=True):
        cells = layers[name] = sim.Population(round(size * scale), celltype, label=name)
        cells.initialize(v=_drawn(sim, "normal", *start))
        cells.record("spikes")
        drive = sim.Population(cells.size, sim.SpikeSourcePoisson(rate=8.0 * inputs))
        sim.Projection(drive, cells, sim.OneToOneConnector(), sim.StaticSynapse(weight=weight, delay=1.5))
    for target, target_size, row in zip(column.NAMES, column.SIZES, column.PROBABILITIES, strict=True):
        for source, source_size, probability in zip(column.NAMES, column.SIZES, row, strict=False):
            if not probability:
                continue
            if source.endswith("i"):
                receptor, mean, bounds, delay = "inhibitory", -4 * weight, (-float("inf"), 0.0), 0.75
            else:
                mean = 2 * weight if (source, target) == ("L4e", "L23e") else weight
                receptor, bounds, delay = "excitatory", (0.0, float("inf")), 1.5
            synapse = sim.StaticSynapse(
                weight=_drawn(sim, "normal_clipped", mean, 0.1 * abs(mean), *bounds),
                delay=_drawn(sim, "normal_clipped", delay, delay / 2, 0.05, float("inf")),
            )
            count = round(column.synapse_count(probability, source_size * target_size) * scale)
            wiring = sim.FixedTotalNumberConnector(count, rng=sim.NativeRNG())
            sim.Projection(layers[source], layers[target], wiring, synapse, receptor_type=receptor)
    return list(layers.values())
