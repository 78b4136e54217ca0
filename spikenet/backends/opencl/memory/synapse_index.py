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
from ..shape import LONGEST_WINDOW, LOOK_AHEAD, WARP, Shape, padded
from .arrangement import Arrangement, DeviceTable, Table
from .device_arrangement import DeviceArrangement
from .layout import Layout


def synapse_index_bytes(plan: StoredPlan, layout: Layout) -> int:
    size = 0
    for number, arrangements in layout.arrangements.items():
        sampled = sum(len(trace.neurons) for trace in plan.traces if trace.population == number)
        for synapses, arranged in zip(plan.plastic[number].variants, arrangements, strict=True):
            size += 12 * len(synapses.targets) + 8 * (arranged.row_count + arranged.bitmap_words) + 16 * sampled
            size += 20 * len(synapses.in_flight.turns) if synapses.in_flight else 0
            for pathway in synapses.post_pathways:
                size += 8 * pathway.delays.size + 4 * len(np.unique(pathway.delays)) * synapses.target_count
    return size


def _bits(lanes: float, group: int) -> int:
    """The exponent of the power of two that reaches `lanes`, as far as it divides the group."""
    return min(max(int(np.ceil(lanes)) - 1, 0).bit_length(), (group & -group).bit_length() - 1) if group else 0


