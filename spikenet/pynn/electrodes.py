"""PyNN's standard current sources."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from pyNN import common, errors
from pyNN.parameters import LazyArray, ParameterSpace, Sequence
from pyNN.standardmodels import electrodes

from ..base.arrays import Array
from ..result import Result
from ..units import Hz, ms, nA
from .courses import FOR_EVER, Course, nearest_steps, staircases, times_of
from .groups import Neurons
from .membranes import INJECTED
from .populations import members
from .simulator import Declaration, Part, Values, state
from .standard import Untranslated

Parameters = Mapping[str, Any]


def _span(values: Parameters) -> tuple[float, float]:
    """Its start and stop in ms, on the grid."""
    start, stop = (min(float(times_of(state.steps(values[x]), state.dt)), FOR_EVER) for x in ("start", "stop"))
    return start, max(start, stop)


def _pulse(amplitude: float, values: Parameters) -> Values:
    start, stop = _span(values)
    return {"amplitude": (amplitude, nA), "start": (start, ms), "width": (stop - start, ms)}


def _is_on(steps: Array, values: Parameters) -> Array:
    return (state.steps(values["start"]) <= steps) & (steps < state.steps(values["stop"]))


def _quantities(values: Values) -> dict[str, Any]:
    return {name: value * unit for name, (value, unit) in values.items()}


class Injection(Part):
    """An electrode's current into some cells of one population."""

    def __init__(self, electrode: "Electrode", group: Neurons, indices: Array) -> None:
        self.electrode, self.group, self.indices = electrode, group, indices
        self.name = state.new_name(f"{type(electrode).__name__}->{group.name}")

    def declare(self, declaration: Declaration) -> None:
        self.electrode._declare(declaration, self.name, self.group.selection(declaration.net, self.indices))

    def change(self, values: Parameters) -> None:
        """The electrode is about to take these values."""
        self.electrode._change(self.name, values)


