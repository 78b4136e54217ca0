"""What a network holds, how its parts are found, and which role each variable plays among them."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial, wraps
from itertools import count as counting
from typing import Any, ClassVar, Self, TypeAlias, TypeVar, cast

from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.frozen import FrozenDict
from ..base.keywords import answers_keywords
from ..base.quantities import shown
from ..equations.system import LINKED, SHARED
from ..equations.text import normal_name
from ..values.sampled import Sampled
from .dependencies import Member, dependents, label, listed
from .inputs import Input
from .observer import Observer
from .population import Cells, Population, Selection
from .probes import Probe
from .projection import EdgeSelection, Projection
from .regions import for_each_population
from .roles import require_inputs_only_added_to, stateful_variables, summed_variables
from .tissue import Region, Tissue, as_selection

Part: TypeAlias = Selection | Projection | EdgeSelection | Input | Tissue

_Method = TypeVar("_Method", bound=Callable[..., Any])
_Named = TypeVar("_Named", bound=Population | Projection | Input | Tissue)
_REGISTERS = ("populations", "projections", "inputs", "sums", "couplings", "tissues")
#: The methods that would mean something else if they were called for each population of a tissue.
_AS_A_WHOLE = ("link", "s1_s2")
_IS_A_SUM = "is a sum over junctions or graded synapses, so nothing can add to it; give that a variable of its own"
_NOT_HERE = "belongs to another network, was added later, or has been replaced or removed"


class Parts:
    _is_frozen = False
    _observer_class: ClassVar[type[Observer]] = Observer

    def __init__(self) -> None:
        self.populations: dict[str, Population] = {}
        self.projections: dict[str, Projection] = {}
        self.inputs: dict[str, Input] = {}
        self.sums: dict[str, Projection] = {}
        self.couplings: dict[str, Projection] = {}
        self.tissues: dict[str, Tissue] = {}
        self.probes: list[Probe] = []
        self._journal = self._observer_class()

    @property
    def plastic(self) -> dict[str, Projection]:
        """The projections and sums that have a synapse model, by name."""
        return {name: each for name, each in (self.projections | self.sums).items() if each.synapse}

    @property
    def edges(self) -> dict[str, Projection]:
        """The projections, sums and couplings together, by name."""
        return self.projections | self.sums | self.couplings

    def select(self, neurons: Selection | Tissue | Region | str) -> Selection:
        """Look up a population by its name, or check that a selection belongs to this network.

        Parameters
        ----------
        neurons : Selection or Tissue or Region or str
            A population, a selection from one, a tissue of one model, or its name.

        Returns
        -------
        Selection
            Those neurons.
        """
        neurons = as_selection(self._target(neurons))
        if isinstance(neurons, str):
            return _named(self.populations, neurons, "population")
        if isinstance(neurons, Projection | EdgeSelection):
            raise InputError(
                f"expected neurons, not {neurons}. To join synapses to a third cell, such as an astrocyte, give their "
                "connect third=; for spikes that reach all of them, modulator=."
            )
        if not isinstance(neurons, Selection):
            raise InputError(f"expected a population, a slice of one or its name, not {shown(neurons)}")
        if self.populations.get(neurons.population.name) is not neurons.population:
            raise InputError(f"population {neurons.population.name!r} {_NOT_HERE}")
        return neurons

    @property
    def _registers(self) -> list[dict[str, Any]]:
        """The dicts of populations, projections, inputs, sums, couplings and tissues."""
        return [getattr(self, name) for name in _REGISTERS]

    def find(self, wanted: Part | str) -> Part:
        """Look up any part by its name, as `net[name]` does, or check that it belongs to this network.

        Parameters
        ----------
        wanted : Part or str
            A population, projection, sum, coupling, input or tissue, a selection from one, or its name.

        Returns
        -------
        Part
            That part.
        """
        if isinstance(wanted, str) and wanted in self.populations:
            return self.populations[wanted]
        parts = ChainMap(*self._registers)
        if isinstance(wanted, str):
            return _named(parts, wanted, "part of the network")
        if not isinstance(wanted, Projection | EdgeSelection | Input | Tissue):
            return self.select(wanted)
        whole = wanted.whole if isinstance(wanted, EdgeSelection) else wanted
        if parts.get(whole.name) is not whole:
            raise InputError(f"{whole.name!r} {_NOT_HERE}")
        return wanted

    def __getitem__(self, name: str) -> Any:
        return self.find(name)

    @property
    def _members(self) -> list[Member]:
        """All parts and recordings."""
        return [*(part for register in self._registers for part in register.values()), *self.probes]

    def remove(self, *parts: Any) -> None:
        """Take parts out of the network, with their recordings.

        A population is refused while a connection or an input that stays needs it, and so is a projection whose wiring
        another reuses. Simulations that were made earlier keep what they have.

        Parameters
        ----------
        *parts : Part or str or list
            Whole parts, their names, what `record` or `record_counts` returned, or lists of these.
        """
        self._require_unfrozen()
        given = [self._member(x) for each in parts for x in (each if isinstance(each, list | tuple | set) else [each])]
        given += [cells for each in given if isinstance(each, Tissue) for cells in each.populations]
        built_on = dependents(given, self._members)
        if needing := [label(each) for each in built_on if not isinstance(each, Probe)]:
            raise InputError(f"{listed(map(label, given))} can be removed only together with {listed(needing)}")
        self._discard(gone := {*given, *built_on})
        self._journal.forget(gone)

    def _member(self, wanted: Any) -> Member:
        if isinstance(wanted, Probe):
            if wanted not in self.probes:
                raise InputError(f"{label(wanted)} {_NOT_HERE}")
            return wanted
        found = self.find(wanted)
        if isinstance(found, EdgeSelection) or (isinstance(found, Selection) and not found.is_whole):
            raise InputError(f"only a whole part can be removed, not {found}")
        return found.population if isinstance(found, Selection) else found

    def _discard(self, members: Collection[Member]) -> Callable[[], None]:
        """Takes them out unchecked, and returns a function that puts them back."""
        if not members:
            return lambda: None
        before = {name: getattr(self, name) for name in (*_REGISTERS, "probes")}
        for name in _REGISTERS:
            setattr(self, name, {key: part for key, part in before[name].items() if part not in members})
        self.probes = [each for each in self.probes if each not in members]
        return partial(vars(self).update, before)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Takes out again what a call has added for some populations of a tissue, if another refuses it."""
        before = set(self._members)
        try:
            yield
        except Exception:
            self._discard(added := set(self._members) - before)
            self._journal.forget(added)
            raise

    def frozen(self) -> Self:
        """Copy the network as it is now, as a `Simulation` does.

        Returns
        -------
        Network
            A copy that later changes do not reach, and that refuses any of its own.
        """
        self._journal.require_whole()
        twin = copy(self)
        registers = {name: FrozenDict(getattr(self, name)) for name in _REGISTERS}
        vars(twin).update(registers, probes=tuple(self.probes), _is_frozen=True)
        return twin

    def _require_unfrozen(self) -> None:
        if self._is_frozen:
            raise InputError(
                "a simulation's network cannot be changed; change copy.copy(sim.network), and make a new Simulation"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        self._require_unfrozen()
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        """A copy can be changed by itself, and belongs to no notebook cell."""
        own = {name: dict(getattr(self, name)) for name in _REGISTERS} | {"probes": list(self.probes)}
        return vars(self) | own | {"_is_frozen": False, "_journal": self._observer_class()}

    def _add(self, register: dict[str, Any], part: _Named) -> _Named:
        if isinstance(part, Projection) and part.original:
            self.find(part.original)
        if isinstance(part, Projection | Input):
            require_inputs_only_added_to(part)
        register[part.name] = part
        self._journal.note(part)
        return part

    def _new_name(self, name: str | None, default: str | None = None) -> str:
        def is_taken(candidate: str) -> bool:
            return any(candidate in each for each in self._registers)

        if name is None and default:
            candidates = (default if k == 1 else f"{default}#{k}" for k in counting(1))
            return next(candidate for candidate in candidates if not is_taken(candidate))
        if not isinstance(name, str) or not name:
            raise InputError(f"a name must be some text, not {shown(name)}")
        if is_taken(name):
            raise InputError(f"this network already has something named {name!r}; to start over, make a new Network")
        return name

    def _target(self, cells: Any) -> Any:
        """The tissue of that name, if there is one."""
        return self.tissues.get(cells, cells) if isinstance(cells, str) else cells

    def _spiking(self, neurons: Selection | Tissue | Region | str) -> Selection:
        chosen = self.select(neurons)
        if not chosen.population.can_spike:
            raise InputError(f"population {chosen.population.name!r} has no threshold, so it never spikes")
        return chosen

    @staticmethod
    def _cells(neurons: Selection) -> Cells:
        if not isinstance(neurons.population, Cells):
            raise InputError(f"{neurons.population.name!r} is a source of spikes, and has no variables")
        return neurons.population

    def _receiving_variable(self, targets: Selection, written: str) -> str:
        name, cells = self._changeable_variable(targets, written), self._cells(targets)
        if name in cells.model.equations.flagged[SHARED]:
            raise InputError(f"{cells.describe(name)} is shared; only a neuron's own variable can receive input")
        return name

    def _changeable_variable(self, targets: Selection, written: str) -> str:
        cells = self._cells(targets)
        name, equations = cells.known_name(written), cells.model.equations
        if name in equations.parameters or name in equations.flagged["constant"]:
            raise InputError(f"{cells.describe(name)} is constant; only a variable can receive input")
        if name in equations.flagged[LINKED]:
            raise InputError(f"{cells.describe(name)} is linked; use the variable that it comes from")
        if isinstance(cells.values[name], Sampled):
            raise InputError(f"{cells.describe(name)} follows {cells.values[name]}, so it cannot receive input")
        if name in summed_variables(self.edges.values(), cells):
            raise InputError(f"{cells.describe(name)} {_IS_A_SUM}")
        cells.model.method({name})
        return name

    def _with_outputs_checked(self, projection: Projection) -> Projection:
        for (end, _, name), is_summed in projection.outputs:
            check = self._summed_variable if is_summed else self._receiving_variable
            neurons = projection.selections[end]
            check(neurons, name)
            if not is_summed and name in summed_variables([projection], neurons.population):
                raise InputError(f"{neurons.population.describe(name)} {_IS_A_SUM}")
        return projection

    def _watched_variable(self, neurons: Selection, written: str) -> str:
        cells = self._cells(neurons)
        equations, instead = cells.model.equations, "assign it to a variable in update=, and use that"
        if written in equations.formulas:
            raise InputError(f"{cells.describe(written)} is a formula; make it a variable, and assign it in update=")
        name = cells.known_name(written)
        if name in equations.parameters or name in equations.flagged["constant"]:
            raise InputError(f"{cells.describe(name)} is constant; declare it as '{name} : {cells.units[name].name}'")
        if isinstance(cells.values[name], Sampled):
            raise InputError(f"{cells.describe(name)} follows {cells.values[name]}; {instead}")
        if name in summed_variables(self.edges.values(), cells) - equations.flagged[LINKED]:
            raise InputError(f"{cells.describe(name)} is itself a sum over junctions or graded synapses; {instead}")
        return self._changeable_variable(neurons, name)

    def _signal(self, neurons: Selection, written: str, is_delayed: bool = False) -> str:
        """The variable or formula that a sum or a link reads."""
        cells, name = self._cells(neurons), normal_name(str(written))
        if name in cells.model.equations.formulas:
            return name
        return cells.known_name(name) if is_delayed else self._watched_variable(neurons, name)

    def _summed_variable(self, targets: Selection, written: str) -> str:
        cells = self._cells(targets)
        name = cells.known_name(written)
        if name in stateful_variables(self.edges.values(), self.inputs.values(), cells):
            raise InputError(f"{cells.describe(name)} changes by other means; a sum needs a plain variable of its own")
        is_summed = name in summed_variables(self.edges.values(), cells) - cells.model.equations.flagged[LINKED]
        return name if is_summed else self._receiving_variable(targets, name)


def address_of(part: Part) -> tuple[str, Any]:
    """The name of the whole part, and what picks its elements: None for all, a selection's members or a key."""
    match part:
        case Selection():
            return part.population.name, part._members
        case EdgeSelection():
            return part.whole.name, part.key
    return part.name, None


def declaration(method: _Method) -> _Method:
    """Marks a method that adds to a network. Called from a notebook cell that is run again, it replaces instead.

    One whose first parameter is `target` or `neurons` is called for each population of a tissue or region.
    """
    first = method.__code__.co_varnames[1]
    is_named_first, spreads = first == "name", first in ("target", "neurons") and method.__name__ not in _AS_A_WHOLE
    answering = answers_keywords(method)

    @wraps(method)
    def declare(network: Parts, /, *arguments: Any, **keywords: Any) -> Any:
        network._require_unfrozen()
        name = arguments[0] if is_named_first and arguments else keywords.get("name")
        with network._journal.call(network, method.__name__, name if isinstance(name, str) else None):
            if not network.tissues:
                return answering(network, *arguments, **keywords)
            with network._all_or_nothing():
                if not spreads or not (arguments or first in keywords):
                    return answering(network, *arguments, **keywords)
                cells, *others = arguments or [keywords.pop(first)]
                return for_each_population(partial(answering, network), network._target(cells), *others, **keywords)

    return cast(_Method, declare)


def _named(parts: Mapping[str, Any], name: str, kind: str) -> Any:
    if name not in parts:
        raise UnknownNameError(f"there is no {kind} named {name!r}. {suggestion(name, parts)}")
    return parts[name]
