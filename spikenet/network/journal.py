"""The calls that built a network. A checkpoint stores these, so its format does not follow the network's insides."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from ..remade import detached

_Method = TypeVar("_Method", bound=Callable[..., Any])

#: The only methods that a file can call.
NOTED: set[str] = set()


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


def noted(method: _Method) -> _Method:
    NOTED.add(method.__name__)

    @wraps(method)
    def noting(network: Any, /, *arguments: Any, **keywords: Any) -> Any:
        made = method(network, *arguments, **keywords)
        network.journal.append(Call(method.__name__, detached(arguments), detached(keywords)))
        return made

    return cast(_Method, noting)
