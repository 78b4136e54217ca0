"""Populations, and selections of their neurons."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from hashlib import blake2b
from typing import Any, Self

import numpy as np

from ..algebra.expr import Expr, symbols
from ..base.arrays import Array
from ..base.clock import Clock
from ..base.errors import EquationError, InputError, OutOfRangeError, UnknownNameError, suggestion
from ..base.frozen import Frozen, detached
from ..base.quantities import HERTZ, MILLISECOND, Unit, magnitude, require_unmasked, shown, whole_number
from ..equations.model import Model
from ..equations.symbols import Supplied
from ..equations.text import normal_name
from ..values import Varying
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from .declared import Declared, declare, require_never_negative
from .placement import Placement

MOST_NEURONS = 2**30


def _array(given: Any) -> Array:
    try:
        return np.asarray(given)
    except ValueError:  # ragged
        return np.asarray(None)


def indices(given: Any, size: int, what: str) -> Array:
    """Whole numbers from 0 to size - 1, as int64."""
    require_unmasked(given, what)
    numbers = _array(given)
    if numbers.dtype.kind not in "iuf" or numbers.ndim > 1 or (numbers != np.floor(numbers)).any():
        raise InputError(f"{what} must be a list of whole numbers, not {shown(given)}")
    if (outside := (numbers < 0) | (numbers >= size)).any():
        raise OutOfRangeError(f"{what} must be from 0 to {size - 1}, but holds {numbers[outside].flat[0]}")
    return numbers.astype(np.int64).reshape(-1)


class Selection(Frozen):
    """Some neurons of one population, in the order given: `cells[:3200]`, `cells[[4, 2]]` or `cells[mask]`.

    `len` gives their number, and a selection can be indexed again.

    Attributes
    ----------
    population : Population
        The population that they belong to.
    """

    def __init__(self, population: Population, members: range | Array) -> None:
        self.population, self._members = population, members

    @cached_property
    def ids(self) -> Array:
        """The neurons' indices in their population."""
        members = self._members
        ids = np.arange(members.start, members.stop, members.step) if isinstance(members, range) else members
        ids.flags.writeable = False
        return ids

    @property
    def is_whole(self) -> bool:
        return isinstance(self._members, range) and self._members == range(self.population.size)

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, key: Any) -> Selection:
        size = len(self)
        if isinstance(key, slice):
            for end in (key.start, key.stop):
                if end is not None:
                    self._require_inside(
                        np.asarray(whole_number(end, f"an end of a slice of {self}", -(2**62), 2**62)), 1
                    )
            if key.step is not None and (not isinstance(key.step, int | np.integer) or key.step == 0):
                raise InputError(f"the step of a slice of {self} must be a whole number but 0, not {key.step!r}")
            start, stop = (None if end is None else int(end) for end in (key.start, key.stop))
            return Selection(self.population, self._members[start : stop : key.step])
        require_unmasked(key, f"an index into {self}")
        numbers = _array(key[0] if isinstance(key, tuple) and len(key) == 1 else key)  # np.where gives a tuple
        if numbers.dtype.kind == "b":
            if numbers.shape != (size,):
                raise InputError(f"a mask for {self} needs {size} entries, but has shape {numbers.shape}")
            numbers = np.flatnonzero(numbers)
        elif numbers.dtype.kind in "if":
            self._require_inside(numbers, 0)
            numbers = np.where(numbers < 0, numbers + size, numbers)
        ids = self.ids[indices(numbers, size, f"an index into {self}")]
        distinct, counts = np.unique(ids, return_counts=True)
        if len(distinct) < len(ids):
            raise InputError(f"an index list into {self} names neuron {distinct[counts > 1][0]} more than once")
        # The same neurons get the same default names, and so the same random numbers, however they were written.
        step = int(ids[1] - ids[0]) if len(ids) > 1 else 1
        if len(ids) and (np.diff(ids) == step).all():
            return Selection(self.population, range(ids[0], ids[-1] + step, step))
        return Selection(self.population, ids)

    def _require_inside(self, numbers: Array, beyond: int) -> None:
        if (outside := (numbers < -len(self)) | (numbers >= len(self) + beyond)).any():
            raise OutOfRangeError(f"index {numbers[outside].flat[0]} is outside {self}, which has {len(self)} neurons")

    def positions(self) -> Array:
        """For each neuron of the population, its place in this selection, or -1.

        :meta private:
        """
        places = np.full(self.population.size, -1)
        places[self.ids] = np.arange(len(self))
        return places

    def __str__(self) -> str:
        members, name = self._members, self.population.name
        if self.is_whole:
            return name
        if not len(members):
            return f"{name}[none]"
        if isinstance(members, range):
            step = "" if members.step == 1 or len(members) == 1 else f":{members.step}"
            return f"{name}[{members[0]}:{members[-1] + (-1 if step and members.step < 0 else 1)}{step}]"
        return f"{name}[{len(members)} neurons {blake2b(members.astype('<i8').tobytes(), digest_size=4).hexdigest()}]"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}: {len(self)} neurons>"


