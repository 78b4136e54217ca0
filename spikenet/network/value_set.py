"""The named values of a part of a network: its variables and parameters, with their units and as they were declared."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from ..algebra.expr import Expr, symbols
from ..base.clock import Clock
from ..base.errors import EquationError, InputError, UnknownNameError, suggestion
from ..base.frozen import Frozen, detached
from ..base.quantities import Unit
from ..equations.model import Model
from ..equations.symbols import Supplied
from ..equations.system import INPUT, IS_AN_INPUT
from ..equations.text import normal_name
from ..values import Varying
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from .declared import Declared, declare, require_never_negative


class ValueSet(Frozen):
    """Values with one entry for each element of a part, or one for all. `Simulation.get` and `set` reach them."""

    _internal = "known_name is_checked describe declare check evaluation_order"
    #: For messages: what the part is, and what its values are.
    _noun: str
    _entry = "variable or parameter"

    def __init__(self, name: str, size: int, clock: Clock) -> None:
        self.name, self.size, self.clock = name, size, clock
        self.units: dict[str, Unit] = {}
        self.values: dict[str, Declared] = {}

    def known_name(self, written: str) -> str:
        name = normal_name(str(written))
        if name not in self.units:
            hint = suggestion(name, self.units)
            raise UnknownNameError(f"{self._noun} {self.name!r} has no {self._entry} {written!r}. {hint}")
        return name

    def describe(self, name: str) -> str:
        return f"{name!r} of {self._noun} {self.name!r}"

    def is_checked(self, name: str) -> bool:
        """Whether a value must be finite."""
        return True

    def declare(self, name: str, value: Any, size: int) -> Declared:
        """Checks a value for `size` of the elements, and strips its unit."""
        declared = declare(value, self.units[name], size, self.clock, self.describe(name), self.is_checked(name))
        self.check(name, declared)
        return declared

    def check(self, name: str, value: Declared) -> None:
        """Refuses a value that is out of range."""

    def evaluation_order(self, wanted: Iterable[str]) -> list[str]:
        """The wanted names and all that their expressions read, each after what it needs."""
        reads: dict[str, list[str]] = {}
        waiting = list(wanted)
        while waiting:
            name = waiting.pop()
            value = self.values[name]
            read = symbols(value) if isinstance(value, Expr) else []
            reads[name] = [each for each in read if isinstance(each, str)]
            if Supplied.TIME in read or any(isinstance(self.values[each], Sampled) for each in reads[name]):
                raise EquationError(
                    f"{self.describe(name)} is evaluated once, so it cannot depend on time; "
                    "give it a plain value, or write the expression into the equations"
                )
            waiting += [each for each in reads[name] if each not in reads]
        try:
            return list(TopologicalSorter(reads).static_order())
        except CycleError as error:
            circle = " -> ".join(error.args[1])
            raise EquationError(f"the values of {self._noun} {self.name!r} go round in a circle: {circle}") from None


class ModelValues(ValueSet):
    """The values of elements that have a model: cells, plastic synapses or junctions."""

    _internal = "is_clock_driven require_readable is_read_before_reset sampled given"
    model: Model
    #: Whether they are synapses that advance on every step.
    is_clock_driven = False

    def is_checked(self, name: str) -> bool:
        return self.model.checked

    def require_readable(self, expr: Expr, what: str) -> None:
        """Refuses an expression that cannot be recorded or read."""

    def is_read_before_reset(self, name: str) -> bool:
        """Whether the model reads this variable of a neuron as its threshold saw it."""
        return False

    def _take_values(self, model: Model, values: Mapping[str, Any]) -> None:
        """`values` take the place of the model's own."""
        self.model, equations = model, model.equations
        equations.uses.is_closed = True
        self.units = {each: equations.units[each] for each in (*equations.variables, *equations.parameters)}
        given = (
            equations.parameters | model.start | {self.known_name(written): value for written, value in values.items()}
        )
        for each in self.units:
            self.values[each] = self.declare(each, given[each], self.size) if each in given else np.zeros(())
        self.evaluation_order(self.values)
        #: The values as they were given.
        self.given: Mapping[str, Any] = detached(given)

    @property
    def sampled(self) -> set[str]:
        """The names that were declared as time series."""
        return {name for name, value in self.values.items() if isinstance(value, Sampled)}

    def known_name(self, written: str) -> str:
        if (name := normal_name(str(written))) in self.model.equations.formulas:
            read = sorted(x for x in symbols(self.model.equations.term(name, name, name).expr) if isinstance(x, str))
            sources = f" ({', '.join(read[:8])}{', ...' * (len(read) > 8)})" * bool(read)
            problem = f"{self.describe(written)} is computed from other names{sources}"
            raise InputError(f"{problem}; it cannot be given a value")
        return super().known_name(written)

    def check(self, name: str, value: Declared) -> None:
        """Drawn values are checked against their range once they are known."""
        if self.model.refractory is not None and self.model.refractory.value == name:
            require_never_negative(value, self.units[name], self.describe(name))
        if isinstance(value, np.ndarray | PerRealization | Sampled):
            self.model.require(name, value if isinstance(value, np.ndarray) else value.values, self.describe(name))
        elif isinstance(value, Distribution) and name in self.model.equations.value_types:
            raise InputError(f"{self.describe(name)} cannot hold what {value} draws; write text like 'int(10*rand())'")

    def declare(self, name: str, value: Any, size: int) -> Declared:
        if name in self.model.equations.flagged[INPUT] and isinstance(value, str | Varying):
            raise InputError(f"{self.describe(name)} {IS_AN_INPUT}, so it cannot be given a value")
        if name in (uses := self.model.equations.uses).columns:
            value = uses.end_to_end(name, value, self.describe(name))
        if isinstance(value, str):
            return self.model.equations.value(value, name, self.describe(name))
        if isinstance(value, Sampled) and name in self.model.changing:
            raise InputError(f"{self.describe(name)} is changed by its model, so it cannot follow {value}")
        return super().declare(name, value, size)
