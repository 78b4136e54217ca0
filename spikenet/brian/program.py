"""A Brian network as the parts of a spikenet network, while it is being translated and afterwards."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from brian2.core.variables import ArrayVariable
from brian2.groups.subgroup import Subgroup

from ..base.quantities import MILLISECOND
from ..network.network import Network
from .clocks import Clocks
from .code import Reference
from .parts import Declaration, Elements, Population, Selection, Value
from .phases import Phases, Slot


def whole_group(group: Any) -> Any:
    return group.source if isinstance(group, Subgroup) else group


class Operation(NamedTuple):
    """Python that runs just before the step of its slot."""

    runner: Any
    slot: Slot


class Program:
    def __init__(self, clocks: Clocks, phases: Phases, changing: Collection[ArrayVariable], keeps_names: bool) -> None:
        """`changing` are the arrays that a run writes.

        Random numbers follow from the parts' names, and Brian's names from what else is alive in the process. So
        unless it `keeps_names`, the parts are numbered.
        """
        self.clocks, self.phases, self.changing, self.keeps_names = clocks, phases, changing, keeps_names
        #: By the name of Brian's group.
        self.homes: dict[str, Any] = {}
        self.is_random, self.precision = False, "float64"
        #: Whether each stop for an operation ends at a whole tick, so that the spikes on their way are sent anew.
        self.restarts = True
        #: Whether no operation can change the weights within a run.
        self.weights_stay = True
        #: Whether there is any network operation. This is known before they are placed.
        self.stops = False
        #: For some arrays, a magnitude that the run cannot take them past.
        self.bounds: dict[ArrayVariable, float] = {}
        self.operations: list[Operation] = []
        self.generators: list[Any] = []
        self.listeners: list[Any] = []
        #: The parts and names of the variables that start each run at zero.
        self.cleared: list[tuple[str, str]] = []
        #: For each of Brian's objects, a rough measure of its work in a tick.
        self.work: dict[str, float] = {}
        #: All populations, and the synapses that have a model.
        self.elements: list[Elements] = []
        self._names: set[str] = set()
        self._populations: list[Callable[[], Declaration]] = []
        self._others: list[Callable[[], Declaration]] = []

    def name(self, wish: str, kind: str) -> str:
        is_kept = self.keeps_names and wish and wish not in self._names
        self._names.add(name := wish if is_kept else f"{kind}{len(self._names)}")
        return name

    def add(self, declaration: Callable[[], Declaration], is_population: bool = False) -> None:
        """It is called once all phases are known."""
        (self._populations if is_population else self._others).append(declaration)

    def declare(
        self, kind: str, form: Hashable, values: dict[str, Value], declare: Callable[..., object], wish: str = ""
    ) -> str:
        """Adds a part that is no population. `declare` takes the network, the part's name, and the values by name."""
        name = self.name(wish, kind)
        self.add(lambda: Declaration(name, form, values, lambda network, given: declare(network, name, **given)))
        return name

    def new_population(self, wish: str, size: int) -> Population:
        population = Population(self.name(wish, "group"), size, self.phases)
        self.add(population.declaration, is_population=True)
        self.elements.append(population)
        return population

    def home(self, group: Any) -> Elements:
        group = whole_group(group)
        if group.name not in self.homes:
            self.homes[group.name] = self.new_population(group.name, max(len(group), 1))
        return self.homes[group.name]

    def population(self, group: Any) -> Population:
        home = self.home(group)
        assert isinstance(home, Population)
        return home

    def selection(self, group: Any) -> Selection:
        return Selection(self.home(group), group.variables["_sub_idx"] if isinstance(group, Subgroup) else None)

    def is_own(self, reference: Reference, selection: Selection) -> bool:
        return self.homes.get(reference.variable.owner.name) is selection.part and selection.is_own(reference)

    def foreign(self, references: Iterable[Reference], selection: Selection) -> list[Hashable]:
        """Of some arrays that are read, those that change and come from other elements."""
        return [x.variable for x in references if x.variable in self.changing and not self.is_own(x, selection)]

    def declarations(self) -> list[Declaration]:
        return [declaration() for declaration in (*self._populations, *self._others)]

    @property
    def tables(self) -> list[Any]:
        populations = [each for each in self.elements if isinstance(each, Population)]
        return [each.values[name].compute() for each in populations for name in each.tables]

    def windowed(self, parameter: str) -> list[str]:
        """The parts that read one of the parameters that bound a run."""
        return [each.name for each in self.elements if parameter in each.window]


def as_numbers(values: Any, is_fixed: bool) -> Any:
    """A copy in the form that a network takes."""
    numbers = np.array(values, None if is_fixed else np.float64)
    return numbers if numbers.ndim else numbers.item()


def declared(
    program: Program, declarations: Iterable[Declaration], given: dict[tuple[str, str], Any], made: dict[str, Any]
) -> Network:
    """The spikenet network. It notes the values that it was `given`, and what each declaration `made`."""
    network = Network(dt=MILLISECOND.attach(program.clocks.tick * 1e3 / program.phases.steps))
    for each in declarations:
        values = {name: as_numbers(value.compute(), value.is_fixed) for name, value in each.values.items()}
        given |= {(each.name, name): value for name, value in values.items()}
        made[each.name] = each.declare(network, values)
    return network
