"""Rules for who connects to whom. Indices count within the source and target selections."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..algebra.expr import Array, symbols
from ..equations.tolerance import TOLERANCE
from ..errors import InputError, OutOfRangeError
from ..frozen import Frozen
from ..quantities import NUMBER, scalar, shown, whole_number
from .placement import MICROMETER, DistanceExpression
from .population import MOST_NEURONS, indices

_MOST_SYNAPSES = 2**40


class Wiring(Frozen):
    def check(self, sources: int, targets: int, what: str) -> None:
        """Refuse ends that the rule cannot join."""

    def listed_count(self, sources: int, targets: int) -> int | None:
        """The length of a flat array of weights or delays, if the synapses have an order that users can know."""
        return None

    def __repr__(self) -> str:
        values = (shown(value) for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(values)})"


class AllToAll(Wiring):
    """Every source to every target."""

    def listed_count(self, sources: int, targets: int) -> int:
        return sources * targets


class OneToOne(Wiring):
    """The k-th source to the k-th target."""

    def check(self, sources: int, targets: int, what: str) -> None:
        if sources != targets:
            raise InputError(f"{what}: OneToOne needs as many sources as targets, not {sources} and {targets}")

    def listed_count(self, sources: int, targets: int) -> int:
        return sources


class FixedProbability(Wiring):
    """Each pair independently, with probability `p`. No pair is drawn twice."""

    def __init__(self, p: float) -> None:
        self.p = scalar(p, NUMBER, "p of FixedProbability")
        if not 0 <= self.p <= 1:
            raise InputError(f"p of FixedProbability must be from 0 to 1, not {p}")


class FixedInDegree(Wiring):
    """Each target draws `k` sources, with replacement: a pair can come up twice."""

    def __init__(self, k: int) -> None:
        self.k = whole_number(k, "k of FixedInDegree", 0, MOST_NEURONS)


class FixedOutDegree(Wiring):
    """Each source draws `k` targets, with replacement: a pair can come up twice."""

    def __init__(self, k: int) -> None:
        self.k = whole_number(k, "k of FixedOutDegree", 0, MOST_NEURONS)


class FixedTotal(Wiring):
    """`n` synapses, each drawing its source and its target: a pair can come up twice."""

    def __init__(self, n: int) -> None:
        self.n = whole_number(n, "n of FixedTotal", 0, _MOST_SYNAPSES)


class ByDistance(Wiring):
    """Each pair no further apart than `within`, independently. The `probability` is a number or an expression in `d`.

    The work follows the number of synapses, so give `within` wherever the probability has died away. Distances
    that differ by less than `tolerance`, in µm, are equal, so rounding decides nothing for a pair at the cut-off.
    """

    def __init__(
        self,
        probability: str | float,
        within: Any = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        tolerance: float = TOLERANCE,
    ) -> None:
        what = "the probability of ByDistance"
        self.tolerance = scalar(tolerance, NUMBER, "tolerance of ByDistance")
        if not 0 <= self.tolerance <= 1e-3:
            raise InputError(f"tolerance of ByDistance must be from 0 to 0.001 (um), not {shown(tolerance)}")
        text = probability if isinstance(probability, str) else repr(scalar(probability, NUMBER, what))
        self.probability = DistanceExpression(text, NUMBER, parameters, what, self.tolerance)
        if set(symbols(self.probability.expr)) - {"d"}:
            raise InputError(f"{what} cannot itself be random: {probability!r}")
        self.within = np.inf if within is None else scalar(within, MICROMETER, "within of ByDistance")
        if self.within <= 0:
            raise InputError(f"within of ByDistance must be positive, not {shown(within)}")

    def __repr__(self) -> str:
        return f"ByDistance({self.probability}, within {self.within:g} um)"


class Edges(Wiring):
    """A synapse from `pre[k]` to `post[k]` for each k. A single index stands for all the edges."""

    def __init__(self, pre: Any, post: Any) -> None:
        sources, targets = indices(pre, MOST_NEURONS, "pre of Edges"), indices(post, MOST_NEURONS, "post of Edges")
        if np.ndim(pre) == np.ndim(post) == 1 and len(sources) != len(targets):
            raise InputError(f"Edges needs pre and post of one length, not {len(sources)} and {len(targets)}")
        self.pre: Array
        self.post: Array
        self.pre, self.post = np.broadcast_arrays(sources, targets)

    def check(self, sources: int, targets: int, what: str) -> None:
        for name, ends, size in (("pre", self.pre, sources), ("post", self.post, targets)):
            if len(ends) and ends.max() >= size:
                raise OutOfRangeError(f"{what}: {name} of Edges must be from 0 to {size - 1}, but holds {ends.max()}")

    def listed_count(self, sources: int, targets: int) -> int:
        return len(self.pre)


def as_wiring(given: Any, sources: int, targets: int, values_listed: bool, what: str) -> Wiring:
    """A rule, or a SciPy sparse matrix indexed [source, target]."""
    if hasattr(given, "tocoo"):
        matrix = given.tocoo()
        if matrix.shape != (sources, targets):
            raise InputError(f"{what}: the matrix must have shape {(sources, targets)}, not {matrix.shape}")
        if not values_listed and not np.isin(matrix.data, (0, 1)).all():
            raise InputError(
                f"{what}: the matrix holds values other than 1, which have no unit. "
                "Pass weight=matrix.tocoo().data * unit to use them, or matrix != 0 for the pattern alone."
            )
        present = slice(None) if values_listed else matrix.data != 0
        given = Edges(matrix.row[present], matrix.col[present])
    if not isinstance(given, Wiring):
        raise InputError(f"{what}: the wiring must be a rule such as AllToAll() or a sparse matrix, not {shown(given)}")
    given.check(sources, targets, what)
    return given
