"""What a piece of code reads in the simplest ways, and how much it computes."""

from functools import lru_cache

from ....algebra.expr import Expr, walk
from ....base.arrays import BOOL
from ....plan import Code, Period


@lru_cache(maxsize=256)
def plain_reads(code: Code) -> tuple[Expr, ...]:
    """Single values, and those with one for each neuron. A GPU loads them along with the state."""
    return tuple(each for each in walk(code.roots) if each.op in ("lookup", "own") and each.args[0].is_literal(0))


@lru_cache(maxsize=256)
def single_values(code: Code) -> dict[int, int]:
    """The tables of one value share a block, which one address reaches. This is each one's offset there, in bytes."""
    tables = sorted(
        (each.value for each in plain_reads(code) if each.op == "lookup"), key=lambda k: (-code.tables[k].itemsize, k)
    )
    offsets, size = {}, 0
    for table in tables:
        offsets[table], size = size, size + code.tables[table].itemsize
    return offsets


@lru_cache(maxsize=256)
def operations(code: Code) -> int:
    """In a step without a spike."""
    roots = code.on(Period(code.every)).roots
    roots += [root for each in walk(roots) if each.op == "loop" for root in each.value]
    return sum(1 for each in walk(roots) if each.args and each.op != "lookup") + 4 * (len(code.state) + code.receivers)


@lru_cache(maxsize=256)
def takes_substeps(code: Code) -> bool:
    return any(each.op == "loop" for each in walk(code.roots))


def single_longs(code: Code) -> int:
    """The length of that block."""
    return -(-sum(code.tables[k].itemsize for k in single_values(code)) // 8)


def counts_spikes(code: Code) -> bool:
    """Whether one of its neurons can spike several times in a step."""
    return code.fired is not None and code.fired.type != BOOL
