"""Projections, and their single connections."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np
from pyNN import common, connectors, errors
from pyNN.parameters import ParameterSpace
from pyNN.space import Space

from ..base.arrays import Array
from ..network.wiring import Edges, Wiring
from ..units import ms
from . import simulator
from .connectors import wiring_rule
from .courses import one_if_equal
from .native import is_native, native_distribution, native_rng_of
from .pathways import End, Pathway, limits, weight_unit
from .populations import members
from .simulator import state
from .synapses import RECEPTOR_DECAY, ElectricalSynapse, StaticSynapse, SynapseType, TsodyksMarkramSynapse

_PLACES = ("presynaptic_index", "postsynaptic_index")
_MOST_PAIRS_AT_ONCE = 2**22


def _count_lost(connector: Any, targets: int) -> int:
    """The listed connections that PyNN passes over without a word."""
    if not isinstance(connector, connectors.FromListConnector) or not np.size(connector.conn_list):
        return 0
    return int(np.count_nonzero(~np.isin(connector.conn_list[:, 1], np.arange(targets))))


class Connection(common.Connection):
    """One synapse, whose parameters can be read and set as attributes."""

    def __init__(self, projection: "Projection", index: int) -> None:
        super().__setattr__("_projection", projection)
        super().__setattr__("_index", index)

    def __getattr__(self, name: str) -> Any:
        if name not in (*_PLACES, *self._projection.synapse_type.get_parameter_names()):
            raise AttributeError(f"a connection has no {name!r}")
        return self._projection._column(name)[self._index].item()

    def __setattr__(self, name: str, value: float) -> None:
        if name not in self._projection.synapse_type.get_parameter_names():
            raise AttributeError(f"a connection has no parameter {name!r}")
        column = self._projection._column(name).copy()
        column[self._index] = value
        self._projection._change({name: column})

    def as_tuple(self, *names: str) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in names)


class Projection(common.Projection):
    __doc__ = common.Projection.__doc__
    _simulator, _static_synapse_class = simulator, StaticSynapse

    def __init__(
        self,
        presynaptic_population: Any,
        postsynaptic_population: Any,
        connector: Any,
        synapse_type: Any = None,
        source: Any = None,
        receptor_type: str | None = None,
        space: Any = None,
        label: str | None = None,
    ) -> None:
        ends = presynaptic_population, postsynaptic_population
        if not getattr(postsynaptic_population, "receptor_types", True):
            raise errors.ConnectionError(f"{postsynaptic_population.label!r} has no receptors for synapses")
        super().__init__(*ends, connector, synapse_type, source, receptor_type, space or Space(), label)
        if not isinstance(self.synapse_type, SynapseType):
            raise NotImplementedError(f"spikenet cannot run {type(self.synapse_type).__name__} of another back end")
        if connector.location_selector is not None or source not in (None, "source_section.gap"):
            raise NotImplementedError("spikenet's cells have one compartment, so synapses take no source or location")
        self._given_label = label
        self._sources, self._targets = ([End(*each) for each in members(end)] for end in ends)
        self._columns: dict[str, Array] = {}
        self._columns_time, self._sorting = (0, 0), None
        drawn = self._by_rule()
        self._pathways = self._by_list() if drawn is None else drawn
        for pathway in self._pathways:
            pathway.join()

    def _pathway(self, pre: End, post: End, wiring: Wiring, values: dict[str, Any], seeds: str = "") -> Pathway:
        name = self._given_label or f"{pre.group.name}->{post.group.name}.{self.receptor_type}"
        self_connections = isinstance(wiring, Edges) or getattr(self._connector, "allow_self_connections", True)
        synapse, receptor = self.synapse_type, self.receptor_type
        return Pathway(state.new_name(name + seeds), (pre, post), synapse, receptor, wiring, values, self_connections)

    def _receptor_decay(self, post: End) -> dict[str, Any]:
        """For the synapses that need it, by target."""
        if not isinstance(self.synapse_type, TsodyksMarkramSynapse):
            return {}
        weight_unit(self.synapse_type, post.group, self.receptor_type)
        celltype = post.group.celltype
        values = {celltype.name_in_model(name): x for name, x in post.group.values.items()}
        decay = celltype.receptors[self.receptor_type].decay
        return {RECEPTOR_DECAY: one_if_equal(values[decay][post.indices]) if decay else 0.0}

    def _by_rule(self) -> list[Pathway] | None:
        """Where the wiring is one of spikenet's rules, nothing needs to be listed on the host."""
        if isinstance(self.synapse_type, ElectricalSynapse) or (rule := wiring_rule(self)) is None:
            return None
        lazy = self._connector._parameters_from_synapse_type(self)
        generators: list[Any] = [getattr(self._connector, "rng", None), *(native_rng_of(x) for _, x in lazy.items())]
        seeds = "".join(dict.fromkeys(f" seed {x.seed}" for x in generators if is_native(x) and x.seed is not None))
        ends = list(product(self._sources, self._targets))
        values = [self._drawn_values(lazy, post) for _, post in ends]
        if all(values):
            return [self._pathway(*pair, rule, own, seeds) for pair, own in zip(ends, values, strict=True)]
        if not rule.is_random:
            return None
        wired = [self._pathway(*pair, rule, self._stand_ins(), f"{seeds} wiring").listed() for pair in ends]
        return self._by_list(*map(np.concatenate, zip(*wired, strict=True)))

    def _stand_ins(self) -> dict[str, Any]:
        """Values that pass the checks, for synapses that are drawn only for their wiring."""
        values = dict.fromkeys([*self.synapse_type.get_parameter_names(), RECEPTOR_DECAY], 0.0)
        return values | {
            "delay": state.dt,
            "dendritic_delay_fraction": getattr(self.synapse_type, "dendritic_delay_fraction", 1),
        }

    def _drawn_values(self, lazy: Any, post: End) -> dict[str, Any]:
        """The values as numbers and distributions, or nothing if some have to be listed."""
        values, unit = self._receptor_decay(post), weight_unit(self.synapse_type, post.group, self.receptor_type)
        for name, value in lazy.items():
            if value.is_homogeneous:
                values[name] = float(value.evaluate(simplify=True))
            elif name in ("weight", "delay") and (drawn := native_distribution(value, ms if name == "delay" else unit)):
                values[name] = drawn
            else:
                return {}
        low, high = limits(values["weight"], unit)
        # If a distribution reaches too far, only the numbers that are really drawn can tell whether all is well.
        if low < 0 < high or state.steps(limits(values["delay"], ms)[0]) < 1 or np.ndim(values.get(RECEPTOR_DECAY, 0)):
            return {}
        if self._connector.safe:
            self.synapse_type.parameter_checks["weight"](np.array([low, high]), self)
        return values

    def _convergent_connect(self, sources: Any, target: Any, location_selector: Any = None, **values: Any) -> None:
        if isinstance(target, common.IDMixin):  # as CSAConnector gives them
            sources, target = self.pre.id_to_index(sources), self.post.id_to_index(target)
        self._listed.append((np.asarray(sources, np.int64).ravel(), int(target), values))

    def _by_list(self, pre: Array | None = None, post: Array | None = None) -> list[Pathway]:
        """PyNN works out the values target by target, and also the wiring, unless that is given."""
        self._listed: list[tuple[Array, int, dict[str, Any]]] = []
        if type(self._connector) is connectors.OneToOneConnector:  # PyNN would try every pair.
            pre = post = np.arange(min(self.shape))
        if pre is None or post is None:
            self._connector.connect(self)
            if lost := _count_lost(self._connector, self.post.size):
                warnings.warn(
                    f"{lost} listed connections of {self.label!r} are left out, as on NEST, because their targets "
                    f"are not among the indices 0 to {self.post.size - 1}",
                    stacklevel=3,
                )
        else:
            order = np.argsort(post, kind="stable")
            columns = np.split(pre[order], np.searchsorted(post[order], np.arange(1, self.post.size)))
            self._connector._standard_connect(self, lambda mask=None: columns)
        listed, self._listed = self._listed, []
        if not listed:
            return []
        pre = np.concatenate([sources for sources, _, _ in listed])
        post = np.repeat([target for _, target, _ in listed], [len(sources) for sources, _, _ in listed])
        if pre.min() < 0 or post.min() < 0:
            raise errors.ConnectionError("the index of a source or target cannot be negative")
        values = {
            name: np.concatenate([np.broadcast_to(np.ravel(own[name]), len(x)) for x, _, own in listed]).astype(float)
            for name in listed[0][2]
        }
        made = []
        for source, target in product(self._sources, self._targets):
            if (own := source.holds(pre) & target.holds(post)).any():
                edges = Edges(pre[own] - source.first, post[own] - target.first)
                decay = {k: x[edges.post] if np.ndim(x) else x for k, x in self._receptor_decay(target).items()}
                made.append(
                    self._pathway(source, target, edges, {k: one_if_equal(x[own]) for k, x in values.items()} | decay)
                )
        return made

    def _require_current(self) -> None:
        self._targets[0].group.require_current(self.label)

    def __len__(self) -> int:
        self._require_current()
        return sum(map(len, self._pathways))

    def __getitem__(self, index: int | slice) -> Connection | list[Connection]:
        chosen = range(len(self._column(_PLACES[0])))[index]
        return Connection(self, chosen) if isinstance(chosen, int) else [Connection(self, k) for k in chosen]

    def __iter__(self) -> Iterator[Connection]:
        return (Connection(self, k) for k in range(len(self._column(_PLACES[0]))))

    @property
    def connections(self) -> Iterator[Connection]:
        """The synapses, sorted by source and then by target."""
        return iter(self)

    def _column(self, name: str) -> Array:
        """One attribute of all synapses, sorted by source and then by target."""
        self._require_current()
        if self._columns_time != (now := (state.segment_counter, state.step)):
            self._columns, self._columns_time = {}, now
        if name not in self._columns:
            edges = [pathway.listed() for pathway in self._pathways]
            places = [np.concatenate([np.zeros(0, np.int64), *(each[k] for each in edges)]) for k in (0, 1)]
            if self._sorting is None:
                self._sorting = np.lexsort(places[::-1])
            if name in _PLACES:
                values = places[_PLACES.index(name)]
            else:
                own = (np.broadcast_to(x.values[name], len(x)) for x in self._pathways)
                values = np.concatenate([np.zeros(0), *own])
            self._columns[name] = values[self._sorting]
        return self._columns[name]

    def _get_attributes_as_list(self, names: list[str]) -> list[tuple[Any, ...]]:
        return list(zip(*(self._column(name).tolist() for name in names), strict=True))

    def _get_attributes_as_arrays(self, names: list[str], multiple_synapses: str = "sum") -> list[Array]:
        pairs = np.ravel_multi_index([self._column(name) for name in _PLACES], self.shape)
        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        made = []
        for values in map(self._column, names):
            if multiple_synapses in ("first", "last"):
                values = values[firsts if multiple_synapses == "first" else np.diff(pairs, append=-1) != 0]
            else:
                values = {"sum": np.add, "min": np.minimum, "max": np.maximum}[multiple_synapses].reduceat(
                    values, firsts
                )
            made.append(np.full(self.shape, np.nan))
            made[-1].flat[pairs[firsts]] = values
        return made

    def _at_synapses(self, lazy: Any) -> Any:
        """A lazy matrix as one number or as a column. It is evaluated whole, so a seed gives what it gives in NEST."""
        if lazy.is_homogeneous:
            return float(lazy.evaluate(simplify=True))
        pre, post = map(self._column, _PLACES)
        if native_rng_of(lazy):
            return lazy._apply_operations(lazy.base_value.next(len(pre)))
        values, (sources, targets) = np.empty(len(pre)), self.shape
        rows = max(_MOST_PAIRS_AT_ONCE // targets, 1)
        for first in range(0, sources, rows):
            end = min(first + rows, sources)
            block = np.asarray(lazy[first:end, :], float)
            block = block.reshape(end - first, targets) if block.size > 1 else np.full((end - first, targets), block)
            own = slice(*np.searchsorted(pre, [first, end]))
            values[own] = block[pre[own] - first, post[own]]
        return values

    def _as_columns(self, given: dict[str, Any], schema: Any) -> dict[str, Any]:
        """PyNN would put a list into a matrix of all pairs, which is large and has no room for a repeated pair."""
        columns = {}
        for name, value in given.items():
            if isinstance(value, list) or getattr(value, "ndim", 0) == 1:
                column, count = np.array(value, float), len(self._column(_PLACES[0]))
                if column.shape not in ((count,), (1,)):
                    raise errors.InvalidDimensionsError(
                        f"a list for {name} needs one value for each of the {count} synapses, not the shape "
                        f"{column.shape}; give a matrix as a NumPy array"
                    )
                columns[name] = np.broadcast_to(column, count)
        # As in PyNN's own `set`, a NumpyRNG is copied, so that the script's later draws are those that NEST gets.
        lazy = deepcopy(ParameterSpace(given | dict.fromkeys(columns, 0.0), schema, self.shape))
        return {name: self._at_synapses(x) for name, x in self._handle_distance_expressions(lazy).items()} | columns

    def set(self, **attributes: Any) -> None:
        """Set parameters of the synapses.

        Each value is a number, a `RandomDistribution`, a function of distance, an array indexed [source, target], or
        a list with an entry for each synapse in the order of `get`.
        """
        self._change(self._as_columns(attributes, self.synapse_type.get_schema()))

    def _change(self, columns: dict[str, Any]) -> None:
        self._require_current()
        if columns.keys() & {"w_min", "w_max"}:  # If these are refused, the learned weights have to be put back.
            self._column("weight")
        changes: list[dict[str, Any]] = [dict(pathway.values) for pathway in self._pathways]
        for name, column in columns.items():
            parts = [column] * len(changes)
            if np.ndim(column) and changes:
                unsorted = np.empty_like(column)
                unsorted[self._sorting] = column
                parts = np.split(unsorted, np.cumsum([len(pathway) for pathway in self._pathways])[:-1])
            for own, part in zip(changes, parts, strict=True):
                own[name] = one_if_equal(part)
        checked = [pathway.checked(own) for pathway, own in zip(self._pathways, changes, strict=True)]
        self._columns = {}
        for pathway, own in zip(self._pathways, checked, strict=True):
            pathway.change(own, list(columns))

    def initialize(self, **initial_values: Any) -> None:
        """Set the initial values of the synapses' variables, in any form that `set` takes."""
        for name in initial_values:
            if name not in (known := self.synapse_type.variables):
                raise errors.NonExistentParameterError(name, type(self.synapse_type).__name__, list(known))
        self._change(self._as_columns(initial_values, None))
        self.initial_values.update(initial_values)
