"""The little algebra that integrators need. It sees through sums, products and quotients, and nothing else."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from .expr import Expr, literal, walk, with_args
from .functions import TRANSCENDENTAL

#: Coefficients by symbol name. The part that multiplies no symbol is under None.
Terms = dict[Any, Expr]

_ONE = literal(1)


def linear_terms(root: Expr, unknowns: Collection[Any]) -> Terms | None:
    """Write `root` as a sum of unknowns times coefficients that hold no unknown, if it has that form."""
    found: dict[Expr, Terms | None] = {}
    for each in walk([root]):
        parts = [found[arg] for arg in each.args]
        if each.op == "symbol" and each.value in unknowns:
            found[each] = {each.value: _ONE}
        elif all(part is not None and part.keys() == {None} for part in parts):
            found[each] = {None: each}
        else:
            known = [part for part in parts if part is not None]
            found[each] = _combine(each, known) if len(known) == len(parts) else None
    return found[root]


def _combine(each: Expr, parts: list[Terms]) -> Terms | None:
    if each.op == "neg":
        return {name: -term for name, term in parts[0].items()}
    if each.op in ("add", "sub"):
        total = dict(parts[0])
        for name, term in parts[1].items():
            signed = term if each.op == "add" else -term
            total[name] = total[name] + signed if name in total else signed
        return total
    if each.op in ("mul", "div") and parts[1].keys() == {None}:
        return {name: with_args(each, (term, parts[1][None])) for name, term in parts[0].items()}
    if each.op == "mul" and parts[0].keys() == {None}:
        return {name: parts[0][None] * term for name, term in parts[1].items()}
    return None


def constant_nodes(root: Expr, is_constant: Callable[[Any], bool]) -> set[Expr]:
    """The parts of `root` that read only symbols for which `is_constant` holds."""
    constant: set[Expr] = set()
    for each in walk([root]):
        if is_constant(each.value) if each.op == "symbol" else all(arg in constant for arg in each.args):
            constant.add(each)
    return constant


def constant_slope(root: Expr, name: Any, is_constant: Callable[[Any], bool]) -> Expr | None:
    """The sum of all `c` for which `c * name` is a term of `root` and `c` is constant: a leak, say."""
    constant = constant_nodes(root, is_constant)
    found: dict[Expr, Terms] = {}
    for each in walk([root]):
        if each in constant:
            found[each] = {None: each}
        elif each.op == "symbol":
            found[each] = {name: _ONE} if each.value == name else {}
        elif each.op == "mul":
            left, right = (found[arg] for arg in each.args)
            pairs = ((left, right), (right, left))
            slopes = [a[name] * b[None] for a, b in pairs if name in a and None in b]
            found[each] = {name: sum(slopes[1:], slopes[0])} if slopes else {}
            if None in left and None in right:
                found[each][None] = left[None] * right[None]
        elif each.op in ("neg", "add", "sub") or (each.op == "div" and each.args[1] in constant):
            found[each] = _combine(each, [found[arg] for arg in each.args]) or {}
            if each.op == "sub" and name not in found[each]:  # The 1 in (1 - h) * x is no leak, since h can cancel it.
                found[each] = {}
        else:
            found[each] = {}
    return found[root].get(name)


@dataclass(frozen=True)
class _Scaled:
    factor: Expr
    rest: Expr

    def product(self) -> Expr:
        return -self.rest if self.factor.is_literal(-1) else self.rest * self.factor


def gather_constants(root: Expr, is_constant: Callable[[Any], bool]) -> Expr:
    """Collect each product's constant factors into one, so that `dt * (x / c)` costs a single multiplication.

    What is compared or rounded stays as written: `floor(t / period)` must not be moved by the last bit of `1 / period`.
    """
    constant = constant_nodes(root, is_constant)
    found: dict[Expr, _Scaled] = {}
    for each in walk([root]):
        parts = [found[arg] for arg in each.args]
        if each in constant:
            found[each] = _Scaled(each, _ONE) if each.type == _ONE.type else _Scaled(_ONE, each)
        elif each.op == "neg":
            found[each] = _Scaled(-parts[0].factor, parts[0].rest)
        elif each.op == "mul":
            found[each] = _Scaled(parts[0].factor * parts[1].factor, parts[0].rest * parts[1].rest)
        elif each.op == "div":
            found[each] = _Scaled(parts[0].factor / parts[1].factor, parts[0].rest / parts[1].rest)
        elif each.op in ("add", "sub") or (each.op == "call" and each.value in TRANSCENDENTAL):
            found[each] = _Scaled(_ONE, with_args(each, (part.product() for part in parts)))
        else:
            found[each] = _Scaled(_ONE, each)
    return found[root].product()
