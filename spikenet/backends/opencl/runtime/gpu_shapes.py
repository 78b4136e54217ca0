"""The shapes that a Plan can take on a GPU, and their costs."""

from collections.abc import Container
from dataclasses import replace
from functools import cached_property
from math import gcd
from typing import Any

from ....base.errors import DeviceError
from ...storage import StoredPlan
from .. import structs
from ..codegen.reads import counts_spikes, held_reads, scalar_longs
from ..dense import matrices_of
from ..device.limits import is_tested_for_persistence, takes_register_cap
from ..memory.layout import with_local_ring
from ..shape import PLASTIC_COST, WARP, KernelShape, Shape, padded
from .work import BACKUP_BYTES, Work, is_light, longest_window

_REGISTERS_FOR_NEURONS, _REGISTERS_TO_PERSIST = 36, 48  # of the 64 that a work-item has when 1024 run together
_WARPS_OF_A_UNIT, _WARPS_TO_FILL_A_UNIT = 32, 24
_LONG_SHARE = 6  # synapses of one spike for each group, from which on owning the targets pays
_CACHED_RING = 24 * 2**20  # bytes that a GPU can add to at the speed of its cache
_REGISTERS_TO_LEARN, _REGISTERS_FOR_A_LONG_STEP, _WORDS_OF_A_LARGE_MODEL = 80, 40, 12
_FULL_GROUP = 1024  # work-items, which leaves each 64 registers
_FEW_NEURONS = 2**16  # Each group can look up all their spikes of a window in a round or two.
_LONGEST_LIST = 10  # steps
_MOST_INSTALMENTS, _SHORTEST_INSTALMENT = 12, 32  # the second in synapses
_WINDOW_EVENTS = 2**25  # for one compute unit of a GPU, if every neuron spikes on every step


