"""Rearranges the statements of a model that allows it."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...algebra.expr import Expr, substitute, walk, with_symbols_for
from ...algebra.functions import is_old_value
from ...algebra.rearranging import rearranged
from ...equations.model import Model
from ...equations.system import Assignment


class _Version(NamedTuple):
    """A variable after so many assignments. Each has one name, whichever statement reads it."""

    variable: str
    assignments: int


def as_computed(statements: Sequence[Assignment], model: Model, is_constant: Callable[[Any], bool]) -> list[Assignment]:
    """One block's statements. Ask this only to write their code: analyses know them as they were written."""
    if not model.rearranges:
        return list(statements)
    targets, counts, kept = {each.target for each in statements}, Counter[str](), dict[Any, _Version]()
    values, meanings = list[Expr](), list[dict[Any, Expr]]()
    for each in statements:
        old = {x: kept[x.args[0].value] for x in walk([each.value]) if is_old_value(x)}
        present = (x for x in walk([each.value], old) if x.op == "symbol" and x.value in targets)
        versions = old | {x: _Version(x.value, counts[x.value]) for x in present}
        values.append(with_symbols_for(each.value, versions))
        meanings.append({version: expr for expr, version in versions.items()})
        kept[each.keeps] = _Version(each.target, counts[each.target])
        counts[each.target] += 1
    new = zip(statements, rearranged(values, is_constant), meanings, strict=True)
    return [replace(each, value=substitute(value, meaning)) for each, value, meaning in new]
