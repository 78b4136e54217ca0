"""A cell's state while its step is being written: how each variable is stored, added to and kept accurate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast, literal, reinterpret, select
from ...algebra.floats import fused, is_finite
from ...base.arrays import BOOL, F32, I32, U32, Array, Type
from ...base.state_names import compensation_of
from ...equations.system import Assignment
from ..values.fields import Field
from .binder import Binder

# Far enough above the subnormals that few decays cross the gap between two flushes.
_TINY = {4: 2.0**-64, 8: 2.0**-512}


def _dither(value: Expr) -> Expr:
    """Less than half a unit of the value's last place, and spread evenly over that range by any run of steps.

    With it, an increment of a hundredth of that unit moves the value on one step in a hundred. So rounding is right on
    average, and unlike a compensation it takes no memory.
    """
    share = cast(reinterpret(cast(plan.STEP, U32) * 0x9E3779B9, I32) >> 8 | 1, F32) * 2.0**-47
    return reinterpret(reinterpret(value, U32) & 0x7F800000, F32) * share


class Variables:
    def __init__(self, binder: Binder) -> None:
        self.binder = binder
        self.stored: dict[str, Expr] = {}
        #: Each symbol's value at the point of the step that has been reached.
        self.current: dict[Any, Expr] = {}
        self._slow_where: dict[str, Expr] = {}
        self._dithered: set[str] = set()
        self._derived: dict[str, Callable[[Binder, Mapping[Any, Expr]], Expr]] = {}

    def declare(self, name: str, type: Type, slow: Array | None = None, dithers: bool = False) -> Expr:
        """Where it is `slow`, rounding would take its increments. It is then compensated, unless it `dithers`."""
        self.stored[name] = self.current[name] = plan.state(len(self.stored), type)
        if slow is not None and type == F32 and slow.any():
            if dithers:
                self._dithered.add(name)
            else:
                self.declare(compensation_of(name), type)
            # How a neuron is rounded depends on its own values alone, whatever else is in the batch.
            if not slow.all():
                self._slow_where[name] = self.binder.read(Field.fixed(slow), BOOL)
        return self.stored[name]

    def declare_input(self, name: str) -> None:
        """It begins each step at zero, and is never stored."""
        self.current[name] = literal(0, self.binder.real)

    def is_slow(self, name: str) -> bool:
        """Even adding zero can change such a variable's last bit."""
        return name in self._dithered or compensation_of(name) in self.stored

    def declare_derived(self, name: str, value: Callable[[Binder, Mapping[Any, Expr]], Expr]) -> None:
        """Declares a function of the other state, which each block that changes its arguments writes again."""
        self.declare(name, self.binder.real)
        self._derived[name] = value

    def bind(self, expr: Expr, like: str | None = None) -> Expr:
        return self.binder.bind(
            expr, self.current, None if like is None else self.stored.get(like, self.current[like]).type
        )

    def bind_as(self, expr: Expr, type: Type) -> Expr:
        return self.binder.bind(expr, self.current, type)

    def keep_for(self, statement: Assignment) -> None:
        """Call this before a statement runs: temporaries may go on reading what its target is now."""
        if statement.keeps is not None:
            self.current[statement.keeps] = self.current[statement.target]

    def run(self, statements: Iterable[Assignment], unless: Callable[[str], Expr | None]) -> None:
        """`unless` gives, for a variable, the condition under which it stays as it is."""
        for each in statements:
            self.keep_for(each)
            apply = self.add if each.adds else self.assign
            apply(each.target, self.bind(each.value, each.target), unless(each.target))

    def add(self, name: str, increment: Expr, unless: Expr | None = None, fuses: bool = False) -> None:
        """If it `fuses`, an increment that is a product is not rounded by itself."""

        def plus(other: Expr) -> Expr:
            return (
                fused(increment.args[0], increment.args[1], other)
                if fuses and increment.op == "mul"
                else other + increment
            )

        old, compensation = self.current[name], compensation_of(name)
        plain = {name: plus(old)}
        if name in self._dithered:
            changes = {name: old + plus(_dither(old))}
        elif compensation in self.current:
            owed = plus(-self.current[compensation])  # Kahan's summation
            changes = {name: old + owed, compensation: ((old + owed) - old) - owed}
        else:
            changes = plain
        if changes is not plain and not self.binder.fields.checked:  # Either remedy would turn infinity into NaN.
            changes = {x: select(is_finite(plain[name]), value, plain.get(x, 0)) for x, value in changes.items()}
        if name in self._slow_where:
            changes = {x: select(self._slow_where[name], value, plain.get(x, 0)) for x, value in changes.items()}
        self._change(changes, unless)

    def assign(self, name: str, value: Expr, unless: Expr | None = None) -> None:
        changes, compensation = {name: value}, compensation_of(name)
        if (
            compensation in self.stored
        ):  # A bound that does not bite, as in p = min(p, 1), must leave the compensation alone.
            changes[compensation] = select(value.equals(self.current[name]), self.current[compensation], 0)
        self._change(changes, unless)

    def fold(self, name: str, fold: Callable[..., Sequence[Expr]], change: Callable[[], None]) -> None:
        """Makes a `change` of one variable the body of a loop, which `fold` writes as a Stack's does."""
        names = [each for each in (name, compensation_of(name)) if each in self.current]

        def update(*values: Expr) -> list[Expr]:
            self.current |= dict(zip(names, values, strict=True))
            change()
            return [self.current[each] for each in names]

        self.current |= dict(zip(names, fold([self.current[each] for each in names], update), strict=True))

    def _change(self, values: Mapping[str, Expr], unless: Expr | None) -> None:
        for name, value in values.items():
            self.current[name] = value if unless is None else select(unless, self.current[name], value)

    def commit(self) -> tuple[plan.Write, ...]:
        """Ends a block of the Plan, and returns what it writes. The next one reads the stored state again."""
        for name, value in self._derived.items():
            new = value(self.binder, self.current)
            self.current[name] = self.stored[name] if new is value(self.binder, self.stored) else new
        values = [(self.current[name], old) for name, old in self.stored.items()]
        self.current |= self.stored
        return tuple(plan.Write(k, new) for k, (new, old) in enumerate(values) if new is not old)

    def flush(self, names: Iterable[str], may_grow: bool = False) -> None:
        """Subnormals are slow on some processors, and a decay that reaches them never leaves.

        What may grow again keeps all the range that its type has, since nothing grows from zero.
        """
        for name in names:
            if (each := self.current[name]).type.kind == "f":
                least = float(np.finfo(each.type).smallest_normal) if may_grow else _TINY[each.type.itemsize]
                self.current[name] = select(abs(each) < least, 0, each)