def _held_words(plan: StoredPlan) -> int:
    """The most registers that one neuron's state and constants take."""
    size = max(
        sum(max(type.itemsize, 4) for type in code.state) + sum(4 for expr in held_reads(code) if expr.op == "own")
        for code in {population.code for population in plan.populations if not population.synapses}
    )
    return max(size // 4, 1)


def _most_per_item(plan: StoredPlan, registers: int) -> int:
    return min(max(registers // _held_words(plan), 1), 8)


def _tiles(plan: StoredPlan, per_item: int) -> int:
    length = per_item * WARP
    return max(
        sum(
            padded(population.size, length) // length for population in plan.populations if not population.code.is_idle
        ),
        1,
    )


def _list_bytes(plan: StoredPlan) -> int:
    """The bytes of the spike list, for each neuron that a group holds."""
    counts = any(counts_spikes(population.code) for population in plan.populations)
    return (2 if plan.neurons <= 2**16 else 4) + (4 if counts else 0)


def _row_length(plan: StoredPlan, matrices: Container[int] = ()) -> float:
    """The number of synapses in a typical segment, among the fanouts that are not matrices."""
    fanouts = [fanout for k, fanout in enumerate(plan.fanouts) if not fanout.row and k not in matrices]
    merged: dict[int, int] = {}
    for fanout in fanouts:
        merged[fanout.source] = max(merged.get(fanout.source, 0), 0 if fanout.is_uniform else fanout.rows)
    segments = sum(fanout.rows for fanout in fanouts if fanout.is_uniform) + sum(merged.values())
    return sum(fanout.count for fanout in fanouts) / max(segments, 1)


def _lanes(synapses: float, least: int, group: int) -> int:
    """Enough work-items to take so many synapses in one pass, at four for each."""
    return gcd(1 << (max(int(synapses * 5 / 16) + 1, least) - 1).bit_length(), group)


class GpuShapes:
    """The shapes that a Plan can take on a GPU, and their costs."""

    def __init__(self, plan: StoredPlan, device: Any) -> None:
        self.plan, self.device, self.rows, self.units = plan, device, len(plan.realizations), device.max_compute_units
        self.largest = min(device.max_work_group_size, 1024) // WARP * WARP
        if not self.largest:
            raise DeviceError(f"{device.name.strip()} has no groups of {WARP} work-items")
        self.local_bytes = device.local_mem_size - 192 - (256 * plan.real.itemsize if plan.totals else 0)
        #: Sums over long rows take all the warps that they can get.
        self.sums = sum(each.size * len(each.code.lane_sums) for each in plan.populations)
        self.local_bytes -= self.largest * plan.real.itemsize * (self.sums and not is_tested_for_persistence(device))
        longs = max((scalar_longs(plan.populations[k].code) for k in plan.plastic), default=0)
        header = 64 + len(plan.plastic) * (
            structs.PLASTIC.itemsize + 8 * (3 + longs) + 3 * structs.SPIKE_HISTORY.itemsize
        )
        self.has_local_header = bool(plan.plastic) and header < self.local_bytes // 4
        self.local_bytes -= header * self.has_local_header
        room = max(self.local_bytes // (self.largest * _list_bytes(plan)), 1)
        self.most = min(_most_per_item(plan, _REGISTERS_FOR_NEURONS), room)
        #: Some spilling costs less than a launch for each step, and much spilling less than learning ahead of each.
        registers = _REGISTERS_TO_LEARN if plan.plastic else _REGISTERS_TO_PERSIST
        self.most_to_persist = min(_most_per_item(plan, registers), room)
        self.work = Work.of(plan)
        #: These two hold where groups deliver their own spikes.
        self.matrices = matrices_of(plan, KernelShape(True, 1, WARP))
        self.row = _row_length(plan, self.matrices)
        self.room = max(device.global_mem_size // 16, BACKUP_BYTES)
        self.is_nvidia = takes_register_cap(device)

    def fitting(self, groups: float, most: int) -> list[int]:
        """The numbers of neurons for each work-item with which so many groups hold all neurons."""
        return [k for k in range(1, most + 1) if _tiles(self.plan, k) * WARP <= self.largest * groups]

    def resident(self) -> Shape:
        plan, fitting = self.plan, self.fitting(1, self.most)
        if not fitting:
            lanes = _lanes(self.row, WARP, self.largest)
            return Shape(KernelShape(True, min(self.most, 4), self.largest, lanes, one_round=False))
        # In an ensemble, smaller groups share a unit, so that one computes while another waits for its synapses.
        is_ensemble = self.rows > self.units
        per_item = fitting[0]
        if is_ensemble:  # A step lasts as long as a warp's own neurons take, or as all warps of a unit do together.
            sharing = min(-(-self.rows // self.units), _WARPS_OF_A_UNIT)

            def turns(k: int) -> float:
                tiles = _tiles(plan, k)
                at_once = min(max(_WARPS_OF_A_UNIT >> (tiles - 1).bit_length(), 1), sharing)
                return -(-sharing // at_once) * (k + 2) * max(at_once * tiles, _WARPS_TO_FILL_A_UNIT)

            per_item = min(fitting, key=turns)
        for_sums = self.sums if is_ensemble else self.sums * WARP
        wanted = max(_tiles(plan, per_item) * WARP, for_sums, WARP if is_ensemble else 256)
        group = min(1 << (wanted - 1).bit_length(), self.largest)
        registers = 64 if is_ensemble and is_light(plan) and self.is_nvidia else 0
        kernel = KernelShape(True, per_item, group, _lanes(self.row, WARP, group), registers=registers)
        length = with_local_ring(plan, Shape(kernel)).kernel.local_ring
        fits = length * plan.receiver_type.itemsize + group * per_item * _list_bytes(plan) <= self.local_bytes
        return Shape(replace(kernel, local_ring=length)) if fits else self._in_instalments(Shape(kernel))

    def _busy_bytes(self, shape: Shape) -> int:
        """How much of the rings in global memory is being added to at any time."""
        plan, kernel = self.plan, shape.kernel
        slots = self._lag_spread / kernel.instalments + 1
        at_once = -(-self.units * self.largest * kernel.width // max(plan.elements, 1))
        rows = min(shape.turn or self.rows, self.units if kernel.is_resident else at_once)
        columns = sum(len(each.code.static_receivers) * each.size for each in plan.populations)
        return 0 if kernel.local_ring else int(rows * columns * slots * plan.receiver_type.itemsize)

    @cached_property
    def _lag_spread(self) -> int:
        return max((len(fanout.lag_range) for fanout in self.plan.fanouts), default=1)

    def _in_instalments(self, shape: Shape) -> Shape:
        """With as many as keep the busy part of the rings in the cache, if rows are long enough for that."""
        plan, kernel = self.plan, shape.kernel
        row, spread = self.row, plan.longest_lag - (plan.shortest_lag or 1) + 1
        busy, most_count = self._busy_bytes(shape), min(_MOST_INSTALMENTS, int(row // _SHORTEST_INSTALMENT))
        if busy <= _CACHED_RING or most_count < 2:
            return shape
        # The last instalment takes all that is left, since the longest delays are often few.
        steps = max(self._lag_spread * _CACHED_RING // (2 * busy), -(-2 * spread // (3 * most_count)))
        count = min(-(-spread // steps), most_count)
        free = self.local_bytes - kernel.group * kernel.width * _list_bytes(plan)
        most = min(free // ((count - 1) * steps + 1) // 8 - 1, 64, kernel.group)
        if count < 2 or most < 8:
            return shape
        lanes = _lanes(row / count / 2, WARP, kernel.group)
        return replace(
            shape, kernel=replace(kernel, lanes=lanes, instalments=count, instalment_steps=steps, most_put_off=most)
        )

    def one_wave(self, turn: int = 0) -> Shape | None:
        """A shape with no more groups than run at once, if those can hold all realizations, or a turn's."""
        plan, groups = self.plan, self.units // (turn or self.rows)
        most = self.most_to_persist if groups == self.units else self.most
        if not (fitting := self.fitting(groups, most)):
            return None
        largest = self.largest
        # Plastic synapses need more registers than a full group leaves, so half a group takes few neurons.
        if plan.plastic and largest == _FULL_GROUP and (in_half := self.fitting(groups / 2, min(most, 2))):
            largest, fitting = largest // 2, in_half
        tiles, row = _tiles(plan, fitting[0]), _row_length(plan)
        groups = min(groups, max(tiles, self.sums // 8))
        group = (
            largest
            if plan.static_synapses or plan.plastic or self.sums
            else min(1 << (-(-tiles // groups) * WARP - 1).bit_length(), self.largest)
        )
        # Plastic synapses already make each step a chain of waits, so the static ones had better wait once a window.
        steps = longest_window(plan, self.room) if plan.plastic else 1
        has_few_spikes = steps >= 4 and plan.static_synapses > 0 and plan.neurons <= _FEW_NEURONS
        owns_targets = groups > 1 and (row / groups >= _LONG_SHARE / steps or has_few_spikes)
        lanes = _lanes(row / groups, 1, group) if owns_targets else _lanes(row, WARP, group)
        can_persist = is_tested_for_persistence(self.device)
        kernel = KernelShape(
            False, fitting[0], group, lanes, owns_targets=owns_targets, can_persist=can_persist, has_ptx=can_persist
        )
        if owns_targets and can_persist and self.device.compute_capability_major_nv >= 9:
            kernel = replace(kernel, fetches_rows=plan.static_synapses * (turn or self.rows) * 8 > 2 * _CACHED_RING)
            kernel = replace(kernel, has_boxes=self._can_have_boxes(groups, group))
        return Shape(kernel, groups, self._window(kernel, turn), can_persist, turn)

    def _can_have_boxes(self, groups: int, group: int) -> bool:
        """They carry nothing but single spikes, of 27 bits."""
        plan = self.plan
        is_plain = not (plan.plastic or plan.is_coupled or any(counts_spikes(x.code) for x in plan.populations))
        return is_plain and plan.neurons <= 2**27 and 4 * groups <= group

    def with_longer_list(self, shape: Shape) -> Shape:
        """With as many steps from one delivery to the next as the delays and local memory allow."""
        plan, kernel = self.plan, shape.kernel
        if kernel.owns_targets or kernel.instalments > 1 or not kernel.one_round or plan.plastic or self.matrices:
            return shape
        is_alone = kernel.can_persist or (kernel.is_resident and self.rows <= self.units)
        room = self.local_bytes // (1 if is_alone else self.largest // kernel.group)
        free = min(room - kernel.local_ring * plan.receiver_type.itemsize, room * 3 // 4)
        window = self._window(kernel) if kernel.is_resident else shape.window
        steps = min(window, free // (kernel.group * kernel.width * (_list_bytes(plan) + 1)), _LONGEST_LIST)
        if steps < 2:
            return shape
        return replace(shape, kernel=replace(kernel, list_steps=steps), window=steps if kernel.is_resident else window)

    def crews(self, group: int) -> int:
        """Each plastic projection is a chain of waits, so those of about one size had better wait side by side."""
        sizes = [max(len(synapses.targets), 1) for synapses in self.plan.plastic.values()]
        most = min(len(sizes), 3 * sum(sizes) // (2 * max(sizes, default=1)))
        # NVIDIA has barriers for a warp, and for at most fifteen other parts of a group.
        fitting = (k for k in (2, 4, 8, group // WARP) if k < 2 * most - 1 and group % (k * WARP) == 0)
        return max(fitting, default=1)

    def persistent(self) -> list[Shape]:
        """With turns of several sizes, and each way of keeping the input on its way."""
        turns = {-(-self.rows // -(-self.rows // k)) for k in range(1, min(self.rows, self.units) + 1)}
        shapes = []
        for shape in filter(None, (self.one_wave(turn % self.rows) for turn in sorted(turns, reverse=True))):
            kernel = shape.kernel
            if kernel.owns_targets and not self.plan.plastic:
                local = with_local_ring(self.plan, shape)
                needed = local.kernel.local_ring * self.plan.receiver_type.itemsize + 8 * kernel.group
                shapes += [local] * (needed <= self.local_bytes)
            shapes += [shape] * kernel.owns_targets
            kernel = replace(
                kernel,
                owns_targets=False,
                fetches_rows=False,
                has_boxes=False,
                lanes=_lanes(self.row, WARP, kernel.group),
            )
            spread = self._in_instalments(replace(shape, kernel=kernel))
            shapes += [spread] * (spread.kernel.instalments > 1 or not shape.kernel.owns_targets)
        return shapes

    def many_waves(self) -> Shape:
        plan, group = self.plan, min(self.largest, 256 if self.plan.static_synapses or self.plan.plastic else 128)
        per_item = max(k for k in (1, 2, 4) if k <= self.most)
        # Left alone, the compiler spends registers on a long step until too few work-items fit to hide any wait.
        is_one_long_step = (
            not is_light(plan) and sum(not population.code.is_idle for population in plan.populations) == 1
        )
        kernel = KernelShape(
            False,
            per_item,
            group,
            _lanes(self.row, WARP, group),
            registers=(80 if _held_words(plan) * per_item <= 30 else 128) * (is_one_long_step and self.is_nvidia),
        )
        wanted = -(-(2048 // group if self.sums else 4) * self.units // self.rows)
        return Shape(kernel, min(wanted, max(_tiles(plan, per_item), self.sums // 8)), self._window(kernel))

    def _window(self, kernel: KernelShape, turn: int = 0) -> int:
        """A launch cannot halt within a window, so even the busiest must be short."""
        plan = self.plan
        most_events = max((plan.static_synapses + 2 * PLASTIC_COST * plan.plastic_synapses) * (turn or self.rows), 1)
        longest = max(_WINDOW_EVENTS * self.units // most_events, 1)
        return 1 if plan.plastic and not kernel.learns_within else min(longest_window(plan, self.room), longest)

    def _is_crowded(self, kernel: KernelShape) -> bool:
        """Whether a large model's state leaves too few registers for its step, in a group that fills a unit."""
        words, registers = _held_words(self.plan), 64 * _FULL_GROUP // kernel.group
        is_large = words >= _WORDS_OF_A_LARGE_MODEL and (kernel.can_persist or kernel.is_resident)
        return is_large and words * kernel.width > registers - _REGISTERS_FOR_A_LONG_STEP

    def seconds(self, shape: Shape) -> float:
        """An estimate of the time for one step of all realizations."""
        work, kernel = self.work, shape.kernel
        misses = max(1 - _CACHED_RING / max(self._busy_bytes(shape), 1), 0)
        spilling = 4 if self._is_crowded(kernel) else 2.5 if kernel.can_persist and kernel.width > 4 else 1
        events_a_second = 8e9 if kernel.local_ring else 1.5e9 / (1 + 4 * misses)
        on_one_unit = spilling * work.operations / 200e9 + work.events / events_a_second
        if kernel.is_resident:
            rounds = 1 if kernel.one_round else _tiles(self.plan, kernel.width) / 32
            waits = (0.7e-6 if kernel.local_ring else 1.5e-6) * rounds
            waits /= self.with_longer_list(shape).kernel.list_steps ** 0.5
            return (waits + on_one_unit) * max(self.rows / self.units, 1)
        # Each launch reads and writes all state, which the other schedules keep in registers.
        words = sum(
            population.size * (len(population.code.state) + population.code.receivers)
            for population in self.plan.populations
        )
        synchronizing = (
            2.5e-6 * (1.5 if self.sums else 1) if shape.is_persistent else 8e-6 + self.rows * words * 8 / 2.5e12
        ) / shape.window
        turns = -(-self.rows // (shape.turn or self.rows))
        shares = shape.groups if kernel.spreads_tiles else self.units / self.rows
        # Each turn waits for its slowest group, where the waves of one launch overlap.
        return turns * (synchronizing + 1e-6 + on_one_unit / shares) - 0.5e-6
