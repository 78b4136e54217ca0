"""A simulation's realizations in groups that each fit the device. One is on it; the others wait on the host."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..backends.sampling import Sampling
from ..backends.storage import StoredPlan
from ..base.arrays import F32, F64, Array
from ..base.errors import CapacityError, MustRunApart
from ..base.memory import require_memory
from ..lowering.build import build
from ..lowering.context import BuildContext
from ..lowering.lowered_network import LoweredNetwork
from ..lowering.passes.capacity import expected_draws, lowered_bytes
from ..network.network import Network
from ..network.population import SpikeSource
from ..network.spike_times import SpikeTimes
from ..recordings.failures import Failure, in_order, steps_by_row
from .choice import DeviceChoice
from .division_state import DivisionState
from .loaded_division import LoadedDivision

#: So much is spent on keeping the lowered networks of waiting divisions, which each `get` and each run needs again.
_KEPT_BYTES = 2**28


class Divisions:
    """A division that proves too large for the device is split."""

    def __init__(
        self, network: Network, seed: int, noise_seed: int, precision: str, on_failure: str, device: Any, schedule: str
    ) -> None:
        self.network = network
        self.seed, self.noise_seed = seed, noise_seed
        self.precision, self.on_failure = precision, on_failure
        self._choice = DeviceChoice(device, schedule)
        self._has_spike_sources = any(isinstance(x, SpikeSource) for x in network.populations.values())
        self._real = F32 if precision == "float32" else F64
        #: That of the division on the device is out of date.
        self._states: list[DivisionState] = []
        self._on_device: tuple[int, LoadedDivision] | None = None
        #: The networks as they were declared, with their sizes, by the divisions' origins.
        self._kept: dict[bytes, tuple[LoweredNetwork, float]] = {}

    def __len__(self) -> int:
        return len(self._states)

    def take(self, states: list[DivisionState]) -> None:
        """These replace all that it holds."""
        self._states, self._on_device = states, None

    def states(self) -> list[DivisionState]:
        """Those of all divisions, up to date."""
        if self._on_device:
            self._states[self._on_device[0]] = self._on_device[1].state()
        return list(self._states)

    def origins(self) -> Array:
        return np.concatenate([each.origins for each in self._states])

    def steps(self) -> list[int]:
        """Each division's step."""
        steps = [each.step for each in self._states]
        if self._on_device:
            steps[self._on_device[0]] = self._on_device[1].engine.step
        return steps

    def spans(self) -> Iterator[tuple[range, int]]:
        """Each division's rows and step."""
        first = 0
        for each, step in zip(self._states, self.steps(), strict=True):
            yield range(first, first := first + len(each)), step

    def each(self, wanted: Callable[[range, int], bool] | None = None) -> Iterator[tuple[range, LoadedDivision]]:
        """Brings those that are `wanted`, by their rows and step, to the device in turn."""
        number = first = 0
        while number < len(self._states):
            if wanted is None or wanted(range(first, first + len(self._states[number])), self.steps()[number]):
                division = self._load(number)  # This may split it.
                yield range(first, first + len(self._states[number])), division
            number, first = number + 1, first + len(self._states[number])

    def holding(self, row: int) -> tuple[int, LoadedDivision]:
        """The row's place in its division, and that division."""
        return next((row - rows.start, x) for rows, x in self.each(lambda rows, _: row in rows) if row in rows)

    @property
    def loaded(self) -> LoadedDivision:
        """The division that is on the device or, if none is, the first."""
        return self._on_device[1] if self._on_device else self._load(0)

    def _load(self, number: int) -> LoadedDivision:
        if self._on_device and self._on_device[0] == number:
            return self._on_device[1]
        self.take(self.states())
        while True:
            self.release()
            try:
                self._on_device = (number, self._loaded_from(self._states[number]))
                return self._on_device[1]
            except MustRunApart:
                size = 1
            except CapacityError:
                if len(self._states[number]) == 1:
                    raise
                size = -(-len(self._states[number]) // 2)
            self._states[number:] = [part for each in self._states[number:] for part in each.split(size)]

    def take_apart(self) -> None:
        """Makes each realization a division of its own."""
        self.take([part for each in self.states() for part in each.split(1)])

    def _loaded_from(self, state: DivisionState) -> LoadedDivision:
        division = self._choice.load(partial(self._lowered, state), state)
        self._require_host_memory(division.engine.plan)
        self._keep(state, division.declared)
        return division

    def _keep(self, state: DivisionState, declared: LoweredNetwork) -> None:
        """The first ones stay. Divisions come round in turn, so replacing the oldest would keep none long enough."""
        if (key := state.origins.tobytes()) not in self._kept:
            tables = sum(table.nbytes for population in declared.plan.populations for table in population.tables)
            size = tables + lowered_bytes(self.network, len(state))
            if size + sum(taken for _, taken in self._kept.values()) <= _KEPT_BYTES:
                self._kept[key] = declared, size

    def _lowered(self, state: DivisionState, sampling: Sampling, shared: dict[str, Any]) -> LoweredNetwork:
        sampling.expected_draws = expected_draws(self.network, len(state))
        if kept := self._kept.get(state.origins.tobytes()):
            return kept[0]
        context = BuildContext(self.network.clock, self._real, self.seed, state.origins, shared=shared)
        return build(self.network, replace(context.drawing_with(sampling), noise_seed=self.noise_seed))

    def _require_host_memory(self, plan: StoredPlan) -> None:
        """For the realizations that have yet to start, and will wait on the host."""
        waiting = sum(len(each) for each in self._states if each.state is None) - len(plan.realizations)
        ring = plan.longest_lag * plan.receiver_type.itemsize
        size = sum(
            x.size
            * (
                sum(each.itemsize for each in x.code.state)
                + len(x.code.static_receivers) * ring
                + 8 * len(x.code.plastic_receivers)
            )
            for x in plan.populations
        )
        require_memory(
            size * waiting, f"the state of {waiting:,} realizations that wait their turn", "Run fewer at a time."
        )

    def restart(self, noise_seed: int) -> None:
        self._go_on_from([DivisionState(each.realizations, each.origins) for each in self._states], noise_seed)

    def seek(self, step: int, noise_seed: int) -> None:
        self.change(lambda _, division: division.seek(step))
        if noise_seed != self.noise_seed:
            self._go_on_from(self.states(), noise_seed)

    def _go_on_from(self, fresh: list[DivisionState], noise_seed: int) -> None:
        """With other states of the same divisions. The one on the device keeps its engine."""
        if noise_seed != self.noise_seed:
            self._kept = {}
        if self._on_device:
            number, old = self._on_device
            declared = old.declared
            if noise_seed != self.noise_seed:
                anew = build(self.network, replace(declared.context, noise_seed=noise_seed))
                # An engine keeps the static synapses that it has, if it is given the very same again.
                declared = replace(anew, plan=replace(anew.plan, fanouts=declared.plan.fanouts))
            self._states, self._on_device = fresh, (number, LoadedDivision(declared, old.engine, fresh[number]))
        else:
            self.take(fresh)
        self.noise_seed = noise_seed

    def change(self, make: Callable[[range, LoadedDivision], None]) -> None:
        """In all divisions or, if one refuses, in none."""
        before = self.states() if len(self) > 1 else None
        try:
            for rows, division in self.each():
                make(rows, division)
        except BaseException:
            if before:
                self.take(before)
            raise

    def unsent(self) -> Iterator[tuple[str, Array, Array, Array]]:
        """The spikes that are stamped with the present time of the divisions that are furthest behind.

        For each division and source that has some, it yields the source's name, and their rows, neurons and counts.
        """
        if not self._has_spike_sources:
            return
        spans = list(self.spans())
        now = min(step for _, step in spans)
        for number, (rows, step) in enumerate(spans):
            for name, spikes in self._opening(number).items() if step == now else ():
                if len(spikes.stamps):
                    places, neurons, counts = spikes.entries(len(rows))
                    if failures := self._failures(number):
                        alive = np.isinf(steps_by_row(failures, self._states[number].realizations))[places]
                        places, neurons, counts = places[alive], neurons[alive], counts[alive]
                    yield name, rows.start + places, neurons, counts

    def failures(self) -> tuple[Failure, ...]:
        """Those of all divisions, up to date."""
        found = [failure for number in range(len(self._states)) for failure in self._failures(number)]
        return in_order(found) if found else ()

    def _failures(self, number: int) -> tuple[Failure, ...]:
        is_loaded = self._on_device and self._on_device[0] == number
        return self._on_device[1].failures if self._on_device and is_loaded else self._states[number].failures

    def _opening(self, number: int) -> dict[str, SpikeTimes]:
        if self._on_device and self._on_device[0] == number:
            return self._on_device[1].opening
        state, sources = self._states[number], self.network.populations.values()
        due = state.spike_times or {x.name: x.spikes_of(state.origins) for x in sources if isinstance(x, SpikeSource)}
        return {name: spikes.where(spikes.stamps == state.step) for name, spikes in due.items()}

    def release(self) -> None:
        self._on_device = None
        if self._choice.engine:
            self._choice.engine.release()
