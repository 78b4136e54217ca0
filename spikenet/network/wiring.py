"""Rules for who connects to whom. Indices count within the source and target selections."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol

import numpy as np

from ..algebra.expr import symbols
from ..base.arrays import Array
from ..base.errors import InputError, OutOfRangeError
from ..base.frozen import Frozen
from ..base.quantities import NUMBER, scalar, shown, whole_number
from ..equations.tolerance import TOLERANCE
from ..values.aliases import Indices, Length, Scalar
from .indexing import indices
from .placement import MICROMETER, DistanceExpression
from .population import MOST_NEURONS

_MOST_SYNAPSES = 2**40


class SparseMatrix(Protocol):
    """A SciPy sparse matrix indexed [source, target], whose entries are the edges."""

    def tocoo(self) -> Any: ...


class Wiring(Frozen):
    """The base of the rules that say which sources are joined to which targets.

    A rule only describes; `lowering/wiring/rules.py` draws its edges. It keeps each argument of its constructor in an
    attribute of that name, and files store those.
    """

    _internal = "kind is_random has_random_count check listed_count expected_count"
    #: Its name in files.
    kind: ClassVar[str]
    #: Whether its edges depend on the seed, and whether their number does.
    is_random: ClassVar[bool] = False
    has_random_count: ClassVar[bool] = False

    def check(self, sources: int, targets: int, what: str) -> None:
        """Refuses, with an `InputError` about `what`, numbers of neurons that the rule cannot join."""

    def listed_count(self, sources: int, targets: int) -> int | None:
        """The number of edges, if users know their order in advance and so can list a weight for each."""
        return None

    def expected_count(self, sources: int, targets: int) -> float:
        """About how many edges there will be, so that too many are refused at once. Zero stands for unknown."""
        return self.listed_count(sources, targets) or 0

    def __repr__(self) -> str:
        values = (shown(value) for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(values)})"


class AllToAll(Wiring):
    """A wiring rule that joins every source to every target."""

    kind = "all_to_all"

    def listed_count(self, sources: int, targets: int) -> int:
        return sources * targets


class OneToOne(Wiring):
    """A wiring rule that joins the k-th source to the k-th target. There must be as many of each."""

    kind = "one_to_one"

    def check(self, sources: int, targets: int, what: str) -> None:
        if sources != targets:
            raise InputError(f"{what}: OneToOne needs as many sources as targets, not {sources} and {targets}")

    def listed_count(self, sources: int, targets: int) -> int:
        return sources


class FixedProbability(Wiring):
    """A wiring rule that joins each pair independently with one probability, and no pair twice.

    Parameters
    ----------
    p : float
        The probability, from 0 to 1.
    """

    kind, is_random, has_random_count = "fixed_probability", True, True

    def __init__(self, p: float) -> None:
        self.p = scalar(p, NUMBER, "p of FixedProbability")
        if not 0 <= self.p <= 1:
            raise InputError(f"p of FixedProbability must be from 0 to 1, not {p}")

    def expected_count(self, sources: int, targets: int) -> float:
        return self.p * sources * targets


class FixedInDegree(Wiring):
    """A wiring rule by which each target draws a fixed number of sources. A pair can come up twice.

    Parameters
    ----------
    k : int
        The number of synapses onto each target.
    """

    kind, is_random = "fixed_in_degree", True

    def __init__(self, k: int) -> None:
        self.k = whole_number(k, "k of FixedInDegree", 0, MOST_NEURONS)

    def expected_count(self, sources: int, targets: int) -> float:
        return self.k * targets


class FixedOutDegree(Wiring):
    """A wiring rule by which each source draws a fixed number of targets. A pair can come up twice.

    Parameters
    ----------
    k : int
        The number of synapses from each source.
    """

    kind, is_random = "fixed_out_degree", True

    def __init__(self, k: int) -> None:
        self.k = whole_number(k, "k of FixedOutDegree", 0, MOST_NEURONS)

    def expected_count(self, sources: int, targets: int) -> float:
        return self.k * sources


class FixedTotal(Wiring):
    """A wiring rule by which each of a fixed number of synapses draws both its ends. A pair can come up twice.

    Parameters
    ----------
    n : int
        The number of synapses.
    """

    kind, is_random = "fixed_total", True

    def __init__(self, n: int) -> None:
        self.n = whole_number(n, "n of FixedTotal", 0, _MOST_SYNAPSES)

    def expected_count(self, sources: int, targets: int) -> float:
        return self.n


class ByDistance(Wiring):
    """A wiring rule that joins each pair independently, with a probability that depends on its distance.

    Both populations need positions from `Network.place` first.

    Parameters
    ----------
    probability : str or float
        A number, or an expression in the distance `d`.
    within : Length, optional
        The longest distance that is joined. Give it wherever the probability has died away: it saves work.
    parameters : Mapping[str, Scalar], optional
        Values of further names in `probability`.
    tolerance : float, optional
        Distances that differ by less than this many µm are equal, so rounding decides nothing at the cut-off.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
    >>> net.place(cells, [0, 100, 500] * um)
    >>> near = sn.ByDistance(1, within=100 * um)
    >>> local = net.connect(cells, cells, "i_e", near, weight="90*pA * exp(-d/(80*um))", self_connections=False)
    >>> sn.Simulation(net).count(local)
    2
    """

    kind, is_random, has_random_count = "by_distance", True, True

    def __init__(
        self,
        probability: str | float,
        within: Length | None = None,
        parameters: Mapping[str, Scalar] | None = None,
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
    """A wiring rule that lists its edges: one from `pre[k]` to `post[k]` for each k.

    Parameters
    ----------
    pre, post : Indices
        Indices within the source and target selections. A single index stands for all the edges.
    """

    kind = "edges"

    def __init__(self, pre: Indices, post: Indices) -> None:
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
