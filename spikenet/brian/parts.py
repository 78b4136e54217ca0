"""The parts of a spikenet network while they are being written, and where their values come from."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from brian2.core.variables import ArrayVariable

from ..base.arrays import Array
from ..base.quantities import MILLISECOND
from ..equations.neuron import Neuron
from ..equations.parser import is_reserved
from ..network.network import Network
from ..values.sampled import Sampled
from .arrays import gathered, values_of
from .code import Reference
from .phases import Phases, Slot

#: Parameters of overlapping phases: the steps that begin a run, and that finish it.
FIRST_STEP, LAST_STEP = "_first_step", "_last_step"
OPEN_WINDOW = {FIRST_STEP: 0, LAST_STEP: 2**53}
_WORD = re.compile(r"\w+")


class Value(NamedTuple):
    """Numbers that a part is declared with."""

    compute: Callable[[], Any]
    #: The arrays that it follows from. Without any, it is compared before each run.
    sources: tuple[ArrayVariable, ...] = ()
    #: Whether a change takes a new simulation.
    is_fixed: bool = False
    #: Whether it also follows from the script's constants, which can differ from run to run.
    has_constants: bool = False


def constant(value: Any, is_fixed: bool = False) -> Value:
    return Value(lambda: value, (), is_fixed)


class Axons(NamedTuple):
    """Synapses in sets, each of which is one element of a population."""

    #: Indexed by axon, and by synapse.
    first: Array
    of_synapse: Array


@dataclass
class Declaration:
    """One part of the spikenet network. Two are interchangeable if their names, forms and values are equal."""

    name: str
    form: Hashable
    values: Mapping[str, Value]
    declare: Callable[[Network, dict[str, Any]], object]
    #: The names of the arrays that a run changes.
    state: Mapping[str, ArrayVariable] = field(default_factory=dict)
    axons: Axons | None = None


def time_of(network: Network, steps: Any) -> Any:
    return MILLISECOND.attach(network.clock.time(steps))


def whole_quotient(multiple: str, divisor: int) -> str:
    """The rounding keeps an inexact `1 / divisor` from joining a later factor, which would move a time's last bit."""
    if divisor == 1:
        return multiple
    return f"{'round' if divisor.bit_count() > 1 else ''}(({multiple}) / {divisor})"


def live_lines(lines: Sequence[tuple[str, str]], kept: Callable[[str], bool], added_to: Collection[str] = ()) -> str:
    """Assignments as text, without the temporaries that nothing reads."""
    needed: set[str] = set()
    live = []
    for target, value in reversed(lines):
        if kept(target) or target in needed:
            needed.update(_WORD.findall(value))
            live.append(f"{target} {'+=' if target in added_to else '='} {value}")
    return "\n".join(reversed(live))


class Elements:
    """Neurons or synapses with variables of their own. All numbers are plain, in Brian's SI units."""

    #: Names that mean something else here.
    taken: tuple[str, ...] = ()
    axons: Axons | None = None

    def __init__(self, name: str, size: int, phases: Phases) -> None:
        self.name, self.size, self.phases = name, size, phases
        self.values: dict[str, Value] = {}
        self.state: dict[str, ArrayVariable] = {}
        self.definitions: dict[str, str] = {}
        self.parameters: list[str] = []
        self._names: dict[Hashable, str] = {}
        self._used = set(self.taken)
        self._slots: dict[str, Slot] = {}

    def new_name(self, wish: str) -> str:
        wish = f"{wish}_" if wish.endswith(("_pre", "_post", "_third")) else f"_{wish}" if is_reserved(wish) else wish
        name, number = wish, 1
        while name in self._used:
            name, number = f"{wish}_{number}", number + 1
        self._used.add(name)
        return name

    def named(self, key: Hashable, make: Callable[[], str]) -> str:
        if key not in self._names:
            self._names[key] = make()
        return self._names[key]

    def define(self, wish: str, definition: str = ": 1") -> str:
        name = self.new_name(wish)
        self.definitions[name] = definition
        return name

    def parameter(self, wish: str, value: Value, key: Hashable = None) -> str:
        """Equal keys give the same parameter."""

        def make() -> str:
            self.parameters.append(name := self.new_name(wish))
            self.values[name] = value
            return name

        return make() if key is None else self.named(("parameter", key), make)

    def variable(self, variable: ArrayVariable) -> str:
        """The name of one of its own arrays that a run changes. Each element has a copy of a shared one."""

        def make() -> str:
            name = self.define(variable.name)
            self.state[name], self.values[name] = variable, Value(lambda: self.spread(variable), (variable,))
            return name

        return self.named(variable, make)

    def spread(self, variable: ArrayVariable) -> Array:
        values = values_of(variable)
        return np.broadcast_to(values if variable.scalar else self.for_elements(values), self.size)

    def for_elements(self, values: Array) -> Array:
        """From values for each of Brian's elements."""
        return values[: self.size] if self.axons is None else values[self.axons.first]

    def elements_of(self, indices: Array) -> Array:
        """Those that stand for some of Brian's."""
        return indices if self.axons is None else self.axons.of_synapse[indices]

    def slot_name(self, kind: str, slot: Slot) -> str:
        """A formula: whether the slot is "due" in this step, or the "tick" that it belongs to."""
        self._slots[name := f"_{kind}_{slot.phase}_{slot.period}"] = slot
        return name

    def _slot_definition(self, name: str, slot: Slot) -> str:
        steps = self.phases.steps
        if name.startswith("_tick"):
            elapsed = f"t_in_timesteps - {slot.phase}" if slot.phase else "t_in_timesteps"
            return f"= {whole_quotient(elapsed, steps)} : 1"
        every = steps * slot.period
        tests = [f"t_in_timesteps % {every} == {slot.phase % every}"] * (every > 1)
        if self.phases.overlaps and slot.phase in (0, steps):
            tests.append(f"t_in_timesteps > {FIRST_STEP}" if slot.phase else f"t_in_timesteps < {LAST_STEP}")
        return f"= {' and '.join(tests) or 'True'} : boolean"

    @property
    def window(self) -> dict[str, int]:
        """The parameters that bound a run, as far as it reads them."""
        tests = " ".join(self._slot_definition(name, slot) for name, slot in self._slots.items())
        return {name: step for name, step in OPEN_WINDOW.items() if name in tests}

    def equations(self) -> str:
        definitions = self.definitions | {name: self._slot_definition(name, x) for name, x in self._slots.items()}
        return "\n".join(f"{name} {definition}" for name, definition in definitions.items())


