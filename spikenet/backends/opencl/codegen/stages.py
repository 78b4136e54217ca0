"""Cuts a long step into stages, each of which a CPU runs as a short loop over several vectors of neurons.

An exponential or a normal draw is a chain in which each operation waits for the last. A CPU looks only some dozens of
operations ahead, so in one long loop it works on one chain at a time. In a short loop it overlaps several vectors.
"""

from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from ....algebra.expr import Expr, walk
from ....algebra.operations import OPERATIONS
from ....base.arrays import U64
from ....plan import Code, Period
from .writer import varying_nodes

# A rough model of a CPU. Costs are in cycles.
_LOOKS_AHEAD, _AT_ONCE = 64, 3  # operations
_LOOP_COST, _MOVE_COST = 2, 0.5
_LATENCIES = {
    "add": 3,
    "sub": 3,
    "mul": 3,
    "fma": 4,
    "cast": 3,
    "rint": 3,
    "floor": 3,
    "div": 11,
    "sqrt": 14,
    "bits": 0,
}
_LONG_CHAIN = 90
_LONGEST_STAGE, _MOST_STAGED = 40, 500  # operations


class Stage(NamedTuple):
    #: All that it computes, and those of them that are needed later.
    nodes: list[Expr]
    results: list[Expr]


def _arithmetic(roots: Sequence[Expr], varying: Container[Expr]) -> list[Expr]:
    """The arithmetic that needs no sum, sub-step or gather, in an order that keeps few values alive."""
    given = {expr for expr in walk(roots) if not expr.args or expr.op in ("own", "own_word") or expr not in varying}
    nodes, usable = walk(roots, given), set(given)
    for expr in nodes:
        if (expr.op in OPERATIONS or expr.op == "rank") and usable.issuperset(expr.args):
            usable.add(expr)
    # Each run of Philox comes in one piece.
    words = [expr for expr in nodes if expr.type != U64 and any(arg.type == U64 for arg in expr.args)]
    return [expr for expr in walk([*words, *roots], given) if expr in usable and expr not in given]


def _ready_after(expr: Expr, ready: dict[Expr, int]) -> int:
    ready[expr] = max(ready.get(arg, 0) for arg in expr.args) + _LATENCIES.get(expr.op, 1)
    return ready[expr]


@lru_cache(maxsize=256)
def repays_stages(code: Code) -> bool:
    """Whether its step is mostly one long chain. Several side by side, as in gated cells, keep a CPU busy anyway."""
    roots, ready = code.on(Period(code.every)).roots, dict[Expr, int]()
    nodes = _arithmetic(roots, varying_nodes(roots))
    longest = max((_ready_after(expr, ready) for expr in nodes), default=0)
    return longest >= _LONG_CHAIN and len(nodes) < min(1.25 * longest, _MOST_STAGED)


def _cheapest_starts(nodes: list[Expr], last_use: dict[Expr, int], varying: Container[Expr]) -> dict[int, int]:
    """For each place where a stage can end, where it starts if all up to there is cut as cheaply as can be."""
    # Compilers multiply wide words cheaply only where they see that the upper halves are zero.
    uncut = {k for place, x in enumerate(nodes) if x.type == U64 for k in range(place + 1, last_use[x] + 1)}
    uncut.discard(len(nodes))
    best = {0: (0.0, 0)}
    for start in (k for k in range(len(nodes)) if k not in uncut):
        ready, loaded, alive, longest, ends = dict[Expr, int](), set[Expr](), list[Expr](), 0, 0
        for end, expr in enumerate(nodes[start:], start + 1):
            loaded.update(arg for arg in expr.args if arg in varying and arg not in ready)
            longest, alive = max(longest, _ready_after(expr, ready)), [x for x in (*alive, expr) if last_use[x] >= end]
            if end in uncut:
                continue
            moves = len(loaded) + len(alive)
            length = end - start + moves
            cycles = max(length / _AT_ONCE, longest * min(length / _LOOKS_AHEAD, 1))
            option = (best[start][0] + cycles + _LOOP_COST + _MOVE_COST * moves, start)
            best[end] = min(best.get(end, option), option)
            if (ends := ends + 1) == _LONGEST_STAGE:
                break
    return {end: start for end, (_, start) in best.items()}


def stages_of(roots: Sequence[Expr], varying: Container[Expr]) -> list[Stage]:
    """What is best computed ahead of the step's own loop, which takes the last stage and all else."""
    nodes = _arithmetic(roots, varying)
    count, places = len(nodes), {expr: k for k, expr in enumerate(nodes)}
    last_use = dict.fromkeys(roots, count)
    for expr in walk(roots):
        last_use |= {arg: max(last_use.get(arg, 0), places.get(expr, count)) for arg in expr.args}
    starts, stages = _cheapest_starts(nodes, last_use, varying), list[Stage]()
    end = starts[count]
    while end:
        own = nodes[starts[end] : end]
        stages.append(Stage(own, [expr for expr in own if last_use[expr] >= end]))
        end = starts[end]
    return stages[::-1]