class Electrode(Untranslated, Part):
    """Its parameters read as plain numbers and arrays. What it gave is worked out from their history."""

    default_parameters: Parameters

    def __init__(self, **parameters: Any) -> None:
        self._injections: list[Injection] = []
        self._is_recorded = False
        #: The parameters from each of some steps on.
        self._history: dict[int, Parameters] = {}
        self._values: Parameters = {}
        self.set_parameters(**{**self.default_parameters, **parameters})
        state.add(self)

    def declare(self, declaration: Declaration) -> None:
        """Its injections do that, which come after their populations."""

    def restart(self) -> None:
        self._history = {0: self._values}

    def get_parameters(self) -> dict[str, Any]:
        return dict(vars(self).get("_values", {}))

    @property
    def parameter_space(self) -> Any:
        """`describe` reads it."""
        return ParameterSpace(self.get_parameters())

    def set_parameters(self, copy: bool = True, **parameters: Any) -> None:
        self.require_current(type(self).__name__)
        values = dict(self._values)
        for name, value in parameters.items():
            if name not in self.default_parameters:
                raise errors.NonExistentParameterError(name, type(self).__name__, list(self.default_parameters))
            if isinstance(self.default_parameters[name], Sequence):
                values[name] = np.array(Sequence(value).value, float)
            else:
                values[name] = float(np.ravel(LazyArray(value, shape=(1,)).evaluate(simplify=True))[0])
        values = self._checked(values)
        for injection in self._injections:
            injection.change(values)
        self._values = values
        if self._is_recorded:
            self._history[state.step] = values

    def _checked(self, values: dict[str, Any]) -> dict[str, Any]:
        if not 0 <= values["start"] <= values["stop"]:
            raise ValueError(f"a current cannot start at {values['start']:g} ms and stop at {values['stop']:g} ms")
        return values

    def _input(self, values: Parameters) -> Values:
        """The values of the input that `_declare` adds."""
        raise NotImplementedError

    def _declare(self, declaration: Declaration, name: str, cells: Any) -> None:
        declaration.net.pulses(cells, INJECTED, name=name, **_quantities(self._input(self._values)))

    def _change(self, name: str, values: Parameters) -> None:
        state.change(name, self._input(self._values), self._input(values))

    def _current(self, steps: Array, values: Parameters) -> Array:
        raise NotImplementedError

    def _injection(self, group: Neurons, indices: Array) -> Injection:
        return Injection(self, group, indices)

    def inject_into(self, cells: Any, location: Any = None) -> None:
        """Inject the current into a population, a view, an assembly or a list of cells."""
        if location is not None:
            raise NotImplementedError("spikenet's cells have one compartment, so a current takes no location")
        self.require_current(type(self).__name__)
        if isinstance(cells, common.BasePopulation | common.Assembly):
            targets = [(group, indices) for group, indices, _ in members(cells)]
        else:
            listed = defaultdict(list)
            for cell in cells if np.iterable(cells) else [cells]:
                if not isinstance(cell, common.IDMixin):
                    raise TypeError(
                        f"a list to inject into holds single cells, not a {type(cell).__name__}; add "
                        "populations and views up to an assembly"
                    )
                listed[cell.parent].append(cell.parent.id_to_index(cell))
            targets = [(next(members(parent))[0], np.unique(indices)) for parent, indices in listed.items()]
        if not all(isinstance(group, Neurons) for group, _ in targets):
            raise TypeError("a current cannot be injected into a spike source")
        for group, indices in targets:
            assert isinstance(group, Neurons)
            self._injections.append(self._injection(group, indices))
            state.add(self._injections[-1])

    def record(self) -> None:
        """Record the current from now on, for `get_data`."""
        if not self._is_recorded:
            self._is_recorded, self._history = True, {state.step: self._values}

    def _get_data(self) -> tuple[Array, Array]:
        self.require_current(type(self).__name__)
        if not self._is_recorded:
            raise errors.NothingToWriteError(f"call record() on this {type(self).__name__} before the run")
        bounds = [*self._history, state.step + 1]
        spans = zip(bounds, bounds[1:], self._history.values(), strict=False)
        current = np.concatenate([self._current(np.arange(first, end), values) for first, end, values in spans])
        return times_of(np.arange(bounds[0], bounds[-1]), state.dt), current


class DCSource(Electrode, electrodes.DCSource):
    def _input(self, values: Parameters) -> Values:
        return _pulse(values["amplitude"], values)

    def _current(self, steps: Array, values: Parameters) -> Array:
        return values["amplitude"] * _is_on(steps, values)


class ACSource(Electrode, electrodes.ACSource):
    @staticmethod
    def _phase_at_zero(values: Parameters) -> float:
        """PyNN's is in degrees, and holds at the start."""
        return 2 * np.pi * ((values["phase"] / 360 - values["frequency"] * _span(values)[0] / 1000) % 1)

    def _input(self, values: Parameters) -> Values:
        start, stop = _span(values)
        made = {name: (values[name], nA) for name in ("amplitude", "offset")} | {
            "start": (start, ms),
            "stop": (stop, ms),
        }
        return made | {"frequency": (values["frequency"], Hz), "phase": (self._phase_at_zero(values), 1)}

    def _declare(self, declaration: Declaration, name: str, cells: Any) -> None:
        declaration.net.sine(cells, INJECTED, name=name, **_quantities(self._input(self._values)))

    def _current(self, steps: Array, values: Parameters) -> Array:
        angle = 2 * np.pi * values["frequency"] * steps * state.dt / 1000 + self._phase_at_zero(values)
        return (values["offset"] + values["amplitude"] * np.sin(angle)) * _is_on(steps, values)


