"""What each notebook cell declared in a network, so that running a cell again replaces it where a script would add.

Nothing goes until the cell declares something. Then each call replaces what the cell had made with the same method, or
under the same name if the cell spells that out. What came from a call that was edited out goes with the first of them.
What the cell merely skips stays, unless another of its calls replaces it in that way.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..base.errors import InputError
from ..network.dependencies import Member, dependents, label, listed
from ..network.observer import Observed, Observer
from ..network.probes import Probe
from .reruns import Cell, CellRun, present_run


@dataclass(frozen=True, eq=False)
class Entry:
    """One declaration that a notebook cell made."""

    run: CellRun
    method: str
    #: What the call added, or the population that it placed.
    member: Member

    @property
    def is_placing(self) -> bool:
        return self.method == "place"

    @property
    def name(self) -> str | None:
        return None if isinstance(self.member, Probe) or self.is_placing else self.member.name

    @property
    def label(self) -> str:
        return "the positions of " * self.is_placing + label(self.member)


_ANY_CALL = ("method", "")


class _Rerun:
    """What one run of a cell does to the entries of its earlier runs."""

    def __init__(self, run: CellRun, entries: list[Entry]) -> None:
        self.run, self.made, self.withdrawn = run, list[Entry](), list[Entry]()
        #: Of all that left the network, including what had built on the entries.
        self.gone_labels: list[str] = []
        #: The earlier entries that a Simulation of this run has taken over.
        self.simulated: set[Entry] = set()
        # Positions stay until their population goes.
        self.earlier = [entry for entry in entries if entry.run.cell is run.cell and not entry.is_placing]
        self.replaced_by: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
        words = set(re.findall(r"\w+", run.code)) if self.earlier else set()
        for entry in self.earlier:
            if entry.name:
                self.replaced_by["name", entry.name].append(entry)
            if not entry.name or not any(f"{quote}{entry.name}{quote}" in run.code for quote in "'\""):
                is_edited_out = entry.run.text != run.text and entry.method not in words
                self.replaced_by[_ANY_CALL if is_edited_out else ("method", entry.method)].append(entry)


@dataclass
class _MissingCalls:
    """The calls, by method, that a cell must make again. They are cleared once it runs to its end."""

    successes: int
    calls: Counter[str] = field(default_factory=Counter)


class Journal(Observer):
    """The declarations that notebook cells have made in one network."""

    def __init__(self) -> None:
        self._entries: dict[Entry, None] = {}
        self._missing: dict[Cell, _MissingCalls] = {}
        self._rerun: _Rerun | None = None
        self._method: str | None = None

    def _rerun_of(self, run: CellRun) -> _Rerun:
        if self._rerun is None or self._rerun.run is not run:
            self._rerun = _Rerun(run, list(self._entries))
        return self._rerun

    def _missing_in(self, cell: Cell) -> Counter[str]:
        if cell not in self._missing or self._missing[cell].successes < cell.successes:
            self._missing[cell] = _MissingCalls(cell.successes)
        return self._missing[cell].calls

    def _missing_call(self, running: Cell | None) -> str | None:
        """Returns a method that some other cell must call again, if there is one."""
        return next(
            (method for cell in self._missing if cell is not running for method in +self._missing_in(cell)), None
        )

    @contextmanager
    def call(self, network: Observed, method: str, name: str | None) -> Iterator[None]:
        """Withdraws what a declaration replaces, and puts that back if the declaration is refused."""
        if (run := present_run()) is None:
            yield
            return
        run.tell_end_to(self)
        rerun, keys = self._rerun_of(run), (_ANY_CALL, ("method", method), ("name", name))
        outdated = {entry for key in keys for entry in rerun.replaced_by.get(key, ()) if entry in self._entries}
        gone = self._going_with(network, outdated)
        withdrawn = [entry for entry in self._entries if entry in outdated or entry.member in gone] if outdated else []
        restore = network._discard(gone)
        for entry in withdrawn:
            del self._entries[entry]
        before, self._method = len(rerun.made), method
        try:
            yield
        except BaseException:
            restore()
            self._entries |= dict.fromkeys(withdrawn)
            raise
        finally:
            self._method = None
        edited_out = set(rerun.replaced_by.get(_ANY_CALL, ()))
        for key in keys:
            rerun.replaced_by.pop(key, None)
        rerun.withdrawn += withdrawn
        rerun.gone_labels += [*map(label, gone), *(entry.label for entry in withdrawn if entry.is_placing)]
        for entry in withdrawn:
            self._missing_in(entry.run.cell)[entry.method] += entry not in edited_out
        missing = self._missing_in(run.cell)
        missing[method] = max(missing[method] - (len(rerun.made) - before), 0)

    def _going_with(self, network: Observed, outdated: set[Entry]) -> dict[Member, None]:
        """Returns what these entries declared and all that builds on it, except recordings that other cells want."""
        if not outdated:
            return {}
        wanted = {entry.member for entry in self._entries if entry not in outdated and isinstance(entry.member, Probe)}
        own = [entry.member for entry in self._entries if entry in outdated and entry.member not in wanted]
        return dict.fromkeys([*own, *dependents(own, network._members)])

    def note(self, member: Member, is_new: bool = True) -> None:
        """Enters what the call under way has declared, unless code without a cell id declared it first."""
        if self._method and self._rerun and (is_new or any(entry.member is member for entry in self._entries)):
            self._rerun.made.append(entry := Entry(self._rerun.run, self._method, member))
            self._entries[entry] = None

    def forget(self, members: set[Member]) -> None:
        self._entries = {entry: None for entry in self._entries if entry.member not in members}

    def require_whole(self) -> None:
        """Refuses to simulate a network that lacks parts until another cell is run again."""
        run = present_run()
        if method := self._missing_call(run.cell if run else None):
            raise InputError(
                "a notebook cell was run again, and this network lacks parts until the cell that calls "
                f"{method}() has run to its end too. If that cell is gone, make a new Network."
            )
        if run:
            rerun = self._rerun_of(run)
            rerun.simulated.update(entry for entry in rerun.earlier if entry in self._entries)

    def _require_renumbering(self, rerun: _Rerun) -> None:
        """Asks for the cell that made `name#2` to be run again, once `name` has gone.

        A fresh run would give that part another name, and random numbers follow from names.
        """
        by_name = {entry.name: entry for entry in self._entries}
        for name in {entry.name for entry in rerun.withdrawn if entry.name and entry.name not in by_name}:
            stem, _, number = name.rpartition("#")
            following = by_name.get(f"{stem}#{int(number) + 1}" if stem and number.isdecimal() else f"{name}#2")
            if following and following.run.cell is not rerun.run.cell:
                self._missing_in(following.run.cell)[following.method] += 1

    def run_ended(self, run: CellRun) -> None:
        """Says in one line what the run did to the cell's earlier declarations."""
        rerun, self._rerun = self._rerun_of(run), None
        if rerun.withdrawn:
            self._require_renumbering(rerun)
        made, gone = {entry.label for entry in rerun.made}, rerun.gone_labels
        skipped = [entry for entry in rerun.earlier if entry in self._entries and not run.has_failed]
        clauses = {
            "replaced {}": [part for part in gone if part in made],
            "removed {}": [part for part in gone if part not in made],
            "kept {}, which it did not declare this time (see Network.remove)": [
                entry.label for entry in skipped if run.has_declared or entry.run.text != run.text
            ],
            "made a Simulation that still has the earlier {}": [
                entry.label for entry in rerun.withdrawn if entry in rerun.simulated
            ],
        }
        if said := [text.format(listed(labels)) for text, labels in clauses.items() if labels]:
            method = self._missing_call(None)
            advice = f" Now run the cell that calls {method}() to its end." if method else ""
            print(f"spikenet: this cell was run again, and {'; '.join(said)}.{advice}")
