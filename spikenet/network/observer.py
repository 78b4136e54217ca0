"""The hook through which a notebook follows what is declared in a network."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from .dependencies import Member


class Observed(Protocol):
    """What an observer may use of a network."""

    @property
    def _members(self) -> list[Member]: ...

    def _discard(self, members: Collection[Member]) -> Callable[[], None]: ...


class Observer:
    """Is told of each change to one network. This one does nothing; `notebook.journal` has one that acts."""

    def call(self, network: Observed, method: str, name: str | None) -> AbstractContextManager[None]:
        """Returns the context in which a declaring method, such as `connect`, runs."""
        return nullcontext()

    def note(self, member: Member, is_new: bool = True) -> None:
        """The call under way has declared this part or recording."""

    def forget(self, members: set[Member]) -> None:
        """The user has removed these."""

    def require_whole(self) -> None:
        """Raises an error if the network is not ready to be simulated."""
