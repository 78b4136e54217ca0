// What a GPU's kernels share. A work-item advances PER_ITEM neurons of one population. The group collects their spikes
// in local memory, and then shares out the synapses.

#define TILES_PER_GROUP (GROUP / 32)
#define SICK 0x80000000u  // in a tally

// A work-item's neurons lie in runs of RUN, which it moves with one wide access; the runs of 32 work-items are adjacent.
#define STRIDE(k) ((k) / RUN * 32 * RUN + (k) % RUN)
#define EACH_NEURON _Pragma("unroll") for (uint k = 0, neuron = first; k < PER_ITEM; k++, neuron = first + STRIDE(k))
#if RUN == 1
#define RUN_OF(type) type
#else
#define RUN_OF(type) JOIN(type, RUN)
#endif
#define EACH_RUN _Pragma("unroll") for (uint j = 0; j < PER_ITEM; j += RUN)
#define LOAD(space, type, array, values) EACH_RUN {                                                        \
    const union { RUN_OF(type) whole; type at[RUN]; } run = {*(space const RUN_OF(type) *)((array) + first + 32 * j)}; \
    _Pragma("unroll") for (uint m = 0; m < RUN; m++) values[j + m] = run.at[m]; }
#define STORE(space, type, array, value) EACH_RUN {                                                        \
    union { RUN_OF(type) whole; type at[RUN]; } run;                                                             \
    _Pragma("unroll") for (uint m = 0, k = j; m < RUN; m++, k++) run.at[m] = value;                              \
    *(space RUN_OF(type) *)((array) + first + 32 * j) = run.whole; }

#if LOCAL_RING && !IS_COUPLED && !LEARNS
#define FENCE CLK_LOCAL_MEM_FENCE
#else
#define FENCE (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// What other groups write within a launch is read past the caches.
#if CAN_PERSIST
#define FROM_OTHERS volatile
#else
#define FROM_OTHERS
#endif
#if OWNS_TARGETS
#define RING_READS RING_SPACE
#else
#define RING_READS FROM_OTHERS RING_SPACE
#endif

// Most receivers are zero already, and a store to global memory is dear.
#define TAKE_SUMS(sums, inlet)                      \
    receiver sums[PER_ITEM], any_##sums = 0;        \
    LOAD(RING_READS, receiver, inlet, sums)         \
    EACH_NEURON any_##sums |= sums[k];              \
    if (LOCAL_RING || any_##sums) STORE(RING_SPACE, receiver, inlet, 0)

typedef struct __attribute__((aligned(32))) {
    receiver ring[LOCAL_RING ? LOCAL_RING : 1];
    real lanes[HAS_TOTALS ? 256 : 1];
    uint tallies[2];  // of the list; while one is read, the other is cleared
    uint logged, spent, halts, stops;
    int spikes[MANY_SPIKES && !OWNS_TARGETS ? GROUP * PER_ITEM : 1];
    neuron_id list[OWNS_TARGETS ? 1 : GROUP * PER_ITEM];
} Shared;

#define SPIKES_OF(place) (MANY_SPIKES ? shared->spikes[place] : 1)
#if LEARNS
#define REMEMBER(neuron, count) if (population.memory) remember(state, briefing, row, population.memory, step, neuron, count);
#else
#define REMEMBER(neuron, count)
#endif
#if OWNS_TARGETS
#define PUSH(neuron, count) \
    { LIST(window)[atomic_inc(LISTED(window))] = ENTRY(population.first_id + (neuron), count); REMEMBER(neuron, count) }
#else
#define PUSH(neuron, count) {                                   \
    REMEMBER(neuron, count)                                     \
    const uint place = atomic_inc(tally) & ~SICK;               \
    shared->list[place] = population.first_id + (neuron);       \
    if (MANY_SPIKES) shared->spikes[place] = (count); }
#endif

// What is loaded under a condition needs a value without it too. Otherwise NVIDIA's compiler may repeat the load
// elsewhere, and drop the condition.
#define TAKE_TILE(number) {                                      \
    population.kind = ~0u, has_advanced = false;                 \
    if ((number) < launch.tiles) {                               \
        population = populations[tiles[number].population];      \
        first = tiles[number].first + me % 32 * RUN;             \
    } }

// Each schedule says what it is to SPEND quanta. Few work-items get here, so none of this may be hoisted to where all do.
#define CHARGE(events, element, when) {                                       \
    uint who = (element), then = (when), bits = control->quantum_bits;        \
    NEVER_HOIST(who) NEVER_HOIST(then) NEVER_HOIST(bits)                      \
    const uint quanta = quanta_for(events, who, then, bits);                  \
    if (quanta) SPEND(quanta) }
#define CHARGE_SPIKE(segment, neuron, when) if (segment.end != segment.start) CHARGE(events_of(segments, segment), neuron, when)
#define LEARN(part, if_sick) {                                                \
    uint served = 0;                                                          \
    if (learn(LEARNING(ring + turn, part, &served))) if_sick                  \
    if (served) CHARGE(PLASTIC_EVENTS(served), part * GROUP + me, now) }

// After a barrier: deliver the list that `tally` counts, and let `log` take each spike k that is to be logged.
#define DELIVER_LIST(log) {                                                                                 \
    const uint listed = *tally & ~SICK;                                                                     \
    parity ^= 1;                                                                                            \
    _Pragma("unroll 1") for (uint k = me / LANES; k < listed; k += GROUP / LANES)                           \
        fan_out(WIRING, segment_at(segments, shared->list[k]), SPIKES_OF(k), ring, turn, launch.ring_size, 0, me % LANES); \
    /* The last work-items, which seldom have synapses to see to, write the log and count the work. */      \
    _Pragma("unroll 1") for (uint k = GROUP - 1 - me; k < listed; k += GROUP) {                             \
        const uint neuron = shared->list[k];                                                                \
        const Segment segment = segment_at(segments, neuron);                                               \
        if (segment.route & launch.logging) log;                                                            \
        CHARGE_SPIKE(segment, neuron, now)                                                                  \
    }                                                                                                       \
    if (me == GROUP - 1) shared->tallies[parity] = 0; }

// Hoisted out of the loop over steps, the keys and first products of every kind's Philox would crowd out the state.
#ifdef __NV_CL_C_VERSION
#define NEVER_HOIST(word) asm volatile("" : "+r"(word));
#else
#define NEVER_HOIST(word)
#endif

// With an address that it cannot see through, NVIDIA's compiler neither derives it afresh at every use nor pools a
// warp's few atomics. Both are slower.
#define SHARED_MEMORY                                       \
    __local Shared memory;                                  \
    __local Shared *shared = &memory + (me & launch.zero);  \
    if (me == 0) shared->tallies[0] = shared->tallies[1] = shared->logged = shared->spent = shared->halts = 0
