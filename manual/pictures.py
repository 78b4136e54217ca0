"""How each of the built-in networks is run and drawn for the gallery."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from matplotlib import pyplot
from matplotlib.figure import Figure

import spikenet as sn
from spikenet.networks import clopath, drug_block, graupner_brunel, liquid, niederer, noble_reentry, pacemaker, wang2002
from spikenet.units import Hz, mm, ms, second

SIZE = (9, 4.2)


def _axes(*grid: int, **options: Any) -> Any:
    return pyplot.subplots(*grid, figsize=SIZE, layout="constrained", **options)


def raster(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    result.plot_raster(ax=ax)
    return figure


def spikes_alone(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    result.plot_raster(ax=ax, rate=False)
    return figure


def tall_raster(sim: sn.Simulation, result: sn.Result) -> Figure:
    """With room for the names of small populations."""
    figure = raster(sim, result)
    figure.set_figheight(7)
    return figure


def raster_and_conductance(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, (above, below) = _axes(2, 1, sharex=True)
    result.plot_raster(ax=above, rate=False).set_xlabel("")
    sn.plot.traces(result.trace("junctions", "g"), ax=below)
    return figure


def raster_and_weights(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, (left, right) = _axes(1, 2, width_ratios=(3, 2))
    result.plot_raster(ax=left, start=result.stop * ms - 200 * ms)
    sn.plot.weights(sim, "plastic", ax=right)
    return figure


def weights(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    sn.plot.weights(sim, "plastic", ax=ax)
    return figure


def snapshots(sim: sn.Simulation, result: sn.Result) -> Figure:
    return sn.tissue.plot_snapshots(result.trace("cells", "v"), noble_reentry.SHEET, [350, 400, 450] * ms)


def raster_and_activation(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, (left, right) = _axes(1, 2)
    result.plot_raster("pacers", ax=left, rate=False)
    sn.tissue.plot_map(sn.tissue.activation_map(result.spikes("tissue"), pacemaker.SHEET), pacemaker.SHEET, ax=right)
    return figure


def slab_activation(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    sn.tissue.plot_map(niederer.activation(sim, result), sim.network["slab"].lattice, ax=ax)
    return figure


def spiral(sim: sn.Simulation, result: sn.Result) -> Figure:
    sheet = sim.network["sheet"]
    return sn.tissue.plot_snapshots(result.trace(sheet, "v"), sheet, [400, 500, 600] * ms)


def prolongations(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    for dose, longer in zip(drug_block.DOSES[1:], drug_block.prolongations(result)[1:], strict=True):
        ax.hist(longer, bins=40, histtype="stepfilled", alpha=0.7, label=f"{dose} times the half-blocking dose")
    ax.set(xlabel="Prolongation of APD90 (ms)", ylabel="Models")
    ax.legend(frameon=False)
    return figure


def pool_rates(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    for name, pool in wang2002.POOLS.items():
        counts = result.counts(sim.network["pyramids"][pool])
        ax.plot(counts.times, counts.rates[0], label=f"Pool {name}")
    ax.axvspan(wang2002.ONSET.m_as(ms), wang2002.OFFSET.m_as(ms), color="0.93", zorder=0, label="Stimulus")
    ax.set(xlabel="Time (ms)", ylabel="Rate (Hz)", xlim=(result.start, result.stop))
    ax.legend(frameon=False, loc="upper left")
    return figure


def raster_and_scores(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, (left, right) = _axes(1, 2, width_ratios=(3, 1))
    result.plot_raster(ax=left, rate=False)
    shares = liquid.scores(result)
    right.bar([str(number) for number in range(1, len(shares) + 1)], 100 * shares)
    right.axhline(50, color="0.3", linestyle=":")
    right.set(xlabel="Segment", ylabel="Unseen trials classified correctly (%)", ylim=(0, 100))
    return figure


def receptive_fields(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    fields = sim.get("plastic", "w")[0].reshape(clopath.INPUTS, -1).T
    figure.colorbar(ax.imshow(fields, aspect="auto", interpolation="nearest", origin="lower"), label="Weight (mV)")
    ax.set(xlabel="Input", ylabel="Cell")
    return figure


def stdp_curve(sim: sn.Simulation, result: sn.Result) -> Figure:
    figure, ax = _axes()
    ax.axhline(1, color="0.8")
    ax.plot(graupner_brunel.LAGS, graupner_brunel.strengths(sim), "o-")
    ax.set(xlabel="Lag of the target's spike (ms)", ylabel="Strength after / before")
    return figure


@dataclass(frozen=True)
class Picture:
    """A run of a network's `build(**settings)`, and the function that draws it."""

    duration: Any
    caption: str = "The spikes, with their rate beneath."
    draw: Callable[[sn.Simulation, sn.Result], Figure] = raster
    settings: dict[str, Any] = field(default_factory=dict)
    #: How the run is smaller than the network's own, if it is.
    scaled_down: str = ""


