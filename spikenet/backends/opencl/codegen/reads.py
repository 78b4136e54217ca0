"""What a piece of code reads in the simplest ways, and how much it computes."""

from functools import lru_cache

from ....algebra.expr import Expr, walk
from ....base.arrays import BOOL
from ....plan import Code, Period

_MOST_HELD_SCALARS = 40


@lru_cache(maxsize=256)
def plain_reads(code: Code) -> tuple[Expr, ...]:
    """The reads of scalars, and of tables with a value for each neuron."""
    return tuple(expr for expr in walk(code.roots) if expr.op in ("lookup", "own") and expr.args[0].is_literal(0))


@lru_cache(maxsize=256)
def held_reads(code: Code) -> tuple[Expr, ...]:
    """Those that a GPU holds in registers along with the state.

    That is all but the ones that only lane sums need, and but the scalars if they would crowd out the state."""
    needed = set(walk(code.roots, dict.fromkeys(code.lane_sums)))
    reads = [expr for expr in plain_reads(code) if expr in needed]
    holds_scalars = sum(expr.op == "lookup" for expr in reads) <= _MOST_HELD_SCALARS
    return tuple(expr for expr in reads if holds_scalars or expr.op == "own")


@lru_cache(maxsize=256)
def scalar_offsets(code: Code) -> dict[int, int]:
    """Each scalar's offset in bytes, by its table's number. The scalars share a block, which one address reaches."""
    tables = sorted(
        (expr.value for expr in plain_reads(code) if expr.op == "lookup"), key=lambda k: (-code.tables[k].itemsize, k)
    )
    offsets, size = {}, 0
    for table in tables:
        offsets[table], size = size, size + code.tables[table].itemsize
    return offsets


@lru_cache(maxsize=256)
def state_runs(code: Code) -> list[list[int]]:
    """The state variables in the order of their arrays. Those of one run are alike, and so lie evenly spaced."""
    runs: dict[tuple[bool, int], list[int]] = {}
    for k, type in enumerate(code.state):
        runs.setdefault((k in code.shared, type.itemsize), []).append(k)
    return list(runs.values())


@lru_cache(maxsize=256)
def operations(code: Code) -> int:
    """Roughly how many operations one neuron takes, in a step without a spike."""
    roots = code.on(Period(code.every)).roots
    roots += [root for expr in walk(roots) if expr.op == "loop" for root in expr.value]
    return sum(1 for expr in walk(roots) if expr.args and expr.op != "lookup") + 4 * (len(code.state) + code.receivers)


@lru_cache(maxsize=256)
def takes_substeps(code: Code) -> bool:
    return any(expr.op == "loop" for expr in walk(code.roots))


@lru_cache(maxsize=256)
def has_stacked_inputs(code: Code) -> bool:
    return any(expr.op == "fold" for expr in walk(code.roots))


def scalar_longs(code: Code) -> int:
    """The length of the block of scalars, in units of 8 bytes."""
    return -(-sum(code.tables[k].itemsize for k in scalar_offsets(code)) // 8)


def counts_spikes(code: Code) -> bool:
    """Whether one of its neurons can spike several times in a step."""
    return code.fired is not None and code.fired.type != BOOL
