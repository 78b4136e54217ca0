"""PyNN's standard spike sources. Their `values` are their parameters, with an entry for each cell."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pyNN import errors
from pyNN.standardmodels import cells

from ..base.arrays import Array
from ..equations.neuron import Neuron
from ..network.network import Network
from ..network.source_models import gamma_process
from ..units import Hz, ms
from ..values.distributions import Gamma
from .courses import Course, constant, nearest_steps, one_if_equal, staircases
from .standard import Untranslated


def _require(condition: Any, message: str) -> None:
    if not np.all(condition):
        raise errors.InvalidParameterValueError(message)


class SpikeSourceArray(Untranslated, cells.SpikeSourceArray):
    @staticmethod
    def check(values: Mapping[str, Array]) -> None:
        for each in values["spike_times"]:
            _require(np.isfinite(each.value) & (each.value >= 0), f"spike_times must be 0 or later, not {each.value}")
            _require(np.diff(each.value) >= 0, f"spike_times must be in order, which {each.value} are not")


class RandomSource(Untranslated):
    """It spikes after `start`, up to `start + duration`."""

    def check(self, values: Mapping[str, Array]) -> None:
        for name, each in values.items():
            _require(each.dtype == object or each >= 0, f"{name} of {type(self).__name__} cannot be negative")

    def _courses(self, values: Mapping[str, Array], dt: float) -> dict[str, Course]:
        return {"rate": constant(values["rate"], Hz)}

    def courses(self, values: Mapping[str, Array], dt: float) -> dict[str, Course]:
        """The values of the population that `declare` adds."""
        made = self._courses(values, dt)
        start, stop = (one_if_equal(nearest_steps(values["start"] + x, dt)) for x in (0, values["duration"]))
        return made | {"rate": made["rate"].within(start, stop)}

    def declare(self, net: Network, name: str, values: Mapping[str, Array], **series: Any) -> None:
        """`series` has the values of its `courses`."""
        raise NotImplementedError


class SpikeSourcePoisson(RandomSource, cells.SpikeSourcePoisson):
    def declare(self, net: Network, name: str, values: Mapping[str, Array], **series: Any) -> None:
        net.poisson_source(name, len(values["start"]), **series)


class SpikeSourcePoissonRefractory(RandomSource, cells.SpikeSourcePoissonRefractory):
    """A Poisson process with a dead time. `rate` is its mean rate, with the dead time counted in."""

    def check(self, values: Mapping[str, Array]) -> None:
        super().check(values)
        _require(values["rate"] * values["tau_refrac"] < 1000, "tau_refrac must be shorter than 1/rate")

    def _courses(self, values: Mapping[str, Array], dt: float) -> dict[str, Course]:
        return super()._courses(values, dt) | {"dead_time": constant(nearest_steps(values["tau_refrac"], dt) * dt, ms)}

    def declare(self, net: Network, name: str, values: Mapping[str, Array], **series: Any) -> None:
        model = Neuron(
            "dead_steps : 1",
            {"rate": 0 * Hz, "dead_time": 0 * ms, "dead_share": 0},
            update="dead_steps = max(dead_steps - 1, -1)",
            threshold="dead_steps < 0 and rand() * (1 - rate*dead_time) < rate*dt",
            reset="dead_steps = round(dead_time/dt)",
            start={"dead_steps": "(rand() < dead_share) * ceil(rand() * dead_time/dt)"},
        )
        share = one_if_equal(values["rate"] * values["tau_refrac"] / 1000)  # As in a train that has always run.
        net.population(name, len(values["start"]), model, dead_share=share, **series)


class SpikeSourceGamma(RandomSource, cells.SpikeSourceGamma):
    def check(self, values: Mapping[str, Array]) -> None:
        super().check(values)
        _require(values["alpha"] > 0, "alpha of SpikeSourceGamma must be positive")

    def get_schema(self) -> dict[str, type]:
        return dict.fromkeys(self.default_parameters, float)  # Any order will do, not only a whole one.

    def _courses(self, values: Mapping[str, Array], dt: float) -> dict[str, Course]:
        return {"rate": constant(values["beta"] / values["alpha"], Hz), "order": constant(values["alpha"], 1)}

    def declare(self, net: Network, name: str, values: Mapping[str, Array], **series: Any) -> None:
        net.gamma_source(name, len(values["start"]), **series)


class SpikeSourceInhGamma(RandomSource, cells.SpikeSourceInhGamma):
    """A gamma process with the shape `a` and the scale `b`, in seconds, from each of the times in `tbins` on."""

    def declare(self, net: Network, name: str, values: Mapping[str, Array], **series: Any) -> None:
        """A start value cannot read a time series. A train that has always run is somewhere in a long interval."""
        order = float(np.mean([each.value[0] for each in values["a"]]))
        model, first = gamma_process().extended("first : 1"), Gamma(order + 1, 1 / order)
        net.population(name, len(values["start"]), model, first=first, wait="first * rand()", **series)

    def check(self, values: Mapping[str, Array]) -> None:
        super().check(values)
        for a, b, bins in zip(values["a"], values["b"], values["tbins"], strict=True):
            _require(len(a.value) == len(b.value) == len(bins.value) > 0, "a, b and tbins must have one length")
            _require((a.value > 0) & (b.value > 0), "a and b of SpikeSourceInhGamma must be positive")
            _require(np.diff(bins.value) > 0, "tbins must be in order")

    def _courses(self, values: Mapping[str, Array], dt: float) -> dict[str, Course]:
        lists = [values[name] for name in ("a", "b", "tbins")]
        count = 1 if all(each == column[0] for column in lists for each in column) else None
        shapes, scales, bins = ([each.value for each in column[:count]] for column in lists)
        steps, rates = [nearest_steps(x, dt) for x in bins], [1 / (a * b) for a, b in zip(shapes, scales, strict=True)]
        from_the_start = [np.concatenate([[0], each[1:]]) for each in steps]
        return {"rate": staircases(steps, rates, 0, Hz), "order": staircases(from_the_start, shapes, 1, 1)}
