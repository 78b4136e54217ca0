"""Brings a checkpoint of format 1 or 2 to the present schema, with what it meant to spikenet 0.1.0 written out.

Those formats hold the calls that built the network, and name the classes of their values.
"""

import json
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...algebra.expr import Expr, symbols, walk
from ...algebra.linear import linear_terms
from ...base.quantities import DIMENSIONLESS, Dimension, Unit
from ...base.state_names import LARGEST_WEIGHT
from ...equations.junction import VOLTAGES, Junction
from ...equations.model import Model
from ...equations.neuron import Neuron
from ...equations.symbols import Draw, Supplied
from ...equations.synapse import BOUNDS, WEIGHT, Synapse
from ...equations.system import Equations, noise_in
from ...lowering.context import is_random
from ...lowering.passes.receivers import static_inputs
from ...lowering.values.fields import Field
from ...network import wiring
from ...network.edge_values import is_listed, synapse_value
from ...network.lattice import Lattice
from ...network.network import Network
from ...network.population import Cells
from ...recordings.collector import UnfinishedRun
from ...units import registry
from ...values import distributions, unit_of
from ...values.per_realization import ByRow, PerRealization
from ...values.sampled import Sampled
from ..schema import state as schema
from ..schema.catalog import sweep_entries
from ..schema.network import driven_names, network_record
from ..schema.packing import Packed, Record
from ..schema.values import value_record

_CALLS = (
    *("population", "spike_source", "poisson_source", "place", "connect", "sum", "couple"),
    *("poisson_input", "pulses", "s1_s2", "clamp", "record_spikes", "record", "record_counts"),
)


class _Sparse(SimpleNamespace):
    """All that wiring reads of a SciPy matrix."""

    def tocoo(self) -> "_Sparse":
        return self

    def copy(self) -> "_Sparse":
        return self


def _gates(equations: Equations, changing: Collection[str]) -> list[str]:
    """No variable was a gate if any equation took a function of it, even one that only observed it."""
    rates = equations.derivatives

    def arguments(rate: Expr) -> set[str]:
        inner = [arg for node in walk([rate]) if node.op in ("call", "lt", "le") for arg in node.args]
        return set(symbols(*inner, *(node.args[1] for node in walk([rate]) if node.op == "div"))).intersection(changing)

    drivers = set().union(*map(arguments, rates.values()))
    candidates = (x for x in rates if equations.units[x].dimension == DIMENSIONLESS and x not in drivers)
    linear = (x for x in candidates if arguments(rates[x]) and x in (linear_terms(rates[x], [x]) or {}))
    return [x for x in linear if set(symbols(rates[x])).intersection(rates) <= {x, *drivers}]


def _default_method(equations: Equations, changing: Collection[str]) -> str:
    """It was one for the whole model."""
    rates = equations.derivatives

    def is_exact(rate: Expr) -> bool:
        terms = linear_terms(rate, rates)
        read = symbols(*(factor for name, factor in (terms or {}).items() if name is not None))
        is_steady = not any(symbol in changing or isinstance(symbol, Draw) for symbol in read)
        return terms is not None and is_steady and Supplied.TIME not in symbols(rate)

    if all(map(is_exact, rates.values())):
        return "exact"
    factors = [x for rate in rates.values() for noise, x in (linear_terms(rate, noise_in(rate)) or {}).items() if noise]
    return "rush_larsen" if _gates(equations, changing) and rates.keys().isdisjoint(symbols(*factors)) else "euler"


def _methods(model: Model, named: str | None, driven: Collection[str]) -> dict[str, str]:
    equations, own = model.equations, {*model.changing, *(VOLTAGES if isinstance(model, Junction) else ())}
    method = named or _default_method(equations, {*own, *driven})
    if not named and method == "euler" and _default_method(equations, own) == "exact":
        method = "exponential_euler"
    if method not in ("rush_larsen", "euler_gates_first"):
        return dict.fromkeys(equations.derivatives, method)
    return dict.fromkeys(equations.derivatives, "euler") | dict.fromkeys(_gates(equations, {*own, *driven}), method)


