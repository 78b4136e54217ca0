"""Every error that spikenet raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class SpikenetError(Exception):
    """The root of all spikenet's errors."""


class InputError(SpikenetError, ValueError):
    """A value that cannot be used: wrong type, shape or range."""


class UnitError(InputError):
    """A unit that is missing or does not fit."""


class EquationError(InputError):
    """Model text that cannot be read or integrated."""


class UnknownNameError(InputError, LookupError):
    """A name that nothing has."""


class OutOfRangeError(InputError, IndexError):
    """An index past the end of a population."""


class CapacityError(SpikenetError, MemoryError):
    """A network or a recording that is too large."""


class DeviceError(SpikenetError, RuntimeError):
    """An OpenCL device that is missing or cannot do the job."""


class NumericalError(SpikenetError, ArithmeticError):
    """A state variable became NaN or infinite."""


class FileError(SpikenetError, OSError):
    """A file that cannot be read or written."""


class MissingExtraError(SpikenetError, ImportError):
    """A library that only some features need is not installed."""


class NoDeviceWarning(UserWarning):
    """No OpenCL device works, so the slow NumPy reference runs."""


class NumericsWarning(UserWarning):
    """A checkpoint goes on under another numerics version than the one that it was run with."""


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence that helps with a misspelled name."""
    names = sorted(known)
    if of_neurons := [f"{name}_{end}" for end in ("post", "pre") if f"{name}_{end}" in names]:
        return f"Did you mean {' or '.join(map(repr, of_neurons))}?"
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    if close := get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    if not names:
        return "There are none."
    return f"There are: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"


class MustRunApart(Exception):
    """Raised, before anything has changed, by a part that can do what is asked only for one realization at a time.

    Users never see it.
    """
