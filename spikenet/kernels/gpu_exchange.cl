// How groups that own their targets pass their spikes to each other, from one window to the next.
//
// Spikes go into the realization's list, of windows.cl. In a persistent launch a group can also have a box: sixteen bytes
// with the window's number and its first three spikes, written at once. Waiting for all boxes is then both the barrier
// and the exchange, in one trip to memory where the list takes four. Only further spikes go into the list.
//
// Switches
//   HAS_BOXES     they are used; there are at most LOCAL_SIZE / 4 groups, and no neuron spikes twice in a step
//   FETCHES_ROWS  a spike has its synapses brought into the cache, while the window lasts

enum { BOX_CAPACITY = 3 };
// A box's first word has its number of spikes, these bits, and above them the window's number plus one.
enum { BOX_OVERFLOWED = 4, BOX_HALTS = 8, BOX_WINDOW = 16 };

INLINE bool uses_boxes(const Context *ctx) { return HAS_BOXES && ctx->launch.is_persistent; }

INLINE uint2 unboxed(uint word) { return (uint2)(word >> 5, 1 << 5 | (word & 31)); }

INLINE void fetch_to_cache_in_bulk(__global const void *start, uint bytes) {
#if FETCHES_ROWS
    const size_t first = (size_t)start & -16;
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(first), "r"((uint)((size_t)start - first) + bytes + 15 & -16));
#endif
}

INLINE void fetch_row(const Context *ctx, uint neuron, Segment segment) {
    const uint length = min(segment.end - segment.start, 1u << 14), bank = bank_of(segment), route = route_of(segment);
    if (!length) return;
    fetch_to_cache_in_bulk(cuts_of(ctx, neuron), 4 * (ctx->launch.groups + 1));
    if (SWEEPS_INDIVIDUAL ? ctx->routes[route].is_individual : route == INDIVIDUAL)
        fetch_to_cache_in_bulk(individual_bank(ctx, bank) + 2 * (size_t)segment.start, 2 * length * sizeof(synapse_word));
    else
        fetch_to_cache_in_bulk(uniform_bank(ctx, bank) + segment.start, length * sizeof(target_index));
}

INLINE void send_spikes(const Context *ctx, __local Shared *shared, uint id, int spikes) {
    const Segment segment = segment_at(ctx, id);
    const uint turn = ctx->window & 1, at = uses_boxes(ctx) ? atomic_inc(shared->box_lengths + turn) : BOX_CAPACITY;
    if (at < BOX_CAPACITY) shared->boxed[turn][at] = id << 5 | (ctx->now & 31);
    else spike_list(ctx, ctx->window)[atomic_inc(list_length(ctx, ctx->window))] = list_entry(ctx, id, spikes);
    if (FETCHES_ROWS) fetch_row(ctx, id, segment);
}

#if HAS_PTX && HAS_BOXES
INLINE void write_box(__global uint4 *box, uint4 words) {
    asm volatile("{ .reg .b128 whole; mov.b128 whole, {%1, %2}; st.relaxed.gpu.global.b128 [%0], whole; }"
                 :: "l"(box), "l"(as_ulong(words.lo)), "l"(as_ulong(words.hi)) : "memory");
}
INLINE uint4 read_box(__global const uint4 *box) {
    ulong low, high;
    asm volatile("{ .reg .b128 whole; ld.relaxed.gpu.global.b128 whole, [%2]; mov.b128 {%0, %1}, whole; }"
                 : "=l"(low), "=l"(high) : "l"(box) : "memory");
    return (uint4)(as_uint2(low), as_uint2(high));
}
#else  // Enough for one group, which is how CPUs test this file.
INLINE void write_box(__global uint4 *box, uint4 words) { *(volatile __global uint4 *)box = words; }
INLINE uint4 read_box(__global const uint4 *box) { return *(volatile __global const uint4 *)box; }
#endif