class Population(Selection):
    """A named set of neurons or spike sources."""

    noun = "population"
    placement: Placement | None = None

    def __init__(self, name: str, size: int, clock: Clock) -> None:
        self.name, self.clock = name, clock
        self.size = whole_number(size, f"the size of population {name!r}", 1, MOST_NEURONS)
        super().__init__(self, range(self.size))
        #: What `Simulation.get` and `set` can reach.
        self.units: dict[str, Unit] = {}
        self.values: dict[str, Declared] = {}

    @property
    def can_spike(self) -> bool:
        return True

    def place(self, placement: Placement) -> None:
        vars(self)["placement"] = placement

    def known_name(self, written: str) -> str:
        name = normal_name(str(written))
        if name not in self.units:
            hint = suggestion(name, self.units)
            raise UnknownNameError(f"{self.noun} {self.name!r} has no variable or parameter {written!r}. {hint}")
        return name

    def describe(self, name: str) -> str:
        return f"{name!r} of {self.noun} {self.name!r}"

    def declare(self, name: str, value: Any, size: int) -> Declared:
        declared = declare(value, self.units[name], size, self.clock, self.describe(name))
        self.check(name, declared)
        return declared

    def check(self, name: str, value: Declared) -> None:
        require_never_negative(value, self.units[name], self.describe(name))


class Cells(Population):
    """A population of neurons of one model, as `Network.population` returns it. Index it to select some.

    Attributes
    ----------
    name : str
        Its name in the network.
    size : int
        The number of neurons.
    model : Neuron
        Their model.
    """

    def __init__(self, name: str, size: int, clock: Clock, model: Model, values: Mapping[str, Any]) -> None:
        super().__init__(name, size, clock)
        self.model, equations = model, model.equations
        self.units = {each: equations.units[each] for each in (*equations.variables, *equations.parameters)}
        given = (
            equations.parameters | model.start | {self.known_name(written): value for written, value in values.items()}
        )
        for each in self.units:
            self.values[each] = self.declare(each, given[each], self.size) if each in given else np.zeros(())
        self.evaluation_order(self.values)
        #: The values as they were given.
        self.given: Mapping[str, Any] = detached(given)

    def resized(self, size: int) -> Self:
        """For edges, whose number is known only once they are drawn. Even none take one place."""
        twin = self._changed(size=max(size, 1), _members=range(max(size, 1)))
        vars(twin).update(population=twin)
        vars(twin).pop("ids", None)
        return twin

    @property
    def can_spike(self) -> bool:
        return self.model.threshold is not None

    @property
    def sampled(self) -> set[str]:
        """The names that were declared as time series."""
        return {name for name, value in self.values.items() if isinstance(value, Sampled)}

    def known_name(self, written: str) -> str:
        if normal_name(str(written)) in self.model.equations.formulas:
            raise InputError(f"{self.describe(written)} is computed from other names; it cannot be given a value")
        return super().known_name(written)

    def check(self, name: str, value: Declared) -> None:
        """Drawn values are checked against their range once they are known."""
        if self.model.refractory is not None and self.model.refractory.value == name:
            super().check(name, value)
        if isinstance(value, np.ndarray | PerRealization | Sampled):
            self.model.ranges.require(
                name, value if isinstance(value, np.ndarray) else value.values, self.describe(name)
            )

    def declare(self, name: str, value: Any, size: int) -> Declared:
        if isinstance(value, str):
            return self.model.equations.value(value, name, self.describe(name))
        if isinstance(value, Sampled) and name in self.model.changing:
            raise InputError(f"{self.describe(name)} is changed by its model, so it cannot follow {value}")
        return super().declare(name, value, size)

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
            raise EquationError(f"the values of population {self.name!r} go round in a circle: {circle}") from None


class PoissonSource(Population):
    """Independent Poisson trains. At a high rate, one source can spike several times in a step."""

    def __init__(self, name: str, size: int, clock: Clock, rate: Any) -> None:
        super().__init__(name, size, clock)
        self.units["rate"] = HERTZ
        self.values["rate"] = self.declare("rate", rate, self.size)


class SpikeSource(Population):
    """Spikes at given times."""

    def __init__(self, name: str, size: int, clock: Clock, ids: Any, times: Any) -> None:
        super().__init__(name, size, clock)
        self.spikes = self.checked_spikes(ids, times, self)

    def checked_spikes(self, ids: Any, times: Any, among: Selection) -> tuple[Array, Array]:
        """Neuron indices and steps. A single id or time stands for all the spikes."""
        what = f"spike source {self.name!r}"
        if isinstance(ids, Varying) or isinstance(times, Varying):
            raise InputError(
                f"{what} has the same spikes in all realizations. For times that are drawn or swept, make a population "
                "of Neuron('when : ms', threshold='t >= when'), whose cells each spike once."
            )
        neurons = among.ids[indices(ids, len(among), f"ids of {what}")]
        steps = self.clock.steps(magnitude(times, MILLISECOND, f"times of {what}"), f"a spike time of {what}")
        if steps.ndim > 1 or (steps.ndim == np.ndim(ids) == 1 and len(neurons) != len(steps)):
            raise InputError(f"{what} needs one time for each id, but has {len(neurons)} ids and {steps.shape} times")
        neurons, steps = np.broadcast_arrays(neurons, steps)
        return neurons, steps
