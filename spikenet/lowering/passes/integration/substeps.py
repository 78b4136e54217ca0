"""How many sub-steps each neuron's variables take within a step."""

from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np

from ....algebra.expr import Expr, symbols
from ....algebra.slopes import chord
from ....base.arrays import Array
from ....base.quantities import DIMENSIONLESS, unit_named
from ....equations.methods import GATE_METHODS, MIDPOINT
from ....equations.model import AUTO, Model
from ...values.fields import Field, evaluate_field

MOST_SUBSTEPS = 128
#: The longest step of a gated membrane, in its time constants with all channels open.
_TIME_CONSTANTS_A_STEP = 8.0
_VOLTAGES = np.arange(-80.0, 61, 20)
_MILLIVOLT = unit_named("mV")


def sizes_at_voltages(expr: Expr, model: Model, known: Mapping[Any, Field], others: float = 1e-9) -> Array:
    """Indexed [voltage, realization, neuron]: with gates wide open, and with all other variables at `others`."""

    def ends(name: Any) -> list[Field]:
        if name in known:
            field = known[name]
            return [Field.fixed(end(field.values, axis=0)) for end in (np.min, np.max)] if field.is_timed else [field]
        dimension = model.equations.units[name].dimension if name in model.equations.units else None
        if dimension == _MILLIVOLT.dimension:
            return [Field(_VOLTAGES[:, None, None])]
        return [Field.fixed(1.0 if dimension == DIMENSIONLESS else others)]

    values = {name: ends(name) for name in symbols(expr)}
    cases = (0, -1)[: max(map(len, values.values()), default=1)]
    sizes = (abs(evaluate_field(expr, {name: each[k] for name, each in values.items()}).values) for k in cases)
    return reduce(np.maximum, (np.where(np.isfinite(each), each, 0) for each in sizes))


def largest_size(expr: Expr, model: Model, known: Mapping[Any, Field]) -> Array:
    """Indexed [realization, neuron]. Synaptic conductances and the like are left out, as factors or as divisors."""
    return np.minimum(*(sizes_at_voltages(expr, model, known, others).max(axis=0) for others in (1e-9, 1.0)))


def membrane_pace(model: Model, name: str, known: Mapping[Any, Field]) -> Array:
    """A voltage's own largest conductance over its capacitance, in 1/ms."""
    slope = chord(model.equations.derivatives[name], name)
    return np.zeros((1, 1)) if slope is None else largest_size(slope.lowest, model, known)


def gated_membranes(model: Model, methods: Mapping[str, str]) -> list[str]:
    """The variables whose steps follow their conductances: those that drive gates, which in turn act on them."""
    upstream = model.equations.upstream
    gates = [name for name, method in methods.items() if method in GATE_METHODS]
    in_loop = [x for x in methods if any(x in upstream[gate] and gate in upstream[x] for gate in gates)]
    return [name for name in in_loop if methods[name] == MIDPOINT] if model.max_step == AUTO else []


def steps_a_millisecond(model: Model, membranes: Collection[str], known: Mapping[Any, Field]) -> Array:
    """The fewest that will do, indexed [realization, neuron]."""
    if isinstance(model.max_step, float):
        return np.full((1, 1), 1 / model.max_step)
    paces = (membrane_pace(model, name, known) / _TIME_CONSTANTS_A_STEP for name in membranes)
    return reduce(np.maximum, paces, np.zeros((1, 1)))


def substep_counts(model: Model, membranes: Collection[str], known: Mapping[Any, Field], dt: float) -> Field:
    """A neuron's count follows from its own values alone, whatever else is in the batch."""
    return Field.fixed(np.maximum(np.ceil(dt * steps_a_millisecond(model, membranes, known) - 1e-6), 1)).collapsed()
