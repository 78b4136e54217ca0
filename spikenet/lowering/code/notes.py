"""Limits a recording's notes to its neurons and steps."""

from collections.abc import Iterable
from functools import reduce
from operator import and_

from ... import plan
from ...algebra.expr import Expr
from ...base.arrays import BOOL, I64
from ...base.clock import LAST_STEP
from ...network.probes import Probe
from ..values.fields import Field
from .binder import Binder


def notes_for(probe: Probe, binder: Binder, notes: Iterable[tuple[Expr, Expr]]) -> list[plan.Note]:
    """`notes` has each one's own condition, and its value."""
    conditions = []
    if not probe.neurons.is_whole:
        conditions.append(binder.read(Field.fixed(probe.neurons.positions() >= 0), BOOL))
    if probe.steps != range(LAST_STEP):
        first, end = (binder.number(step, I64) for step in (probe.steps.start, probe.steps.stop))
        conditions.append((first <= plan.STEP) & (end > plan.STEP))
    return [plan.Note(reduce(and_, conditions, occurs), value) for occurs, value in notes]