#: In the gallery's order. A network that is not named here comes last, with `DEFAULT`.
PICTURES = {
    "coba": Picture(300 * ms),
    "cuba": Picture(300 * ms),
    "cobahh": Picture(200 * ms),
    "brunel": Picture(200 * ms, "Regime C: the spikes, with their rate beneath."),
    "izhikevich": Picture(1 * second),
    "microcircuit": Picture(
        300 * ms, draw=tall_raster, settings={"scale": 0.2}, scaled_down="a fifth of the neurons and synapses"
    ),
    "spatial_sheet": Picture(300 * ms),
    "wang_buzsaki": Picture(400 * ms),
    "wang2002": Picture(
        wang2002.DURATION,
        "The two pools' rates in one trial.",
        pool_rates,
        {"coherence": 12.8, "trials": 1},
        "one trial, where the psychometric curve takes 600",
    ),
    "liquid": Picture(
        4 * liquid.SEGMENT,
        "One trial's spikes, and how well the state at the end tells each segment's template. Chance is dotted.",
        raster_and_scores,
        {"trials": 600},
        "600 trials instead of 1,500",
    ),
    "song_stdp": Picture(
        1000 * second, "The weights at the end. All began at the upper bound.", weights, {"rate": 10 * Hz}
    ),
    "brunel_stdp": Picture(
        500 * ms, "The last spikes, and the plastic weights at the end. All began at 0.1 mV.", raster_and_weights
    ),
    "clopath": Picture(30 * second, "The weights from the inputs at the end. They began at random.", receptive_fields),
    "graupner_brunel": Picture(graupner_brunel.DURATION, "The change in strength at each lag.", stdp_curve),
    "noble_reentry": Picture(460 * ms, "The voltage at three times after the second stimulus.", snapshots),
    "niederer": Picture(
        140 * ms, "The activation times in the middle layer.", slab_activation, scaled_down="the coarsest spacing"
    ),
    "spiral_breakup": Picture(
        601 * ms,
        "The voltage as the spiral forms.",
        spiral,
        {"side": 72 * mm, "spacing": 0.75 * mm, "dt": 0.1 * ms, "interval": 400 * ms},
        "a small and coarse sheet, and long before the spiral would break up",
    ),
    "drug_block": Picture(
        700 * ms,
        "How much each dose prolongs the models' action potentials.",
        prolongations,
        {"models": 500},
        "500 models, and the first beat instead of the fifth",
    ),
    "pacemaker": Picture(1 * second, "The neurons' spikes, and the first wave in the sheet.", raster_and_activation),
    "reverberation": Picture(150 * ms, "One wave goes round and round.", spikes_alone),
    "gated_block": Picture(5 * second, "The beats, and the two junctions' conductances.", raster_and_conductance),
    "gated_sheet": Picture(1 * second, "A burst, and the junctions' mean conductance.", raster_and_conductance),
}
DEFAULT = Picture(500 * ms)
