"""All fanouts as the tables that kernels/step.cl walks.

A source's synapses that each have their own weight or delay lie together, whatever projections they came from. Those
with one weight and one delay need only their targets. Dense ones are matrices, at the front of the first table.
Either table is cut into banks if one buffer cannot hold it.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ....algebra.sorting import stable_order
from ....base.arrays import I32, I64, U32, Array
from ....base.errors import CapacityError
from ...fanouts import DrawnFanout, ListedFanout
from ...storage import StoredPlan
from .. import structs
from ..dense import Matrix
from ..device.devices import Device
from ..shape import Storage
from .layout import Layout
from .matrices import StoredMatrix, blocks_of, entries_of
from .sampler import COUNT, STORE, DeviceSampler

_PADDING = 4  # synapses, for the last batch
MOST_IN_A_BANK = 2**32 - 2**16
_SEGMENT_AND_CUTS = np.dtype([("segment", structs.SEGMENT), ("cut_row", U32)])


@dataclass(eq=False)
class _Section:
    """A part of the tables: the fanouts of one population that share a segment for each source."""

    source: int
    route: int
    is_uniform: bool
    row: int | None
    matrix: Matrix | None = None
    fanouts: list[Any] = field(default_factory=list)
    #: Indexed [source, piece], with one more column: first counts, and then positions in the bank.
    cuts: Any = None
    #: For each source.
    banks: Any = None
    first_cut: int = 0

    @property
    def is_drawn(self) -> bool:
        return isinstance(self.fanouts[0], DrawnFanout)


def _sections(plan: StoredPlan, layout: Layout) -> list[_Section]:
    """Groups the fanouts. Drawn ones come first, so that their cursors are the start of the cuts."""
    sections: dict[Any, _Section] = {}
    for number, fanout in enumerate(plan.fanouts, 1):
        matrix = layout.matrices.get(number - 1)
        route = number if matrix or fanout.is_uniform or fanout.gains is not None else 0
        section = _Section(fanout.source, route, fanout.is_uniform and not matrix, fanout.row, matrix)
        sections.setdefault(route or (fanout.source, type(fanout), fanout.row), section).fanouts.append(fanout)
    return sorted(sections.values(), key=lambda section: not section.is_drawn)


def table_sizes(plan: StoredPlan, layout: Layout) -> dict[str, int]:
    storage = Storage.for_plan(plan)
    sections, copies = _sections(plan, layout), len(plan.realizations)
    segments = max(sum(plan.populations[section.source].size for section in sections if not section.row), plan.neurons)
    segments *= copies if any(section.row is not None for section in sections) else 1
    routes = len(plan.fanouts) * (copies if any(x.gains is not None and x.row is None for x in plan.fanouts) else 1)
    lists = (fanout for number, fanout in enumerate(plan.fanouts) if number not in layout.matrices)
    entries = sum(len(matrix.sources) * len(matrix.targets) for matrix in layout.matrices.values())
    return {
        "synapses": sum(fanout.count * storage.bytes_each(fanout.is_uniform) for fanout in lists)
        + entries * storage.synapse_word.itemsize,
        "index of synapses": segments * structs.SEGMENT.itemsize
        + routes * structs.ROUTE.itemsize
        + segments * 4 * (layout.pieces + 1) * layout.kernel.has_cuts,
    }


class SynapseTables:
    """Builds the segments, routes, cuts and banks of all static synapses on a device."""

    def __init__(self, device: Device, plan: StoredPlan, layout: Layout) -> None:
        self._device, self._plan, self._layout, self.storage = device, plan, layout, Storage.for_plan(plan)
        self._sampler, sections, columns = DeviceSampler(device), _sections(plan, layout), layout.pieces + 1
        end = columns  # The first row is empty, for neurons without synapses.
        for section in sections:
            section.first_cut, end = end, end + plan.populations[section.source].size * columns
        if end >= 2**32 or len(plan.fanouts) >= structs.IN_MATRIX:
            raise CapacityError(f"the index of the synapses needs {end:,} entries; the limit is 2**32")
        cuts = np.zeros(end, U32)
        drawn = [section for section in sections if section.is_drawn]
        cursors = self._count(sections, drawn, cuts)
        in_banks = sorted(sections, key=lambda section: not section.matrix)  # Their rows then start at whole vectors.
        self._banks = {
            is_uniform: self._banked([section for section in in_banks if section.is_uniform == is_uniform], is_uniform)
            for is_uniform in (True, False)
        }
        self.storage = self.storage._replace(
            uniform_banks=len(self._banks[True]),
            individual_banks=len(self._banks[False]),
            has_matrices=bool(layout.matrices),
            has_lists=len(layout.matrices) < max(len(plan.fanouts), 1),
        )
        device.write(cursors, cuts[: drawn[-1].first_cut + drawn[-1].cuts.size if drawn else 0])
        for bank in dict.fromkeys(bank for section in drawn if section.matrix for bank, *_ in self._spans(section)):
            device.clear(bank, bank.size)
        for section in sections:
            (self._draw_into if section.is_drawn else self._copy_into)(section, cursors)
        blocks = self._blocks(in_banks[: len(layout.matrices)])
        segments, cut_rows = self._all_segments(sections)
        tables = {"segments": segments, "routes": self._routes(), "blocks": blocks}
        #: From one realization's entries to the next one's.
        self.strides = {name: table.shape[1] * (len(table) > 1) for name, table in tables.items()}
        self.strides["block_count"] = blocks.shape[1]
        index = (*tables.values(), cuts.reshape(-1, columns)[cut_rows if layout.kernel.has_cuts else []])
        self.arguments = [
            *(device.upload(table, "the index of the synapses") for table in index),
            *self._banks[True],
            *self._banks[False],
        ]

    def _places(self, fanout: ListedFanout) -> Array:
        return self._layout.ring_places(fanout.receiver.population, fanout.targets)[1]

    def _routes(self) -> Array:
        fanouts, layout = self._plan.fanouts, self._layout
        rows = max((len(fanout.gains) for fanout in fanouts if fanout.gains is not None), default=1)
        routes = np.zeros((rows, len(fanouts) + 1), structs.ROUTE)
        routes["amount"] = routes["is_individual"] = 1
        for route, fanout in zip(routes.T[1:], fanouts, strict=True):
            gains, shifts = 1 if fanout.gains is None else fanout.gains, 0 if fanout.shifts is None else fanout.shifts
            if fanout.is_uniform:
                route["amount"] = gains * (fanout.factor if isinstance(fanout, DrawnFanout) else fanout.amounts)
                route["offset"], route["is_individual"] = (
                    self._layout.ring_offset(fanout.receiver, fanout.lag_range[0] + shifts),
                    0,
                )
            else:
                route["amount"], route["offset"] = gains, shifts % layout.ring_slots * layout.ring_width
        return routes

    def _blocks(self, sections: list[_Section]) -> Array:
        """Each section's route becomes the number of its first block."""
        stored = [StoredMatrix(x.fanouts[0], x.matrix, x.banks, x.cuts[:, 0]) for x in sections if x.matrix]
        table, firsts = blocks_of(self._plan, self._layout, stored)
        for section, first in zip(sections, firsts, strict=True):
            section.route = structs.IN_MATRIX | first
        return table

    def _cut_numbers(self, fanout: ListedFanout) -> Array:
        """Returns for each synapse its place in its section's cuts."""
        layout, lengths = self._layout, np.diff(fanout.starts)
        numbers = np.repeat(np.arange(len(lengths)) * (layout.pieces + 1), lengths)
        if steps := layout.kernel.instalment_steps:
            return numbers + np.clip((fanout.lags - self._shortest_lag) // steps, 0, layout.pieces - 1)
        if layout.parts > 1:  # Looking up an owner is quicker than working it out.
            target = fanout.receiver.population
            numbers += layout.owners(target, np.arange(self._plan.populations[target].size, dtype=I32)).take(
                fanout.targets
            )
        return numbers

    @cached_property
    def _shortest_lag(self) -> int:
        """So many steps ahead, what is added to the ring is in time for any group."""
        return self._plan.shortest_lag or 1

    def _wire(self, fanout: DrawnFanout, phase: int, cursors: Any, bank: Any, **fields: Any) -> None:
        layout, storage = self._layout, self.storage
        fields |= dict(zip(("first_tile", "tile_length"), layout.ownership(fanout.receiver.population), strict=True))
        fields |= {"parts": layout.parts, "ring_width": layout.ring_width, "ring_slots": layout.ring_slots}
        fields |= {"short_targets": storage.target_index.itemsize == 2, "wide_amounts": storage.synapse_word == I64}
        fields |= {"column": layout.column(fanout.receiver), "factor": fanout.factor, "is_uniform": fanout.is_uniform}
        fields |= {"pieces": layout.pieces, "instalment_steps": layout.kernel.instalment_steps}
        fields |= {"shortest_lag": self._shortest_lag, "tile_columns": layout.tile_columns}
        lag = fanout.extra_lag if fanout.recipe.delays else fanout.lag_range[0]
        self._sampler.wire(fanout.recipe, phase, (None, cursors, bank), lag=lag, **fields)

    def _count(self, sections: list[_Section], drawn: list[_Section], cuts: Array) -> Any:
        for section in sections:
            size = self._plan.populations[section.source].size
            section.cuts = cuts[section.first_cut :][: size * (self._layout.pieces + 1)].reshape(size, -1)
            for fanout in () if section.is_drawn or section.matrix else section.fanouts:
                section.cuts.reshape(-1)[1:] += np.bincount(
                    self._cut_numbers(fanout), minlength=section.cuts.size - 1
                ).astype(U32)
        length = drawn[-1].first_cut + drawn[-1].cuts.size if drawn else 0
        cursors = self._device.buffer(4 * length, "the index of the synapses")
        self._device.clear(cursors, 4 * length)
        for section in drawn:
            for fanout in () if section.matrix else section.fanouts:
                self._wire(
                    fanout, COUNT, cursors, None, first_cursor=section.first_cut + 1, end_source=len(section.cuts)
                )
        self._device.read_into(cuts[:length], cursors)
        for section in sections:
            if matrix := section.matrix:  # All pieces start where the row does. Two entries take the room of a synapse.
                section.cuts[matrix.sources.start : matrix.sources.stop, -1] = len(matrix.targets) // 2
        return cursors

    def _banked(self, sections: list[_Section], is_uniform: bool) -> list[Any]:
        """Turns the counts into positions, starting another bank between two sources whenever one is full."""
        synapse_bytes = self.storage.bytes_each(is_uniform)
        capacity = min(self._device.handle.max_mem_alloc_size // synapse_bytes - _PADDING, MOST_IN_A_BANK)
        lengths = [section.cuts.sum(axis=1, dtype=np.int64) for section in sections]
        starts, bases = np.cumsum(np.concatenate([[0], *lengths])), [0]
        while starts[-1] - bases[-1] > capacity:
            bases.append(int(starts[np.searchsorted(starts, bases[-1] + capacity, "right") - 1]))
            if bases[-1] == bases[-2] or len(bases) > 32:
                raise CapacityError(f"{starts[-1]:,} synapses cannot be cut into buffers of {capacity:,}")
        for section in sections:
            own, starts = starts[: len(section.cuts)], starts[len(section.cuts) :]
            section.banks = np.searchsorted(bases, own, "right") - 1
            section.cuts[:, 0] = own - np.array(bases)[section.banks]
            np.cumsum(section.cuts, axis=1, out=section.cuts)
        return [
            self._device.buffer((int(size) + _PADDING) * synapse_bytes, "synapses")
            for size in np.diff([*bases, starts[-1]])
        ]

    def _spans(self, section: _Section) -> list[tuple[Any, int, int]]:
        """Each bank that the section uses, and the sources that lie there."""
        numbers = range(section.banks[0], section.banks[-1] + 1)
        return [(self._banks[section.is_uniform][k], *np.searchsorted(section.banks, [k, k + 1])) for k in numbers]

    def _draw_into(self, section: _Section, cursors: Any) -> None:
        fields = {"first_cursor": section.first_cut}
        fields |= {"is_matrix": 1, "first_target": section.matrix.targets.start} if section.matrix else {}
        for bank, first, end in self._spans(section):
            for fanout in section.fanouts:
                self._wire(fanout, STORE, cursors, bank, first_source=first, end_source=end, **fields)

    def _copy_into(self, section: _Section, cursors: Any) -> None:
        if section.matrix:
            table = entries_of(section.fanouts[0], section.matrix, self.storage.synapse_word).reshape(-1, 2)
        elif section.is_uniform:
            table = self._places(section.fanouts[0]).astype(self.storage.target_index)
        else:
            table, end = np.empty((sum(fanout.count for fanout in section.fanouts), 2), self.storage.synapse_word), 0
            for fanout in section.fanouts:
                table[end : end + fanout.count, 0] = self._layout.ring_offset(
                    fanout.receiver, fanout.lags
                ) + self._places(fanout)
                table[end : end + fanout.count, 1], end = fanout.amounts, end + fanout.count
        if len(section.fanouts) > 1 or (self._layout.pieces > 1 and not section.matrix):
            order = stable_order(np.concatenate([self._cut_numbers(fanout) for fanout in section.fanouts]))
            table = table if isinstance(order, slice) else table.take(order, axis=0)  # Indexing rows is slower.
        for bank, first, end in self._spans(section):
            if first < end:
                start, stop = int(section.cuts[first, 0]), int(section.cuts[end - 1, -1])
                self._device.write(bank, table[: stop - start], start * self.storage.bytes_each(section.is_uniform))
                table = table[stop - start :]

    def _all_segments(self, sections: list[_Section]) -> tuple[Array, Array]:
        """The segments, and each one's row of the cuts. Both are indexed [realization, segment]."""
        by_row: dict[int | None, list[_Section]] = {None: []}
        for section in sections:
            by_row.setdefault(section.row, []).append(section)
        rows = range(len(self._plan.realizations) if len(by_row) > 1 else 1)
        lists = [self._segments(by_row[None] + by_row.get(row, [])) for row in rows]
        table = np.zeros((len(rows), max(map(len, lists))), _SEGMENT_AND_CUTS)
        for whole, part in zip(table, lists, strict=True):
            whole[: len(part)] = part
        return table["segment"], table["cut_row"]

    def _segments(self, sections: list[_Section]) -> Array:
        plan, pieces, owners = self._plan, [np.empty(0, _SEGMENT_AND_CUTS)], [np.empty(0, np.int64)]
        for section in sections:
            sources = np.flatnonzero(section.cuts[:, -1] != section.cuts[:, 0])
            pieces.append(np.zeros(len(sources), _SEGMENT_AND_CUTS))
            piece, pieces[-1]["cut_row"] = pieces[-1]["segment"], section.first_cut // section.cuts.shape[1] + sources
            piece["start"], piece["end"] = section.cuts[sources, 0], section.cuts[sources, -1]
            piece["route"] = section.route | section.banks[sources] << 24
            owners.append(plan.first_ids[section.source] + sources)
        segments = _linked(np.concatenate(pieces), np.concatenate(owners), plan.neurons)
        segments["segment"]["route"][: plan.neurons][plan.watched_by(plan.spikes + plan.counts)] |= structs.LOGGED
        return segments


def _linked(pieces: Array, owners: Array, neurons: int) -> Array:
    """Each neuron's first piece goes to the neuron's own index, so that most spikes need one look-up."""
    order = np.argsort(owners, kind="stable")
    pieces, owners = pieces[order], owners[order]
    follows = np.diff(owners, prepend=-1) == 0
    places = np.where(follows, neurons + np.cumsum(follows) - 1, owners)
    pieces["segment"]["next"][:-1] = np.where(follows, places, 0)[1:]
    segments = np.zeros(neurons + int(follows.sum()), pieces.dtype)
    segments[places] = pieces
    return segments
