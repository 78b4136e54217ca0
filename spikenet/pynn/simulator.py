"""What a PyNN script has described so far, and the simulation that runs it.

The script's objects keep their values on the host. The first run declares them in a `Network`. From then on new values
are `set`, and new objects extend the simulation.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from pyNN import common

from ..base.clock import Clock
from ..base.errors import InputError, NumericalError
from ..network.network import Network
from ..result import Result
from ..simulation import Simulation
from ..units import ms
from .courses import NEVER, Course, nearest_steps, next_steps, times_of

#: PyNN writes this into the recordings.
name = "spikenet"
#: Values of one part of the network, by name, each as numbers and a unit.
Values = Mapping[str, tuple[Any, Any]]
#: A longer time series is handed over in pieces, so that a change does not have to replace all of it.
_MOST_TIMES = 2**12


@dataclass
class Declaration:
    """A network that is being declared, or has been."""

    net: Network
    #: The step from which it will run.
    now: int
    #: Whether it is to run from time 0 without this package, which otherwise feeds it between runs.
    is_standalone: bool = False
    names: set[str] = field(default_factory=set)
    #: By part and name, with the step at which each needs its next series.
    courses: dict[tuple[str, str], tuple[Course, int]] = field(default_factory=dict)

    def following(self, part: str, name: str, course: Course) -> Any:
        """The value to declare for something that is to follow a course."""
        value, end = course.series(self.now, self.net.clock.dt, NEVER if self.is_standalone else _MOST_TIMES)
        if self.is_standalone and end != NEVER:
            raise NotImplementedError(f"the {name} of {part!r} changes at too many times to be one time series")
        self.courses[part, name] = course, end
        return value


class Part:
    """Something that adds to the network."""

    #: Whether `setup` has been called since it was made. A part of the new network may then have its name.
    is_stale = False

    def require_current(self, label: str) -> None:
        if self.is_stale:
            raise InputError(f"{label!r} was made before the last setup(), which ended its simulation")

    def declare(self, declaration: Declaration) -> None:
        raise NotImplementedError

    def before_run(self, simulation: Simulation, stop: int) -> None:
        """`stop` is the step at which the run will end."""

    def after_run(self, result: Result) -> None:
        pass

    def restart(self) -> None:
        """Time is about to go back to 0."""


class State(common.control.BaseState):
    """The one simulator that PyNN's functions speak of."""

    mpi_rank, num_processes = 0, 1

    def __init__(self) -> None:
        self.simulation: Simulation | None = None
        self.parts: list[Part] = []
        self.clear(common.control.DEFAULT_TIMESTEP, "auto", "auto", 0, True, {})

    def clear(self, dt: float, min_delay: Any, max_delay: Any, seed: int, exact_times: bool, options: Any) -> None:
        super().__init__()
        self._close()
        self.dt, self.seed, self.reports_given_times = dt, seed, exact_times
        self.options: dict[str, Any] = {"precision": "float64"} | options
        self._progress = self.options.pop("progress", None)
        self._delay_limits = min_delay, max_delay
        #: The shortest and longest delays of each set of synapses, in ms.
        self.delay_ranges: dict[str, tuple[float, float]] = {}
        for part in self.parts:
            part.is_stale = True
        self.parts = []
        self.segment_counter = self.next_id = self.generators = 0
        self._names: set[str] = set()

    def _close(self) -> None:
        if self.simulation:
            self.simulation.close()
        self.simulation, self.step, self.running = None, 0, False
        self._declared: Declaration | None = None
        #: Whether something has been added since the network was declared.
        self.has_grown = False
        #: After a numerical failure, the variables are no longer those of the present step.
        self.has_failed = False

    @property
    def t(self) -> float:
        return float(times_of(self.step, self.dt))

    @property
    def min_delay(self) -> float:
        given = self._delay_limits[0]
        return min((low for low, _ in self.delay_ranges.values()), default=self.dt) if given == "auto" else given

    @property
    def max_delay(self) -> float:
        given = self._delay_limits[1]
        return max([self.min_delay, *(high for _, high in self.delay_ranges.values())]) if given == "auto" else given

    def steps(self, time: float) -> int:
        return int(nearest_steps(time, self.dt))

    def whole_steps(self, interval: float, what: str) -> int:
        return Clock(self.dt).interval(interval, what)

    def new_name(self, wanted: str) -> str:
        """Random numbers follow from names, so these count from the last `setup`, unlike PyNN's default labels."""
        names = (wanted if k == 1 else f"{wanted}#{k}" for k in count(1))
        self._names.add(name := next(each for each in names if each not in self._names))
        return name

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self.has_grown = True

    def holding(self, part: str) -> Simulation | None:
        """The simulation, if that part of the network is already in it."""
        return self.simulation if self._declared and part in self._declared.names else None

    def change(self, part: str, old: Values, new: Values) -> None:
        """Set the values that differ, all or none. A part that is not yet simulated is declared with them later."""
        if (simulation := self.holding(part)) is None:
            return
        with ExitStack() as undoing:
            for name, (value, unit) in new.items():
                if name not in old or np.any(value != old[name][0]):
                    simulation.set(part, name, value * unit)
                    if name in old:
                        undoing.callback(simulation.set, part, name, old[name][0] * unit)
            undoing.pop_all()

    def follow(self, part: str, name: str, course: Course) -> None:
        if self._declared and (simulation := self.holding(part)):
            value, end = course.series(self.step, self.dt, _MOST_TIMES)
            simulation.set(part, name, value)
            self._declared.courses[part, name] = course, end

    def declaration(self, is_standalone: bool) -> Declaration:
        made = Declaration(Network(self.dt * ms), 0 if is_standalone else self.step, is_standalone)
        for part in self.parts:
            part.declare(made)
        net = made.net
        made.names.update(net.populations, net.projections, net.couplings, net.inputs)
        return made

    def _ready(self) -> tuple[Simulation, Declaration]:
        if self.simulation is None or self._declared is None or self.has_grown:
            made = self.declaration(is_standalone=False)
            if self.simulation is None:
                trial = np.random.SeedSequence([self.seed, self.segment_counter]).generate_state(1, np.uint64)
                noise_seed = int(trial[0]) if self.segment_counter else self.seed
                self.simulation = Simulation(made.net, seed=self.seed, noise_seed=noise_seed, **self.options)
                if self.step:
                    self.simulation.seek(self.t * ms)
            else:
                self.simulation.extend(made.net)
            if self.step:  # A series that is declared starts at time 0, and one that is set starts now.
                made.courses = {key: (course, self.step) for key, (course, _) in made.courses.items()}
            self._declared, self.has_grown = made, False
        return self.simulation, self._declared

    def run_until(self, time: float) -> None:
        stop = int(next_steps(time, self.dt))  # PyNN would call again and again for a time that is not reached.
        if not self.next_id:  # Without cells only the clock runs, as it does for a current that is merely recorded.
            self.step = max(self.step, stop)
            return
        simulation, declared = self._ready()
        self.running = True
        while self.step < stop:
            for key, (course, end) in list(declared.courses.items()):
                if end <= self.step:
                    self.follow(*key, course)
            self._run(simulation, min([stop, *(end for _, end in declared.courses.values())]))

    def _run(self, simulation: Simulation, stop: int) -> None:
        for part in self.parts:
            part.before_run(simulation, stop)
        result, earlier = None, simulation.partial_result
        try:
            result = simulation.run((stop - self.step) * self.dt * ms, progress=self._progress)
        except NumericalError:
            self.has_failed = True
            raise
        finally:  # What was recorded before an interruption or a failure is kept.
            if result is None and simulation.partial_result is not earlier:
                result = simulation.partial_result
            if result is not None:
                for part in self.parts:
                    part.after_run(result)
                self.step = self.steps(result.stop)

    def reset(self) -> None:
        for part in self.parts:
            part.restart()
        self._close()
        self.segment_counter += 1


state = State()
