"""Rules for who connects to whom. Indices count within the source and target selections."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, OutOfRangeError
from ..base.frozen import Frozen
from ..base.quantities import NUMBER, require_unit, scalar, shape_of, shown, whole_number
from ..equations.tolerance import TOLERANCE
from ..values.aliases import Indices, Length, Scalar
from ..values.distributions import Distribution
from ..values.per_realization import PerRealization, rows_for
from .declared import require_never_negative
from .indexing import indices
from .pair_expression import DISTANCE, PairExpression, read_of_pair
from .placement import MICROMETER
from .population import MOST_NEURONS

_MOST_SYNAPSES = 2**40
_PROBABILITY = "probability"


class SparseMatrix(Protocol):
    """A SciPy sparse matrix indexed [source, target], whose entries are the edges."""

    def tocoo(self) -> Any: ...


class Wiring(Frozen):
    """The base of the rules that say which sources are joined to which targets.

    A rule only describes; `lowering/wiring/rules.py` draws its edges. It keeps each argument of its constructor in an
    attribute of that name, and files store those.
    """

    _internal = "kind is_random has_random_count check listed_count expected_count expressions swept in_realization"
    #: Its name in files.
    kind: ClassVar[str]
    #: Whether its edges depend on the seed, and whether their number does.
    is_random = False
    has_random_count = False

    @property
    def expressions(self) -> tuple[PairExpression, ...]:
        return ()

    @property
    def swept(self) -> dict[str, PerRealization]:
        """Its values that differ between realizations, by the names that they have in a result's sweep."""
        return {name: value for each in self.expressions for name, value in each.swept.items()}

    def in_realization(self, number: int) -> Self:
        """The rule with the values that one realization has. Only such a rule can be drawn."""
        return self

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


def _row(value: PerRealization, number: int, what: str) -> Array:
    return np.asarray(rows_for(value.values, np.array([number]), what)[0])


def _numbers(value: Any) -> Array:
    return np.asarray(value.values if isinstance(value, PerRealization) else value)


def checked_probability(p: Any, what: str) -> float | PerRealization:
    if isinstance(p, str):
        raise InputError(f"{what} is a number; for an expression, write Pairwise(p={p!r})")
    if isinstance(p, PerRealization):
        require_unit(p.unit, NUMBER, what, p)
        if p.values.ndim > 1:
            raise InputError(f"{what} must be one value for each realization")
    checked = p if isinstance(p, PerRealization) else scalar(p, NUMBER, what)
    if (outside := (_numbers(checked) < 0) | (_numbers(checked) > 1)).any():
        raise InputError(f"{what} must be from 0 to 1, not {_numbers(checked)[outside][0]:g}")
    return checked


def probability_text(p: Any, parameters: Mapping[str, Any] | None, what: str) -> tuple[str, dict[str, Any]]:
    """A probability in any form as an expression, with its parameters."""
    if not isinstance(parameters, Mapping | None):
        raise InputError(f"parameters must be a dict of names and values, not {shown(parameters)}")
    given = dict(parameters or {})
    if isinstance(p, PerRealization):
        return _PROBABILITY, given | {_PROBABILITY: checked_probability(p, what)}
    return p if isinstance(p, str) else repr(scalar(p, NUMBER, what)), given


class FixedProbability(Wiring):
    """A wiring rule that joins each pair independently with one probability, and no pair twice.

    Parameters
    ----------
    p : float or PerRealization
        The probability, from 0 to 1.
    """

    kind, is_random, has_random_count = "fixed_probability", True, True

    def __init__(self, p: float | PerRealization) -> None:
        self.p: Any = checked_probability(p, "p of FixedProbability")

    @property
    def swept(self) -> dict[str, PerRealization]:
        return {_PROBABILITY: self.p} if isinstance(self.p, PerRealization) else {}

    def in_realization(self, number: int) -> Self:
        return self._changed(p=float(_row(self.p, number, "p of FixedProbability"))) if self.swept else self

    def expected_count(self, sources: int, targets: int) -> float:
        return float(_numbers(self.p).mean()) * sources * targets


def _whole_numbers(given: Any, what: str, most: int) -> Any:
    """One, a list of them, or a sweep of either."""
    if isinstance(given, PerRealization):
        require_unit(given.unit, NUMBER, what, given)
        indices(given.values.reshape(-1), most + 1, what)
        return given
    return indices(given, most + 1, what) if shape_of(given) else whole_number(given, what, 0, most)


def _truth_value(given: Any, what: str) -> bool:
    if not isinstance(given, bool | np.bool_):
        raise InputError(f"{what} must be True or False, not {shown(given)}")
    return bool(given)


