"""Values that change in time."""

from __future__ import annotations

from ..base.errors import InputError
from ..base.frozen import Frozen
from ..base.quantities import MILLISECOND, scalar, split
from .plain_aliases import Time, Values


class Sampled(Frozen):
    """A time series for a rate or a parameter, which takes each value in turn and then keeps the last.

    It starts at time 0, or at the present time if it is given to `Simulation.set`. A model that has it as a
    parameter can also read it at any time, as `stimulus(t - lag)` or `stimulus(t, column)`.

    Parameters
    ----------
    values : Values
        With their unit, indexed [time], [time, neuron] or [realization, time, neuron]. The neuron axis may have length
        1.
    every : Time
        How long each value holds, a multiple of dt.
    checked : bool, default True
        With False the values may be infinite or NaN, for a model that has `checked=False` too.

    Examples
    --------
    >>> burst = sn.Network().poisson_source("burst", 10, sn.Sampled([5, 80, 5] * Hz, every=20 * ms))
    """

    def __init__(self, values: Values, every: Time, *, checked: bool = True) -> None:
        numbers, self.unit = split(values, "values of Sampled", checked)
        self.every = scalar(every, MILLISECOND, "every of Sampled")
        if not 1 <= numbers.ndim <= 3 or numbers.size == 0:
            raise InputError(
                "values of Sampled must be indexed [time], [time, neuron] or [realization, time, neuron], "
                f"but have shape {numbers.shape}"
            )
        self.per_realization = numbers.ndim == 3
        # [time, realization, neuron], in inner units
        self.values = numbers.swapaxes(0, 1) if self.per_realization else numbers.reshape(len(numbers), 1, -1)

    def __repr__(self) -> str:
        return f"Sampled({len(self.values)} values in {self.unit}, every {self.every:g} ms)"
