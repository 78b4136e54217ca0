"""The random numbers of noisy currents. Currents into different cells share a layer, so hundreds cost little."""

import numpy as np

from ..base.arrays import Array
from ..units import ms
from .courses import one_if_equal
from .simulator import Declaration, Values, state


class NoiseLayer:
    """A variable of some population, which holds for each cell the present draw of one current."""

    def __init__(self, population: str, size: int, number: int) -> None:
        #: The variable, and the parameter that a pulse raises to the current's standard deviation.
        self.draw, self.size = f"noise_{number}", f"noise_size_{number}"
        self._population, self._name = population, f"{population} noise {number}"
        #: A cell draws in the steps that leave this remainder of its period. The period is 0 if it has no current.
        self._periods, self._remainders = np.zeros(size, np.int64), np.zeros(size, np.int64)

    def has_room(self, indices: Array) -> bool:
        return not self._periods[indices].any()

    def cell_values(self) -> Values:
        """Further parameters of the population."""
        return {
            f"{self.draw}_period": (one_if_equal(np.maximum(self._periods, 1)), 1),
            f"{self.draw}_remainder": (one_if_equal(self._remainders), 1),
        }

    def _timing(self) -> Values:
        return {"every": (np.gcd.reduce(np.gcd(self._periods, self._remainders)) * state.dt, ms)}

    def schedule(self, indices: Array, start: float, interval: float) -> None:
        """These cells draw at `start`, and at whole intervals from it."""
        values, timing, period = self.cell_values(), self._timing(), state.steps(interval)
        self._periods[indices], self._remainders[indices] = period, state.steps(start) % period
        if state.holding(self._name):
            state.change(self._population, values, self.cell_values())
            state.change(self._name, timing, self._timing())

    def declare(self, declaration: Declaration) -> None:
        is_due = f"t_in_timesteps % {self.draw}_period == {self.draw}_remainder"
        statement, every = f"{self.draw} = where({is_due}, randn(), {self.draw})", self._timing()["every"][0] * ms
        declaration.net.run_regularly(self._population, statement, every, name=self._name)
