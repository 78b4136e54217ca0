"""The state at which a junction's linear equations are at rest."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....algebra.evaluate import Evaluator
from ....algebra.expr import Expr, literal, substitute, symbols
from ....algebra.functions import expand_calls
from ....algebra.linear import linear_terms
from ....base.errors import EquationError
from ....equations.symbols import Draw
from ...values.fields import Field


def stationary(rates: Mapping[str, Expr], known: Mapping[Any, Field], what: str) -> dict[str, Field]:
    """Gaussian elimination, element by element. A Markov chain's matrix needs no pivoting."""
    names, zero = list(rates), literal(0)
    rows = [linear_terms(rates[name], names) or {} for name in names]
    entries = [row.get(column, zero) for row in rows for column in (*names, None)]
    if quiet := {each: zero for each in symbols(*entries) if isinstance(each, Draw)}:
        entries = [substitute(each, quiet) for each in entries]
    values = Evaluator(expand_calls(*entries))({name: known[name].at(0) for name in symbols(*entries)})
    matrix = [values[k : k + len(names) + 1] for k in range(0, len(values), len(names) + 1)]
    with np.errstate(all="ignore"):
        for k in range(len(names)):
            matrix[k] = [each / matrix[k][k] for each in matrix[k]]
            for other in range(len(names)):
                if other != k:
                    matrix[other] = [a - matrix[other][k] * b for a, b in zip(matrix[other], matrix[k], strict=True)]
    if not all(np.isfinite(row[-1]).all() for row in matrix):
        raise EquationError(f"{what} has no single stationary state; give its variables start values")
    return {name: Field.fixed(0 - row[-1]) for name, row in zip(names, matrix, strict=True)}
