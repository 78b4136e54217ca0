// What a CPU's kernels share. A work-item advances a vector of neurons at a time, and collects their spikes in a list.
//
// Types
//   realW, receiverW, floatW, intW, uintW  vectors of WIDTH values; a truth value is an int of 0 or -1
//   longW, ulongW                          likewise
//   real4                                  a vector of four
// Switches
//   WIDTH                4, 8 or 16
//   LANE_NUMBERS         the vector 0, 1, 2, ...; TERM_NUMBERS is the same in ints
//   REAL_MASK, INT_MASK  convert truth values to the width of a real, and back
//   TO_REALS             converts a vector to realW
//   FOR_WIDTH(name)      the name of a built-in function for vectors of WIDTH
//   HAS_LONG_SUMS        receivers have 64 bits
//   CONVERTS_LONGS       one instruction converts a vector of longs, as with AVX-512 (a build option)
// Slots
//   $unaligned_types     vector types for reads that can start anywhere

$unaligned_types

enum { LIST_CAPACITY = 256 };  // The list is WIDTH longer, since the last vector may overshoot.

// A loop over the vectors of neurons from `start` to `end`, `passes` at a time. See codegen/stages.py.
enum { PASSES_AHEAD = 128 / WIDTH };
#define AHEAD(passes) _Pragma("nounroll") for (size_t first = start, ahead = 0; first < end; first += passes * WIDTH, ahead += passes)

typedef struct { uint neuron; int spikes; } Spike;

// Each lane must be a truth value: with AVX only its sign is looked at.
INLINE bool any_lane(intW mask) {
#if WIDTH == 16
    const int8 eight = mask.lo | mask.hi;
#elif WIDTH == 8
    const int8 eight = mask;
#else
    const int8 eight = (int8)(mask, mask);
#endif
#if defined(__AVX__) && defined(__clang__)
    return __builtin_ia32_movmskps256(as_float8(eight));
#else
    const int4 four = eight.lo | eight.hi;
    const long2 two = as_long2(four);
    return (two.x | two.y) != 0;
#endif
}

// A vector of sums as floats, rounded once.
INLINE realW longs_to_reals(longW sums) {
#ifdef CONVERTS_LONGS
    if (sizeof(real) == 4) return TO_REALS(sums);  // To doubles, Intel's runtime is quicker the long way round.
#endif
#ifdef cl_khr_fp64
    // Lane by lane, this would take longer than a simple neuron's step. Nearly all sums fit the fraction of a double.
    const longW raised = sums + (1L << 51);
#if WIDTH == 16
    const long4 four = (raised.lo | raised.hi).lo | (raised.lo | raised.hi).hi;
#elif WIDTH == 8
    const long4 four = raised.lo | raised.hi;
#else
    const long4 four = raised;
#endif
    const long2 two = four.lo | four.hi;
    if (!((two.x | two.y) >> 52)) return TO_REALS(FOR_WIDTH(as_double)(raised | as_long(0x1p52)) - 0x1.8p52);
#endif
    return TO_REALS(sums);
}

INLINE realW to_reals(receiverW sums) { return HAS_LONG_SUMS ? longs_to_reals(FOR_WIDTH(convert_long)(sums)) : TO_REALS(sums); }

// Two words, each in the lower half of a long, as they would lie in memory.
INLINE ulongW paired(ulongW first, ulongW second) {
#ifdef __ENDIAN_LITTLE__
    return first | second << 32;
#else
    return first << 32 | second;
#endif
}

// Stores the four words of each lane's Philox block one after another. Moving them in pairs takes far fewer shuffles.
INLINE void put_in_order(uintW *words, ulongW a, ulongW b, ulongW c, ulongW d) {
    const ulongW ab = paired(a, b), cd = paired(c, d);
    ulongW low, high;
    low.even = ab.lo, low.odd = cd.lo, high.even = ab.hi, high.odd = cd.hi;
    words[0] = FOR_WIDTH(as_uint)(low.lo), words[1] = FOR_WIDTH(as_uint)(low.hi);
    words[2] = FOR_WIDTH(as_uint)(high.lo), words[3] = FOR_WIDTH(as_uint)(high.hi);
}

// As rank_of, for a vector of words.
INLINE intW rank_of_all(__global const uint *thresholds, uintW words) {
    intW count = 0;
    // A branch on the words is hard to predict, so the thresholds that some lane may well be under are taken without.
    IN_ORDER for (; *thresholds > UINT_MAX / (32 * WIDTH); thresholds++)
        count = select(count, count + 1, *thresholds > words);  // Oclgrind misreads a subtraction of the mask here.
    for (intW above; any_lane(above = *thresholds > words); thresholds++) count -= above;
    return count;
}

