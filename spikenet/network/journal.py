"""The calls that built a network. A checkpoint stores these, so its format does not follow the network's insides."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import wraps
from itertools import islice
from typing import Any, TypeVar, cast

from ..frozen import detached
from .parts import Parts
from .population import Selection
from .reruns import Execution, present_execution
from .stateful_edges import SomeEdges, StatefulEdges

_Method = TypeVar("_Method", bound=Callable[..., Any])

#: The only methods that a file can call.
NOTED: dict[str, Callable[..., Any]] = {}


@dataclass(frozen=True, eq=False)
class Call:
    method: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    #: In a notebook: where it was made, and the names of the parts that it added.
    execution: Execution | None = None
    made: tuple[str, ...] = ()

    @property
    def cell(self) -> Hashable:
        return self.execution and self.execution.cell

    def mentions(self) -> Iterator[str]:
        """Also the names that it counted on from, as in `name#3`: without them a replay would number it otherwise."""
        for stem, _, number in (name.rpartition("#") for name in self.made):
            if number.isdecimal():
                yield from (stem, f"{stem}#{int(number) - 1}")
        for given in (*self.arguments, *self.keywords.values()):
            for each in given if isinstance(given, tuple | list) and len(given) == 2 else [given]:
                if isinstance(each, Selection | SomeEdges):
                    yield each.population.name if isinstance(each, Selection) else each.whole.name
                elif isinstance(each, str | StatefulEdges):
                    yield each if isinstance(each, str) else each.name


def _outdated(journal: list[Call], cell: Hashable) -> list[Call]:
    """The calls of this cell, and of all cells that build on them."""
    cells = {cell}
    while True:
        gone = [each for each in journal[1:] if each.cell in cells]
        made = {name for each in gone for name in each.made}
        later = journal[journal.index(gone[0]) :] if made else []
        if not (more := {each.cell for each in later if not made.isdisjoint(each.mentions())} - cells):
            return gone
        cells |= more


def _withdraw(network: Any, cell: Hashable) -> None:
    gone = _outdated(network.journal, cell)
    for call in gone:
        network.remove(call.made)
        network.waiting_cells.setdefault(call.cell, call.method)
    network.waiting_cells.pop(cell, None)
    if gone:
        # Positions stay with their population, so the call that gave them goes only with that.
        dropped = {x for x in gone if x.method != "place" or network.populations.keys().isdisjoint(x.mentions())}
        network.journal, network.probes = [each for each in network.journal if each not in dropped], []
        for call in network.journal:
            if call.method.startswith("record"):
                NOTED[call.method](network, *call.arguments, **call.keywords)


def _before_rerun(cell: Hashable, named: Any) -> None:
    """It may declare nothing this time. The cell that made a network makes another, and leaves this one whole."""
    if issubclass(type(named), Parts) and named.journal[0].cell != cell:
        _withdraw(named, cell)


def first_call(dt: Any) -> Call:
    return Call("Network", (detached(dt),), {}, present_execution(_before_rerun))


def noted(method: _Method) -> _Method:
    NOTED[method.__name__] = method

    @wraps(method)
    def noting(network: Any, /, *arguments: Any, **keywords: Any) -> Any:
        execution = present_execution(_before_rerun)
        if execution and execution is not network.execution:
            network.execution = execution
            _withdraw(network, execution.cell)
        sizes = list(map(len, network.registers))
        made = method(network, *arguments, **keywords)
        added = (islice(reversed(each), len(each) - size) for each, size in zip(network.registers, sizes, strict=True))
        names = tuple(name for each in added for name in each)
        network.journal.append(Call(method.__name__, detached(arguments), detached(keywords), execution, names))
        return made

    return cast(_Method, noting)
