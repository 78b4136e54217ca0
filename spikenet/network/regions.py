"""Lets a method of `Network` that takes cells of one population take any part of a tissue."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pint

from ..base.arrays import Array
from ..values.per_realization import PerRealization
from .conduction import at_sites
from .tissue import Region, Tissue


def _share(value: Any, places: Array, size: int) -> Any:
    """Of a value for each cell of a region, those of one population."""
    if isinstance(value, PerRealization) and value.values.shape[1:] == (size,):
        return value._changed(values=value.values[:, places])
    if isinstance(value, list | tuple) and len(value) == size and not isinstance(value[0], str):
        return [value[place] for place in places]
    is_by_cell = isinstance(value, np.ndarray | pint.Quantity) and np.shape(value)[-1:] == (size,)
    return value[..., places] if is_by_cell else value


def _by_cell(value: Any, tissue: Tissue) -> Any:
    is_numbers = isinstance(value, np.ndarray | pint.Quantity | PerRealization)
    return at_sites(value, tissue.lattice, tissue.owners >= 0) if is_numbers else value


def region_holding(part: Any, name: str) -> Region | None:
    """For `get` and `set`: the cells that have this name, if they belong to several populations."""
    if isinstance(part, Tissue) and len(part.populations) > 1 and part.is_of_cells(name):
        part = part[...]
    return part if isinstance(part, Region) else None


def for_each_population(declare: Callable[..., Any], cells: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Calls `declare` for the cells of each population, with their share of the values. Several give a list."""

    def call(selection: Any, change: Callable[[Any], Any], **others: Any) -> Any:
        return declare(selection, *map(change, arguments), **{k: change(x) for k, x in keywords.items()} | others)

    if isinstance(cells, Tissue):
        region = cells.populations[0] if len(cells.populations) == 1 else cells[...]
        own = {key: _by_cell(value, cells) for key, value in keywords.items()}
        return for_each_population(declare, region, *(_by_cell(x, cells) for x in arguments), **own)
    if not isinstance(cells, Region):
        return declare(cells, *arguments, **keywords)
    made, name = [], keywords.get("name")
    for selection, places in zip(cells.selections, cells.places, strict=True):
        named = {"name": f"{name}.{selection.population.name}"} if isinstance(name, str) else {}
        made.append(call(selection, partial(_share, places=places, size=len(cells)), **named))
    return made
