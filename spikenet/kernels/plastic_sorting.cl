// Sorts plastic synapses into the rows and columns that learning.cl walks, by counting. The order within a row or a
// column is left to chance; no result depends on it.
//
// Each kernel has `count` work-items, most often one for each synapse, in the Plan's order.

typedef struct { uint word, bit, source; } AxonBit;  // within one part's bitmap

// What finds a synapse's row. For each target, `part_words` has the first word of its part.
#define WIRING __global const uint *axons, __global const uint *targets, __global const AxonBit *axon_bits, \
               __global const uint *part_words, __global uint *bitmap
#define WORD_OF(k) (bitmap + 2 * (size_t)(part_words[targets[k]] + axon_bits[axons[k]].word))
#define BIT_OF(k) (1u << axon_bits[axons[k]].bit)
#define ROW_OF(k) (WORD_OF(k)[1] + popcount(WORD_OF(k)[0] & (BIT_OF(k) - 1)))

// Sets each row's bit, and counts the bits of each word beside it.
__kernel void mark_rows(uint count, WIRING) {
    const size_t k = get_global_id(0);
    if (k < count && !(atomic_or(WORD_OF(k), BIT_OF(k)) & BIT_OF(k))) atomic_inc(WORD_OF(k) + 1);
}

// Counts each row's synapses, and gives each its place within the row.
__kernel void count_rows(uint count, WIRING, __global uint *rows, __global uint *row_axons, __global uint *places) {
    const size_t k = get_global_id(0);
    if (k >= count) return;
    const size_t row = ROW_OF(k);
    if (!(places[k] = atomic_inc(rows + 2 * row))) rows[2 * row + 1] = axon_bits[axons[k]].source, row_axons[row] = axons[k];
}

__kernel void place_synapses(uint count, WIRING, __global const uint2 *rows, __global uint *places) {
    const size_t k = get_global_id(0);
    if (k < count) places[k] += rows[ROW_OF(k)].x;
}

// Running sums of one `half_of_pair` of `length` pairs, with a work-item for each block. A first launch only adds up
// each block. The host turns those `sums` into what comes before each block, from which the second launch goes on.
__kernel void add_up(uint count, __global uint *pairs, uint half_of_pair, uint length, uint block, __global uint *sums,
                     uint is_second) {
    const size_t k = get_global_id(0);
    if (k >= count) return;
    uint sum = is_second ? sums[k] : 0;
    for (size_t j = k * block; j < min((k + 1) * block, (size_t)length); j++) {
        const uint own = pairs[2 * j + half_of_pair];
        if (is_second) pairs[2 * j + half_of_pair] = sum;
        sum += own;
    }
    sums[k] = sum;
}

__kernel void count_columns(uint count, __global const uint *owners, __global uint *lengths) {
    if (get_global_id(0) < count) atomic_inc(lengths + owners[get_global_id(0)]);
}

// `cursors` begin at the starts of the columns. These two write from word `first` of the `index` on.
__kernel void fill_columns(uint count, WIRING, __global const uint *places, __global const uint *owners,
                           __global uint *cursors, __global uint *index, uint first) {
    const size_t k = get_global_id(0);
    if (k < count) ((__global uint2 *)(index + first))[atomic_inc(cursors + owners[k])] = (uint2)(places[k], ROW_OF(k));
}

__kernel void fill_targets(uint count, __global const uint *targets, __global const uint *places, __global uint *index,
                           uint first) {
    if (get_global_id(0) < count) index[first + places[get_global_id(0)]] = targets[get_global_id(0)];
}

// Copies one variable between the records and `values`, which are in the Plan's order. The second dimension is the
// realization, and all offsets and strides count words. `order` has the place of each synapse, or the axon of each row.
__kernel void move_variable(uint count, __global const uint *order, uint is_of_axons, __global uint *state, ulong offset,
                            ulong stride, uint record_words, uint words, __global uint *values, ulong row_stride,
                            uint value_stride, uint reads) {
    const size_t k = get_global_id(0), row = get_global_id(1);
    if (k >= count) return;
    __global uint *stored = state + offset + row * stride + (is_of_axons ? k : order[k]) * record_words;
    __global uint *value = values + row * row_stride + (is_of_axons ? order[k] : k) * value_stride;
    for (uint word = 0; word < words; word++) {
        if (reads && is_of_axons) atomic_xchg(value + word, stored[word]);  // An axon's rows all hold the same.
        else if (reads) value[word] = stored[word];
        else stored[word] = value[word];
    }
}
