"""What clock-driven synapses add to their targets at a spike, where that is a constant.

It goes the way of a static synapse, so its cost follows the spikes and not the synapses.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from ... import plan
from ...algebra.expr import Expr, symbols
from ...base.arrays import Array
from ...base.errors import InputError
from ...equations.symbols import Supplied
from ...equations.synapse import event_of
from ...network.projection import End, Projection
from ...network.spike_times import SpikeTimes
from ...network.synapses import SynapseValues
from ...plan.connectivity import single_if_equal
from ..context import BuildContext
from ..passes.receivers import Feed, Inlet, label_of
from ..values.exact_weights import exactly
from ..values.fields import Field, evaluate_field
from ..values.fixed_point import FixedPoint, quantize, quantize_each
from ..wiring.pathways import SynapsesByTarget
from .injecting import one_by_one
from .part import Assembly, Incoming


def constant_amounts(projection: Projection, values: SynapseValues) -> dict[tuple[str, str], Expr]:
    """By variable and pathway, for the targets' variables that get nothing else from these synapses."""
    model, amounts = values.model, dict[tuple[str, str], Expr]()
    constants = {Supplied.DT, *values.units} - model.changing - values.sampled
    for (end, _, name), is_summed in projection.outputs:
        writes = [(label, x) for label, block in values.pathways.items() for x in block if x.target == f"{name}_post"]
        are_constant = (
            event_of(label) == "on_pre" and x.adds and constants.issuperset(symbols(x.value)) for label, x in writes
        )
        if end == End.POST and not is_summed and all(are_constant):
            for label in dict(writes):
                amounts[name, label] = reduce(add, (x.value for own, x in writes if own == label))
    return amounts


class _Synapses(NamedTuple):
    synapses: plan.SynapseList
    #: Of the weights' quantum; None if they are all zero.
    exponent: int | None
    row: int | None = None
    gains: Any = None
    finest: int | None = None


@dataclass(frozen=True)
class ConstantOutput:
    """One pathway's additions to one variable."""

    projection: Projection
    inlet: Inlet
    lists: list[_Synapses]
    label: str
    #: For all realizations or for each: one amount for all slots, or one for each.
    amounts: list[FixedPoint]

    @classmethod
    def of(
        cls,
        variable: str,
        label: str,
        amount: Expr,
        synapses: SynapsesByTarget,
        constants: Mapping[str, Field],
        context: BuildContext,
    ) -> "ConstantOutput":
        projection, (sources, targets, *_) = synapses.connectivity.projection, synapses.ends
        fields: dict[Any, Field] = {Supplied.DT: Field.fixed(context.clock.dt), **constants}
        field, what = evaluate_field(amount, fields), f"the amounts that {projection} adds to {variable!r}"
        if field.is_timed or not np.isfinite(field.values).all():
            raise InputError(f"{what} must be finite, and can follow a series only if one was declared")
        rows, delays = field.values[0], synapses.delays_of(label)

        def listed(weights: Any) -> plan.SynapseList:
            return plan.SynapseList.of(projection.pre.population.size, sources, targets, weights, delays)

        if len(rows) > 1 and rows.shape[1] == 1 and not projection.is_exact:
            gains = quantize_each(rows[:, 0], context.real, what)
            amounts = [FixedPoint(np.asarray(each), gains.exponent) for each in gains.integers]
            lists = [
                _Synapses(
                    listed(np.ones((), np.int64)),
                    gains.exponent if gains.integers.any() else None,
                    None,
                    gains.integers,
                )
            ]
        else:
            fixed = [
                exactly(row, targets, projection, context.real, what)
                if projection.is_exact
                else (quantize(row, targets, context.real, what), None)
                for row in map(single_if_equal, rows)
            ]
            lists = [
                _Synapses(
                    listed(x.integers),
                    x.exponent if x.integers.any() else None,
                    row if len(rows) > 1 else None,
                    finest=finest,
                )
                for row, (x, finest) in enumerate(fixed)
            ]
            amounts = [x for x, _ in fixed]
        return cls(projection, Inlet(label_of(variable, projection, label), jumps=False), lists, label, amounts)

    def incoming(self, spikes: SpikeTimes, now: int, targets: Array) -> Iterator[Incoming]:
        """For spikes that are given by slot and step of arrival. `targets` has that of each slot."""
        listed = one_by_one(spikes, now, len(self.amounts) if len(self.amounts) > 1 else None)
        for own, amounts in zip(listed, self.amounts, strict=True):
            yield own.incoming(self.projection.post.population.name, self.inlet, targets[own.synapses], amounts)

    def feeds(self) -> list[Feed]:
        return [
            Feed(self.projection.post.population.name, self.inlet, each.exponent, each.finest) for each in self.lists
        ]

    def fanouts(self, assembly: Assembly) -> Iterator[plan.Fanout]:
        source = assembly.numbers[self.projection.pre.population.name]
        receiver, scale = assembly.receivers[self.projection.post.population.name][self.inlet]
        for synapses, exponent, row, gains, _ in self.lists:
            yield plan.Fanout(
                source, receiver, synapses, 1 if exponent is None else 1 << exponent - scale, 1, row, gains
            )
