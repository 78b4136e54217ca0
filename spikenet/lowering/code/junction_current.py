"""A junction's current, split into what its cells work out themselves and what they read of the junction."""

from collections.abc import Collection
from typing import NamedTuple

from ...algebra.expr import Expr, cast, literal, symbol, symbols, walk, with_args
from ...base.arrays import BOOL
from ...base.state_names import conductance_part
from ...equations.junction import VOLTAGES, Junction
from ...equations.symbols import Supplied


class SplitCurrent(NamedTuple):
    #: In the voltages, the time, and the names of the parts.
    current: Expr
    #: The parts that the junction's state decides, which it stores for its cells, and those that are constant.
    published: dict[str, Expr]
    fixed: dict[str, Expr]


def split_current(model: Junction, names: Collection[str]) -> SplitCurrent:
    """`names` are the junction's variables and parameters."""

    def moves(part: Expr) -> bool:
        return any(not isinstance(x, Supplied) and (x in model.changing or x not in names) for x in symbols(part))

    current, parts = _split_at_voltages(model.current)
    published = {name: part for name, part in parts.items() if moves(part)}
    return SplitCurrent(current, published, {name: part for name, part in parts.items() if name not in published})


def _split_at_voltages(current: Expr) -> tuple[Expr, dict[str, Expr]]:
    """Replaces the largest parts that depend on no voltage, nor on the time, by symbols."""
    rebuilt: dict[Expr, Expr] = {}
    parts: dict[Expr, str] = {}

    def operand(each: Expr) -> Expr:
        if each in rebuilt or not symbols(each):
            return rebuilt.get(each, each)
        part = symbol(parts.setdefault(cast(each, literal(0).type), conductance_part(len(parts))))
        return part.differs(0) if each.type == BOOL else part

    for each in walk([current]):
        if each.op == "symbol" and each.value in (*VOLTAGES, Supplied.TIME):
            rebuilt[each] = each
        elif any(arg in rebuilt for arg in each.args):
            rebuilt[each] = with_args(each, map(operand, each.args))
    return rebuilt[current], {name: part for part, name in parts.items()}
