"""The code that keeps a cell from spiking for a time, or while a condition holds, and that remembers its spikes."""

from collections.abc import Collection

from ...algebra.expr import Expr, call, cast, literal, select, symbol, symbols
from ...base.arrays import BOOL, I32
from ...base.state_names import REFRACTORY_STEPS
from ...equations.spike_memory import LAST_SPIKE, NOT_REFRACTORY
from ...equations.symbols import Supplied
from ..values.fields import evaluate_field
from .binder import Binder
from .variables import Variables

#: The symbol that says whether the cell is held in this step.
IS_REFRACTORY = ("refractory",)
_LONGEST_HOLD = 2**30  # steps


class Refractoriness:
    """A period counts its steps down. Under a condition, the count stays at 1 until a step begins without it."""

    def __init__(
        self, refractory: Expr | None, kept: Collection[str], variables: Variables, binder: Binder, owner: str
    ) -> None:
        """`kept` are those of `lastspike` and `not_refractory` that the cell stores."""
        self._refractory, self._kept, self._variables, self._binder, self._owner = (
            refractory,
            kept,
            variables,
            binder,
            owner,
        )
        self._condition = refractory if refractory is not None and refractory.type == BOOL else None
        if refractory is not None:
            variables.current[IS_REFRACTORY] = variables.declare(REFRACTORY_STEPS, I32) > 0

    def _keep(self, name: str, value: Expr, unless: Expr | None = None) -> None:
        if name in self._kept:
            self._variables.assign(name, cast(value, self._variables.stored[name].type), unless)

    def begin_step(self) -> None:
        """As in Brian, a condition can end refractoriness, but only a spike begins it."""
        if self._condition is not None:
            variables = self._variables
            variables.current[IS_REFRACTORY] &= variables.bind(self._condition)
            self._keep(NOT_REFRACTORY, ~variables.current[IS_REFRACTORY])

    def end_step(self, over_threshold: Expr) -> Expr:
        """Returns whether the cell spikes."""
        variables, fired = self._variables, over_threshold
        if self._refractory is not None:
            is_held = variables.current[IS_REFRACTORY]
            steps = variables.stored[REFRACTORY_STEPS] - 1 if self._condition is None else cast(is_held, I32)
            variables.assign(REFRACTORY_STEPS, steps)
            fired = fired & ~is_held
            self._keep(NOT_REFRACTORY, (steps <= 0) & ~fired)
        self._keep(LAST_SPIKE, variables.current[Supplied.TIME], unless=~fired)
        return fired

    def after_spike(self) -> None:
        if self._refractory is not None:
            self._variables.current[IS_REFRACTORY] = self._variables.stored[REFRACTORY_STEPS] > 0  # for later blocks
            steps = self._steps(self._refractory) if self._condition is None else literal(1, I32)
            self._variables.assign(REFRACTORY_STEPS, steps)

    def after_reset(self) -> None:
        """A period of no steps is over at once."""
        if self._refractory is not None:
            self._keep(NOT_REFRACTORY, self._variables.current[REFRACTORY_STEPS] <= 0)

    def _steps(self, period: Expr) -> Expr:
        binder, clock = self._binder, self._binder.context.clock
        if all(name in binder.fields for name in symbols(period)):
            what, times = f"the refractory period of {self._owner!r}", evaluate_field(period, binder.fields)
            return binder.read(times.map(lambda values: clock.steps(values, what, _LONGEST_HOLD)), I32)
        steps = call("floor", period / symbol(Supplied.DT) + clock.ROUNDING)
        return cast(self._variables.bind(select(steps > 0, call("min", steps, literal(_LONGEST_HOLD)), 0)), I32)
