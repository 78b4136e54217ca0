// Plastic synapses act when a spike arrives, so the spikes of each population that they listen to are kept for some
// steps, in its spike history. This file fills and empties the histories; learning.cl reads them.
//
// A realization's histories lie together in the state buffer. What describes them, and the plastic projections, is the
// header of the buffer `synapse_index`.
//
// Switches
//   HISTORIES, PROJECTIONS  how many of each there are
//   LOCAL_HEADER            the header is copied to local memory, since synapses sweep a GPU's cache on every step
//   HEADER_SPACE            the address space in which it is read
//   SCALAR_LONGS            the most that one projection's scalar parameters take, in longs
// Slots
//   $structs                those that the host fills, from backends/opencl/structs.py

$structs

// The copy also has what would otherwise be looked up: the offset of each level's records, and the scalar parameters.
typedef struct { ulong records[3], scalars[SCALAR_LONGS]; } ProjectionValues;

typedef struct {
    HistoryLayout layout;
    SpikeHistory histories[HISTORIES];
    Plastic plastics[PROJECTIONS];
    ProjectionValues values[LOCAL_HEADER ? PROJECTIONS : 1];  // only in the copy
} PlasticHeader;

// Fields are read where they are needed. A copy would crowd a GPU's registers, or land on its stack.
typedef HEADER_SPACE const Plastic *PlasticPointer;
typedef HEADER_SPACE const SpikeHistory *HistoryPointer;

// Realizations that differ in their edges have a header each. Those differ only in their `plastics`.
INLINE __global const PlasticHeader *own_header(const Context *ctx) {
    const uint stride = ((__global const HistoryLayout *)ctx->synapse_index)->header_stride;
    return (__global const PlasticHeader *)(ctx->synapse_index + ctx->row * stride);
}

#if LOCAL_HEADER
INLINE void copy_header(Context *ctx, __local PlasticHeader *copy) {
    __global const uint *words = (__global const uint *)own_header(ctx);
    for (uint k = local_id(); k < (sizeof(PlasticHeader) - sizeof(copy->values)) / 4; k += LOCAL_SIZE)
        ((__local uint *)copy)[k] = words[k];
    for (uint number = local_id(); number < PROJECTIONS; number += LOCAL_SIZE) {
        __global const Plastic *plastic = ((__global const PlasticHeader *)words)->plastics + number;
        const uint first_place = ctx->populations[plastic->population].first_place;
        for (uint level = 0; level < 3; level++)
            copy->values[number].records[level] = offset_of(ctx, first_place + plastic->records[level]);
        for (uint k = 0; k < plastic->scalar_longs; k++)
            copy->values[number].scalars[k] = ((__global const ulong *)table_array(ctx, first_place))[k];
    }
    ctx->header_copy = copy;
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE __local const PlasticHeader *header_of(const Context *ctx) { return (__local const PlasticHeader *)ctx->header_copy; }

INLINE PlasticPointer plastic_at(const Context *ctx, uint number) { return header_of(ctx)->plastics + number; }

INLINE __local const uchar *plastic_scalars(const Context *ctx, uint number, uint place) {
    return (__local const uchar *)header_of(ctx)->values[number].scalars;
}
#else
INLINE __global const PlasticHeader *header_of(const Context *ctx) { return (__global const PlasticHeader *)ctx->synapse_index; }

INLINE PlasticPointer plastic_at(const Context *ctx, uint number) { return own_header(ctx)->plastics + number; }

INLINE __global const uchar *plastic_scalars(const Context *ctx, uint number, uint place) { return table_array(ctx, place); }
#endif

// The state of projection `number` at one level: that of its synapses, its axons or its targets.
INLINE __global uchar *plastic_records(const Context *ctx, uint number, uint level, uint place) {
    return LOCAL_HEADER ? ctx->state + header_of(ctx)->values[number].records[level] : state_array(ctx, place);
}

// Histories are counted from 1.
INLINE HistoryPointer history_at(const Context *ctx, uint number) { return header_of(ctx)->histories + (number - 1); }

// The words that the offsets in a SpikeHistory count.
INLINE __global uint *history_words(const Context *ctx) {
    return (__global uint *)(ctx->state + header_of(ctx)->layout.offset) + ctx->row * header_of(ctx)->layout.stride;
}

// A part's own two lists take turns.
INLINE uint own_list(uint part, long step) { return 2 * part + ((uint)step & 1); }

INLINE uint take_next(__global uint *count, bool is_shared) { return is_shared ? atomic_inc(count) : (*count)++; }

// The part that owns one of a history's neurons.
INLINE uint owner_of(const Context *ctx, const HistoryPointer history, uint neuron) {
    return RESIDENT ? 0 : (history->first_tile + neuron / history->tile_length) % header_of(ctx)->layout.parts;
}

INLINE void add_to_history(const Context *ctx, uint number, uint neuron, int spikes) {
    const HistoryPointer history = history_at(ctx, number);
    const long step = ctx->launch.first_step + ctx->now;
    __global uint *words = history_words(ctx);
    const uint own = own_list(owner_of(ctx, history, neuron), step), slot = (uint)step & history->mask;
    const uint at = take_next(words + history->counts + slot, IS_GPU || !RESIDENT);
    const uint own_at = history->own_size ? take_next(words + history->own_counts + own, IS_GPU) : 0;
    if (history->own_size) words[history->own_entries + own * history->own_size + own_at] = neuron;
    __global uint *entry = words + history->entries + (slot * history->size + at) * history->words;
    entry[0] = neuron;
    if (history->words > 1) entry[1] = spikes;
}

// Empties the lists that are filled next. No part gets to a step of the next window before all have left this one.
INLINE void clear_next_lists(const Context *ctx) {
    const long step = ctx->launch.first_step + ctx->now;
    __global uint *words = history_words(ctx);
    for (uint k = local_id(); k < HISTORIES; k += LOCAL_SIZE) {
        const HistoryPointer history = history_at(ctx, k + 1);
        if (ctx->part == 0) words[history->counts + ((uint)(step + header_of(ctx)->layout.window) & history->mask)] = 0;
        if (history->own_size) words[history->own_counts + own_list(ctx->part, step)] = 0;
    }
}
