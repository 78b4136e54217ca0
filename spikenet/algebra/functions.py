"""The functions that equations can call. Each is defined once, here, for both back ends and for the host."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

from ..base.arrays import BOOL, Array
from . import base_two, circular, counts, exponential
from .evaluate import Evaluator
from .expr import Expr, cast, literal, select, unary, walk, with_args
from .floats import FORMATS, at_least, at_most, exact_product, fused


def _minimum(a: Expr, b: Expr) -> Expr:
    return select(b.equals(b), at_most(a, b), b)


def _maximum(a: Expr, b: Expr) -> Expr:
    return select(b.equals(b), at_least(a, b), b)


def _modulo(a: Expr, b: Expr) -> Expr:
    """With the sign of `b`, as in Python; zero wherever `a / b` rounds to a whole number."""
    ratio = a / b
    whole = unary("floor", ratio)
    product, lost = exact_product(whole, b)
    return select(whole.equals(ratio) & (ratio - ratio).equals(0), 0, (a - product) - lost)


def _rounding_error(x: Expr) -> Expr:
    """What a few operations can have done to x, in its own precision."""
    return at_most(abs(x), 1e30) * 2.0 ** -FORMATS[x.type].pick(22, 48)


#: Smooth functions of one plain number.
TRANSCENDENTAL: dict[str, Callable[..., Expr]] = {
    "exp": exponential.exp,
    "expm1": exponential.expm1,
    "exprel": exponential.exprel,
    "bernoulli": exponential.bernoulli,
    "log": exponential.log,
    "log1p": exponential.log1p,
    "log2": exponential.log2,
    "log10": exponential.log10,
    "sinh": exponential.sinh,
    "cosh": exponential.cosh,
    "tanh": exponential.tanh,
    "sin": circular.sin,
    "cos": circular.cos,
    "tan": circular.tan,
    "arcsin": circular.arcsin,
    "arccos": circular.arccos,
    "arctan": circular.arctan,
}

#: What `streamlining.py` puts in the place of some.
IN_BASE_TWO: dict[str, Callable[..., Expr]] = {
    "exp2": base_two.exp2,
    "exp2m1": base_two.exp2m1,
    "exprel2": base_two.exprel2,
    "bernoulli2": base_two.bernoulli2,
    "rough_log2": base_two.rough_log2,
    "rough_power": base_two.rough_power,
}

#: Of a time series, the clock, a time, and perhaps a column and the number of columns. Only lowering can look it up;
#: the clock is there so that it never passes for a constant.
SERIES = "series"
#: Of a formula that keeps its value through a step, and its number among such formulas.
OVER_STEP = "constant over dt"
#: Of the clock and dt, so that whatever holds for the time holds for it too. Lowering takes the step's own number.
STEP_NUMBER = "step number"
#: Their results stay small when their arguments grow with the clock.
_BOUNDING = (*TRANSCENDENTAL, "mod", SERIES)

#: All that equations can call.
FUNCTIONS: dict[str, Callable[..., Expr]] = {
    **TRANSCENDENTAL,
    "pow": exponential.power,
    "sqrt": partial(unary, "sqrt"),
    "abs": abs,
    "floor": partial(unary, "floor"),
    "ceil": lambda x: -unary("floor", -x),
    "round": partial(unary, "rint"),
    "int": lambda x: select(x < 0, -unary("floor", -x), unary("floor", x)),
    "sign": lambda x: select(x < 0, -1, select(x.equals(x), cast(x > 0, x.type), x)),
    "min": _minimum,
    "max": _maximum,
    "clip": lambda x, low, high: _minimum(_maximum(x, low), high),
    "mod": _modulo,
}
ROUNDING_ERROR = "rounding error"
#: Of a kept value and the variable that had it. The second is there so that analyses see which variable is read.
OLD_VALUE = "old value"
DEFINITIONS: dict[str, Callable[..., Expr]] = FUNCTIONS | {
    **IN_BASE_TWO,
    "fma": fused,
    ROUNDING_ERROR: _rounding_error,
    "poisson": counts.poisson,
    STEP_NUMBER: lambda time, dt: unary("rint", time / dt),
    **dict.fromkeys((OLD_VALUE, SERIES, OVER_STEP), lambda first, *_: first),
}


def is_stepwise(expr: Expr) -> bool:
    """Whether it compares or rounds, so that the last bit of an argument can make it jump."""
    jumping = ("floor", "ceil", "round", "int", "sign", "mod", SERIES, STEP_NUMBER)
    return expr.type == BOOL or (expr.op == "call" and expr.value in jumping)


def is_series(expr: Expr) -> bool:
    return expr.op == "call" and expr.value == SERIES


def is_old_value(expr: Expr) -> bool:
    return expr.op == "call" and expr.value == OLD_VALUE


def is_step_number(expr: Expr) -> bool:
    return expr.op == "call" and expr.value == STEP_NUMBER


def whole_power(x: Expr, exponent: int) -> Expr:
    if exponent < 0:
        return 1 / whole_power(x, -exponent)
    if exponent < 2:
        return x if exponent else literal(1, x.type)
    root = whole_power(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def unbounded_symbols(nodes: Iterable[Expr]) -> dict[Expr, set[Any]]:
    """For each node of a `walk`, the names whose size carries through to it. STEP_NUMBER counts as one."""
    found: dict[Expr, set[Any]] = {}
    for expr in nodes:
        is_bounded = expr.type == BOOL or (expr.op == "call" and expr.value in _BOUNDING)
        inner = () if is_bounded else (found[arg] for arg in expr.args)
        found[expr] = {expr.value} if expr.op == "symbol" else set().union(*inner)
        if is_step_number(expr):
            found[expr].add(STEP_NUMBER)
    return found


def expand_calls(*roots: Expr) -> list[Expr]:
    new: dict[Expr, Expr] = {}
    for expr in walk(roots):
        args = [new[arg] for arg in expr.args]
        new[expr] = DEFINITIONS[expr.value](*args) if expr.op == "call" else with_args(expr, args)
    return [new[root] for root in roots]


@lru_cache(maxsize=1024)
def _evaluator(root: Expr) -> Evaluator:
    return Evaluator(expand_calls(root))


def compute(root: Expr, given: Mapping[Any, Any]) -> Array:
    """Evaluate on the host, with these definitions: libm's results differ between machines."""
    return _evaluator(root)(given)[0]
