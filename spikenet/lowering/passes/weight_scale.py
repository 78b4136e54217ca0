"""The quantum in which plastic synapses deliver, and the most that one of them may."""

from collections.abc import Mapping
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ...algebra.expr import Expr, literal, symbols
from ...base.arrays import F32, Array
from ...base.errors import CapacityError
from ...base.state_names import LARGEST_WEIGHT
from ...equations.bound_synapse import BoundSynapse
from ...equations.output_sizes import without_cancelling
from ...equations.symbols import Supplied
from ...equations.synapse import BOUNDS, NO_BOUND, OUTPUT, WEIGHT, largest_of
from ...network.projection import Projection
from ..context import BuildContext
from ..values.exact_weights import bits_of_a_sum
from ..values.fields import Field, evaluate_field

#: A quantum lies this many bits below the most that a spike can deliver. Sums of many inputs leave fewer.
_BITS, _BITS_OF_A_SUM = 40, 54
#: A bound this far above the weights would leave them too few bits. They are then given room to grow this much.
_LOOSE_BOUND, _GROWTH = 2.0**30, 2.0**20
#: An output whose size is only estimated may be this many times larger.
_ROOM = 2.0**10


class WeightScale:
    """Each realization's follows from its own `constants`. Arrays have an entry for each, or one for all."""

    def __init__(
        self,
        projection: Projection,
        model: BoundSynapse,
        constants: Mapping[str, Field],
        most_inputs: Array,
        context: BuildContext,
        output: str = OUTPUT,
    ) -> None:
        """`most_inputs` is the largest number of synapses onto one target."""
        self._projection, self._model, self._constants, self._most_inputs = projection, model, constants, most_inputs
        self._output = output
        self._dt, self._real = context.clock.dt, context.real
        self.bits = np.minimum(_BITS, _BITS_OF_A_SUM - np.frexp(most_inputs)[1])

    @cached_property
    def _bounds(self) -> Array:
        names = BOUNDS if self._model.is_bounded else [LARGEST_WEIGHT]
        return reduce(np.maximum, (abs(self._constants[name].values[0, :, 0]) for name in names))

    def _largest(self, expr: Expr, known: Mapping[str, Field]) -> Array:
        """For each realization. What is not known, such as a random number, counts as 1."""
        fields: dict[Any, Field] = dict.fromkeys(symbols(expr), Field.fixed(1.0)) | dict(known)
        sizes = abs(evaluate_field(expr, fields | {Supplied.DT: Field.fixed(self._dt)}).values)
        return np.where(np.isfinite(sizes), sizes, 0).max(axis=(0, 2))

    def _typical_weights(self) -> Array:
        """The weights as they were given, or what a few spikes make of them, if that is more."""
        constants = self._constants
        rule, units = self._model, self._model.equations.units
        sizes = dict.fromkeys(rule.changing, np.zeros(1)) | {WEIGHT: constants[LARGEST_WEIGHT].values[0, :, 0]}
        for each in rule.statements * 2:  # The second time round, the traces have values.
            if each.target in sizes and (each.adds or each.target not in symbols(each.value)):
                known = {**constants, **{name: Field.fixed(size[:, None]) for name, size in sizes.items()}}
                sizes[each.target] = np.maximum(sizes[each.target], self._largest(each.value, known))
        sizes |= {x: abs(constants[x].values).max(axis=(0, 2)) for x in constants.keys() - BOUNDS}
        drivers = sizes.keys() & symbols(rule.equations.derivatives.get(WEIGHT, literal(0)))
        return reduce(
            np.maximum, (sizes[x] for x in drivers if units[x].dimension == units[WEIGHT].dimension), sizes[WEIGHT]
        )

    @cached_property
    def weight_limits(self) -> Array:
        """The bound on the weights or, if that is loose, what they may grow to."""
        bounds, heaviest = self._bounds, self._constants[LARGEST_WEIGHT].values[0, :, 0]
        if (bounds <= heaviest * _LOOSE_BOUND).all():
            return bounds
        typical = self._typical_weights()
        typical = np.where((typical == 0) & (bounds > NO_BOUND / 2), float(self._projection.unit.size), typical)
        return np.where((bounds > typical * _LOOSE_BOUND) & (typical > 0), typical * _GROWTH, bounds)

    @property
    def is_loose(self) -> bool:
        return bool((self.weight_limits < self._bounds).any())

    @cached_property
    def limits(self) -> Array:
        """The most that one spike may deliver."""
        if (stated := self._constants.get(largest_of(self._output))) is not None:
            return abs(stated.values).max(axis=(0, 2))
        gain = self._model.largest_gain if self._output == OUTPUT else self._model.gain(self._output)
        if gain is not None:
            return self.weight_limits * self._largest(gain, self._constants)
        return self.weight_limits if self._model.is_plain else self._estimated_limits()

    def _estimated_limits(self) -> Array:
        """From the output's own statements, which need have nothing to do with the weight."""
        amounts = self._model.outputs[self._output]
        known = {**self._constants, WEIGHT: Field.fixed(self.weight_limits[:, None])}
        size = reduce(np.add, (self._largest(without_cancelling(each), known) for each in amounts))
        has_room = (self.weight_limits < self._bounds) & all(WEIGHT in symbols(each) for each in amounts)
        return np.where(size > 0, size, 1) * np.where(has_room, 1, _ROOM)

    @cached_property
    def exponents(self) -> Array:
        """Those of the quanta."""
        is_exact, real = self._projection.is_exact, self._real
        bits = bits_of_a_sum(self._projection) - np.frexp(self._most_inputs)[1] if is_exact else self.bits
        (limits, bits), most = np.broadcast_arrays(self.limits, bits), 120 if real == F32 else 900
        exponents = np.frexp(limits)[1] - 1 - bits
        exponents = np.maximum(exponents, -most) if is_exact else exponents
        exponents = np.where(limits > 0, exponents, min(exponents[limits > 0], default=0))
        if not np.isfinite(limits).all() or abs(exponents).max() > most:
            what = f"the weights of {self._projection}"
            raise CapacityError(f"{what} are bounded by {limits.max():.3g}, which {real} cannot scale")
        return exponents

    @property
    def can_exceed(self) -> bool:
        """Whether only a check at each spike keeps the output within its limit."""
        # The check brings a moving weight up to date, which must not depend on the other realizations of the batch.
        moves = WEIGHT in self._model.equations.derivatives
        is_stated = largest_of(self._output) in self._constants
        return self.is_loose or moves or self._model.gain(self._output) is None or is_stated

    def largest_sum(self, exponent: int) -> float:
        """The most that one target can get from a spike in every source, in units of two to this power."""
        return int(self._most_inputs.max()) * float(np.ldexp(self.limits.max() * 1.001, -exponent))
