"""Translates what pathways add to other elements, where that is a constant of each synapse."""

import ast
from typing import Any, NamedTuple

import numpy as np
from brian2.core.functions import Function

from ..base.arrays import Array
from .arrays import gathered, values_of
from .blocks import Block, reads_of
from .code import Code, Reference, Statement, is_time
from .events import Emitter
from .expressions import is_random
from .listeners import QueueListener
from .parts import Elements, Selection, Value, constant
from .pathways import add_for_population, deliver, listen
from .program import Program
from .terms import Factor, computed, factors, is_arithmetic, names_in, product, written_out
from .writes import add_to


class StaticTerm(NamedTuple):
    """An amount that is a constant of each synapse, times something that its target knows."""

    target: str
    weight: list[Factor]
    gain: list[Factor]
    #: If the gain is the target's distance from some value, the sign that the target has in it.
    slope: int = 0


def _is_known_to_target(code: Code, name: str, target: Reference) -> bool:
    reference = code.reference(name)
    if reference is None:
        return not is_random(code.variables[name])
    if any(each.variable is reference.variable for each in code.written):
        return False
    return reference.is_scalar or (reference.indices, reference.variable.owner.name) == (
        target.indices,
        target.variable.owner.name,
    )


def _is_whole(code: Code, statement: Statement) -> bool:
    names = [code.variables[name] for name in names_in(statement.value)]
    is_plain = all(not isinstance(x, Function) and np.dtype(x.dtype).kind != "f" for x in names)
    return is_plain and all(
        not x.divides and isinstance(getattr(x.value, "value", 0), int) for x in factors(statement.value)
    )


def _is_weight(program: Program, code: Code, value: ast.expr) -> bool:
    read = [x.variable for x in code.references(names_in(value))]
    return is_arithmetic(value) and not any(x in program.changing or is_time(x) for x in read)


