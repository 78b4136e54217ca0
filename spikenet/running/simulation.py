"""The simulation: a network made ready on a device."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ..algebra.expr import F32, F64, Array
from ..backends.engine import Fault
from ..clock import LAST_STEP
from ..equations.text import normal_name
from ..errors import InputError, NumericalError, UnknownNameError
from ..lowering.lowered import Lowered, expected_draws
from ..lowering.nearby import positions_of
from ..lowering.setting import Setting
from ..memory import require_memory
from ..network.coupling import Coupling, SomeJunctions
from ..network.inputs import Input
from ..network.network import Network, Part
from ..network.population import Cells, Selection, SpikeSource, indices
from ..network.projection import Connections, Weighted
from ..quantities import MILLISECOND, scalar, shown, whole_number
from ..results.catalog import catalog_of, realization_row
from ..results.collector import Collector
from ..results.result import Result
from .attendance import Attendance
from .choice import check_schedule, choose_engine, find_drawer
from .live import Live
from .summary import Summary, summary_of

_MOST_REALIZATIONS = 2**24


def _realization_numbers(given: int | Sequence[int] | Array) -> Array:
    if not isinstance(given, Sequence) and not np.ndim(given):
        return np.arange(whole_number(given, "realizations", 1, _MOST_REALIZATIONS))
    numbers = indices(given, 2**32, "realizations")
    if not len(numbers) or len(np.unique(numbers)) < len(numbers):
        raise InputError(f"realizations must list at least one number, and none twice, not {shown(given)}")
    return numbers


class Simulation:
    """Holds the state of a network in many realizations, which share the wiring and have their own random numbers.

    `realizations` is a count, or a list of realization numbers. `device` is "auto", "cpu", "gpu", "reference", part
    of a device's name, or a PyOpenCL device. Neither it nor `schedule` changes any result.
    """

    def __init__(
        self,
        network: Network,
        realizations: int | Sequence[int] | Array = 1,
        *,
        seed: int = 0,
        device: Any = "auto",
        precision: str = "float32",
        schedule: str = "auto",
    ) -> None:
        if not isinstance(network, Network):
            raise InputError(f"Simulation needs a Network, not {shown(network)}")
        if not isinstance(precision, str) or precision not in ("float32", "float64"):
            raise InputError(f"precision must be 'float32' or 'float64', not {precision!r}")
        check_schedule(schedule)
        self.network, self.precision = network.frozen(), precision
        self.seed, self.realizations = whole_number(seed, "seed", 0, 2**128), _realization_numbers(realizations)
        self._clock = network.clock
        real = F32 if precision == "float32" else F64
        drawer, draws = cache(partial(find_drawer, device, real)), expected_draws(network, len(self.realizations))
        lowered = Lowered(self.network, Setting(self._clock, real, self.seed, self.realizations, drawer, draws))
        self._live = Live(lowered, choose_engine(lowered.plan, device, schedule))
        self._catalog = catalog_of(lowered)
        #: What the last run had recorded, if Ctrl-C or a NaN stopped it.
        self.partial_result: Result | None = None
        self._failure: str | None = None

    @property
    def t(self) -> Any:
        """The present time, with its unit."""
        return MILLISECOND.attach(self._clock.time(self._live.engine.step))

    @property
    def device(self) -> str:
        return self._live.engine.device_name

    @property
    def schedule(self) -> str:
        return self._live.engine.schedule

    @property
    def source(self) -> str:
        """The generated OpenCL C."""
        return self._live.engine.source

    def summary(self) -> Summary:
        """What runs where and how, and the memory that each buffer takes."""
        return summary_of(self._live.engine)

    def positions(self, neurons: Selection | str) -> Array:
        """In µm, indexed [neuron, axis]."""
        return positions_of(self.network.select(neurons), self._live.lowered.setting)

    def run(self, duration: Any, *, progress: bool | None = None) -> Result:
        """Go on for `duration`, rounded to whole steps, and return what was recorded meanwhile.

        A progress bar appears once a run proves long, unless `progress` says otherwise.
        """
        if self._failure:
            raise NumericalError(f"this simulation cannot go on: {self._failure}")
        engine, length = self._live.engine, scalar(duration, MILLISECOND, "the duration")
        count = int(self._clock.steps(length, "the duration", LAST_STEP - engine.step))
        if length and not count:
            raise InputError(f"the duration, {shown(duration)}, is less than half a step of {self._clock.dt:g} ms")
        steps = range(engine.step, engine.step + count)
        collector, self.partial_result = Collector(self._catalog, engine, steps), None
        with Attendance(self._clock, steps, progress) as attendance:
            if count and len(opening := self._live.send_opening_spikes()):
                collector.add_opening_spikes(opening)
            try:
                self._failure = "a run was broken off within a step"
                for chunk in engine.run(count, attendance.interrupted):
                    collector.add(chunk)
                    attendance.reached(chunk.steps.stop)
                self._failure = None
            except Fault as fault:
                self._failure = self._describe(fault)
                raise NumericalError(self._failure) from None
            finally:
                if self._failure or attendance.interrupted():
                    self.partial_result = collector.result()
        if attendance.interrupted():
            raise KeyboardInterrupt(f"stopped at {self.t:~}; what was recorded is in partial_result")
        return collector.result()

    def _describe(self, fault: Fault) -> str:
        population = self._live.lowered.plan.populations[fault.population]
        place = f"population {population.name!r}, neuron {fault.neuron}"
        if junctions := self._live.lowered.junctions.get(population.name):
            place = f"coupling {population.name!r}, junction {np.argmax(junctions.slots == fault.neuron)}"
        return (
            f"{population.state_names[fault.state]!r} became {'NaN' if np.isnan(fault.value) else 'infinite'} in "
            f"{place}, realization {self.realizations[fault.row]}, at "
            f"{self._clock.time(fault.steps_done):.12g} ms. Check the equations, or try a smaller dt."
        )

    def _find(self, part: Part | str) -> Selection | Weighted | Input:
        found = self.network.find(part)
        if isinstance(found, Coupling | SomeJunctions):
            return self._live.lowered.select(found)
        assert isinstance(found, Selection | Weighted | Input)
        return found

    def get(self, part: Part | str, name: str, *, units: bool = False) -> Any:
        """A variable, formula, parameter or rate, indexed [realization, neuron], in its declared unit.

        For a projection, "weight" or "delay", indexed [realization, synapse] in the order of `connections`.
        """
        found = self._find(part)
        if isinstance(found, Weighted):
            if name not in ("weight", "delay"):
                raise UnknownNameError(f"{found} has a 'weight' and a 'delay', but no {name!r}")
            row, unit = getattr(self.connections(found), name), found.unit if name == "weight" else MILLISECOND
            require_memory(row.nbytes * len(self.realizations), f"a {name} for each realization", "Use connections().")
            values = np.tile(row, (len(self.realizations), 1))
        else:
            owner = found if isinstance(found, Input) else found.population
            readable = owner.model.equations.units if isinstance(owner, Cells) else owner.units
            name = normal_name(str(name)) if normal_name(str(name)) in readable else owner.known_name(name)
            unit = readable[name]
            values = unit.from_inner(self._live.get(found, name))
        return unit.attach(values) if units else values

    def set(self, part: Part | str, name: str, value: Any) -> None:
        """Change a variable, parameter, rate or weight. Takes what could be declared, and what `get` returns.

        Spikes that are already on their way keep the weights that they were sent with.
        """
        found = self._find(part)
        if not isinstance(found, Weighted):
            owner = found if isinstance(found, Input) else found.population
            self._live.set(found, owner.known_name(name), value)
        elif name == "weight":
            self._live.set_weights(found, value)
        else:
            raise UnknownNameError(f"only the 'weight' of {found} can be set, not {name!r}")

    def inject(self, source: Selection | str, ids: Any, times: Any) -> None:
        """Add spikes to a spike source, in all realizations. The times are absolute, and not in the past."""
        chosen, now = self.network.select(source), self._live.engine.step
        if not isinstance(chosen.population, SpikeSource):
            raise InputError(f"population {chosen.population.name!r} is not a spike source")
        neurons, stamps = chosen.population.checked_spikes(ids, times, chosen)
        if (stamps < now).any():
            earliest = self._clock.time(stamps.min())
            raise InputError(f"a spike for {chosen} at {earliest:g} ms is in the past; the time is {self.t:~}")
        self._live.inject(chosen.population, neurons, stamps)

    def connections(self, edges: Weighted | Coupling | str, realization: int | None = None) -> Connections:
        """The edges of a projection, sum or coupling. Those given as `Edges` keep their order.

        For junctions, `weight` is the present conductance.
        """
        found, row = self.network.find(edges), realization_row(self.realizations, realization)
        if isinstance(found, Weighted):
            return self._live.lowered.weighted(found.name).connections()
        if not isinstance(found, Coupling):
            raise InputError(f"{found!r} has no connections")
        junctions = self._live.lowered.junctions[found.name]
        pre, post = (each[junctions.slots].astype(np.int64) for each in junctions.ends())
        g = self.get(found, "g")[row]
        return Connections(found.pre.positions()[pre], found.post.positions()[post], pre, post, g, np.zeros(len(g)))

    def __repr__(self) -> str:
        return f"<Simulation at {self.t:~}: {len(self.realizations)} realization(s), {self.schedule} on {self.device}>"
