"""Values that change in time."""

from typing import Any

from ..errors import InputError
from ..frozen import Frozen
from ..quantities import MILLISECOND, scalar, split


class Sampled(Frozen):
    """A rate or parameter that takes the next of `values` after each interval `every`, and keeps the last.

    `values` is indexed [time], [time, neuron] or [realization, time, neuron]; the neuron axis may have length 1.
    The series starts at time 0, or at the current time if it is given to `Simulation.set`.
    """

    def __init__(self, values: Any, every: Any) -> None:
        numbers, self.unit = split(values, "values of Sampled")
        self.every = scalar(every, MILLISECOND, "every of Sampled")
        if not 1 <= numbers.ndim <= 3 or numbers.size == 0:
            raise InputError(
                "values of Sampled must be indexed [time], [time, neuron] or [realization, time, neuron], "
                f"but have shape {numbers.shape}"
            )
        self.per_realization = numbers.ndim == 3
        #: [time, realization, neuron], in inner units
        self.values = numbers.swapaxes(0, 1) if self.per_realization else numbers.reshape(len(numbers), 1, -1)

    def __repr__(self) -> str:
        return f"Sampled({len(self.values)} values in {self.unit}, every {self.every:g} ms)"