def _implied_bounds(keywords: Record) -> Record:
    """From the keywords of `connect`. Beside one bound the other was zero, even if that left the weight no room."""
    given = keywords["synapse"].definition["parameters"] | keywords
    zeros = [unit_of(given[name], name).attach(0) for name in BOUNDS if name in given]
    return {name: zero for zero in zeros for name in BOUNDS if name not in given}


class _Replay:
    def __init__(self) -> None:
        self.network = Network()
        #: The method that each model named. It is made with Euler's, until the network says what drives it.
        self.named_methods: dict[Model, str | None] = {}
        rules = (wiring.AllToAll, wiring.OneToOne, wiring.Edges, wiring.FixedProbability, wiring.FixedInDegree)
        rules += (wiring.FixedOutDegree, wiring.FixedTotal, wiring.ByDistance, Lattice)  # type: ignore[assignment]
        drawn = (distributions.Uniform, distributions.Normal, distributions.TruncatedNormal, distributions.LogNormal)
        values = (PerRealization, Sampled, ByRow, Dimension, Unit, Fraction, range, slice)
        # These are the names in the files, whatever the classes are called now.
        records = ("Moment", "Field", "FixedPoint", "Schedule", "Unfinished", "Piece", "Chunk")
        self._makers: dict[str, Any] = {kind.__name__: kind for kind in (*rules, *drawn, *values)}
        self._makers |= dict.fromkeys(records, SimpleNamespace) | {"Sparse": _Sparse, "Neuron": self._neuron}
        self._makers |= {
            "Events": partial(SimpleNamespace, values=None),
            "Junction": partial(self._model, Junction),
            "Synapse": partial(Synapse, reads="after_reset", tolerance=0),
        }

    def _model(self, made: Any, method: str | None, **definition: Any) -> Any:
        model = made(**definition, method="euler", tolerance=0)
        self.named_methods[model] = method
        return model

    def _neuron(self, **definition: Any) -> Any:
        model = self._model(Neuron, **definition, max_step=None)
        if model.threshold is None:
            return model
        return self._model(Neuron, **definition, max_step=None, spikes="while_true" if model.reset else "on_crossing")

    def value(self, entry: Any, arrays: list[Any]) -> Any:
        inner = partial(self.value, arrays=arrays)
        match entry:
            case list():
                return list(map(inner, entry))
            case {"tuple": items}:
                return tuple(inner(items))
            case {"dict": pairs}:
                return dict(inner(pairs))
            case {"array": number}:
                return arrays[number]
            case {"quantity": size, "unit": unit}:
                return registry.Quantity(inner(size), unit)
            case {"make": name, "arguments": arguments, "keywords": keywords}:
                return self._makers[name](*inner(arguments), **{key: inner(x) for key, x in keywords.items()})
            case {"part": name}:
                return self.network[name][inner(entry["key"])] if "key" in entry else self.network[name]
            case dict():
                raise ValueError(f"unknown entry {list(entry)}")
        return entry

    def build(self, packed: Packed) -> Network:
        first, *calls = json.loads(packed.document)
        self.network = Network(*self.value(first[1], packed.arrays))
        for method, *given in calls:
            if method not in _CALLS:
                raise ValueError(f"unknown call {method!r}")
            arguments, keywords = self.value(given, packed.arrays)
            if method == "connect" and keywords.get("synapse"):
                keywords |= _implied_bounds(keywords)
            getattr(self.network, method)(*arguments, **keywords)
        return self.network


def _records_in(tree: Any) -> Iterator[Record]:
    if isinstance(tree, dict):
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from _records_in(branch)


def drop_tolerances(tree: Any) -> None:
    """Has all the distances in these records compared to the last bit."""
    for record in _records_in(tree):
        if isinstance(record.get("tolerance"), float):
            record["tolerance"] = 0.0


