"""Names the user's populations and variables in a kernel's comments.

The source that is compiled has only numbered marks, so that it does not depend on any name, and renaming costs no
compile. The names replace the marks in the copy that is shown.
"""

import re
from collections.abc import Iterable, Sequence

from ....plan import Code, PopulationPlan

_MARK = re.compile(r"  // <(code|state|table) (\d+)>$", re.MULTILINE)
_MOST_NAMES = 4


def mark(what: str, number: int) -> str:
    """A comment for the end of a line, on a "code", or on a "state" or "table" of the code that was marked last."""
    return f"  // <{what} {number}>"


def _harmless(name: str) -> str:
    """Escaped and in quotes, a name can neither end its comment nor join the next line to it."""
    return name if re.fullmatch(r"[\w .,]*\w", name, re.ASCII) else ascii(name)


def _comment(names: Iterable[str]) -> str:
    distinct = [_harmless(name) for name in dict.fromkeys(names) if name]
    more = f" and {len(distinct) - _MOST_NAMES} more" if len(distinct) > _MOST_NAMES else ""
    return f"  // {' | '.join(distinct[:_MOST_NAMES])}{more}" if distinct else ""


def with_names(source: str, codes: Sequence[Code], populations: Sequence[PopulationPlan]) -> str:
    """Where populations that share a code call a variable differently, the comment lists the alternatives."""
    sharing: list[PopulationPlan] = []

    def replacement(found: re.Match[str]) -> str:
        what, number = found[1], int(found[2])
        if what == "code":
            sharing[:] = [population for population in populations if population.code == codes[number]]
            return _comment(population.name for population in sharing)
        if what == "state":
            return _comment(population.state_names[number] for population in sharing)
        return _comment(population.table_names.get(number, "") for population in sharing)

    return _MARK.sub(replacement, source)
