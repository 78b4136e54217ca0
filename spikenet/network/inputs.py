"""Drive that needs no source population."""

from typing import Any

import numpy as np

from ..base.errors import InputError
from ..base.quantities import HERTZ, MILLISECOND, NUMBER, Unit, split, unit_named, whole_number
from ..values import Varying
from ..values.per_realization import PerRealization
from ..values.sampled import Sampled
from .declared import Declared, require_never_negative
from .population import Selection
from .value_set import ValueSet

_PER_AREA, _PER_VOLUME = unit_named("uA/cm**2"), unit_named("uA/cm**3")


class Input(ValueSet):
    """Acts on one name of some cells. Its values can differ between neurons, and be set between runs."""

    _noun, _entry = "input", "value"
    _NEVER_NEGATIVE = ("rate", "start", "width", "period", "count", "interval", "stop", "frequency", "std", "tau")
    #: What its amplitude is multiplied by, to be in the unit of its variable.
    gain = 1.0

    def __init__(self, name: str, target: Selection, variable: str, values: dict[str, tuple[Any, Unit]]) -> None:
        super().__init__(name, len(target), target.population.clock)
        self.target, self.variable = target, variable
        self.units = {each: unit for each, (_, unit) in values.items()}
        self.values = {each: self.declare(each, value, len(target)) for each, (value, _) in values.items()}

    @property
    def changes(self) -> list[str]:
        """The variables whose stored values it changes."""
        return [self.variable]

    def check(self, name: str, value: Declared) -> None:
        if name in self._NEVER_NEGATIVE:
            require_never_negative(value, self.units[name], self.describe(name))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class PoissonInput(Input):
    """A private Poisson train for each target; every event adds `weight` to the variable.

    With a number of `sources`, each of them fires at `rate`, and at most once a step.
    """

    def __init__(
        self, name: str, target: Selection, variable: str, rate: Any, weight: Any, sources: Any = None
    ) -> None:
        self.sources = None if sources is None else whole_number(sources, f"sources of input {name!r}", 1, 2**53)
        unit = target.population.units[variable]
        super().__init__(name, target, variable, {"rate": (rate, HERTZ), "weight": (weight, unit)})


class Waveform(Input):
    """It raises a variable or parameter as the equations see it, and leaves the stored value alone."""

    @property
    def changes(self) -> list[str]:
        return []


class Pulses(Waveform):
    """While a pulse is on, the equations see the variable or parameter raised by `amplitude`.

    With an `interval` there is only one pulse, which comes that long after the last of the train would have. With
    `rounds_width` every pulse lasts the same whole number of steps; otherwise each edge goes to the nearest step.
    """

    #: The values that say when its pulses begin.
    _timing = ("start", "period", "count", "interval")

    def __init__(
        self,
        name: str,
        target: Selection,
        variable: str,
        amplitude: Any,
        times: dict[str, Any],
        count: Any,
        rounds_width: bool = False,
    ) -> None:
        self.rounds_width = rounds_width
        values = {each: (time, MILLISECOND) for each, time in times.items() if time is not None}
        if count is not None:
            if "period" not in values:
                raise InputError(f"input {name!r} has a count, so it needs a period")
            values["count"] = (count, NUMBER)
        unit, surface_to_volume = target.population.units[variable], target.population.surface_to_volume
        if surface_to_volume and unit.dimension == _PER_AREA.dimension:
            given = amplitude.unit if isinstance(amplitude, Varying) else split(amplitude, f"amplitude of {name!r}")[1]
            if given.dimension == _PER_VOLUME.dimension:
                unit, self.gain = _PER_VOLUME, 1 / surface_to_volume
        super().__init__(name, target, variable, {"amplitude": (amplitude, unit)} | values)

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        value = value.values if isinstance(value, PerRealization) else value
        if isinstance(value, np.ndarray):
            dt = self.target.population.clock.dt
            if name == "count" and (value != np.floor(value)).any():
                raise InputError(f"{self.describe(name)} must be a whole number, not {value}")
            too_short = value < dt * (1 - 1e-6) if name == "period" else (value > 0) & (value < dt / 2)
            if name in ("period", "width") and too_short.any():
                raise InputError(f"{self.describe(name)} is {value.min():g} ms, less than a step of {dt:g} ms")


def _span(start: Any, stop: Any) -> dict[str, tuple[Any, Unit]]:
    return {each: (time, MILLISECOND) for each, time in (("start", start), ("stop", stop)) if time is not None}


class Sine(Waveform):
    """Adds `offset + amplitude * sin(2*pi*frequency*t + phase)` from `start` to `stop`."""

    def __init__(
        self,
        name: str,
        target: Selection,
        variable: str,
        amplitude: Any,
        frequency: Any,
        phase: Any,
        offset: Any,
        start: Any,
        stop: Any,
    ) -> None:
        unit = target.population.units[variable]
        values = {"amplitude": (amplitude, unit), "frequency": (frequency, HERTZ), "phase": (phase, NUMBER)}
        values["offset"] = (unit.attach(0) if offset is None else offset, unit)
        super().__init__(name, target, variable, values | _span(start, stop))

    def check(self, name: str, value: Declared) -> None:
        super().check(name, value)
        if name == "frequency" and isinstance(value, Sampled):
            raise InputError(f"{self.describe(name)} cannot be Sampled, since the wave would jump; sample its phase")


class OrnsteinUhlenbeck(Waveform):
    """Adds Gaussian noise with the correlation time `tau` from `start` to `stop`, of its own to each target."""

    def __init__(
        self, name: str, target: Selection, variable: str, mean: Any, std: Any, tau: Any, start: Any, stop: Any
    ) -> None:
        unit = target.population.units[variable]
        values = {"mean": (unit.attach(0) if mean is None else mean, unit), "std": (std, unit)}
        super().__init__(name, target, variable, values | {"tau": (tau, MILLISECOND)} | _span(start, stop))


class Clamp(Input):
    """Holds a variable at `value` from `start` to `stop`."""

    def __init__(self, name: str, target: Selection, variable: str, value: Any, start: Any, stop: Any) -> None:
        values = {"value": (value, target.population.units[variable])}
        super().__init__(name, target, variable, values | _span(start, stop))
