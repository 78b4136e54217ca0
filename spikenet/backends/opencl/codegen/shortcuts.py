"""Shorter forms of a step, for the steps or the neurons in which some of its conditions cannot hold.

They leave out only what the whole step computes and then discards, so they give the same bits.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from math import gcd
from typing import NamedTuple

from .... import plan
from ....algebra.evaluate import Evaluator
from ....algebra.expr import Expr, literal, select, walk, with_args
from ....algebra.operations import COMPARISONS
from ....base.arrays import BOOL
from ....plan import Code
from .writer import varying_nodes

#: Each form takes time to compile, so it must save so many operations, and so large a share of them.
_LEAST_SAVED, _LEAST_SHARE = 16, 0.25
_MOST_FORMS = 4
_LOOP_COST, _STORE_COST = 100, 4


class Turn(NamedTuple):
    """The steps that leave this remainder."""

    period: int
    remainder: int

    def meets(self, other: "Turn") -> bool:
        return (self.remainder - other.remainder) % gcd(self.period, other.period) == 0

    def is_within(self, other: "Turn") -> bool:
        return self.period % other.period == 0 and self.meets(other)


def _folded(expr: Expr) -> Expr:
    args, known = expr.args, [arg.op == "literal" for arg in expr.args]
    if expr.op == "select":
        return args[1 if args[0].value else 2] if known[0] else select(*args)
    if expr.op in ("and", "or") and expr.type == BOOL and any(known):
        fixed, other = args if known[0] else args[::-1]
        return other if bool(fixed.value) == (expr.op == "and") else fixed
    if (expr.op in COMPARISONS or expr.op == "not") and expr.type == BOOL and all(known):
        return literal(Evaluator([expr])({})[0].item(), BOOL)
    return expr


def given(code: Code, truths: Mapping[Expr, bool]) -> Code:
    """The code with its step as it is where these conditions have these values."""
    step, new = code.blocks[0], {condition: literal(value, BOOL) for condition, value in truths.items()}
    for old in walk(step.roots, truths):
        if old not in new:
            new[old] = _folded(with_args(old, (new[arg] for arg in old.args)))
    step = step.rewritten(new.__getitem__)
    writes = tuple(each for each in step.writes if each.value is not plan.state(each[0], each.value.type))
    return replace(code, blocks=(replace(step, writes=writes), *code.blocks[1:]))


def _cost(code: Code) -> int:
    """In operations for each neuron."""
    step = code.blocks[0]
    nodes = [expr for expr in varying_nodes(step.roots) if expr.args]
    loops = sum(expr.op in ("sum", "lane_sum", "loop", "fold") for expr in nodes)
    return len(nodes) + _LOOP_COST * loops + _STORE_COST * len(step.writes)


def _repays(cost: float, shorter: float) -> bool:
    return cost - shorter >= max(_LEAST_SAVED, _LEAST_SHARE * cost)


def _turns(code: Code) -> dict[Expr, Turn]:
    """The step's tests of the form `step % period == remainder`."""
    turns = {}
    for test in walk(code.blocks[0].roots):
        if test.op == "eq" and test.args[0].op == "remainder" and test.args[0].args[0] is plan.STEP:
            period, remainder = test.args[0].args[1], test.args[1]
            if period.op == remainder.op == "literal" and 0 <= remainder.value < period.value:
                turns[test] = Turn(period.value, remainder.value)
    return turns


def _split(code: Code, turn: Turn) -> tuple[Code, Code]:
    """For the steps of a turn, and for all others."""
    turns = _turns(code)
    inside = {test: turn.is_within(x) for test, x in turns.items() if turn.is_within(x) or not turn.meets(x)}
    return given(code, inside), given(code, {test: False for test, x in turns.items() if x.is_within(turn)})


@lru_cache(maxsize=256)
def by_turns(code: Code) -> list[tuple[Turn | None, Code]]:
    """Forms of the code, of which the first whose turn it is applies. The last is for all steps that are left."""
    forms: list[tuple[Turn | None, Code]] = []
    rest = replace(code, blocks=code.blocks[:-1]) if code.flushes else code
    while code.blocks and code.every == 1 and len(forms) < _MOST_FORMS - 1 and (turns := _turns(rest)):
        # The rarest comes first, since it may lie within others.
        splits = ((turn, *_split(rest, turn)) for turn in sorted(turns.values(), reverse=True))
        for turn, inside, outside in splits:
            if _repays(_cost(rest), _cost(outside) + (_cost(inside) - _cost(outside)) / turn.period):
                forms.append((turn, inside))
                rest = outside
                break
        else:
            break
    if not forms and not without_input(rest):
        return [(None, code)]
    # Only the flush needs all of the state, so the other forms leave it to the whole step.
    return [*([(Turn(plan.FLUSH_EVERY, plan.FLUSH_EVERY - 1), code)] if code.flushes else []), *forms, (None, rest)]


def without_input(code: Code) -> tuple[list[Expr], Code] | None:
    """The step's tests of whether input has come, and its form where none holds, if that is much shorter."""
    if len(code.blocks) != 1 or code.checked or code.blocks[0].emits or code.blocks[0].notes or code.every > 1:
        return None
    nodes, of_input = walk(code.blocks[0].roots), set[Expr]()
    if any(expr.op in ("own_word", "fold") for expr in nodes):  # Several passes share their random words.
        return None
    varying = varying_nodes(nodes)
    for expr in nodes:
        is_input = isinstance(expr.value, plan.Slot) and expr.value.kind == "received"
        if is_input or (expr.op == "mul" and expr in varying and of_input.issuperset(varying.intersection(expr.args))):
            of_input.add(expr)
    tests = [x for x in nodes if x.op == "lt" and x.args[0].is_literal(0) and x.args[1] in of_input]
    quiet = given(code, dict.fromkeys(tests, False))
    return (tests, quiet) if _repays(_cost(code), _cost(quiet)) else None
