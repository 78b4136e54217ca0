"""The wiring rule whose condition and probability are expressions in the two neurons."""

from collections.abc import Mapping
from typing import Any, Self

from ..base.errors import EquationError, InputError
from ..base.frozen import detached
from ..base.quantities import NUMBER, Unit, shown
from ..values.aliases import Scalar
from ..values.per_realization import PerRealization
from .pair_expression import PairExpression
from .wiring import Wiring, checked_probability, probability_text


class Pairwise(Wiring):
    """A wiring rule that joins the pairs for which a condition holds, each independently with some probability.

    Both are expressions. They can read the indices `i` and `j` within the source and target selections, their sizes
    `N_pre` and `N_post`, the distance `d`, the offsets `dx`, `dy` and `dz` from source to target, and the values that
    the neurons start with, such as `label_pre` and `label_post`. A condition alone can be given to `connect` as text.

    Parameters
    ----------
    condition : str, default "True"
        Which pairs can be joined, such as `"i != j"` or `"label_pre == label_post"`.
    p : str or float or PerRealization, default 1
        The probability. Where an expression gives more than 1 or less than 0, it counts as 1 or 0.
    parameters : Mapping[str, Scalar or PerRealization], optional
        Values of further names in the two expressions.

    Examples
    --------
    >>> net = sn.Network()
    >>> cells = net.population("cells", 4, sn.models.LIFExp())
    >>> ring = net.connect(cells, cells, "i_e", sn.Pairwise("j == (i + 1) % N_post"), weight="(1 + i) * pA")
    >>> band = sn.Pairwise("i != j", p="exp(-(i - j)**2 / width**2)", parameters={"width": 2})
    >>> local = net.connect(cells, cells, "i_i", band, weight=-1 * pA)
    >>> sn.Simulation(net).connections(ring).post.tolist()
    [1, 2, 3, 0]
    """

    _internal = "between"
    kind, is_random, has_random_count = "pairwise", True, True

    def __init__(
        self,
        condition: str = "True",
        p: str | float | PerRealization = 1,
        parameters: Mapping[str, Scalar | PerRealization] | None = None,
    ) -> None:
        if not isinstance(condition, str):
            raise InputError(f"the condition of Pairwise must be text, not {shown(condition)}; a probability is p=")
        self.condition = condition
        self.p: Any = p if isinstance(p, str) else checked_probability(p, "p of Pairwise")
        self._text, self._values = detached(probability_text(self.p, parameters, "p of Pairwise"))
        self.parameters = detached(parameters or {})
        self._expressions: tuple[PairExpression, ...] = ()

    def between(self, of_neurons: Mapping[str, Unit], what: str) -> Self:
        """The rule for neurons that have these names. Only then can its text be parsed."""
        condition, p = (
            PairExpression(text, NUMBER, self._values, f"the {role} of {what}", of_neurons=of_neurons)
            for role, text in (("condition", self.condition), ("probability", self._text))
        )
        if not condition.is_condition:
            raise EquationError(
                f"{what}: {self.condition!r} is not a condition, as 'i != j' and 'active_pre == 1' are; "
                f"for a probability, write Pairwise(p={self.condition!r})"
            )
        is_random = condition.is_random or self.p != 1
        return self._changed(_expressions=(condition, p), is_random=is_random, has_random_count=is_random)

    @property
    def expressions(self) -> tuple[PairExpression, ...]:
        """The condition and the probability."""
        return self._expressions

    def in_realization(self, number: int) -> Self:
        return self._changed(_expressions=tuple(each.in_realization(number) for each in self._expressions))

    def __repr__(self) -> str:
        return f"Pairwise({self.condition!r}{'' if self.p == 1 else f', p={shown(self.p)}'})"
