// Scales the plastic weights onto each target so that they add up to a given total, and clips them to their bounds, as
// backends/engine.py's Normalization says. There is a work-item for each target in each realization.

INLINE __global real *field_of(__global uchar *records, uint synapse, uint record_size, uint field) {
    return (__global real *)(records + (size_t)synapse * record_size + field);
}

// `weight` and `compensation` are offsets within a synapse's record; the second is negative if there is none.
// `numbers` holds each realization's low bound, high bound and scale, and then its targets' totals.
// `tables` holds for each realization where its columns' starts and its columns lie in the `index`.
__kernel void normalize_weights(__global uchar *state, ulong offset, ulong stride, uint record_size, uint weight,
                                int compensation, __global const uint *index, __global const uint2 *tables,
                                uint targets, __global const real *numbers) {
    const size_t target = get_global_id(0), row = get_global_id(1);
    if (target >= targets) return;
    numbers += row * (3 + targets), state += offset + row * stride;
    const uint column_starts = tables[row].x, columns = tables[row].y;
    const real low = numbers[0], high = numbers[1], scale = numbers[2];
    __global const uint2 *column = (__global const uint2 *)(index + columns);
    const uint first = index[column_starts + target], end = index[column_starts + target + 1];
    long sum = 0;
    for (uint c = first; c < end; c++) sum += (long)rint(*field_of(state, column[c].x, record_size, weight) * scale);
    const real factor = numbers[3 + target] / ((real)sum / scale);
    for (uint c = first; c < end && fabs(factor) < INFINITY; c++) {
        __global real *stored = field_of(state, column[c].x, record_size, weight);
        const real old = *stored, scaled = old * factor, clipped = scaled < low ? low : scaled > high ? high : scaled;
        *stored = clipped;
        if (compensation >= 0 && clipped != old) *field_of(state, column[c].x, record_size, compensation) = 0;
    }
}
