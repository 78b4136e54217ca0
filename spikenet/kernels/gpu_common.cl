// What a GPU's kernels share. A work-item advances PER_ITEM neurons of one population, and 32 work-items a tile. The
// group collects their spikes in local memory, and then shares out the synapses.
//
// Types
//   neuron_id    ushort or uint
// Switches
//   PER_ITEM     neurons of a work-item
//   RUN          how many of them are adjacent, and move in one access; `type##_run` is a vector of so many
//   MANY_SPIKES  some neuron can spike several times in a step
//   LOCAL_RING   the ring's length if it is in local memory, or 0
//   LIST_STEPS   the most steps whose spikes a group lists before it delivers them
//   KEEPS_STATE  the state stays in registers from step to step

enum { TILES_PER_GROUP = LOCAL_SIZE / 32 };
enum { PUT_OFF_STEPS = (INSTALMENTS - 1) * INSTALMENT_STEPS + 1 };  // see gpu_delivery.cl
enum { COPIED_ENTRIES = !OWNS_TARGETS ? 1 : HAS_BOXES ? 3 * LOCAL_SIZE / 4 : LOCAL_SIZE < 256 ? LOCAL_SIZE : 256 };
enum { LIST_CAPACITY = OWNS_TARGETS ? 1 : LOCAL_SIZE * PER_ITEM * LIST_STEPS };
// In a list's length.
#define FOUND_NONFINITE 0x80000000u
#define NOTES_FULL 0x40000000u
#define HALT_FLAGS (FOUND_NONFINITE | NOTES_FULL)

typedef struct __attribute__((aligned(32))) {
    receiver ring[LOCAL_RING ? LOCAL_RING : 1];
    real lanes[HAS_TOTALS ? 256 : 1];
    real partial_sums[HAS_LANE_SUMS && !HAS_PTX ? LOCAL_SIZE : 1];
    uint lengths[2];  // of the list; while that at `parity` is in use, the other is cleared
    uint logged, spent, halts, stops;
    int spikes[MANY_SPIKES ? LIST_CAPACITY : 1];
    neuron_id list[LIST_CAPACITY];
    uchar steps[LIST_STEPS > 1 ? LIST_CAPACITY : 1];  // their low bits
    uint put_off_counts[PUT_OFF_STEPS];
    uint2 put_off[PUT_OFF_STEPS][MOST_PUT_OFF];  // a neuron, and its number of spikes
    uint2 entries[COPIED_ENTRIES];           // see gpu_exchange.cl
    uint boxed[2][3], box_lengths[2], received[2], any_overflowed[2];
} Shared;

// Each schedule defines these in its own way.
INLINE void emit_spikes(const Context *ctx, __local Shared *shared, const Population *population, uint neuron, int spikes);
INLINE void log_spikes(const Context *ctx, __local Shared *shared, uint when, uint id, int spikes);
INLINE void spend(const Context *ctx, __local Shared *shared, uint quanta);
INLINE void report_nonfinite(const Context *ctx, __local Shared *shared);
INLINE void report_notes_full(const Context *ctx, __local Shared *shared);

// Returns the address to use. With one that it cannot see through, NVIDIA's compiler neither derives it afresh at
// every use nor pools a warp's few atomics. Both are slower.
INLINE __local Shared *prepare_shared(const Context *ctx, __local Shared *memory) {
    __local Shared *shared = memory + (local_id() & ctx->launch.zero);
    if (local_id() == 0) shared->lengths[0] = shared->lengths[1] = shared->logged = shared->spent = shared->halts = shared->stops = 0;
    if (HAS_BOXES && local_id() < 2) shared->box_lengths[local_id()] = shared->received[local_id()] = shared->any_overflowed[local_id()] = 0;
    if (INSTALMENTS > 1) for (uint k = local_id(); k < PUT_OFF_STEPS; k += LOCAL_SIZE) shared->put_off_counts[k] = 0;
    return shared;
}

