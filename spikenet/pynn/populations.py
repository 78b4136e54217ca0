"""Populations, views of them, and assemblies."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import cache
from typing import Any

import numpy as np
from pyNN import common, errors
from pyNN.parameters import ArrayParameter, LazyArray, ParameterSpace
from pyNN.random import RandomDistribution

from ..base.arrays import Array
from . import simulator
from .courses import one_if_equal
from .groups import Group, group_for
from .recording import Recorder
from .simulator import state


class ID(int, common.IDMixin):
    """One cell."""

    local = True


def _evaluated(value: Any, size: int) -> Array:
    """A lazy array's entries. A list, such as a cell's spike times, is one entry."""
    value.shape = (size,)
    entries = value.evaluate(simplify=True)
    if not isinstance(first := np.ravel(entries)[0] if isinstance(entries, np.ndarray) else entries, ArrayParameter):
        if isinstance(value.dtype, type) and issubclass(value.dtype, ArrayParameter):
            raise errors.InvalidParameterValueError(f"expected a Sequence for each cell, not {first!r}")
        return np.array(np.broadcast_to(entries, size), float)
    lists = np.empty(size, object)
    if isinstance(entries, np.ndarray):
        lists[:] = [deepcopy(each) for each in entries.ravel()]
    else:
        lists.fill(deepcopy(entries))
    return lists


class Assembly(common.Assembly):
    __doc__ = common.Assembly.__doc__
    _simulator = simulator

    @property
    def receptor_types(self) -> list[str]:
        """In a fixed order, since PyNN takes the first for a positive weight and the second for a negative one."""
        shared = super().receptor_types
        return [name for name in self.populations[0].receptor_types if name in shared]

    @property
    def position_generator(self) -> Callable[[Any], Array]:
        """Indexed [cell, axis], as a population's is and as distances need it. PyNN's own is transposed."""
        positions = cache(lambda: self.positions.T)  # PyNN asks for a generator also where it needs no positions.
        return lambda cells: positions()[cells]

    def get_data(
        self, variables: Any = "all", gather: bool = True, clear: bool = False, annotations: Any = None
    ) -> Any:
        """Return the recordings as a Neo block. They are cleared only at the end, since views can share a recorder."""
        block = super().get_data(variables, gather, False, annotations)
        if clear:
            for part in self.populations:
                part.recorder.clear()
        return block


class _Cells:
    """What a population and a view of one have in common."""

    _simulator, _assembly_class = simulator, Assembly
    _group: Group
    #: Of its cells, within the group.
    _indices: Array
    size: int
    label: str

    def _get_view(self, selector: Any, label: str | None = None) -> "PopulationView":
        return PopulationView(self, selector, label)

    def _get_parameters(self, *names: str) -> Any:
        values, celltype = self._group.values, self._group.celltype
        for name in names:
            if name not in values:
                raise errors.NonExistentParameterError(name, type(celltype).__name__, list(values))
        own = {name: one_if_equal(values[name][self._indices]) for name in names}
        return ParameterSpace(own, celltype.get_schema(), (self.size,))

    def _set_parameters(self, parameter_space: Any) -> None:
        self._group.set(self._indices, {name: _evaluated(x, self.size) for name, x in parameter_space.items()})


class PopulationView(_Cells, common.PopulationView):
    __doc__ = common.PopulationView.__doc__

    def __init__(self, parent: Any, selector: Any, label: str | None = None) -> None:
        super().__init__(parent, selector, label)
        self._group, self._indices = parent._group, parent._indices[self.mask]

    def initialize(self, **initial_values: Any) -> None:
        """Set the initial values of these cells' variables, as `Population.initialize` does."""
        for variable, value in initial_values.items():
            values = _evaluated(LazyArray(value, shape=(self.size,), dtype=float), self.size)
            self.grandparent._initialize_some(variable, self._indices, values)


class Population(_Cells, common.Population):
    __doc__ = common.Population.__doc__
    _recorder_class = Recorder

    def __init__(
        self,
        size: Any,
        cellclass: Any,
        cellparams: Any = None,
        structure: Any = None,
        initial_values: Any = None,
        label: str | None = None,
    ) -> None:
        self._wanted_name = label or "population"
        #: By variable, which cells have been given initial values of their own. The others may draw theirs again.
        self._own_starts: dict[str, Array] = {}
        try:
            super().__init__(size, cellclass, cellparams, structure, initial_values or {}, label)
        except BaseException:
            state.recorders.discard(vars(self).get("recorder"))
            raise
        self._group.draw_start = self._draw_initial_values
        state.add(self._group)
        state.add(self.recorder)

    def _create_cells(self) -> None:
        values = {name: _evaluated(deepcopy(x), self.size) for name, x in self.celltype.parameter_space.items()}
        self._group = group_for(state.new_name(self._wanted_name), self.celltype, self.size, values)
        self._indices, self._mask_local = np.arange(self.size), np.ones(self.size, bool)
        self.all_cells = np.empty(self.size, object)
        self.all_cells[:] = [ID(number) for number in range(state.next_id, state.next_id + self.size)]
        for cell in self.all_cells:
            cell.parent = self
        state.next_id += self.size

    def _set_initial_value_array(self, variable: str, initial_values: Any) -> None:
        self._group.initialize(variable, self._indices, _evaluated(initial_values, self.size))
        self._own_starts.pop(variable, None)

    def _initialize_some(self, variable: str, indices: Array, values: Array) -> None:
        self._group.initialize(variable, indices, values)
        self._own_starts.setdefault(variable, np.zeros(self.size, bool))[indices] = True
        if not isinstance(self.initial_values[variable].base_value, RandomDistribution):
            self.initial_values[variable] = LazyArray(self._group.start[variable].copy())

    def _set_cell_initial_value(self, id: ID, variable: str, value: float) -> None:
        self._initialize_some(variable, np.array([self.id_to_index(id)]), np.array([value], float))

    def _get_cell_initial_value(self, id: ID, variable: str) -> float:
        return float(self._group.start[variable][self.id_to_index(id)])

    def _draw_initial_values(self) -> dict[str, Array]:
        drawn = {name: _evaluated(value, self.size) for name, value in self.initial_values.items()}
        return drawn | {x: np.where(own, self._group.start[x], drawn[x]) for x, own in self._own_starts.items()}


def parts_of(cells: Any) -> list[Any]:
    """The populations and views that some cells consist of."""
    return cells.populations if isinstance(cells, common.Assembly) else [cells]


def members(cells: Any) -> Iterator[tuple[Group, Array, int]]:
    """For each population in some cells: its group, their indices within that, and the place of the first."""
    first = 0
    for each in parts_of(cells):
        if not isinstance(each, _Cells):
            raise errors.ConnectionError(f"{each.label!r} was not made by spikenet.pynn")
        each._group.require_current(each.label)
        yield each._group, each._indices, first
        first += each.size
