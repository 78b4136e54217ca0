"""Who is joined to whom, and how strongly."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np

from ..base.errors import InputError
from ..base.quantities import shown, whole_number
from ..network.connections import Connections
from ..network.network import Network
from ..network.population import Population
from ..network.projection import End, Projection
from .canvas import axes, plain, styled, with_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CELLS, _MOST_NAMES = 300, 30  # along a side


@runtime_checkable
class SimulationLike(Protocol):
    """What these plots use of a `Simulation`."""

    network: Network

    def connections(self, edges: Any, realization: int | None = None, /) -> Connections: ...

    def count(self, edges: Any, realization: int | None = None, /) -> int: ...


def _network(sim: SimulationLike) -> Network:
    if not isinstance(sim, SimulationLike):
        raise InputError(f"the wiring and the weights are in the Simulation, not in a {type(sim).__name__}")
    return sim.network


def _edges(sim: SimulationLike, wanted: Any) -> tuple[Projection, str]:
    """With the label of their weights."""
    found = _network(sim).find(wanted)
    if not isinstance(found, Projection):
        raise InputError(f"expected a projection, sum or coupling, not {shown(found)}")
    return found, with_unit("Conductance" if found.is_two_way else "Weight", found.unit)


def _through_third_end(projection: Projection) -> Iterator[tuple[Population, Population]]:
    """Input goes from the sources to third cells that are changed, and from those that are read to the targets."""
    pre, post, third = (cells.population for cells in projection.selections.values())
    if any(output.variable.end == End.THIRD for output in projection.outputs):
        yield pre, third
    if any(variable.end == End.THIRD for variable in projection.reads.values()):
        yield third, post


def _between_populations(sim: SimulationLike, realization: int | None, ax: Axes | None, style: dict[str, Any]) -> Axes:
    network = _network(sim)
    numbers = {name: k for k, name in enumerate(network.populations)}
    inputs = np.zeros((len(numbers), len(numbers)))
    for each in network.edges.values():
        ends, count = (each.pre.population, each.post.population), sim.count(each.name, realization)
        for pre, post in (ends, ends[::-1]) if each.is_two_way else (ends,):
            inputs[numbers[post.name], numbers[pre.name]] += count / post.size
        if each.third is not None:
            count = int((np.asarray(sim.connections(each, realization).third) >= 0).sum())
            for pre, post in _through_third_end(each):
                inputs[numbers[post.name], numbers[pre.name]] += count / post.size
    ax = axes(ax)
    ax.figure.colorbar(
        ax.imshow(np.ma.masked_equal(inputs, 0), **styled({"vmin": 0}, style)), ax=ax, label="Inputs for each neuron"
    )
    places, names = range(0, len(numbers), -(-len(numbers) // _MOST_NAMES)), list(map(plain, numbers))
    ax.set_xticks(places, [names[k] for k in places], rotation=90)
    ax.set_yticks(places, [names[k] for k in places])
    ax.set(xlabel="Source", ylabel="Target")
    return ax


def connectivity(
    sim: SimulationLike,
    edges: Projection | str | None = None,
    *,
    weighted: bool = False,
    realization: int | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw how populations are connected, or the matrix of one projection, sum or coupling.

    Parameters
    ----------
    sim : Simulation
        The simulation, which holds the wiring as it was drawn.
    edges : Projection or str, optional
        A projection, sum or coupling, or its name; a large one is shown in blocks. By default the picture shows how
        many inputs a neuron of each population gets from each population. A synapse with a third cell also counts
        as an input of that cell if it changes it, and as one from that cell to its target if it reads it.
    weighted : bool, default False
        Whether the matrix of `edges` shows the mean weight, instead of the number of synapses for each pair.
    realization : int, optional
        The number of the realization. By default it is the first.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `imshow`.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    if edges is None:
        return _between_populations(sim, realization, ax, style)
    found, label = _edges(sim, edges)
    made, ends = sim.connections(found, realization), [max(size, 1) for size in found.ends]
    across, up = (-(-size // _MOST_CELLS) for size in ends)
    widths, heights = (np.diff([*range(0, size, share), size]) for size, share in zip(ends, (across, up), strict=True))
    cells, shape = made.post // up * len(widths) + made.pre // across, (len(heights), len(widths))
    counts = np.ma.masked_equal(np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape), 0)
    values = (
        np.bincount(cells, made.weight, counts.size).reshape(shape) / counts
        if weighted
        else counts / np.outer(heights, widths)
    )
    extent = (-0.5, len(widths) * across - 0.5, -0.5, len(heights) * up - 0.5)
    style = (
        {"origin": "lower", "aspect": "auto", "interpolation": "nearest"} | ({} if weighted else {"vmin": 0}) | style
    )
    ax = axes(ax)
    ax.figure.colorbar(
        ax.imshow(values, extent=extent, **style), ax=ax, label=label if weighted else "Synapses for each pair"
    )
    ax.set(xlabel=plain(f"Source in {found.pre}"), ylabel=plain(f"Target in {found.post}"))
    ax.set(xlim=(-0.5, ends[0] - 0.5), ylim=(-0.5, ends[1] - 0.5))
    ax.locator_params(integer=True, min_n_ticks=1)
    return ax


def weights(
    sim: SimulationLike,
    edges: Projection | str,
    *,
    bins: int = 50,
    realization: int | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw the histogram of the present weights in one realization.

    Parameters
    ----------
    sim : Simulation
        The simulation, which holds the weights.
    edges : Projection or str
        A projection, sum or coupling, or its name. For a coupling, the conductances are shown.
    bins : int, default 50
        The number of bars.
    realization : int, optional
        The number of the realization. By default it is the first.
    ax : Axes, optional
        The Matplotlib axes to draw into. By default a new figure is made.
    **style : Any
        Keywords of Matplotlib's `stairs`.

    Returns
    -------
    Axes
        The axes that were drawn into.
    """
    found, label = _edges(sim, edges)
    values = sim.connections(found, realization).weight
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 2 or 1
    counts, limits = np.histogram(values, whole_number(bins, "bins", 1, 10**6), (low - margin, high + margin))
    ax = axes(ax)
    ax.stairs(counts, limits, **styled({"fill": True}, style))
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel=label, ylabel="Junctions" if found.is_two_way else "Synapses")
    return ax