def _slope(code: Code, factor: Factor, target: Reference) -> int:
    """1 for `x` or `x - b`, and -1 for `b - x`, if `x` is the target and `b` is steady. Otherwise 0."""

    def is_target(node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and code.reference(node.id) == target

    match factor:
        case Factor(ast.BinOp(left, ast.Sub(), right), False):
            other = right if is_target(left) else left
            if all(_is_known_to_target(code, name, target) for name in names_in(other)):
                return is_target(left) - is_target(right)
    return int(is_target(factor.value) and not factor.divides)


def _relaxing_term(program: Program, pathway: Any, statement: Statement, parts: list[Factor]) -> StaticTerm | None:
    """Each spike of `v += w*(e - v)` multiplies the distance from `e` by `1 - w`, so the logarithms of those add up."""
    code = pathway.codeobj
    target = code.reference(statement.target)
    weight = [x for x in parts if _is_weight(program, code, x.value)]
    gain = [x for x in parts if x not in weight]
    others = [x for x in code.statements if code.reference(x.target) != target]
    is_alone = len(others) + 1 == len(code.statements) and not any(target in code.references(x.names) for x in others)
    if not (program.weights_stay and is_alone and len(gain) == 1 and np.dtype(statement.dtype).kind == "f"):
        return None
    term = StaticTerm(statement.target, weight, gain, _slope(code, gain[0], target))
    return term if weight and term.slope and np.isfinite(_weights(pathway, term).compute()).all() else None


def _static_term(program: Program, pathway: Any, statement: Statement) -> StaticTerm | None:
    code = pathway.codeobj
    target = code.reference(statement.target)
    if not target.indices or target.is_scalar or not statement.adds:
        return None
    parts = [*factors(statement.value), *[Factor(ast.Constant(-1))] * (statement.operator == "-")]
    if not code.only_adds_to(target):
        return _relaxing_term(program, pathway, statement, parts)
    if np.dtype(statement.dtype).kind != "f" and not _is_whole(code, statement):
        return None
    term = StaticTerm(statement.target, [], [])
    for factor in parts:
        if all(_is_known_to_target(code, name, target) for name in names_in(factor.value)):
            term.gain.append(factor)
        elif _is_weight(program, code, factor.value):
            term.weight.append(factor)
        else:
            return None
    # Static synapses send their weights, so they would miss what an operation changes while a spike travels.
    return term if program.restarts or not term.weight else None


def split(program: Program, pathway: Any) -> tuple[list[StaticTerm], Code | None]:
    """The static terms of a pathway, and any code that is left."""
    code = pathway.codeobj
    if (statements := written_out(code)) is None:
        return [], code
    found = [(each.target, _static_term(program, pathway, each)) for each in statements]
    left = {name for name, term in found if term is None}
    terms = [term for name, term in found if term and name not in left]
    if not left:
        return terms, None
    rest, added_to = code.without({x.target for x in terms}), {code.reference(x.target).variable for x in terms}
    return (terms, rest) if added_to.isdisjoint(x.variable for x in rest.references(rest.named)) else ([], code)


def _weights(pathway: Any, term: StaticTerm) -> Value:
    code, weighted = pathway.codeobj, product(term.weight)
    read = code.references(names_in(weighted))

    def value_of(name: str) -> Any:
        if (own := code.reference(name)) is None:
            return float(code.variables[name].value)
        seen = gathered(values_of(own.variable), own.indices)
        return seen[0] if own.is_scalar else seen[: len(pathway.synapses)]

    def compute() -> Array:
        weights = np.asarray(computed(weighted, value_of), np.float64)
        with np.errstate(all="ignore"):
            return np.log1p(term.slope * weights) if term.slope else weights

    sources = tuple(variable for each in read for variable in (each.variable, *each.indices))
    return Value(compute, sources, has_constants=bool(term.slope) or len(read) < len(names_in(weighted)))


def _common(weights: Value, pathway: str) -> Value:
    def compute() -> float:
        if np.ptp(values := weights.compute()):
            raise NotImplementedError(f"the weights of '{pathway}' were made to differ by a report, within a run")
        return float(values.flat[0])

    return weights._replace(compute=compute)


class _TargetBlock(Block):
    """Reads what a pathway's code says of a target as the target's own."""

    def read(self, reference: Reference, wish: str = "") -> str:
        return super().read(reference if reference.is_scalar else reference._replace(indices=()), wish)


def add_pathway(program: Program, pathway: Any, emitter: Emitter) -> None:
    """Its static terms become static synapses. For what is left, its synapses are a population."""
    code, (terms, rest) = pathway.codeobj, split(program, pathway)
    reads: list[Any] = [
        x.variable for x in code.references(code.named) if x.is_scalar and x.variable in program.changing
    ]
    if rest is not None:
        reads = [x for x in reads if x.owner.name != pathway.synapses.name or terms]
        reads += reads_of(program, program.selection(pathway.synapses), rest)
    listener = listen(program, pathway, emitter, reads)
    for term in terms:
        _add_static_term(program, pathway, code, term, listener)
    if rest is not None:
        add_for_population(program, pathway, rest, listener)


def _add_static_term(program: Program, pathway: Any, code: Code, term: StaticTerm, first: QueueListener) -> None:
    reference = code.reference(term.target)
    assert reference is not None
    target, weight = program.population(reference.variable.owner), _weights(pathway, term)
    entries = Selection(Elements("", len(pathway.synapses), program.phases)).entries(reference)
    seen = code.references(names_in(product(term.gain)))
    block = _TargetBlock(program, Selection(target), code, first.slot.period)
    gains, scale = [block.text(product(term.gain))] if term.gain else [], ""
    if not np.isfinite(weights := weight.compute()).all():
        raise NotImplementedError(
            f"'{pathway.name}' has weights that are infinite or NaN, which spikenet cannot add up"
        )
    # Counting spikes rounds no weight, and needs only 32 bits.
    if term.weight and program.weights_stay and np.ptp(weights) == 0:
        scale, weight = f" * {target.parameter('_weight', _common(weight, pathway.name))}", constant(1.0)
    elif not term.weight:
        weight = constant(1.0)
    arrived = deliver(program, pathway, first, target, entries, weight)
    total = f"{term.slope} * expm1({arrived}{scale})" if term.slope else arrived + scale
    # Without spikes the amount is zero, unless it is multiplied by something infinite.
    gain = product(term.gain)
    with np.errstate(all="ignore"):
        is_steady = (
            not seen
            and is_arithmetic(gain)
            and np.isfinite(computed(gain, lambda x: np.float64(code.variables[x].value)))
        )
    add_to(block, term.target, " * ".join([total, *gains]), None if is_steady else f"{arrived} != 0")