def _network(replay: _Replay) -> Record:
    network, record = replay.network, network_record(replay.network)
    for entry in record["populations"] + record["couplings"]:
        part = network[entry["name"]]
        if "model" in entry:
            model, driven = (
                (part.model, driven_names(network, part)) if isinstance(part, Cells) else (part.junction, ())
            )
            methods = _methods(model, replay.named_methods[model], driven)
            entry["model"] = entry["model"] | {"method": value_record(methods)}
    for entry in record["inputs"]:
        if entry["kind"] == "pulses":
            entry["rounds_width"] = True
    return record


def _set_weight(network: Network, name: str, given: Any) -> Any:
    """It was stored as it was given."""
    if isinstance(given, ByRow):
        return given
    edges, count = network[name], len(given) if is_listed(given) else None
    return synapse_value(given, edges.unit, edges.ends, count, {}, f"the weight of {edges}")


def _on_the_way(network: Network, old: Any) -> Iterator[tuple[Any, ...]]:
    """Inputs with nothing on their way were left out."""
    for key in static_inputs(network):
        if key not in old.pending:
            yield *key, np.zeros((len(old.origins), 0, network[key[0]].size), np.int64), 0
    yield from ((*key, pending.integers, pending.exponent) for key, pending in old.pending.items())


def _set_values(network: Network, old: Any) -> Iterator[tuple[Any, ...]]:
    """Weights with bounds had no record of their size, and may be far from the declared ones by now."""
    yield from ((*key, field.values, field.every, field.start) for key, field in old.constants.items())
    for name, projection in network.plastic.items():
        if projection.state and BOUNDS[0] in projection.state.units:
            size = Field.fixed(abs(old.state[name][WEIGHT]).max(axis=1, keepdims=True).astype(float))
            yield name, LARGEST_WEIGHT, size.values, size.every, size.start


def _division(network: Network, old: Any) -> Record:
    weights = [(name, _set_weight(network, name, given), step) for name, (given, step) in old.weights.items()]
    drawn_now = [name for name, weight, step in weights if step == old.step and is_random(weight)]
    table, started = schema.table, old.state is not None
    return {
        "realizations": old.realizations,
        "origins": old.origins,
        "step": old.step,
        "numerics_version": 1,
        "state": table(schema.STATE, old.state.items()) if started else None,
        "on_the_way": table(schema.ON_THE_WAY, _on_the_way(network, old) if started else ()),
        "set_values": table(schema.SET_VALUES, _set_values(network, old) if started else ()),
        "set_delays": [],
        "axons": [],
        "in_flight": [],
        "set_weights": table(schema.SET_WEIGHTS, ((name, value_record(x), step, 0) for name, x, step in weights)),
        "random_sets": table(schema.RANDOM_SETS, ((name, "weight", 1) for name in drawn_now)),
        "sources": table(schema.SOURCES, ((k, x.neurons, x.stamps, x.counts, None) for k, x in old.schedules.items())),
        "recent": table(schema.RECENT, getattr(old, "recent", {}).items()),  # Format 1 had no plasticity.
        "failures": [],
    }


def _unfinished(old: Any, rows: int) -> Record:
    """All realizations had the same opening spikes."""
    opening = np.column_stack([np.repeat(np.arange(rows), len(old.opening)), np.tile(old.opening, rows)])
    return schema.unfinished_record(UnfinishedRun(old.start, opening, old.pieces, old.devices))


def migrated(calls: Packed, run: Packed, seed: str) -> tuple[Record, Record]:
    """Returns the records of the network and of the run, in the present schema."""
    replay = _Replay()
    network, old = replay.build(calls), replay.value(json.loads(run.document), run.arrays)
    records = (
        _network(replay),
        {
            "draws": None,
            "divisions": [_division(network, division) for division in old["moments"]],
            "sweep": sweep_entries(old["sweep"]),
            "timings": [],
            "unfinished": old["unfinished"]
            and _unfinished(old["unfinished"], sum(len(x.origins) for x in old["moments"])),
            "leftover": 0.0,
            "noise_seed": seed,
            "on_failure": "stop",
        },
    )
    drop_tolerances(list(records))
    return records
