"""The spikes of some neurons in all realizations, over a time in which they were all recorded."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.memory import require_memory
from ..base.quantities import MILLISECOND, scalar, shown
from ..network.population import Selection
from .recordings import Recordings


class Batch(NamedTuple):
    """The spikes of some realizations, in no order."""

    rows: range
    #: For each spike: its realization within the batch, its place among the neurons, and its step within the window.
    #: That is -1 for a source's spike at the very start of a run, which counts to the first bin.
    places: Array
    columns: Array
    steps: Array


class Trains:
    """The spike trains that an analysis works on."""

    def __init__(
        self, result: Recordings, neurons: Selection | str | None = None, start: Any = None, stop: Any = None
    ) -> None:
        """Checks the neurons and the window. A whole population stands for its neurons that were recorded."""
        if not isinstance(result, Recordings):
            raise InputError(f"expected the Result of a run, not {shown(result)}")
        self._result, self.clock, names = result, result.catalog.clock, result.spiking
        if neurons is None and len(names) > 1:
            raise InputError(f"say whose spikes are meant: {', '.join(names[:20])}")
        result._require_spikes()
        neurons = names[0] if neurons is None else neurons
        self.name, (self._population, self.ids) = str(neurons), result._recorded_ids(neurons)
        self.steps, self.realizations = self._window(start, stop), result.realizations
        if failures := result.catalog.until(self.steps.stop).failures:
            first = min(failures, key=lambda failure: failure.step)
            raise InputError(
                f"{len(failures):,} of these realizations failed, first number {first.realization} at {first.time:g} "
                "ms. Analyse result.select(result.survivors), or give an earlier stop."
            )

    def _window(self, start: Any, stop: Any) -> range:
        clock, spans = self.clock, list[range]()
        for span, ids in self._result.catalog.watches(self._population, self._result.steps):
            if np.isin(self.ids, ids).all():
                spans.append(range(spans.pop().start, span.stop) if spans and spans[-1].stop == span.start else span)
        low, high = (None if x is None else clock.step_at(x, name) for name, x in (("start", start), ("stop", stop)))
        for span in sorted(spans, key=len, reverse=True):
            wanted = range(span.start if low is None else low, span.stop if high is None else high)
            if span.start <= wanted.start < wanted.stop <= span.stop:
                return wanted
        there = ", ".join(f"{clock.time(x.start):g} to {clock.time(x.stop):g} ms" for x in spans) or "no time"
        raise InputError(f"this needs a time in which all of {self.name} were recorded, and they were for {there}")

    @property
    def seconds(self) -> float:
        return float(self.clock.time(len(self.steps))) / 1000

    def width(self, time: Any, what: str) -> int:
        """Converts the width of a bin to steps."""
        steps = self.clock.interval(scalar(time, MILLISECOND, what), what)
        if steps > len(self.steps):
            raise InputError(f"{what}, {shown(time)}, is longer than the {self.seconds * 1000:g} ms at hand")
        return steps

    def batches(self, cells: int = 1) -> Iterator[Batch]:
        """Yields the spikes of a few realizations at a time. The caller makes `cells` values for each of those."""
        catalog, store = self._result.catalog, self._result._stored_spikes
        columns = np.full(catalog.first_ids[-1], -1, np.int32)
        columns[catalog.first_ids[self._population] + self.ids] = np.arange(len(self.ids))
        is_everyone = np.array_equal(columns, np.arange(len(columns)))
        for rows, places, steps, ids in store.batches(self.steps, cells):
            steps -= self.steps.start
            own = ids if is_everyone else columns[ids]
            kept = (own >= 0) & (steps >= 0) & (steps < len(self.steps))
            if self.steps.start == self._result.steps.start:
                opening = np.flatnonzero(steps == -1)
                opening = opening[store.are_wanted(steps[opening] + self.steps.start, ids[opening])]
                kept[opening] = own[opening] >= 0
            yield Batch(rows, places, own, steps) if kept.all() else Batch(rows, places[kept], own[kept], steps[kept])

    def binned(self, width: int, pooled: bool = False) -> Iterator[Array]:
        """Yields counts for a few realizations at a time, as [realization, neuron, bin], without a last, short bin."""
        neurons, bins = 1 if pooled else len(self.ids), len(self.steps) // width
        require_memory(
            24 * neurons * bins, f"{bins:,} bins for {neurons:,} neurons", "Take wider bins or fewer neurons."
        )
        for rows, places, columns, steps in self.batches(neurons * bins):
            cells = (places if pooled else places * neurons + columns) * (bins + 1) + np.maximum(steps, 0) // width
            counts = np.bincount(cells, minlength=len(rows) * neurons * (bins + 1))
            yield counts.reshape(len(rows), neurons, bins + 1)[..., :-1]

    def in_order(self) -> Iterator[tuple[range, Array, Array]]:
        """Yields a few rows at a time with their sorted spikes: the train, `place * neurons + column`, and the step."""
        bits = (len(self.steps) + 1).bit_length()
        for rows, places, columns, steps in self.batches(len(self.ids)):
            trains = places * len(self.ids) + columns
            if (len(rows) * len(self.ids)).bit_length() + bits > 63:
                order = np.lexsort([steps, trains])
                yield rows, trains[order], steps[order]
            else:
                keys = np.sort(trains << bits | steps + 1)
                yield rows, keys >> bits, (keys & (1 << bits) - 1) - 1