class StepCurrentSource(Electrode, electrodes.StepCurrentSource):
    def _checked(self, values: dict[str, Any]) -> dict[str, Any]:
        """The times move to the grid. Of several that land on one step, the last counts."""
        times, amplitudes = values["times"], values["amplitudes"]
        if len(times) != len(amplitudes):
            raise ValueError(f"{len(times)} times do not fit {len(amplitudes)} amplitudes; use set_parameters for both")
        if not (times >= 0).all() or (np.diff(times) <= 0).any():
            raise ValueError(f"the times of a StepCurrentSource must be 0 or later, and in order, unlike {times}")
        steps = nearest_steps(times, state.dt)
        is_last = np.diff(steps, append=-1) != 0
        return {"times": times_of(steps[is_last], state.dt), "amplitudes": amplitudes[is_last]}

    def _course(self, values: Parameters) -> Course:
        return staircases([nearest_steps(values["times"], state.dt)], [values["amplitudes"]], 0, nA)

    def _declare(self, declaration: Declaration, name: str, cells: Any) -> None:
        amplitude = declaration.following(name, "amplitude", self._course(self._values))
        declaration.net.pulses(cells, INJECTED, name=name, amplitude=amplitude, start=0 * ms, width=FOR_EVER * ms)

    def _change(self, name: str, values: Parameters) -> None:
        state.follow(name, "amplitude", self._course(values))

    def _current(self, steps: Array, values: Parameters) -> Array:
        return self._course(values).at(steps[:, None])[:, 0]


class NoisyInjection(Injection):
    """Each cell draws numbers of its own. Their mean over the cells is what a recording needs."""

    def __init__(self, electrode: "NoisyCurrentSource", group: Neurons, indices: Array) -> None:
        super().__init__(electrode, group, indices)
        self._layer = group.noise_layer(indices)
        self._layer.schedule(indices, electrode.start, electrode.dt)
        self._probe: Any = None
        self.restart()

    def restart(self) -> None:
        self._runs: list[tuple[Result, Any]] = []

    def declare(self, declaration: Declaration) -> None:
        super().declare(declaration)
        net, cells = declaration.net, self.group.selection(declaration.net, self.indices)
        size = _pulse(self.electrode._values["stdev"], self.electrode._values)
        net.pulses(cells, self._layer.size, name=f"{self.name} size", **_quantities(size))
        if self.electrode._is_recorded and not declaration.is_standalone:
            self._probe = net.record(cells, self._layer.draw, mean=True)

    def change(self, values: Parameters) -> None:
        super().change(values)
        old, new = (_pulse(each["stdev"], each) for each in (self.electrode._values, values))
        state.change(f"{self.name} size", old, new)
        self._layer.schedule(self.indices, values["start"], values["dt"])

    def after_run(self, result: Result) -> None:
        if self._probe:
            self._runs.append((result, self._probe))

    def summed_draws(self) -> Array:
        """For each step so far. The draw that is due now has not been made, so the last one stands in."""
        sums = np.zeros(state.step + 1)
        for result, probe in self._runs:
            first, means = state.steps(result.start), result.trace(probe).values[0]
            sums[first : first + len(means)] = means * len(self.indices)
        sums[-1] = sums[max(state.step - 1, 0)]
        return sums


class NoisyCurrentSource(Electrode, electrodes.NoisyCurrentSource):
    def _checked(self, values: dict[str, Any]) -> dict[str, Any]:
        state.whole_steps(values["dt"], "dt of NoisyCurrentSource")
        return super()._checked(values)

    def _input(self, values: Parameters) -> Values:
        return _pulse(values["mean"], values)

    def _injection(self, group: Neurons, indices: Array) -> Injection:
        return NoisyInjection(self, group, indices)

    def record(self) -> None:
        """Record the mean over its targets from now on, for `get_data`."""
        state.has_grown |= not self._is_recorded
        super().record()

    def _current(self, steps: Array, values: Parameters) -> Array:
        noisy = [each for each in self._injections if isinstance(each, NoisyInjection)]
        draws = sum(each.summed_draws()[steps] for each in noisy) / max(sum(len(each.indices) for each in noisy), 1)
        return (values["mean"] + values["stdev"] * draws) * _is_on(steps, values)