class SynapseIndexTables:
    """Builds that buffer: a PlasticHeader, and then each projection's rows and columns.

    If the realizations differ in their edges, each has a header of its own, which points to its rows and columns.
    """

    def __init__(self, device: Device, plan: StoredPlan, layout: Layout, shape: Shape) -> None:
        self._plan, self._layout, self._group = plan, layout, shape.kernel.group // shape.kernel.crews
        self._has_warps = shape.kernel.has_ptx
        rows, histories = max(map(len, layout.arrangements.values()), default=1), layout.histories
        fields = [("layout", structs.HISTORY_LAYOUT), ("histories", structs.SPIKE_HISTORY, histories.table.shape)]
        header_type = np.dtype([*fields, ("plastics", structs.PLASTIC, (len(plan.plastic),))], align=True)
        headers = np.zeros(rows, header_type)
        stride = header_type.itemsize // 4 * (rows > 1)
        lags = (int(x.lags.min(initial=LONGEST_WINDOW)) for k in layout.calendars for x in plan.plastic[k].variants)
        periods = (shape.window, min(lags, default=1))
        headers["layout"] = (layout.history_offset, histories.words, layout.learning_parts, *periods, stride)
        #: Indexed [realization, projection]; one row can serve all.
        self.plastics, headers["histories"] = headers["plastics"], histories.table
        self._pieces: list[tuple[int, Table]] = [(0, headers.view(U32))]
        self._length = headers.nbytes // 4
        for entries, (number, synapses) in zip(self.plastics.T, plan.plastic.items(), strict=True):
            own = [self._fields(number, *x) for x in zip(synapses.variants, layout.arrangements[number], strict=True)]
            for name in own[0]:
                entries[name] = [each[name] for each in own]
        self._headers, self._first_length = headers, self._length
        self.buffer = self._uploaded(device)
        for arranged in (x for each in layout.arrangements.values() for x in each if isinstance(x, DeviceArrangement)):
            arranged.release_lists()
        del self._plan, self._layout

    def _uploaded(self, device: Device) -> Any:
        """The host writes what lies between the tables that the device makes."""
        buffer = device.buffer(4 * self._length, "the wiring of plastic synapses")
        whole, end = np.zeros(self._length, U32), self._length
        while self._pieces:
            first, piece = self._pieces.pop()
            if isinstance(piece, DeviceTable):
                device.write(buffer, whole[first + piece.size : end], 4 * (first + piece.size))
                piece.fill(buffer, end := first)
            else:
                whole[first : first + piece.size] = piece.reshape(-1)
        device.write(buffer, whole[:end])
        return buffer

    def load_spikes_in_flight(self, device: Device, plan: StoredPlan, layout: Layout) -> None:
        """For a Plan that differs only in those. They go behind the first tables, where the buffer grows as needed."""
        import pyopencl as cl

        self._plan, self._length = plan, self._first_length
        for entries, (number, synapses) in zip(self.plastics.T, plan.plastic.items(), strict=True):
            if synapses.in_flight:
                entries["in_flight"] = self._in_flight(synapses.in_flight, synapses, layout.arrangements[number][0])
        if 4 * self._length > self.buffer.size:
            larger = device.buffer(4 * (2 * self._length - self._first_length), "the wiring of plastic synapses")
            cl.enqueue_copy(device.queue, larger, self.buffer, byte_count=4 * self._first_length)
            self.buffer = larger
        for first, piece in [(0, self._headers.view(U32)), *self._pieces]:
            assert not isinstance(piece, DeviceTable)
            if piece.size:
                device.write(self.buffer, piece.astype(U32), 4 * first)
        self._pieces = []
        del self._plan

    def _add(self, piece: Table, spare: int = 0) -> int:
        first = padded(self._length, 4)
        self._pieces.append((first, piece))
        self._length = first + piece.size + spare
        if self._length >= 2**32 - 2**10:
            raise CapacityError(f"{self._plan.plastic_synapses:,} plastic synapses need tables of over 2**32 words")
        return first

    def _fields(self, number: int, synapses: SynapseIndex, arranged: Arrangement) -> dict[str, Any]:
        plan, layout, places = self._plan, self._layout, self._layout.histories.places
        count, code = len(synapses.targets), plan.populations[number].code
        distinct = synapses.distinct_delays
        late, early = np.split(distinct, [np.count_nonzero(distinct == 0) if synapses.jumps else len(distinct)])
        columns = self._columns(arranged, synapses.targets, synapses.target_count)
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
            **self._teams(count / max(arranged.row_count, 1), max(len(late), len(early))),
            "further_columns": self._add(np.array(receivers[2:], U32)),
            "targets": self._add(arranged.targets()),
            **columns,
            "post_pathways": self._post_pathways(synapses, arranged, columns),
            "sampled": self._sampled(number, synapses, arranged),
            "in_flight": self._in_flight(synapses.in_flight, synapses, arranged) if synapses.in_flight else 0,
            **self._rows(arranged),
            **(layout.calendars[number]._asdict() if number in layout.calendars else {}),
            **self._modulation(synapses),
            "owned": self._owned(synapses, arranged) if synapses.modulator or code.on(ACCUMULATE).writes else 0,
        }

    def _columns(self, arranged: Arrangement, owners: Array, count: int) -> dict[str, int]:
        """`owners` says for each of the Plan's synapses to which of `count` columns it belongs."""
        lengths, entries = arranged.columns(owners, count)
        return {
            "column_bits": _bits(len(owners) / max(int(np.count_nonzero(lengths)), 1), self._group),
            "column_starts": self._add(np.concatenate([[0], np.cumsum(lengths)])),
            "columns": self._add(entries, 2 * LOOK_AHEAD),
        }

    def _post_pathways(self, synapses: SynapseIndex, arranged: Arrangement, whole: dict[str, int]) -> int:
        """Pathways whose delays divide the synapses alike share their columns. One delay takes the `whole` ones."""
        known: list[tuple[Array, dict[str, int]]] = [(np.zeros((), np.int64), whole)]
        pathways, count = [], synapses.target_count
        for _, delays, first, end in synapses.post_pathways:
            distinct = np.unique(delays)
            places = np.searchsorted(distinct, delays)
            if (columns := next((x for other, x in known if np.array_equal(other, places)), None)) is None:
                columns = self._columns(arranged, places * count + synapses.targets, len(distinct) * count)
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
        row_bits = min(_bits(1.3 * row_length - 0.5, self._group), warp or 31)
        for_each_delay = _bits(self._group, self._group) - _bits(delays, self._group)
        return {"row_bits": row_bits, "sharing_bits": max(max(for_each_delay, warp) - row_bits, 0)}

    def _rows(self, arranged: Arrangement) -> dict[str, int]:
        bitmap, rows = map(self._add, arranged.rows())
        # A GPU's work-item files its rows one after another, so a piece should seldom have several.
        bits_of_a_row = 32 * arranged.bitmap_words // max(arranged.row_count, 1) if self._group else 32
        return {
            "first_source": arranged.first_source,
            "source_bits": arranged.source_bits,
            "words": arranged.words,
            "bitmap": bitmap,
            "rows": rows,
            "piece_bits": max(min(bits_of_a_row, arranged.source_bits, 32), 1).bit_length() - 1,
        }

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

    def _in_flight(self, spikes: SpikesInFlight, synapses: SynapseIndex, arranged: Arrangement) -> int:
        """The table and the entries of kernels/plastic_in_flight.cl."""
        turns, parts, repeats = spikes.turns - 2 * spikes.since, arranged.ownership.parts, spikes.first_repeats
        columns = [turns, *arranged.locate(spikes.synapses), repeats, repeats + spikes.counts]
        owners = spikes.rows * parts + arranged.ownership.of(synapses.targets[spikes.synapses])
        first = self._add(np.stack(columns, axis=1, dtype=U32, casting="unsafe")[stable_order(owners)])
        ends = np.cumsum(np.bincount(owners, minlength=len(self._plan.realizations) * parts))
        head = [*np.array([spikes.since], I64).view(U32), turns.max(initial=-1) + 1, first, 0]
        return self._add(np.concatenate([head, ends]))

    def _sampled(self, number: int, synapses: SynapseIndex, arranged: Arrangement) -> int:
        """For each trace and part, where its entries of (synapse, row, target, column) lie."""
        bounds = [np.empty(0, int)]
        for chosen in (trace.neurons for trace in self._plan.traces if trace.population == number):
            columns = [*arranged.locate(chosen), synapses.targets[chosen], np.arange(len(chosen))]
            bounds.append(self._by_part(arranged, columns[2], np.stack(columns, axis=1, dtype=U32, casting="unsafe")))
        return self._add(np.concatenate(bounds))
