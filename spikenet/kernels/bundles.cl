// Takes apart the recordings of bundles, in each of whose rows `copies` realizations lie side by side.
// It follows recording.cl, and uses its loops.

// As pack_log, but sorted by copy. It writes where each copy's spikes end, and takes the copy out of their codes.
__kernel void sort_log(__global const uint *logs, uint capacity, __global const uint *bounds, uint copies,
                       __global uint *packed, __global uint *ends, __local uint *places) {
    const size_t row = get_group_id(0);
    const uint count = bounds[row + 1] - bounds[row], bits = 31 - clz(copies);
    logs += row * capacity;
    FOR_EACH_BELOW(copy, copies) places[copy] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_BELOW(k, count) atomic_inc(places + (logs[k] & (copies - 1)));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        for (uint copy = 0, end = bounds[row]; copy < copies; copy++) {
            const uint start = end;
            ends[row * copies + copy] = end += places[copy];
            places[copy] = start;
        }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_EACH_BELOW(k, count) packed[atomic_inc(places + (logs[k] & (copies - 1)))] = logs[k] >> bits;
}

// From values indexed [row, entry, copy] to [row, copy, entry]. A group takes ADJACENT copies, which share a cache line.
#define SORT_BY_COPY(name, type)                                                                                  \
    __kernel void name(__global const type *values, ulong offset, uint entries, uint copies, __global type *out) { \
        const size_t first = get_group_id(0) * ADJACENT;                                                          \
        values += offset + first / copies * copies * entries + first % copies, out += first * entries;            \
        FOR_EACH_OF_ROW(k, entries)                                                                               \
            for (size_t copy = 0; copy < ADJACENT; copy++) out[copy * entries + k] = values[k * copies + copy];   \
    }

SORT_BY_COPY(sort_samples, real)
SORT_BY_COPY(sort_counts, uint)
