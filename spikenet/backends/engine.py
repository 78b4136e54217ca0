"""What every back end offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..base.arrays import I32, Array, Type
from ..base.errors import CapacityError
from ..base.memory import require_memory
from ..base.state_names import CLOCKS
from ..plan import Normalization, Plan, PlanOutline, Receiver, Snapshot
from ..plan.chunks import Chunk
from .sampling import Sampling
from .sending import Arrivals, SentSpikes, largest_additions, with_arrivals, with_spikes_sent
from .storage import MARGIN, StoredFanout, StoredPlan, largest_sums, longest_lag, receiver_type, stored_fanouts


@dataclass
class Fault(Exception):
    """A variable that was not finite after `steps_done` steps."""

    steps_done: int
    row: int
    population: int
    state: int
    neuron: int
    value: float


@dataclass
class FailedRows:
    """The realizations that have had a fault. They take no more steps, and what is sampled of them means nothing."""

    mask: Array
    #: Whether the others go on after a new fault. If not, it is raised.
    go_on: bool = False
    #: Those that the engine has added.
    faults: list[Fault] = field(default_factory=list)

    def add(self, faults: list[Fault]) -> None:
        self.faults += faults
        self.mask[[fault.row for fault in faults]] = True


def longest_chunk(plan: PlanOutline) -> int:
    """In steps, such that an event fits in 32 bits."""
    return min(2**32 // plan.log_ids, 2**24)


class Engine(ABC):
    """Holds the state of all realizations, and advances it."""

    device_name: str
    schedule: str
    #: Whether the device was seen to round as the reference does.
    bit_exact: bool
    plan: StoredPlan
    step: int
    #: The least width of the receivers' sums.
    narrowest_sums: Type = I32

    def __init__(self, sampling: Sampling | None = None) -> None:
        self.sampling = sampling or Sampling()
        #: The Plan that it was last given, and what it made of that.
        self._given: tuple[Plan, StoredPlan] | None = None

    @property
    def source(self) -> str:
        """The generated kernel, if there is one."""
        return ""

    @abstractmethod
    def _load(self, plan: StoredPlan, snapshot: Snapshot) -> None:
        """Takes up a Plan and a state, whose pending input has an entry for each step of `plan.longest_lag`."""

    @abstractmethod
    def _load_tables(self, plan: StoredPlan) -> None:
        """Takes up a Plan that differs only in its populations' tables, bounds on spikes, and spikes in flight."""

    @abstractmethod
    def release(self) -> None:
        """Frees its memory, until the next `load`."""

    def load(self, plan: Plan, snapshot: Snapshot, sent: Mapping[int, SentSpikes] | None = None) -> None:
        """Takes up another Plan and state.

        `sent` has, by population, the spikes to deliver as if the last step had found them.
        """
        (given, old), sent = self._given or (None, None), sent or {}
        fanouts = (
            old.fanouts if given and old and given.fanouts is plan.fanouts else stored_fanouts(plan, self.sampling)
        )
        # Those sent now and those of the steps to come can meet in one slot, but never through the same synapse.
        most = [
            max(x.most_spikes, int(sent[k].counts.max()) if k in sent else 0) for k, x in enumerate(plan.populations)
        ]
        backlog = {key: max(float(x.max(initial=0)), -float(x.min(initial=0))) for key, x in snapshot.pending.items()}
        type = np.promote_types(receiver_type(plan, fanouts, most, backlog), self._narrowest_for(plan))
        lag = longest_lag(fanouts, snapshot.pending)
        is_same = old and plan is given and (type, lag) == (old.receiver_type, old.longest_lag)
        stored = old if old and is_same else StoredPlan.of(plan, fanouts, type, lag)
        self._load(stored, with_spikes_sent(stored, snapshot, sent))
        self._given, self._most_spikes, self._backlog = (plan, stored), most, backlog
        #: For each population, the most spikes of one neuron that were since sent without a `load`.
        self._most_sent = [0] * len(most)

    def _narrowest_for(self, plan: PlanOutline) -> Type:
        return self.narrowest_sums

    def _most_in_a_slot(self, found: Sequence[int], sent: Sequence[int]) -> list[int]:
        """A spike that is sent can join one that the last step has found."""
        return [max(own, 1) + more for own, more in zip(found, sent, strict=True)]

    def _sums_fit(
        self, plan: PlanOutline, fanouts: Sequence[StoredFanout], most: Sequence[int], backlog: Mapping[Receiver, float]
    ) -> bool:
        """Whether the present receivers are sure to be wide enough."""
        try:
            return receiver_type(plan, fanouts, most, backlog).itemsize <= self.plan.receiver_type.itemsize
        except CapacityError:  # What is really on its way may be less, which `load` finds out.
            return False

    def send(self, sent: Mapping[int, SentSpikes]) -> None:
        """Delivers spikes, given by population, as if the last step had found them."""
        assert self._given is not None
        most_sent = [max(x, int(sent[k].counts.max()) if k in sent else 0) for k, x in enumerate(self._most_sent)]
        most = self._most_in_a_slot(self._most_spikes, most_sent)
        fits = most_sent == self._most_sent or self._sums_fit(self.plan, self.plan.fanouts, most, self._backlog)
        if fits and self.holds_pending:
            self._send(sent)
            self._most_sent = most_sent
        else:
            self.load(self._given[0], self.snapshot(), sent)

    def receive(self, arrivals: Sequence[Arrivals]) -> None:
        """Adds amounts to the pending input, which grows longer or wider if it must."""
        assert self._given is not None
        plan, added = self.plan, largest_additions(arrivals)
        lag = max(plan.longest_lag, *(int(each.steps.max()) + 1 for each in arrivals))
        backlog = self._backlog | {key: self._backlog.get(key, 0) + size for key, size in added.items()}
        most = self._most_in_a_slot(self._most_spikes, self._most_sent)
        if self.holds_pending and lag == plan.longest_lag and self._sums_fit(plan, plan.fanouts, most, backlog):
            self._add_pending(arrivals)
            self._backlog = backlog
            return
        columns = sum(plan.populations[key.population].size for key in plan.receivers)
        require_memory(3 * 8 * len(plan.realizations) * lag * columns, f"input that is on its way for {lag:,} steps")
        snapshot = self.snapshot()
        for key, size in added.items():
            if (largest := size + float(abs(snapshot.pending[key]).max(initial=0))) * MARGIN >= 2**63:
                raise plan.receivers[key].overflow(largest)
        self.load(self._given[0], replace(snapshot, pending=with_arrivals(plan, snapshot.pending, arrivals, lag)))

    def replace_fanouts(self, plan: Plan) -> bool:
        """Takes up a Plan that differs only in its fanouts, if the input that is on its way can stay where it is."""
        old, most = self.plan, self._most_in_a_slot(self._most_spikes, self._most_sent)
        fanouts, backlog = stored_fanouts(plan, self.sampling), largest_sums(old, old.fanouts, most, self._backlog)
        if longest_lag(fanouts, {}) > old.longest_lag or not self._sums_fit(plan, fanouts, most, backlog):
            return False
        self._load_around_pending(stored := StoredPlan.of(plan, fanouts, old.receiver_type, old.longest_lag))
        self._given, self._backlog = (plan, stored), backlog
        return True

    def seek(self, step: int) -> None:
        """Goes to another step with the same state, and drops the pending input and the history of spikes.

        The `CLOCKS` of plastic synapses move along, so that no time passes for them.
        """
        self._seek(step)
        self._backlog, self._most_sent = {}, [0] * len(self._most_sent)

    def _seek(self, step: int) -> None:
        state = [
            {name: values + (step - self.step) if name in CLOCKS else values for name, values in own.items()}
            for own in self._all_state()
        ]
        self._load(self.plan, Snapshot(step, state))

    @property
    def holds_pending(self) -> bool:
        """Whether it has the three methods below, which spare the input on its way a journey to the host and back."""
        return False

    def _send(self, sent: Mapping[int, SentSpikes]) -> None:
        raise NotImplementedError

    def _add_pending(self, arrivals: Iterable[Arrivals]) -> None:
        raise NotImplementedError

    def _load_around_pending(self, plan: StoredPlan) -> None:
        raise NotImplementedError

    def update(self, plan: Plan) -> None:
        """Takes up a Plan with other values but the same receivers, and keeps the state."""
        assert self._given is not None
        given, old = self._given
        pairs = [(a, b) for a, b in zip(old.populations, plan.populations, strict=True) if a is not b]
        fits = given.fanouts is plan.fanouts and all(a.code is b.code or a.code == b.code for a, b in pairs)
        # The bound never falls: a source's earlier spikes may still be on their way.
        most = [max(x.most_spikes, before) for x, before in zip(plan.populations, self._most_spikes, strict=True)]
        may_grow = any(a.largest_delivery < b.largest_delivery or a.synapses is not b.synapses for a, b in pairs)
        if fits and (most != self._most_spikes or may_grow):
            fits = self._sums_fit(plan, old.fanouts, self._most_in_a_slot(most, self._most_sent), self._backlog)
        if not fits:
            self.load(plan, self.snapshot())
            return
        self._load_tables(stored := StoredPlan.of(plan, old.fanouts, old.receiver_type, old.longest_lag))
        self._given, self._most_spikes = (plan, stored), most

    @abstractmethod
    def read(self, population: int, state: int) -> Array:
        """A copy, indexed [realization, neuron]."""

    @abstractmethod
    def write(self, population: int, state: int, values: Array) -> None: ...

    @abstractmethod
    def pending(self) -> dict[Receiver, Array]: ...

    @abstractmethod
    def spike_history(self) -> dict[int, Array]: ...

    @abstractmethod
    def normalize(self, population: int, how: Normalization) -> None: ...

    @abstractmethod
    def run(self, steps: int, interrupted: Callable[[], bool], failed: FailedRows | None = None) -> Iterator[Chunk]:
        """Advance in chunks of a fraction of a second, and stop between two of them if `interrupted()`.

        Raises the earliest `Fault`, after the last chunk that was whole, unless `failed` lets the others go on.
        """

    def details(self) -> tuple[str, dict[str, int]]:
        """How the work is laid out, and the bytes in each buffer."""
        return "one step at a time", {}

    def _all_state(self) -> list[dict[str, Array]]:
        return [
            {name: self.read(number, k) for k, name in enumerate(population.state_names)}
            for number, population in enumerate(self.plan.populations)
        ]

    def snapshot(self) -> Snapshot:
        return Snapshot(self.step, self._all_state(), self.pending(), self.spike_history())

    def faults(self, steps_done: Array, suspects: Array) -> list[Fault]:
        """Each suspect's first, by population, variable and neuron, sorted by time; both arguments are by row."""
        faults: dict[int, Fault] = {}
        for number, population in enumerate(self.plan.populations):
            for state in population.code.checked:
                values = self.read(number, state)
                bad = ~np.isfinite(values) & suspects[:, None]
                for row in np.flatnonzero(bad.any(axis=1)).tolist():
                    neuron = int(bad[row].argmax())
                    faults.setdefault(
                        row, Fault(int(steps_done[row]), row, number, state, neuron, float(values[row, neuron]))
                    )
        return sorted(faults.values(), key=lambda fault: (fault.steps_done, fault.row))