// Between two of the group's barriers, at the end of a window. Work-item k waits for the box of group k.
INLINE void exchange_boxes(const Context *ctx, __local Shared *shared) {
    const uint me = local_id(), groups = ctx->launch.groups, turn = ctx->window & 1, stamp = ctx->window + 1;
    if (me >= (groups + 31 & -32)) return;
    __global uint4 *boxes = (__global uint4 *)counter(ctx, 4) + turn * groups;
    const uint length = shared->box_lengths[turn];
    const uint flags = (length > BOX_CAPACITY) * BOX_OVERFLOWED | (shared->halts ? BOX_HALTS : 0);
    const uint4 own = (uint4)(stamp * BOX_WINDOW | flags | min(length, (uint)BOX_CAPACITY), vload3(0, shared->boxed[turn]));
    if (me == 0) {
        // What the group has written to a list, or cleared of one, must be there before the box is.
        if (length > BOX_CAPACITY || (ctx->part == 0 && ctx->used_lists)) acquire();
        write_box(boxes + ctx->part, own);
    }
    const uint other = min(me, groups - 1);
    uint4 box = own;
    for (uint spin = 0;; spin++) {
        if (other != ctx->part) box = read_box(boxes + other);
        if (holds_in_warp(box.x / BOX_WINDOW == stamp)) break;
        if (spin < ctx->launch.max_spins) continue;
        atomic_or(&progress_of(ctx)->faults, ABANDONED);
        box = (uint4)(BOX_HALTS, 0, 0, 0);
        break;
    }
    if (me >= groups || !(box.x % BOX_WINDOW)) return;
    if (box.x & BOX_HALTS) atomic_or(&shared->stops, 1);
    if (box.x & BOX_OVERFLOWED) atomic_or(shared->any_overflowed + turn, 1);
    const uint count = box.x & 3, at = atomic_add(shared->received + turn, count);
    if (count > 0) shared->entries[at] = unboxed(box.y);
    if (count > 1) shared->entries[at + 1] = unboxed(box.z);
    if (count > 2) shared->entries[at + 2] = unboxed(box.w);
}

INLINE void deliver_entry(const Context *ctx, uint2 entry) {
    fan_out(ctx, entry.x, entry_spikes(entry), entry_ring_head(ctx, entry), local_id() % LANES, ctx->part, ctx->part + 1);
}

INLINE uint2 listed_entry(const Context *ctx, uint k) { return ((FROM_OTHERS __global const uint2 *)spike_list(ctx, ctx->window + 2))[k]; }

// Delivers all spikes of the last window to this group's neurons, and returns how many of them are in the list.
INLINE uint deliver_last_window(Context *ctx, __local Shared *shared) {
    enum { TEAMS = LOCAL_SIZE / LANES };
    const uint me = local_id(), turn = ~ctx->window & 1;
    if (uses_boxes(ctx)) {
#pragma unroll 1
        for (uint k = me / LANES; k < shared->received[turn]; k += TEAMS) deliver_entry(ctx, shared->entries[k]);
        ctx->used_lists = ctx->used_lists << 1 & 2 | shared->any_overflowed[turn];
        if (!(ctx->used_lists & 1)) return 0;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    // The length and the first entries are fetched once for the group, or all warps would queue up at the same few lines.
    const uint copied = min((uint)COPIED_ENTRIES, 256u);
    if (me < copied) shared->entries[me] = listed_entry(ctx, me);
    if (me == LOCAL_SIZE - 1) shared->lengths[0] = *(FROM_OTHERS __global uint *)list_length(ctx, ctx->window + 2);
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint count = shared->lengths[0];
    uint2 entry = me / LANES < copied ? shared->entries[me / LANES] : listed_entry(ctx, me / LANES);
#pragma unroll 1
    for (uint k = me / LANES; k < count; k += TEAMS) {
        const uint2 next = k + TEAMS < copied ? shared->entries[k + TEAMS] : listed_entry(ctx, k + TEAMS);
        deliver_entry(ctx, entry);
        entry = next;
    }
    return count;
}

INLINE void log_entry(const Context *ctx, __local Shared *shared, uint2 entry) {
    const Segment segment = segment_at(ctx, entry.x);
    if (is_logged(ctx, segment)) log_spikes(ctx, shared, ctx->now - entry_age(ctx, entry), entry.x, entry_spikes(entry));
    charge_spike(ctx, shared, segment, entry.x, ctx->now - entry_age(ctx, entry));
}

// After a barrier. The last work-items, which often have no neurons, log the group's box and its share of the `count`
// spikes in the list, and count their work.
INLINE void log_last_window(const Context *ctx, __local Shared *shared, uint count) {
    const uint back = LOCAL_SIZE - 1 - local_id(), turn = ~ctx->window & 1;
    if (uses_boxes(ctx) && back == 0) {
#pragma unroll 1
        for (uint k = 0; k < min(shared->box_lengths[turn], (uint)BOX_CAPACITY); k++) log_entry(ctx, shared, unboxed(shared->boxed[turn][k]));
        shared->box_lengths[turn] = shared->received[turn] = shared->any_overflowed[turn] = 0;
    }
#pragma unroll 1
    for (uint k = ctx->part * LOCAL_SIZE + back; k < count; k += ctx->launch.groups * LOCAL_SIZE) log_entry(ctx, shared, listed_entry(ctx, k));
    if (ctx->part == 0 && back == 0 && (!uses_boxes(ctx) || ctx->used_lists & 2)) *list_length(ctx, ctx->window + 1) = 0;
}
