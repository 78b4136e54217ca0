"""Writes a Myokit model in our equations.

Published files often have slips in their units, and their numbers are what counts. So each equation keeps the file's
arithmetic: it divides what it reads by the file's unit, and multiplies the outcome by its own.
"""

import keyword
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from ...equations.parser import is_reserved
from ...units import _is_unit_word
from .file_units import FileUnit

#: Names that every cardiac cell has, and those that any cell may keep.
_OURS = (
    "v",
    "i_gap",
    "i_ext",
    "j_ext",
    "i_applied",
    "area",
    "c_m",
    "v_th",
    "refractory",
    "lastspike",
    "not_refractory",
)


def names_for(variables: Collection[Any]) -> dict[Any, str]:
    """The file's own name where it is unique and free, else `component_name`, with underscores added until that is."""

    def is_free(name: str) -> bool:
        return not (name in _OURS or keyword.iskeyword(name) or is_reserved(name) or _is_unit_word(name))

    counts = Counter(each.name() for each in variables)
    names = {each: each.name() for each in variables if counts[each.name()] == 1 and is_free(each.name())}
    for each in sorted(set(variables) - names.keys(), key=lambda each: each.qname()):
        name = re.sub("^xi_", "_xi_", each.qname().replace(".", "_"))  # xi_ begins the names of noises.
        while name in names.values() or not is_free(name):
            name += "_"
        names[each] = name
    return names


def expression_writer(names: Mapping[Any, str], units: Mapping[Any, FileUnit]) -> Any:
    """Its method `ex` gives the text of an expression, as a plain number in the file's units."""
    from myokit.formats.python import PythonExpressionWriter

    class Writer(PythonExpressionWriter):  # type: ignore[misc]
        def _ex_name(self, name: Any) -> str:
            variable = name.var()
            return names[variable] if units[variable].name == "1" else f"({names[variable]}/{units[variable].text})"

        def _ex_derivative(self, derivative: Any) -> str:
            return f"({self.ex(derivative.var().rhs())})"

        def _ex_number(self, number: Any) -> str:
            text = repr(float(number.eval())).removesuffix(".0")
            return f"({text})" if text.startswith("-") else text

        def _ex_function(self, call: Any, function: str) -> str:
            """Only a logarithm can have a second argument, which is its base."""
            text = " / ".join(f"{function}({self.ex(each)})" for each in call)
            return text if len(call) == 1 else f"({text})"

    return Writer()


def definition(name: str, number: str, unit: FileUnit, time: FileUnit | None = None) -> str:
    """The line for a formula, or with the file's unit of `time` for a differential equation."""
    scale = ("" if unit.name == "1" else f" * {unit.text}") + ("" if time is None else f" / {time.text}")
    return f"{name if time is None else f'd{name}/dt'} = {f'({number}){scale}' if scale else number} : {unit.name}"