// A barrier after which the group sees all that its step has written.
INLINE void step_barrier(void) {
    barrier(LOCAL_RING && !IS_COUPLED && !LEARNS ? CLK_LOCAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// Returns the word, but what is computed from it stays where it is written. Hoisted out of the loop over steps, the
// keys and first products of every population's Philox would crowd out the state.
INLINE uint never_hoisted(uint word) {
#ifdef __NV_CL_C_VERSION
    asm volatile("" : "+r"(word));
#endif
    return word;
}

// ---- A work-item's neurons lie in runs, and the runs of 32 work-items are adjacent.

// Of a work-item's neuron number k, from its first.
INLINE uint neuron_offset(uint k) { return k / RUN * 32 * RUN + k % RUN; }

// A loop that declares `k` and `neuron`.
#define FOR_EACH_NEURON(k, neuron, first) \
    _Pragma("unroll") for (uint k = 0, neuron = (first); k < PER_ITEM; k++, neuron = (first) + neuron_offset(k))

// These move `values[PER_ITEM]` from and to an array in `space`. `address` is that of the work-item's first neuron.
#define LOAD(space, type, values, address)                                                                           \
    _Pragma("unroll") for (uint j = 0; j < PER_ITEM; j += RUN) {                                                     \
        const union { type##_run whole; type at[RUN]; } run = {*(space const type##_run *)((address) + 32 * j)};     \
        _Pragma("unroll") for (uint m = 0; m < RUN; m++) (values)[j + m] = run.at[m];                                \
    }
#define STORE(space, type, values, address)                                                                          \
    _Pragma("unroll") for (uint j = 0; j < PER_ITEM; j += RUN) {                                                     \
        union { type##_run whole; type at[RUN]; } run;                                                               \
        _Pragma("unroll") for (uint m = 0; m < RUN; m++) run.at[m] = (values)[j + m];                                \
        *(space type##_run *)((address) + 32 * j) = run.whole;                                                       \
    }

// Of evenly spaced arrays, the one at `rank`. With its own Place for each, a large model would spend a fifth of its
// step on addresses. Arrays start at multiples of 128 bytes.
INLINE __global uchar *state_in_run(const Context *ctx, uint first, uint second, uint rank) {
    const uint spacing = (ctx->places[second].offset - ctx->places[first].offset) / 128;
    return state_array(ctx, first) + (ulong)spacing * (rank * 128);
}

// What other groups write within a launch is read past the caches.
#if CAN_PERSIST
#define FROM_OTHERS volatile
#else
#define FROM_OTHERS
#endif

// Reads the receivers of a work-item's neurons into `type sums[PER_ITEM]`, and clears them. Most are zero already, and
// a store to global memory is dear.
#define TAKE_INPUT(type, sums, address) {                                                                            \
    if (OWNS_TARGETS) {                                                                                              \
        LOAD(RING_SPACE, type, sums, address)                                                                        \
    } else {                                                                                                         \
        LOAD(FROM_OTHERS RING_SPACE, type, sums, address)                                                            \
    }                                                                                                                \
    type any_input = 0;                                                                                              \
    _Pragma("unroll") for (uint k = 0; k < PER_ITEM; k++) any_input |= sums[k];                                      \
    if (LOCAL_RING || any_input)                                                                                     \
        _Pragma("unroll") for (uint j = 0; j < PER_ITEM; j += RUN) *(RING_SPACE type##_run *)(address + 32 * j) = 0; \
}

INLINE void take_input(receiver *sums, RING_SPACE receiver *address) TAKE_INPUT(receiver, sums, address)

INLINE void take_plastic_input(long *sums, RING_SPACE long *address) TAKE_INPUT(long, sums, address)

// A ring in local memory is fetched when a launch begins, and stored when it ends.
INLINE __global receiver *stored_ring(const Context *ctx) {
    return ctx->rings + (OWNS_TARGETS ? ctx->row * ctx->launch.groups + ctx->part : ctx->row) * ring_length(ctx);
}

INLINE void fetch_ring(Context *ctx, __local Shared *shared) {
#if LOCAL_RING
    ctx->ring = shared->ring;
    for (uint k = local_id(); k < ring_length(ctx); k += LOCAL_SIZE) ctx->ring[k] = stored_ring(ctx)[k];
#else
    ctx->ring = global_ring(ctx);
#endif
}

INLINE void store_ring(const Context *ctx) {
    if (LOCAL_RING) for (uint k = local_id(); k < ring_length(ctx); k += LOCAL_SIZE) stored_ring(ctx)[k] = ctx->ring[k];
}

// Finds the work-item's population and first neuron in a tile. Past the last tile, the code matches no case.
// What is loaded under a condition needs a value without it too, so both must have one before. Otherwise NVIDIA's
// compiler may repeat the load elsewhere, and drop the condition.
INLINE void take_tile(const Context *ctx, uint tile, Population *population, uint *first) {
    population->code = ~0u;
    if (tile < ctx->launch.tiles) {
        *population = ctx->populations[ctx->tiles[tile].population];
        *first = ctx->tiles[tile].first + local_id() % 32 * RUN;
        if (OWNS_TARGETS && LOCAL_RING) population->column = local_id() / 32 * population->column - ctx->tiles[tile].first;
    }
}

// ---- The budget

// What quanta_for needs beside the events. Few work-items get here, so none of it may be hoisted to where all do.
typedef struct { uint element, when, quantum_bits; } Rounding;

INLINE Rounding rounding_of(const Context *ctx, uint element, uint when) {
    const uint quantum_bits = ctx->control->quantum_bits;
    Rounding rounding;
    rounding.element = never_hoisted(element), rounding.when = never_hoisted(when);
    rounding.quantum_bits = never_hoisted(quantum_bits);
    return rounding;
}

INLINE void charge(const Context *ctx, __local Shared *shared, const Rounding *rounding, uint events) {
    const uint quanta = quanta_for(events, rounding->element, rounding->when, rounding->quantum_bits);
    if (quanta) spend(ctx, shared, quanta);
}

INLINE void charge_spike(const Context *ctx, __local Shared *shared, Segment first, uint id, uint when) {
    if (first.end == first.start) return;
    const Rounding rounding = rounding_of(ctx, id, when);  // Its load then overlaps the walk along the segments.
    charge(ctx, shared, &rounding, static_events(ctx, first));
}

INLINE void learn_and_charge(Context *ctx, __local Shared *shared) {
    uint served = 0;
    if (learn(ctx, &served)) report_nonfinite(ctx, shared);
    if (!served) return;
    const Rounding rounding = rounding_of(ctx, ctx->part * LOCAL_SIZE + local_id(), ctx->now);
    charge(ctx, shared, &rounding, plastic_events(served));
}
