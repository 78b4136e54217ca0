"""Which cell of a notebook is running. Only a front end's cell id marks one: code without an id is a script."""

import re
import sys
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol
from weakref import WeakKeyDictionary


class Listener(Protocol):
    def run_ended(self, run: "CellRun") -> None: ...


@dataclass(eq=False)
class Cell:
    """A cell of a notebook, over all its runs."""

    #: How often it has run to its end.
    successes: int = 0
    #: Those that its last declarations went to. They are held weakly, and in order.
    listeners: WeakKeyDictionary[Listener, None] = field(default_factory=WeakKeyDictionary)


@dataclass(eq=False)
class CellRun:
    """One execution of a cell."""

    cell: Cell
    text: str
    has_failed: bool = False
    has_declared: bool = False

    @cached_property
    def code(self) -> str:
        """The cell's text without its comments."""
        return re.sub(r"""("[^"\n]*"|'[^'\n]*')|#.*""", r"\1", self.text)

    def tell_end_to(self, listener: Listener) -> None:
        if not self.has_declared:
            self.cell.listeners.clear()
        self.has_declared, self.cell.listeners[listener] = True, None


class _Watcher:
    """Follows the cells that an IPython shell runs."""

    def __init__(self, shell: Any) -> None:
        self.present: CellRun | None = None
        self._cells, self._info = dict[str, Cell](), None
        if under_way := shell.displayhook.exec_result:
            self._begin(under_way.info)
        shell.events.register("pre_run_cell", self._begin)
        shell.events.register("post_run_cell", self._end)

    def _begin(self, info: Any) -> None:
        if info.cell_id:  # A magic such as %%capture runs a cell without an id, as part of its own.
            self.present, self._info = CellRun(self._cells.setdefault(info.cell_id, Cell()), info.raw_cell), info

    def _end(self, result: Any) -> None:
        if (run := self.present) is None:
            return
        run.has_failed |= result is None or not result.success
        if result is None or result.info is self._info:
            self.present = None
            run.cell.successes += not run.has_failed
            for listener in list(run.cell.listeners):
                listener.run_ended(run)


_watchers: WeakKeyDictionary[Any, _Watcher] = WeakKeyDictionary()


def present_run() -> CellRun | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return None
    if shell not in _watchers:
        _watchers[shell] = _Watcher(shell)
    return _watchers[shell].present
