"""Descriptions that cannot change once they are made, and copies of the values that they were given."""

from abc import ABCMeta
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from copy import copy
from inspect import Signature, signature
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
import pint

from .errors import InputError
from .keywords import keywords_answered

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_ADVICE = "Make a new one, or change a running simulation with Simulation.set."


class FrozenDict(dict[_Key, _Value]):
    """A dict that refuses to change. `dict(frozen)` and `frozen | changes` give ordinary ones."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError(f"these values were declared, so they cannot be changed. {_ADVICE}")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), dict(self)), vars(self) or None


def _restored(kind: type[dict[Any, Any]], items: dict[Any, Any]) -> dict[Any, Any]:
    made = dict.__new__(kind)
    dict.update(made, _locked(items))
    return made


def detached(value: Any) -> Any:
    """A read-only copy, out of reach of what the caller does to the original. Lists become tuples."""
    if isinstance(value, Frozen | str | bytes | np.generic | pint.Unit):
        return value
    if isinstance(value, pint.Quantity):
        return type(value)(detached(value.magnitude), value.units)
    if isinstance(value, Mapping):
        return FrozenDict({key: detached(item) for key, item in value.items()})
    if isinstance(value, Sequence) and not isinstance(value, range):
        return tuple(value if set(map(type, value)) <= {int, float, bool} else map(detached, value))
    if hasattr(value, "tocoo"):
        return value.copy()
    if isinstance(value, np.ndarray) and value.dtype == object and not np.ma.is_masked(value):
        return detached(value.tolist())  # A masked array times a unit gives an array of quantities.
    # Subclasses stay what they are, so that a mask or another library's unit is still noticed.
    return _locked(np.array(value, subok=True)) if hasattr(value, "__array__") else value


def _locked(value: Any) -> Any:
    """Makes a value read-only without copying its arrays. It is for what an object has made itself."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif type(value) is dict:
        return FrozenDict({key: _locked(item) for key, item in value.items()})
    elif type(value) is set:
        return frozenset(value)
    elif type(value) in (list, tuple):
        return tuple(map(_locked, value))
    return value


def _public(names: Iterable[str], kind: type) -> list[str]:
    hidden = {name for base in kind.__mro__ for name in vars(base).get("_internal", "").split()}
    return [name for name in names if name not in hidden]


class _Freezing(ABCMeta):
    def __dir__(cls) -> list[str]:
        return _public(super().__dir__(), cls)

    @property
    def __signature__(cls) -> Signature:
        """Makes `help` show the parameters of `__init__`, and not those of the `__call__` below."""
        initializer = cls.__init__  # type: ignore[misc]
        return Signature([] if initializer is object.__init__ else list(signature(initializer).parameters.values())[1:])

    def __call__(cls, /, *arguments: Any, **keywords: Any) -> Any:
        with keywords_answered(cls.__name__, cls, keywords) if keywords else nullcontext():
            made = super().__call__(*arguments, **keywords)
        made.__setstate__(vars(made))
        return made


class Frozen(metaclass=_Freezing):
    """An object that cannot change once `__init__` has returned. Its arrays, dicts, lists and sets are read-only.

    `__init__` must copy what it keeps of its arguments. The attributes that `_caches` names are left as they are.
    """

    _caches: tuple[str, ...] = ()
    #: The names that a class offers to the rest of spikenet, but not to users. `help` and completion leave them out.
    _internal = ""
    _is_frozen = False

    def __dir__(self) -> list[str]:
        return _public(super().__dir__(), type(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        locked = {name: value if name in self._caches else _locked(value) for name, value in state.items()}
        vars(self).update(locked, _is_frozen=True)

    def _changed(self, **attributes: Any) -> Self:
        """Returns a copy with other attributes, which nothing checks."""
        twin = copy(self)
        twin.__setstate__(attributes)
        return twin

    def _require_unfrozen(self, name: str) -> None:
        if self._is_frozen:
            raise InputError(f"{name!r} of {self!r} cannot be changed once it is declared. {_ADVICE}")

    def __setattr__(self, name: str, value: Any) -> None:
        self._require_unfrozen(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._require_unfrozen(name)
        super().__delattr__(name)
