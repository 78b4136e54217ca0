"""The wiring of plastic synapses, as the one buffer that kernels/learning.cl walks."""

from typing import Any

import numpy as np

from ....algebra.sorting import stable_order
from ....base.arrays import I64, U32, Array
from ....base.errors import CapacityError
from ....plan import ACCUMULATE, PRE, Receiver, SpikesInFlight, SynapseIndex
from ....plan.levels import Level
from ...storage import StoredPlan
from .. import structs
from ..codegen.reads import scalar_longs
from ..device.devices import Device
from ..shape import LOOK_AHEAD, WARP, Shape, padded
from .layout import Layout
from .records import Arrangement


def _source_words(synapses: SynapseIndex) -> tuple[int, int]:
    """The first source, and how many words have a bit for each from there on."""
    return (int(synapses.sources.min()), int(np.ptp(synapses.sources)) // 32 + 1) if len(synapses.sources) else (0, 0)


def _bitmap_words(synapses: SynapseIndex, arranged: Arrangement) -> int:
    return arranged.ownership.parts * len(synapses.distinct_delays) * _source_words(synapses)[1]


def synapse_index_bytes(plan: StoredPlan, layout: Layout) -> int:
    rows = sum(len(x.axons) + _bitmap_words(plan.plastic[k], x) for k, x in layout.arrangements.items())
    sampled = sum(len(trace.neurons) for trace in plan.traces if trace.population in plan.plastic)
    in_flight = sum(len(x.in_flight.turns) for x in plan.plastic.values() if x.in_flight)
    of_post = [(x.delays, each.target_count) for each in plan.plastic.values() for x in each.post_pathways]
    columns = sum(8 * delays.size + 4 * len(np.unique(delays)) * targets for delays, targets in of_post)
    return 12 * plan.plastic_synapses + 8 * rows + 16 * sampled + 20 * in_flight + columns


def _bits(lanes: float, group: int) -> int:
    """The exponent of the power of two that reaches `lanes`, as far as it divides the group."""
    return min(max(int(np.ceil(lanes)) - 1, 0).bit_length(), (group & -group).bit_length() - 1) if group else 0


class SynapseIndexTables:
    """Builds that buffer: a PlasticHeader, and then each projection's rows and columns."""

    def __init__(self, device: Device, plan: StoredPlan, layout: Layout, shape: Shape) -> None:
        self._plan, self._layout, self._group = plan, layout, shape.kernel.group
        self._has_warps = shape.kernel.has_ptx
        header, self.plastics = np.zeros(1, structs.HISTORY_LAYOUT), np.zeros(len(plan.plastic), structs.PLASTIC)
        histories = layout.histories
        header[0] = (layout.history_offset, histories.words, layout.learning_parts, shape.window)
        self._pieces: list[tuple[int, Array]] = []
        self._length = (header.nbytes + histories.table.nbytes + self.plastics.nbytes) // 4
        for entry, (number, synapses) in zip(self.plastics, plan.plastic.items(), strict=True):
            for name, value in self._fields(number, synapses, layout.arrangements[number]).items():
                entry[name] = value
        self._pieces.append(
            (0, np.concatenate([array.view(U32) for array in (header, histories.table, self.plastics)]))
        )
        whole = np.zeros(self._length, U32)
        while self._pieces:
            first, piece = self._pieces.pop()
            whole[first : first + piece.size] = piece.reshape(-1)
        self.buffer = device.upload(whole, "the wiring of plastic synapses")
        del self._plan, self._layout

    def _add(self, piece: Array, spare: int = 0) -> int:
        first = padded(self._length, 4)
        self._pieces.append((first, piece))
        self._length = first + piece.size + spare
        if self._length >= 2**32 - 2**10:
            raise CapacityError(f"{self._plan.plastic_synapses:,} plastic synapses need tables of over 2**32 words")
        return first

    def _fields(self, number: int, synapses: SynapseIndex, arranged: Arrangement) -> dict[str, Any]:
        plan, layout, places = self._plan, self._layout, self._layout.histories.places
        count, code = len(synapses.targets), plan.populations[number].code
        targets = synapses.targets[arranged.synapses]
        rows = np.repeat(np.arange(len(arranged.axons), dtype=U32), np.diff(arranged.starts))
        distinct = synapses.distinct_delays
        late, early = np.split(distinct, [np.count_nonzero(distinct == 0) if synapses.jumps else len(distinct)])
        columns = self._columns(targets, synapses.target_count, rows)
        numbers = (k for delivery in code.on(PRE).reduces for k in delivery.receivers)
        receivers = [0 if k is None else layout.column(Receiver(synapses.target, k)) for k in numbers]
        return {
            "population": number,
            "code": layout.populations["code"][number],
            "records": [1 + code.levels.index(level) if level in code.levels else 0 for level in Level],
            "scalar_longs": scalar_longs(plan.populations[number].code),
            "first_delays": (min(late, default=0), min(early, default=0)),
            "source_history": places[synapses.source],
            "target_history": places[synapses.target],
            "delay_list": self._add(distinct),
            "delays": len(distinct),
            "late_delays": len(late),
            "late_column": receivers[0],
            "early_column": receivers[1],
            **self._teams(count / max(len(arranged.axons), 1), max(len(late), len(early))),
            "further_columns": self._add(np.array(receivers[2:], U32)),
            "targets": self._add(targets),
            **columns,
            "post_pathways": self._post_pathways(synapses, arranged, rows, columns),
            "sampled": self._sampled(number, arranged, rows, targets),
            "in_flight": self._in_flight(synapses.in_flight, arranged, rows) if synapses.in_flight else 0,
            **self._rows(synapses, arranged),
            **self._modulation(synapses),
            "owned": self._owned(synapses, arranged) if synapses.modulator or code.on(ACCUMULATE).writes else 0,
        }

    def _columns(self, owners: Array, count: int, rows: Array) -> dict[str, int]:
        """`owners` says for each synapse to which of `count` columns it belongs."""
        order, lengths = stable_order(owners), np.bincount(owners, minlength=count)
        columns = np.empty((len(owners), 2), U32)
        columns[:, 0] = np.arange(len(owners))[order] if isinstance(order, slice) else order
        columns[:, 1] = rows[order]
        return {
            "column_bits": _bits(len(owners) / max(int(np.count_nonzero(lengths)), 1), self._group),
            "column_starts": self._add(np.concatenate([[0], np.cumsum(lengths)])),
            "columns": self._add(columns, 2 * LOOK_AHEAD),
        }

    def _post_pathways(self, synapses: SynapseIndex, arranged: Arrangement, rows: Array, whole: dict[str, int]) -> int:
        """Pathways whose delays divide the synapses alike share their columns. One delay takes the `whole` ones."""
        known: list[tuple[Array, dict[str, int]]] = [(np.zeros((), np.int64), whole)]
        pathways, count = [], synapses.target_count
        for _, delays, first, end in synapses.post_pathways:
            distinct = np.unique(delays)
            places = np.searchsorted(distinct, delays)
            if (columns := next((x for other, x in known if np.array_equal(other, places)), None)) is None:
                columns = self._columns(
                    (places * count + synapses.targets)[arranged.synapses], len(distinct) * count, rows
                )
                known.append((places, columns))
            entry = np.zeros(1, structs.POST_PATHWAY)
            for name, value in dict(
                columns, first=first, end=end, delay_list=self._add(distinct), delays=len(distinct)
            ).items():
                entry[name] = value
            pathways.append(self._add(entry.view(U32)))
        return self._add(np.array(pathways, U32))

    def _teams(self, row_length: float, delays: int) -> dict[str, int]:
        """Enough lanes for most rows at once, and as many teams for each delay as that leaves."""
        warp = _bits(WARP, self._group) if self._has_warps else 0
        row_bits = min(_bits(1.3 * row_length, self._group), warp or 31)
        for_each_delay = _bits(self._group, self._group) - _bits(delays, self._group)
        return {"row_bits": row_bits, "sharing_bits": max(max(for_each_delay, warp) - row_bits, 0)}

    def _rows(self, synapses: SynapseIndex, arranged: Arrangement) -> dict[str, int]:
        sources, first, words = synapses.sources[arranged.axons], *_source_words(synapses)
        delays = np.searchsorted(synapses.distinct_delays, synapses.delays[arranged.axons])
        places = (arranged.parts * len(synapses.distinct_delays) + delays) * words + (sources - first) // 32
        bitmap = np.zeros((_bitmap_words(synapses, arranged), 2), U32)
        firsts = np.flatnonzero(np.diff(places, prepend=-1))
        bitmap[places[firsts], 0] = np.add.reduceat(1 << (sources - first) % 32, firsts)
        bitmap[places[firsts], 1] = firsts
        rows = np.stack([arranged.starts, np.append(sources, 0)], axis=1)
        return {"first_source": first, "words": words, "bitmap": self._add(bitmap), "rows": self._add(rows)}

    def _by_part(self, arranged: Arrangement, targets: Array, entries: Array) -> Array:
        """Adds the entries in the order of their targets' parts, and returns the bounds of each part's, in entries."""
        parts, width = arranged.ownership.of(targets), entries.shape[1]
        first = self._add(entries[stable_order(parts)]) // width
        return first + np.concatenate([[0], np.cumsum(np.bincount(parts, minlength=arranged.ownership.parts))])

    def _owned(self, synapses: SynapseIndex, arranged: Arrangement) -> int:
        targets = np.arange(synapses.target_count)
        return self._add(self._by_part(arranged, targets, targets[:, None]))

    def _modulation(self, synapses: SynapseIndex) -> dict[str, int]:
        if synapses.modulator is None:
            return {}
        population, neurons = synapses.modulator
        mask = np.zeros(self._plan.populations[population].size, U32)
        mask[neurons] = 1
        return {"modulator": self._layout.histories.places[population], "modulating": self._add(mask)}

    def _in_flight(self, spikes: SpikesInFlight, arranged: Arrangement, rows: Array) -> int:
        """The table and the entries of kernels/plastic_in_flight.cl."""
        places = np.empty(len(rows), U32)
        places[arranged.synapses] = np.arange(len(places))
        own, turns, parts = places[spikes.synapses], spikes.turns - 2 * spikes.since, arranged.ownership.parts
        columns = [turns, own, rows[own], spikes.first_repeats, spikes.first_repeats + spikes.counts]
        owners = spikes.rows * parts + arranged.parts[rows[own]]
        first = self._add(np.stack(columns, axis=1, dtype=U32, casting="unsafe")[stable_order(owners)])
        ends = np.cumsum(np.bincount(owners, minlength=len(self._plan.realizations) * parts))
        head = [*np.array([spikes.since], I64).view(U32), turns.max(initial=-1) + 1, first, 0]
        return self._add(np.concatenate([head, ends]))

    def _sampled(self, number: int, arranged: Arrangement, rows: Array, targets: Array) -> int:
        """For each trace and part, where its entries of (synapse, row, target, column) lie."""
        traces, bounds = [trace for trace in self._plan.traces if trace.population == number], [np.empty(0, int)]
        places = np.empty(len(rows) * bool(traces), U32)
        places[arranged.synapses if traces else slice(None)] = np.arange(len(places))
        for trace in traces:
            own = places[trace.neurons]
            entries = np.stack([own, rows[own], targets[own], np.arange(len(own))], axis=1, dtype=U32, casting="unsafe")
            bounds.append(self._by_part(arranged, targets[own], entries))
        return self._add(np.concatenate(bounds))
