// What happens to the spike log and the samples between two launches of the step.
// A group works on the row that its first index gives.
// A log's entry is step * neurons + neuron, and realization k has `bounds[k + 1] - bounds[k]` of them.

// A loop that declares `k`, and shares the numbers below `count` among the group.
#define FOR_EACH_BELOW(k, count) for (uint k = get_local_id(0), k##_end = (count); k < k##_end; k += get_local_size(0))

// The same among all groups of the row.
#define FOR_EACH_OF_ROW(k, count) \
    for (ulong k = get_group_id(1) * get_local_size(0) + get_local_id(0), k##_end = (count); k < k##_end; k += get_num_groups(1) * get_local_size(0))

// Close the gaps between the realizations' logs, so that one copy takes them to the host.
__kernel void pack_log(__global const uint *restrict logs, uint capacity, __global const uint *restrict bounds,
                       __global uint *restrict packed) {
    const size_t row = get_group_id(0);
    __global uint *out = packed + bounds[row];
    FOR_EACH_OF_ROW(k, bounds[row + 1] - bounds[row]) out[k] = logs[row * capacity + k];
}

// Adds the logged spikes to their bins and columns.
// Steps count from the start of the chunk. The first bin may have begun `lead` steps before the window `from`.
__kernel void count_log(__global const uint *logs, uint capacity, __global const uint *bounds, uint neurons,
                        __global const int *columns, uint from, uint to, uint lead, uint bin_steps, uint bins,
                        uint width, __global uint *counts) {
    const size_t row = get_group_id(0);
    counts += row * bins * width;
    uint place = 0, run = 0;  // Pooled spikes go to one place for long, and then cost one atomic.
    FOR_EACH_OF_ROW(k, bounds[row + 1] - bounds[row]) {
        const uint event = logs[row * capacity + k], now = event / neurons;
        const int column = columns[event - now * neurons];
        if (column < 0 || now < from || now >= to) continue;
        const uint next = (now - from + lead) / bin_steps * width + column;
        if (next != place && run) atomic_add(counts + place, run), run = 0;
        place = next, run++;
    }
    if (run) atomic_add(counts + place, run);
}

// A row's mean takes the reference's order: its upper half is folded onto the lower until one value is left. This is
// one such fold of the first `length` values, for rows that are too long for one group.
__kernel void fold_rows(__global real *samples, ulong offset, uint width, uint length) {
    __global real *sums = samples + offset + get_group_id(0) * (ulong)width;
    FOR_EACH_OF_ROW(k, length / 2) sums[k] += sums[k + (length + 1) / 2];
}

// All the remaining folds.
__kernel void average_rows(__global real *samples, ulong offset, uint width, uint length, __global real *means) {
    __global real *sums = samples + offset + get_group_id(0) * (ulong)width;
    for (; length > 1; length = (length + 1) / 2) {
        FOR_EACH_BELOW(k, length / 2) sums[k] += sums[k + (length + 1) / 2];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    if (get_local_id(0) == 0) means[get_group_id(0)] = sums[0] / (real)width;
}