class Population(Elements):
    """A group's elements, whose step is a list of assignments."""

    taken = ("self", "name", "size", "model", "refractory")

    def __init__(self, name: str, size: int, phases: Phases) -> None:
        super().__init__(name, size, phases)
        #: Each with its phase, in Brian's order.
        self.blocks: list[tuple[int, list[tuple[str, str]]]] = []
        self.threshold: str | None = None
        self.tables: list[str] = []

    def table(self, wish: str, values: Array) -> str:
        """A time series whose rows are a step apart."""
        name = self.parameter(wish, constant(values, is_fixed=True), id(values))
        self.tables += [name] * (name not in self.tables)
        return name

    def declaration(self) -> Declaration:
        # Later phases come first: the last may share a step with the first, and all see the flags of the phase before.
        lines = [line for _, block in sorted(self.blocks, key=lambda each: -each[0]) for line in block]
        equations, update = self.equations(), live_lines(lines, self.definitions.__contains__)
        window = self.window

        def declare(network: Network, values: dict[str, Any]) -> None:
            tables = {name: Sampled(values.pop(name), time_of(network, 1), checked=False) for name in self.tables}
            parameters = dict.fromkeys(self.parameters, 0.0) | window | tables
            spiking: Any = {"threshold": f"{self.threshold} > 0", "spikes": "while_true"} if self.threshold else {}
            model = Neuron(equations, parameters, update=update or None, checked=False, rearrange=True, **spiking)
            network.population(self.name, self.size, model, **values)

        form = self.size, equations, update, self.threshold, tuple(self.tables)
        return Declaration(self.name, form, self.values, declare, self.state, self.axons)


class Selection(NamedTuple):
    """The elements of a part that some code runs on."""

    part: Elements
    #: For a subgroup, its array of positions in the whole.
    positions: ArrayVariable | None = None

    def is_own(self, reference: Reference) -> bool:
        """Whether each element reads its own entry, if the array is one of this part."""
        return reference.is_scalar or reference.indices == (() if self.positions is None else (self.positions,))

    def expanded(self, values: Array, reference: Reference) -> Array:
        """What each element of the part sees of some values. Those outside the selection see the first entry."""
        seen = gathered(values, reference.indices)
        if reference.is_scalar:
            return seen[0]
        if self.positions is None:
            return self.part.for_elements(seen)
        whole = np.full(self.part.size, seen[0])
        whole[values_of(self.positions)] = seen[: self.positions.size]
        return whole

    def entries(self, reference: Reference) -> Value:
        """For each element of the part, the index of the entry that it sees."""

        def compute() -> Array:
            return np.broadcast_to(self.expanded(np.arange(reference.variable.size), reference), self.part.size)

        return Value(compute, reference.indices, is_fixed=True)
