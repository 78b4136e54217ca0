"""An engine that bundles the realizations for another one, and takes apart all that comes back."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...base.arrays import Array
from ...plan import Normalization, Receiver, Snapshot
from ...plan.chunks import Chunk
from ..engine import Engine, FailedRows, Fault
from ..sending import Arrivals, SentSpikes
from ..storage import StoredPlan
from .bundles import Bundles
from .plans import bundled_plan

#: From a run's first fault on, each realization has a row of its own for so many steps. Each further one doubles them.
_STEPS_APART = 64


class Bundling(Engine):
    """To its user it has a row for each realization. Where `choose` gives no bundles, it passes everything through."""

    def __init__(self, inner: Engine, choose: Callable[[StoredPlan], Bundles | None]) -> None:
        super().__init__(inner.sampling)
        self.inner, self._choose, self.device_name = inner, choose, inner.device_name
        self.bundles: Bundles | None = None
        #: Has the state of the absent realizations, if there are any.
        self._held: Snapshot | None = None

    @property
    def step(self) -> int:  # type: ignore[override]
        return self.inner.step

    @property
    def schedule(self) -> str:  # type: ignore[override]
        return self.inner.schedule

    @property
    def bit_exact(self) -> bool:  # type: ignore[override]
        return self.inner.bit_exact

    @property
    def source(self) -> str:
        return self.inner.source

    def details(self) -> tuple[str, dict[str, int]]:
        layout, sizes = self.inner.details()
        if self.bundles:
            layout = f"bundles of {self.bundles.copies} realizations that run as one, {layout}"
        return layout, sizes

    def _for_inner(self, plan: StoredPlan, bundles: Bundles | None) -> StoredPlan:
        if bundles is None:
            return plan
        if bundles != self.bundles:
            return bundled_plan(plan, bundles)
        return self.inner.plan if plan is self.plan else bundled_plan(plan, bundles, self.plan, self.inner.plan)

    def _arrange(self, plan: StoredPlan, snapshot: Snapshot, bundles: Bundles | None) -> None:
        given = bundles.bundled_snapshot(plan, snapshot) if bundles else snapshot
        self.inner._load(self._for_inner(plan, bundles), given)
        self.plan, self.bundles, self._held = plan, bundles, snapshot if bundles and bundles.absent else None

    def _load(self, plan: StoredPlan, snapshot: Snapshot) -> None:
        self._arrange(plan, snapshot, self._choose(plan))

    def _load_tables(self, plan: StoredPlan) -> None:
        """A value that now differs between realizations, or no longer does, changes the bundled code."""
        if self._choose(plan) == self.bundles:
            given = self._for_inner(plan, self.bundles)
            pairs = zip(given.populations, self.inner.plan.populations, strict=True)
            if all(new is old or new.code == old.code for new, old in pairs):
                self.inner._load_tables(given)
                self.plan = plan
                return
        self._load(plan, self.snapshot())

    @property
    def holds_pending(self) -> bool:
        return self.bundles is None and self.inner.holds_pending

    def _send(self, sent: Mapping[int, SentSpikes]) -> None:
        self.inner._send(sent)

    def _add_pending(self, arrivals: Iterable[Arrivals]) -> None:
        self.inner._add_pending(arrivals)

    def _seek(self, step: int) -> None:
        if self._held:
            super()._seek(step)
        else:
            self.inner._seek(step)

    def _load_around_pending(self, plan: StoredPlan) -> None:
        self.inner._load_around_pending(plan)
        self.plan = plan

    def release(self) -> None:
        self._held = None
        self.inner.release()

    def read(self, population: int, state: int) -> Array:
        values, name = self.inner.read(population, state), self.plan.populations[population].state_names[state]
        held = self._held.state[population][name] if self._held else None
        return self.bundles.unbundled(values, held) if self.bundles else values

    def write(self, population: int, state: int, values: Array) -> None:
        about = self.plan.populations[population]
        if self._held:
            self._held.state[population][about.state_names[state]][:] = values
        if self.bundles:
            values = self.bundles.bundled(np.broadcast_to(values, (len(values), about.size)))
        self.inner.write(population, state, values)

    def pending(self) -> dict[Receiver, Array]:
        pending, held, bundles = self.inner.pending(), self._held.pending if self._held else {}, self.bundles
        return {key: bundles.unbundled(sums, held.get(key)) for key, sums in pending.items()} if bundles else pending

    def spike_history(self) -> dict[int, Array]:
        return self.inner.spike_history()

    def normalize(self, population: int, how: Normalization) -> None:
        self.inner.normalize(population, how)

    def _leave_out(self, failed: FailedRows | None) -> None:
        """Bundles the realizations that have not failed, if the Plan is one to bundle."""
        absent = tuple(np.flatnonzero(failed.mask).tolist()) if failed else ()
        if absent or self._held:
            bundles = self._choose(self.plan) if len(absent) < len(self.plan.realizations) else None
            if (bundles := bundles and replace(bundles, absent=absent)) != self.bundles:
                self._arrange(self.plan, self.snapshot(), bundles)

    def _run_bundled(self, bundles: Bundles, end: int, interrupted: Callable[[], bool]) -> Iterator[Chunk]:
        for chunk in self.inner.run(end - self.step, interrupted):
            yield bundles.own_chunk(self.plan, chunk)

    def run(self, steps: int, interrupted: Callable[[], bool], failed: FailedRows | None = None) -> Iterator[Chunk]:
        """A bundle halts as a whole. To let the others go on, the steps around a fault are taken without bundles."""
        end, apart = self.step + steps, _STEPS_APART
        while self.step < end and not interrupted():
            self._leave_out(failed)
            if (bundles := self.bundles) is None:
                yield from self.inner.run(end - self.step, interrupted, failed)
                return
            start, reached = self.inner.snapshot() if failed and failed.go_on else None, self.step
            try:
                for chunk in self._run_bundled(bundles, end, interrupted):
                    reached = chunk.steps.stop
                    yield chunk
                return
            except Fault as fault:
                if start is None:
                    raise self._unbundled_fault(fault, bundles) from None
                last_sound = fault.steps_done - 1
            # The bundles have halted at different steps, so they start again, and what was handed over is dropped.
            self.inner._load(self.inner.plan, start)
            for _ in self.inner.run(reached - start.step, lambda: False):
                pass
            yield from self._run_bundled(bundles, last_sound, interrupted)
            if not interrupted():
                self._arrange(self.plan, self.snapshot(), None)
                yield from self.inner.run(min(apart, end - self.step), interrupted, failed)
                apart *= 2

    def _unbundled_fault(self, fault: Fault, bundles: Bundles) -> Fault:
        """The fault's bundle has halted at its step, so its first member that is not finite is the one to name."""
        suspects = np.isin(np.arange(bundles.realizations), bundles.members[fault.row])
        return self.faults(np.full(bundles.realizations, fault.steps_done), suspects)[0]
