"""An engine that folds the Plan for another one, and unfolds all that comes back."""

from collections.abc import Callable, Iterator

import numpy as np

from ...base.arrays import Array
from ...plan import Normalization, Receiver, Snapshot
from ...plan.chunks import Chunk
from ..engine import Engine, FailedRows, Fault
from ..storage import StoredPlan
from .fold import Fold
from .plans import folded_plan


class Folding(Engine):
    """To its user it has a row for each realization. Where `choose` gives no fold, it passes everything through."""

    def __init__(self, inner: Engine, choose: Callable[[StoredPlan], Fold | None]) -> None:
        super().__init__(inner.sampling)
        self.inner, self._choose, self.device_name = inner, choose, inner.device_name
        self.fold: Fold | None = None
        #: A row halts as a whole, so realizations that go on beside failed ones need rows of their own.
        self._has_failures = False
        self._is_loaded = False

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
        return f"{self.fold.copies} realizations folded into one, {layout}" if self.fold else layout, sizes

    def _for_inner(self, plan: StoredPlan) -> tuple[Fold | None, StoredPlan]:
        if self._is_loaded and plan is self.plan and self.fold and not self._has_failures:
            return self.fold, self.inner.plan
        if self._has_failures or (fold := self._choose(plan)) is None:
            return None, plan
        return fold, folded_plan(plan, fold, (self.plan, self.inner.plan) if fold == self.fold else None)

    def _load(self, plan: StoredPlan, snapshot: Snapshot) -> None:
        self._has_failures &= snapshot.step > 0
        self._take(plan, snapshot)

    def _take(self, plan: StoredPlan, snapshot: Snapshot) -> None:
        fold, given = self._for_inner(plan)
        self.inner._load(given, fold.folded_snapshot(plan, snapshot) if fold else snapshot)
        self.plan, self.fold, self._is_loaded = plan, fold, True

    def _load_tables(self, plan: StoredPlan) -> None:
        """A value that now differs between realizations, or no longer does, changes the folded code."""
        fold, given = self._for_inner(plan)
        pairs = zip(given.populations, self.inner.plan.populations, strict=True)
        if fold == self.fold and all(new is old or new.code == old.code for new, old in pairs):
            self.inner._load_tables(given)
            self.plan = plan
        else:
            self._take(plan, self.snapshot())

    def release(self) -> None:
        self.inner.release()

    def read(self, population: int, state: int) -> Array:
        values = self.inner.read(population, state)
        return self.fold.unfolded(values) if self.fold else values

    def write(self, population: int, state: int, values: Array) -> None:
        if self.fold:
            values = self.fold.folded(np.broadcast_to(values, (len(values), self.plan.populations[population].size)))
        self.inner.write(population, state, values)

    def pending(self) -> dict[Receiver, Array]:
        return {key: self.fold.unfolded(sums) if self.fold else sums for key, sums in self.inner.pending().items()}

    def spike_history(self) -> dict[int, Array]:
        return self.inner.spike_history()

    def normalize(self, population: int, how: Normalization) -> None:
        self.inner.normalize(population, how)

    def _unfold(self) -> None:
        self._has_failures = True
        self._take(self.plan, self.snapshot())

    def run(self, steps: int, interrupted: Callable[[], bool], failed: FailedRows | None = None) -> Iterator[Chunk]:
        end = self.step + steps
        if self.fold and failed and failed.mask.any():
            self._unfold()
        if fold := self.fold:
            start, reached = self.inner.snapshot() if failed and failed.go_on else None, self.step
            try:
                for chunk in self.inner.run(steps, interrupted):
                    reached = chunk.steps.stop
                    yield fold.unfolded_chunk(self.plan, chunk)
                return
            except Fault as fault:
                if start is None:
                    raise self._unfolded_fault(fault, fold) from None
            # The rows have stopped at different steps, so they are taken again to the end of the last whole chunk.
            self.inner._load(self.inner.plan, start)
            for _ in self.inner.run(reached - start.step, lambda: False):
                pass
            self._unfold()
        yield from self.inner.run(end - self.step, interrupted, failed)

    def _unfolded_fault(self, fault: Fault, fold: Fold) -> Fault:
        """The fault's row has halted at its step, so the first copy that is not finite is the one to name."""
        suspects = np.arange(fold.realizations) // fold.copies == fault.row
        return self.faults(np.full(fold.realizations, fault.steps_done), suspects)[0]