// The 32 lanes of a sum over a long row. The vectors take turns at the front. Their total does not depend on whose turn
// it is, since adding halves pairs the same lanes after any rotation.
enum { LANE_VECTORS = 32 / WIDTH };
typedef struct { realW vectors[LANE_VECTORS]; } Lanes;

INLINE void add_to_lanes(Lanes *lanes, realW terms) {
    realW *v = lanes->vectors;
    const realW sums = v[0] + terms;
    // Compilers would turn a loop into a copy through memory, which takes six times as long.
    v[0] = v[1];
    if (LANE_VECTORS > 2) v[1] = v[2], v[2] = v[3];
    if (LANE_VECTORS > 4) v[3] = v[4], v[4] = v[5], v[5] = v[6], v[6] = v[7];
    v[LANE_VECTORS - 1] = sums;
}

INLINE real lanes_total(Lanes *lanes) {
#pragma unroll
    for (uint left = LANE_VECTORS / 2; left; left /= 2)
#pragma unroll
        for (uint k = 0; k < left; k++) lanes->vectors[k] += lanes->vectors[k + left];
    const realW all = lanes->vectors[0];
#if WIDTH == 16
    const real4 four = (all.lo.lo + all.hi.lo) + (all.lo.hi + all.hi.hi);
#elif WIDTH == 8
    const real4 four = all.lo + all.hi;
#else
    const real4 four = all;
#endif
    return (four.x + four.z) + (four.y + four.w);
}

// Appends a vector's spikes to the list, without a branch for each lane, and returns the list's new length.
INLINE uint collect(Spike *list, uint listed, intW spikes, uint first_id) {
    const union { intW vector; int lanes[WIDTH]; } counts = {spikes};
#pragma unroll
    for (uint lane = 0; lane < WIDTH; lane++) {
        // Field by field, because Mesa's rusticl miscompiles the store of a struct literal.
        list[listed].neuron = first_id + lane, list[listed].spikes = counts.lanes[lane];
        listed += counts.lanes[lane] != 0;
    }
    return listed;
}

INLINE void store_samples(const Context *ctx, const Probe probe, __global real *due, uint first, realW vector) {
    const union { realW vector; real lanes[WIDTH]; } values = {vector};
    for (uint lane = 0; lane < WIDTH; lane++) store_sample(ctx, probe, due, first + lane, values.lanes[lane]);
}

// Returns whether they took the realization's notes past their mark.
INLINE bool write_notes(const Context *ctx, const Population *population, uint note, uint first, intW occurs, realW vector) {
    const union { intW vector; int lanes[WIDTH]; } mask = {occurs};
    const union { realW vector; real lanes[WIDTH]; } values = {vector};
    bool is_full = false;
    for (uint lane = 0; lane < WIDTH && first + lane < population->size; lane++)
        if (mask.lanes[lane]) is_full |= write_note(ctx, population, note, first + lane, values.lanes[lane]);
    return is_full;
}

// Rows of synapses lie far apart, so each would otherwise begin with a wait for memory.
INLINE void fetch_row_early(const Context *ctx, Segment segment, uint start) {
    __global const uchar *bytes = route_of(segment) == INDIVIDUAL || is_in_matrix(segment)
        ? (__global const uchar *)(individual_bank(ctx, bank_of(segment)) + 2 * (size_t)start)
        : (__global const uchar *)(uniform_bank(ctx, bank_of(segment)) + start);
    fetch_early(bytes), fetch_early(bytes + 64), fetch_early(bytes + 128);
}

// The same for all of a neuron's rows, or for one part's share of them.
INLINE void fetch_rows_of(const Context *ctx, uint neuron, uint part) {
    uint index = neuron;
    do {
        const Segment segment = ctx->segments[index];
        fetch_row_early(ctx, segment, HAS_CUTS ? cuts_of(ctx, index)[part] : segment.start);
        index = segment.next;
    } while (index);
}

// Runs this part's plastic synapses, and adds their cost to `spent`. Returns whether a variable has stopped being finite.
INLINE bool learn_and_charge(Context *ctx, uint *spent) {
    uint served = 0;
    const bool nonfinite = learn(ctx, &served);
    *spent += quanta_for(plastic_events(served), ctx->part, ctx->now, ctx->launch.quantum_bits);
    return nonfinite;
}

INLINE void add_list_to_history(const Context *ctx, const Population *population, const Spike *list, uint listed) {
    for (uint k = 0; population->history && k < listed; k++)
        add_to_history(ctx, population->history, list[k].neuron - population->first_id, list[k].spikes);
}
