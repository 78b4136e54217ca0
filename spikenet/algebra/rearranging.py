"""Rearranges the values of a block of statements, as rates are. They change by rounding alone.

What they compare or round stays as written, since `int(x / step)` must not be moved by the last bit of `1 / step`.
That ends at a value which is stored too, so that what is tested is what is stored, and at a smooth function.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from .expr import Expr, walk, with_args
from .functions import TRANSCENDENTAL, is_stepwise
from .operations import COMPARISONS
from .products import ProductForms
from .streamlining import Streamliner


def _stored(roots: Sequence[Expr], nodes: Sequence[Expr]) -> set[Expr]:
    """The roots, what they choose among, and the sums that these add up."""
    stored = set(roots)
    for expr in reversed(nodes):
        if expr in stored and expr.op == "select":
            stored.update(expr.args[1:])
        elif expr in stored and expr.op in ("add", "sub"):
            stored.update(arg for arg in expr.args if arg.op in ("add", "sub", "select"))
    return stored


def _guarded(nodes: Sequence[Expr]) -> set[Expr]:
    """What a condition may keep from being zero, and the products that have such a factor."""
    guarded = {arg for expr in nodes if expr.op in COMPARISONS for arg in expr.args}
    for expr in reversed(nodes):
        is_same_size = (expr.op == "call" and expr.value == "abs") or (expr.op == "sub" and expr.args[1].is_literal(0))
        if expr in guarded and is_same_size:
            guarded.add(expr.args[0])
    guarded = {expr for expr in guarded if expr.op != "literal"}
    for expr in nodes:
        if expr.op in ("neg", "mul") and not guarded.isdisjoint(expr.args):
            guarded.add(expr)
    return guarded


def _inexact(nodes: Sequence[Expr], constant: Collection[Expr]) -> set[Expr]:
    """What has a smooth function in it, and so no exact ties."""
    inexact: set[Expr] = set()
    for expr in (each for each in nodes if each not in constant and not is_stepwise(each)):
        if (expr.op == "call" and expr.value in TRANSCENDENTAL) or not inexact.isdisjoint(expr.args):
            inexact.add(expr)
    return inexact


def rearranged(roots: Sequence[Expr], is_constant: Callable[[Any], bool]) -> list[Expr]:
    """What the `roots` have in common stays common."""
    nodes, constant = walk(roots), set[Expr]()
    products = ProductForms(constant, _guarded(nodes))
    for expr in nodes:
        if is_constant(expr.value) if expr.op == "symbol" else constant.issuperset(expr.args):
            constant.add(expr)
        products.add(expr)
    streamlined = Streamliner(roots, [products[root] for root in roots], is_constant)
    loose = {x for x in _stored(roots, nodes) | _inexact(nodes, constant) if not is_stepwise(x)} - constant
    #: Each node as conditions read it, and the streamlined nodes with their conditions in that form.
    tested, finished = dict[Expr, Expr](), dict[Expr, Expr]()

    def finish(old: Expr) -> Expr:
        for each in walk([root := streamlined(products[old])], finished):
            if each not in finished:
                finished[each] = with_args(each, (finished[arg] for arg in each.args))
        return finished[root]

    for jump in filter(is_stepwise, nodes):
        tested |= {each: finish(each) for each in _first_among(jump, loose, tested)}
        for each in walk([jump], tested):
            if each not in tested:
                tested[each] = with_args(each, (tested[arg] for arg in each.args))
        finished[jump] = tested[jump]
    return list(map(finish, roots))


def _first_among(root: Expr, wanted: Collection[Expr], done: Collection[Expr]) -> list[Expr]:
    """The `wanted` nodes that `root` reaches through no other such node, nor through one that is `done`."""
    found, waiting = dict[Expr, None](), [root]
    while waiting:
        if (expr := waiting.pop()) not in found and expr not in done:
            found[expr] = None
            waiting += () if expr in wanted else expr.args
    return [expr for expr in found if expr in wanted]