class FixedDegree(Wiring):
    """The base of the rules by which each neuron at one end draws a number of partners."""

    _internal = "is_inward"
    is_random = True
    #: Whether it is the targets that draw.
    is_inward: ClassVar[bool]

    def __init__(self, k: Indices | Distribution | PerRealization, *, repeats: bool = True) -> None:
        what = f"k of {type(self).__name__}"
        if isinstance(k, Distribution):
            require_unit(k.unit, NUMBER, what, k)
            require_never_negative(k, NUMBER, what)
        self.k: Any = k if isinstance(k, Distribution) else _whole_numbers(k, what, MOST_NEURONS)
        self.repeats = _truth_value(repeats, f"repeats of {type(self).__name__}")
        self.has_random_count = isinstance(k, Distribution)

    @property
    def swept(self) -> dict[str, PerRealization]:
        return {"degree": self.k} if isinstance(self.k, PerRealization) else {}

    def in_realization(self, number: int) -> Self:
        return self._changed(k=_row(self.k, number, f"k of {self}").astype(np.int64)) if self.swept else self

    def check(self, sources: int, targets: int, what: str) -> None:
        rows, noun = (targets, "target") if self.is_inward else (sources, "source")
        if (shape := self.k.values.shape[1:] if self.swept else np.shape(self.k)) not in ((), (rows,)):
            raise InputError(f"{what}: {self} needs one degree, or one for each {noun} ({rows}), but has {shape[0]}")

    def expected_count(self, sources: int, targets: int) -> float:
        rows = targets if self.is_inward else sources
        return rows and rows * (self.k.typical_size if self.has_random_count else float(_numbers(self.k).mean()))

    def __repr__(self) -> str:
        degree = f"{len(self.k)} degrees" if isinstance(self.k, np.ndarray) and self.k.ndim else shown(self.k)
        return f"{type(self).__name__}({degree}{'' if self.repeats else ', repeats=False'})"


class FixedInDegree(FixedDegree):
    """A wiring rule by which each target draws a fixed number of sources.

    Parameters
    ----------
    k : Indices or Distribution or PerRealization
        The number of synapses onto each target: one for all, one for each, or a distribution whose draws are rounded.
    repeats : bool, default True
        Whether a pair can come up twice.
    """

    kind, is_inward = "fixed_in_degree", True


class FixedOutDegree(FixedDegree):
    """A wiring rule by which each source draws a fixed number of targets.

    Parameters
    ----------
    k : Indices or Distribution or PerRealization
        The number of synapses from each source: one for all, one for each, or a distribution whose draws are rounded.
    repeats : bool, default True
        Whether a pair can come up twice.
    """

    kind, is_inward = "fixed_out_degree", False


class FixedTotal(Wiring):
    """A wiring rule by which each of a fixed number of synapses draws both its ends.

    Parameters
    ----------
    n : int or PerRealization
        The number of synapses.
    repeats : bool, default True
        Whether a pair can come up twice.
    """

    kind, is_random = "fixed_total", True

    def __init__(self, n: int | PerRealization, *, repeats: bool = True) -> None:
        self.n = _whole_numbers(n, "n of FixedTotal", _MOST_SYNAPSES)
        if _numbers(self.n).ndim > isinstance(n, PerRealization):
            raise InputError("n of FixedTotal must be one number, or one for each realization")
        self.repeats = _truth_value(repeats, "repeats of FixedTotal")

    @property
    def swept(self) -> dict[str, PerRealization]:
        return {"total": self.n} if isinstance(self.n, PerRealization) else {}

    def in_realization(self, number: int) -> Self:
        return self._changed(n=int(_row(self.n, number, "n of FixedTotal"))) if self.swept else self

    def expected_count(self, sources: int, targets: int) -> float:
        return float(_numbers(self.n).mean())

    def __repr__(self) -> str:
        return f"FixedTotal({shown(self.n)}{'' if self.repeats else ', repeats=False'})"


class ByDistance(Wiring):
    """A wiring rule that joins each pair independently, with a probability that depends on its distance.

    Both populations need positions from `Network.place` first.

    Parameters
    ----------
    probability : str or float or PerRealization
        A number, or an expression in the distance `d`. For one in other names too, use `Pairwise`.
    within : Length, optional
        The longest distance that is joined. Give it wherever the probability has died away: it saves work.
    parameters : Mapping[str, Scalar or PerRealization], optional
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
        probability: str | float | PerRealization,
        within: Length | None = None,
        parameters: Mapping[str, Scalar | PerRealization] | None = None,
        *,
        tolerance: float = TOLERANCE,
    ) -> None:
        what = "the probability of ByDistance"
        self.tolerance = scalar(tolerance, NUMBER, "tolerance of ByDistance")
        if not 0 <= self.tolerance <= 1e-3:
            raise InputError(f"tolerance of ByDistance must be from 0 to 0.001 (um), not {shown(tolerance)}")
        text, given = probability_text(probability, parameters, what)
        self.probability = PairExpression(text, NUMBER, given, what, self.tolerance)
        if self.probability.is_random:
            raise InputError(f"{what} cannot itself be random: {probability!r}")
        if set(read_of_pair(self.probability.expr)) - {DISTANCE}:
            raise InputError(f"{what} can read only the distance d; write Pairwise(p={probability!r})")
        self.within = np.inf if within is None else scalar(within, MICROMETER, "within of ByDistance")
        if self.within <= 0:
            raise InputError(f"within of ByDistance must be positive, not {shown(within)}")

    @property
    def expressions(self) -> tuple[PairExpression, ...]:
        return (self.probability,)

    def in_realization(self, number: int) -> Self:
        return self._changed(probability=self.probability.in_realization(number))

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
