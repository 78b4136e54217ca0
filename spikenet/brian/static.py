"""Translates pathways that only add constants of their synapses to other elements."""

import ast
from typing import Any, NamedTuple

import numpy as np
from brian2.core.functions import Function

from .arrays import values_of
from .blocks import Block
from .code import Code, Reference, Statement
from .events import Emitter
from .expressions import is_random
from .listeners import QueueListener
from .parts import Elements, Selection, Value, constant
from .pathways import deliver, listen
from .program import Program
from .terms import Factor, computed, factors, is_arithmetic, names_in, product, written_out
from .writes import add_to


class StaticTerm(NamedTuple):
    """An amount that is a constant of each synapse, times something that its target knows."""

    target: str
    weight: list[Factor]
    gain: list[Factor]


def _is_known_to_target(code: Code, name: str, target: Reference) -> bool:
    reference = code.reference(name)
    if reference is None:
        return not is_random(code.variables[name])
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


def static_terms(program: Program, code: Code) -> list[StaticTerm] | None:
    """None unless the pathway is static."""
    statements, terms = written_out(code), []
    if statements is None:
        return None
    for statement in statements:
        target = code.reference(statement.target)
        assert target is not None
        if not target.indices or target.is_scalar or not code.only_adds_to(target):
            return None
        if np.dtype(statement.dtype).kind != "f" and not _is_whole(code, statement):
            return None
        term = StaticTerm(statement.target, [], [])
        for factor in [*factors(statement.value), *[Factor(ast.Constant(-1))] * (statement.operator == "-")]:
            names = names_in(factor.value)
            if all(_is_known_to_target(code, name, target) for name in names):
                term.gain.append(factor)
            elif is_arithmetic(factor.value) and not any(
                x.variable in program.changing for x in code.references(names)
            ):
                term.weight.append(factor)
            else:
                return None
        terms.append(term)
    return terms


class _TargetBlock(Block):
    """Reads what a pathway's code says of a target as the target's own."""

    def read(self, reference: Reference, wish: str = "") -> str:
        return super().read(reference if reference.is_scalar else reference._replace(indices=()), wish)


def add_static(program: Program, pathway: Any, code: Code, terms: list[StaticTerm], emitter: Emitter) -> None:
    shared = [x.variable for x in code.references(code.named) if x.is_scalar and x.variable in program.changing]
    listener = listen(program, pathway, emitter, shared)
    for term in terms:
        _add_static_term(program, pathway, code, term, listener)


def _add_static_term(program: Program, pathway: Any, code: Code, term: StaticTerm, first: QueueListener) -> None:
    reference = code.reference(term.target)
    assert reference is not None
    target, synapses = (
        program.population(reference.variable.owner),
        Selection(Elements("", len(pathway.synapses), program.phases)),
    )

    def value_of(name: str) -> Any:
        own = code.reference(name)
        return float(code.variables[name].value) if own is None else synapses.expanded(values_of(own.variable), own)

    weighted = product(term.weight)
    read = code.references(names_in(weighted))
    sources = tuple(variable for each in read for variable in (each.variable, *each.indices))
    weight = Value(
        lambda: np.asarray(computed(weighted, value_of), np.float64),
        sources,
        has_constants=len(read) < len(names_in(weighted)),
    )
    seen = code.references(names_in(product(term.gain)))
    block = _TargetBlock(program, Selection(target), code, first.slot.period)
    gains = [block.text(product(term.gain))] if term.gain else []
    # Counting spikes rounds no weight, and needs only 32 bits.
    if term.weight and program.weights_stay and np.ptp(weights := weight.compute()) == 0:
        gains.insert(0, target.parameter("_weight", constant(weights.flat[0])))
        weight = constant(1.0)
    elif not term.weight:
        weight = constant(1.0)
    arrived = deliver(program, pathway, first, target, synapses.entries(reference), weight)
    is_steady = all(each.variable not in program.changing and each.is_scalar for each in seen)
    add_to(block, term.target, " * ".join([arrived, *gains]), None if is_steady else f"{arrived} != 0")
