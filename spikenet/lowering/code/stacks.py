"""Many inputs of one kind as rows of tables, over which one piece of code loops."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, literal, select
from ...algebra.floats import at_most
from ...base.arrays import BOOL, I32, I64, Array, Type
from ...base.clock import LAST_STEP
from ...network.population import Selection
from ..values.fields import Field
from .binder import Binder

#: Up to so many inputs of one kind each get code of their own, which runs fastest.
MOST_UNSTACKED = 8
ALWAYS = range(LAST_STEP + 1)
_TRUE = literal(True, BOOL)
_MOST_LISTED = 2**21  # layers times spans of time


class InputFields(NamedTuple):
    """One input's values over its whole population, in the form in which its code reads them."""

    target: Selection
    fields: dict[str, Field]
    #: In no other step does it have any effect.
    steps: range = ALWAYS


def of_targets(field: Field, target: Selection) -> Array:
    return field.values[:, :, target.ids] if field.values.shape[2] > 1 else field.values


class Single:
    """Reads the fields of one input. Code that is written with it also serves a `Stack`."""

    def __init__(self, only: InputFields, binder: Binder) -> None:
        self._fields, self._binder = only.fields, binder

    def __contains__(self, name: str) -> bool:
        return name in self._fields

    def read(self, name: str, type: Type) -> Expr:
        return self._binder.read(self._fields[name], type)

    def fold(self, starts: Sequence[Expr], update: Callable[..., Sequence[Expr]]) -> Sequence[Expr]:
        return update(*starts)


def layers_of(inputs: Sequence[InputFields]) -> list[list[InputFields]]:
    """Inputs on different neurons share a layer. Each neuron meets its own in their order, layer by layer."""
    depths, layers = np.zeros(inputs[0].target.population.size, int), list[list[InputFields]]()
    timed = list[bool]()
    for each in inputs:
        depth = int(depths[each.target.ids].max(initial=0))
        # A time series would have to be written out for each neuron of a shared layer.
        is_timed = any(field.is_timed for field in each.fields.values())
        depth = len(layers) if is_timed else next((k for k in range(depth, len(layers)) if not timed[k]), len(layers))
        if depth == len(layers):
            layers.append([])
            timed.append(is_timed)
        layers[depth].append(each)
        depths[each.target.ids] = depth + 1
    return layers


def _joined(layer: Sequence[InputFields], name: str, default: Field | None) -> Field:
    """Beyond all targets, the values are those of the first input."""
    fields = [each.fields[name] if default is None else each.fields.get(name, default) for each in layer]
    if len(layer) == 1:
        return fields[0]
    rows, size = max(field.values.shape[1] for field in fields), layer[0].target.population.size
    values = np.broadcast_to(fields[0].values, (1, rows, size)).copy()
    for each, field in zip(layer, fields, strict=True):
        values[:, :, each.target.ids] = of_targets(field, each.target)
    return Field(values).collapsed()


class Stack:
    """Reads the fields of many inputs within a loop over their layers. It leaves out those that are far from due.

    `defaults` stand in for the fields that only some of the inputs have.
    """

    def __init__(self, layers: Sequence[Sequence[InputFields]], defaults: Mapping[str, int], binder: Binder) -> None:
        self._layers, self._binder = layers, binder
        #: Whether any layer has several inputs.
        self.shares_layers = any(len(layer) > 1 for layer in layers)
        self._defaults = {name: Field.fixed(value) for name, value in defaults.items()}
        self._names = {name for layer in layers for each in layer for name in each.fields}
        firsts = np.array([min(each.steps.start for each in layer) for layer in layers])
        ends = np.array([max(each.steps.stop for each in layer) for layer in layers])
        # Time is cut into spans of a power of two of steps, and each has a list of layers. The last one never ends.
        latest = int(max(firsts.max(), ends.max(where=ends < LAST_STEP, initial=0)))
        bits = (latest // max(min(8 * len(layers), _MOST_LISTED // len(layers)), 1)).bit_length()
        spans = np.arange((latest >> bits) + 2)[:, None]
        is_due = (firsts >> bits <= spans) & (spans << bits < ends)
        bounds = binder.table(np.cumsum([0, *is_due.sum(axis=1)]), I32)
        listed = binder.table(np.append(np.nonzero(is_due)[1], 0), I32)
        span = cast(at_most(plan.STEP >> binder.number(bits, I64), binder.number(len(spans) - 1, I64)), I32)
        first = plan.lookup(bounds, I32, span)
        self._count = plan.lookup(bounds, I32, span + 1) - first
        self._layer = plan.lookup(listed, I32, first + plan.TERM)
        binder.terms += round(layers[0][0].target.population.size * is_due.sum(axis=1).mean())

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def _by_layer(self, values: Sequence[int] | Array, type: Type) -> Expr:
        return plan.lookup(self._binder.table(values, type), type, self._layer)

    def read(self, name: str, type: Type) -> Expr:
        fields = [_joined(layer, name, self._defaults.get(name)) for layer in self._layers]
        lengths, rows, widths = np.array([field.values.shape for field in fields]).T
        entries = [np.broadcast_to(field.rows, (rows.max(), field.values[:, 0].size)) for field in fields]
        table = self._binder.table(np.concatenate(entries, axis=1), type)
        offset = self._by_layer(np.cumsum(lengths * widths) - lengths * widths, I32)
        if lengths.max() > 1:
            start, every = (self._by_layer([getattr(x, key) for x in fields], I64) for key in ("start", "every"))
            sample = cast(at_most((plan.STEP - start) // every, self._by_layer(lengths - 1, I64)), I32)
            offset = offset + sample * self._by_layer(widths, I32)
        if widths.max() == 1:
            return plan.lookup(table, type, offset)
        if widths.min() > 1:
            return plan.own_entry(table, type, offset)
        is_wide = self._by_layer(widths, I32) > 1
        own = plan.own_entry(table, type, select(is_wide, offset, 0))
        return select(is_wide, own, plan.lookup(table, type, offset))

    def fold(
        self, starts: Sequence[Expr], update: Callable[..., Sequence[Expr]], needed: Expr = _TRUE
    ) -> Sequence[Expr]:
        """What the `starts` come to, when each layer in turn updates them. See `plan.Fold` for `needed`."""
        return plan.folded(self._count, 1 << (len(self._layers) - 1).bit_length(), starts, update, needed)


Inputs = Single | Stack


def stacked(inputs: Sequence[InputFields], defaults: Mapping[str, int], binder: Binder) -> Sequence[Inputs]:
    """Readers for inputs of one kind, in the order in which they act."""
    if len(inputs) <= MOST_UNSTACKED:
        return [Single(each, binder) for each in inputs]
    return [Stack(layers_of(inputs), defaults, binder)]
