"""What a network does at a period: statements on its cells, and the normalization of weights."""

from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.quantities import MILLISECOND, Unit
from ..equations.sharing import with_shared_draws
from ..equations.system import SHARED
from ..values.per_realization import PerRealization
from .declared import Declared, require_one_time
from .inputs import Input
from .population import Cells, Selection
from .projection import Projection

TIMES = ("every", "start", "stop")


class Periodic(Input):
    """Acts at the times `start`, `start + every`, ... before `stop`, which are the same for all its neurons."""

    def __init__(
        self, name: str, target: Selection, variable: str, times: tuple[Any, ...], **others: tuple[Any, Unit]
    ) -> None:
        given = {each: (time, MILLISECOND) for each, time in zip(TIMES, times, strict=True)}
        if times[-1] is None:
            del given["stop"]
        super().__init__(name, target, variable, given | others)

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        if name in TIMES:
            require_one_time(value, self.describe(name), self.clock if name == "every" else None)


class RegularStatements(Periodic):
    """Statements that some cells run at a period. Its `variable` lists those that they assign."""

    def __init__(self, name: str, target: Selection, text: str, *times: Any) -> None:
        assert isinstance(target.population, Cells)
        equations = target.population.model.equations
        self.text, self.statements = text, with_shared_draws(equations.statements(text, name), equations, name)
        if not self.statements:
            raise InputError(f"{name}: there is no statement that assigns a variable")
        #: The variables that change in the whole population.
        self.shared = equations.flagged[SHARED]
        super().__init__(name, target, ", ".join(self.changes), times)

    @property
    def changes(self) -> list[str]:
        return list(dict.fromkeys(each.target for each in self.statements))


class Normalizing(Periodic):
    """Scales the weights of a plastic projection at a period, so that those of each target add up to `total`."""

    def __init__(self, name: str, projection: Projection, total: Any, *times: Any) -> None:
        self.projection = projection
        super().__init__(name, projection.post, "weights", times, total=(total, projection.unit))

    @property
    def changes(self) -> list[str]:
        return []

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        times = value.values if isinstance(value, PerRealization) else value
        if name in TIMES and isinstance(times, np.ndarray) and len(np.unique(times)) > 1:
            raise InputError(
                f"{self.describe(name)} must be one time for all realizations; only its total can be swept"
            )
