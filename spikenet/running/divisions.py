"""A simulation's realizations in groups that each fit the device. One is on it; the others wait on the host."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ..base.arrays import F32, F64, Array
from ..base.errors import CapacityError
from ..base.memory import require_memory
from ..lowering.code.sources import SpikeTimes
from ..lowering.context import BuildContext
from ..lowering.lowered import Lowered
from ..lowering.passes.capacity import expected_draws
from ..network.network import Network
from ..network.population import SpikeSource
from ..plan import Plan
from .choice import DeviceChoice, FindDrawer
from .division_state import DivisionState
from .loaded_division import LoadedDivision


class Divisions:
    def __init__(self, network: Network, seed: int, precision: str, device: Any, schedule: str) -> None:
        self.network = network
        self.seed = seed
        self.precision = precision
        self._choice = DeviceChoice(device, schedule)
        self._real = F32 if precision == "float32" else F64
        #: That of the division on the device is out of date.
        self._moments: list[DivisionState] = []
        self._awake: tuple[int, LoadedDivision] | None = None

    def __len__(self) -> int:
        return len(self._moments)

    def take(self, moments: list[DivisionState]) -> None:
        """These replace all that it holds."""
        self._moments, self._awake = moments, None

    def moments(self) -> list[DivisionState]:
        if self._awake:
            self._moments[self._awake[0]] = self._awake[1].moment()
        return list(self._moments)

    def origins(self) -> Array:
        return np.concatenate([each.origins for each in self._moments])

    def spans(self) -> Iterator[tuple[range, int]]:
        """Each division's rows and step."""
        first = 0
        for number, each in enumerate(self._moments):
            step = self._awake[1].engine.step if self._awake and self._awake[0] == number else each.step
            yield range(first, first := first + len(each)), step

    def each(
        self, wanted: Callable[[range, int], bool] = lambda rows, step: True
    ) -> Iterator[tuple[range, LoadedDivision]]:
        """Brings those that are `wanted`, by their rows and step, to the device in turn."""
        number = 0
        while number < len(self._moments):
            rows, step = list(self.spans())[number]
            if wanted(rows, step):
                live = self._wake(number)
                yield rows[: len(self._moments[number])], live
            number += 1

    def holding(self, row: int) -> tuple[int, LoadedDivision]:
        """The row's place in its division, and that division."""
        return next((row - rows.start, x) for rows, x in self.each(lambda rows, _: row in rows) if row in rows)

    @property
    def live(self) -> LoadedDivision:
        """Any of them."""
        return self._awake[1] if self._awake else self._wake(0)

    def _wake(self, number: int) -> LoadedDivision:
        if self._awake and self._awake[0] == number:
            return self._awake[1]
        self.take(self.moments())
        while True:
            self.release()
            try:
                self._awake = (number, self._brought(self._moments[number]))
                return self._awake[1]
            except CapacityError:
                if (size := len(self._moments[number])) == 1:
                    raise
            self._moments[number:] = [part for each in self._moments[number:] for part in each.split(-(-size // 2))]

    def _brought(self, moment: DivisionState) -> LoadedDivision:
        return self._choice.load(partial(self._lowered, moment), moment)

    def _lowered(self, moment: DivisionState, find_drawer: FindDrawer, shared: dict[str, Any]) -> Lowered:
        draws = expected_draws(self.network, len(moment))
        context = BuildContext(self.network.clock, self._real, self.seed, moment.origins, find_drawer, draws, shared)
        lowered = Lowered(self.network, context)
        self._require_host_memory(lowered.plan)
        return lowered

    def _require_host_memory(self, plan: Plan) -> None:
        """For the realizations that have yet to start, and will wait on the host."""
        waiting = sum(len(each) for each in self._moments if each.state is None) - len(plan.realizations)
        ring = plan.longest_lag * plan.receiver_type.itemsize
        size = sum(
            x.size * (sum(each.itemsize for each in x.code.state) + x.code.receivers * ring) for x in plan.populations
        )
        require_memory(
            size * waiting, f"the state of {waiting:,} realizations that wait their turn", "Run fewer at a time."
        )

    def restart(self) -> None:
        fresh = [DivisionState(each.realizations, each.origins) for each in self._moments]
        if self._awake:
            number, old = self._awake
            self._moments, self._awake = fresh, (number, LoadedDivision(old.declared, old.engine, fresh[number]))
        else:
            self.take(fresh)

    def change(self, make: Callable[[range, LoadedDivision], None]) -> None:
        """In all divisions or, if one refuses, in none."""
        before = self.moments() if len(self) > 1 else None
        try:
            for rows, live in self.each():
                make(rows, live)
        except BaseException:
            if before:
                self.take(before)
            raise

    def unsent(self) -> dict[str, SpikeTimes]:
        """The spikes that are stamped with the present time of the division that is furthest behind."""
        steps = [step for _, step in self.spans()]
        number = steps.index(min(steps))
        if self._awake and self._awake[0] == number:
            return self._awake[1].opening
        last, sources = self._moments[number], self.network.populations.values()
        due = {x.name: SpikeTimes.of(*x.spikes) for x in sources if isinstance(x, SpikeSource)} | last.schedules
        return {name: each.where(np.equal(each.stamps, last.step)) for name, each in due.items()}

    def release(self) -> None:
        self._awake = None
        if self._choice.engine:
            self._choice.engine.release()
