"""The part of a step in which statements run at a period."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import or_

from ... import plan
from ...algebra.expr import Expr, cast, select, substitute, symbol, symbols, walk
from ...algebra.floats import at_least
from ...algebra.functions import IN_BASE_TWO, TRANSCENDENTAL
from ...base.arrays import BOOL, I32, I64
from ...base.errors import InputError
from ...equations.symbols import Draw
from ...equations.synapse import FIRST_AT, Synapse
from ...equations.system import SHARED, Assignment
from ...network.periodic import TIMES, RegularStatements
from ...network.value_set import ModelValues
from ..values.fields import Field
from .binder import Binder
from .variables import Variables

_DEAR = (*TRANSCENDENTAL, *IN_BASE_TWO, "pow", "mod")


def is_due_at(values: Mapping[str, Field], binder: Binder, name: str) -> Expr:
    """Whether this step is among those that "every", "start" and "stop" give. They are data, and compile nothing."""
    steps = {
        each: binder.read(values[each].map(lambda times: binder.context.clock.steps(times, name)), I64)
        for each in TIMES
        if each in values
    }
    elapsed = plan.STEP - steps["start"] if "start" in steps else plan.STEP
    is_due = (elapsed >= 0) & (at_least(elapsed, 0) % steps["every"]).equals(0)
    return is_due & (steps["stop"] > plan.STEP) if "stop" in steps else is_due


def synapse_times(synapse: Synapse, constants: Mapping[str, Field]) -> dict[str, Field]:
    """What `is_due_at` takes, for the statements at a period of a synapse."""
    return {"start" if name == FIRST_AT else name: constants[name].collapsed() for name in synapse.times}


def _only_when(is_due: Expr, draw: Expr) -> Expr:
    """A random number is dear, so it is the only term of a sum that has none on the other steps."""
    term = substitute(draw, {plan.STEP.value: plan.STEP + cast(plan.TERM, I64)})
    return plan.ordered_sum(cast(is_due, I32), term)


def _value_when(is_due: Expr, statement: Assignment, variables: Variables) -> Expr:
    """Likewise for a statement that calls a dear function. Its inputs depend on the term, to keep it in the sum."""
    if not any(each.op == "call" and each.value in _DEAR for each in walk([statement.value])):
        return variables.bind(statement.value, statement.target)
    read = {name: variables.current[name] for name in symbols(statement.value) if name in variables.current}
    inside = {name: select(plan.TERM.equals(0), value, 0) for name, value in read.items() if value.type != BOOL}
    term = variables.binder.bind(statement.value, read | inside, variables.stored[statement.target].type)
    return plan.ordered_sum(cast(is_due, I32), term)


def run_when_due(
    regular: RegularStatements,
    statements: Sequence[Assignment],
    values: Mapping[str, Field],
    variables: Variables,
    binder: Binder,
    hold: Callable[[str], Expr | None],
) -> None:
    """Runs the statements of `regular`, which the caller has adapted to its inputs."""
    is_due, target = is_due_at(values, binder, regular.name), regular.target
    left_out = [] if target.is_whole else [binder.read(Field.fixed(target.positions() < 0), BOOL)]
    draws = [name for name in symbols(*(each.value for each in statements)) if isinstance(name, Draw)]
    variables.current |= {name: _only_when(is_due, variables.bind(symbol(name))) for name in draws}

    def unless(name: str) -> Expr:
        held = hold(name)
        return reduce(or_, [*([] if name in regular.shared else left_out), *([] if held is None else [held])], ~is_due)

    for each in statements:
        variables.keep_for(each)
        apply = variables.add if each.adds else variables.assign
        apply(each.target, _value_when(is_due, each, variables), unless(each.target))
    for name in draws:  # A formula may draw the same on the other steps too.
        del variables.current[name]


def require_shared_values(cells: ModelValues, statements: Sequence[Assignment], fields: Mapping[str, Field]) -> None:
    """Refuses to work out what is shared from parameters that differ between neurons, or that pulses raise."""
    equations = cells.model.equations
    for each in (x for x in statements if x.target in equations.flagged[SHARED]):
        for name in (x for x in symbols(each.value) if x not in equations.uses.columns):
            if isinstance(name, tuple) or (name in fields and fields[name].collapsed().values.shape[2] > 1):
                read = f"the pulses {name[1]!r}" if isinstance(name, tuple) else repr(name)
                raise InputError(
                    f"{cells.describe(each.target)} is shared, but reads {read}, which differs by neuron. Give that "
                    f"one value for all neurons, or take the flag (shared) off {each.target!r}."
                )
