// A GPU's step. A work-item advances PER_ITEM neurons of one population. The group collects their spikes in local
// memory, and then shares out the synapses.
// Resident, one group owns a realization for many steps. If one ROUND covers all its neurons, the state stays in
// registers; if the receivers fit, they stay in local memory. Stepped, a group takes its tiles through one step.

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

#if LOCAL_RING && !IS_COUPLED
#define FENCE CLK_LOCAL_MEM_FENCE
#else
#define FENCE (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif

// Most receivers are zero already, and a store to global memory is dear.
#define TAKE_SUMS(sums, inlet)                      \
    receiver sums[PER_ITEM], any_##sums = 0;        \
    LOAD(RING_SPACE, receiver, inlet, sums)         \
    EACH_NEURON any_##sums |= sums[k];              \
    if (LOCAL_RING || any_##sums) STORE(RING_SPACE, receiver, inlet, 0)

typedef struct __attribute__((aligned(32))) {
    receiver ring[LOCAL_RING ? LOCAL_RING : 1];
    real lanes[HAS_TOTALS ? 256 : 1];
    uint tallies[2];  // of the list; while one is read, the other is cleared
    uint logged;
    int spikes[MANY_SPIKES ? GROUP * PER_ITEM : 1];
    neuron_id list[GROUP * PER_ITEM];
} Shared;

#define SPIKES_OF(place) (MANY_SPIKES ? shared->spikes[place] : 1)
#define PUSH(neuron, count) {                                   \
    const uint place = atomic_inc(tally) & ~SICK;               \
    shared->list[place] = population.first_id + (neuron);       \
    if (MANY_SPIKES) shared->spikes[place] = (count); }

#define TAKE_TILE(number) {                                      \
    population.kind = ~0u, has_advanced = false;                 \
    if ((number) < launch.tiles) {                               \
        population = populations[tiles[number].population];      \
        first = tiles[number].first + me % 32 * RUN;             \
    } }

__kernel
#if !CAPS_REGISTERS  // NVIDIA's compiler ignores a cap on registers once it knows the group's size.
__attribute__((reqd_work_group_size(GROUP, 1, 1)))
#endif
void advance(STEP_ARGUMENTS) {
    const uint me = get_local_id(0);
    const Launch launch = *control;
    // With an address that it cannot see through, NVIDIA's compiler neither derives it afresh at every use nor pools
    // a warp's few atomics. Both are slower.
    __local Shared memory;
    __local Shared *shared = &memory + (me & launch.zero);
#if RESIDENT
    const size_t row = get_group_id(0);
    const uint first_tile = me / 32;
    uint now = PROGRESS->clock;
    const uint until = PROGRESS->until;
#else
    const uint groups = (launch.tiles + TILES_PER_GROUP - 1) / TILES_PER_GROUP;
    const size_t row = (uint)get_group_id(0) / groups;
    const uint first_tile = (uint)get_group_id(0) % groups * TILES_PER_GROUP + me / 32;
    uint now = PROGRESS->clock + LAUNCH_NUMBER;
    const uint until = has_halted(PROGRESS, now, LAUNCH_NUMBER) ? now : now + 1;
#endif
    const uint realization = PROGRESS->realization;
#if LOCAL_RING
    __local receiver *ring = shared->ring;
    for (uint k = me; k < launch.ring_size; k += GROUP) ring[k] = rings[row * launch.ring_size + k];
#else
    __global receiver *ring = rings + row * launch.ring_size;
#endif
    if (me == 0) shared->tallies[0] = shared->tallies[1] = shared->logged = 0;

    Population population;
    uint first = 0, turn = turn_at(launch, now), parity = 0, sick = 0;
    long step = launch.first_step + now;
    bool has_advanced;
    $registers
#if ONE_ROUND
    TAKE_TILE(first_tile)
    switch (population.kind) {
    $load
    }
#endif
    barrier(FENCE);

    for (bool halted = false; now < until && !halted; now++) {
        step = launch.first_step + now;
#if RESIDENT && HAS_TOTALS
        add_up(state, tables, places, launch, row, step, totals, shared->lanes);
#endif
#if !ONE_ROUND
        for (uint round = 0; round < launch.tiles; round += TILES_PER_GROUP) {
            TAKE_TILE(first_tile + round)
            switch (population.kind) {
            $load
            }
#endif
            __local uint *tally = shared->tallies + parity;
            switch (population.kind) {
            $populations
            }
            barrier(FENCE);

            const uint listed = *tally & ~SICK;
            sick = (ONE_ROUND ? 0 : sick) | (*tally & SICK);
            parity ^= 1;
#pragma unroll 1
            for (uint k = me / LANES; k < listed; k += GROUP / LANES) {
                const Segment segment = segment_at(segments, shared->list[k]);
                fan_out(WIRING, segment, SPIKES_OF(k), ring, turn, launch.ring_size, me % LANES);
            }
            // The last work-items, which seldom have synapses to see to, write the log.
#pragma unroll 1
            for (uint k = GROUP - 1 - me; k < listed; k += GROUP) {
                if (!(segments[shared->list[k]].route & launch.logging)) continue;
#if RESIDENT
                const uint at = atomic_add(&shared->logged, SPIKES_OF(k));
#else
                const uint at = reserve_log(PROGRESS, launch, now, LAUNCH_NUMBER, SPIKES_OF(k));
#endif
                log_spikes(logs + row * launch.log_capacity + at, launch, now, shared->list[k], SPIKES_OF(k));
            }
            if (me == GROUP - 1) shared->tallies[parity] = 0;
            barrier(FENCE);
#if !ONE_ROUND
            switch (population.kind) {
            $store
            }
        }
#endif
        turn = wrapped(turn + launch.ring_width, launch.ring_size);
        halted = sick || shared->logged > launch.log_mark;
    }

#if ONE_ROUND
    switch (population.kind) {
    $store
    }
#endif
#if LOCAL_RING
    for (uint k = me; k < launch.ring_size; k += GROUP) rings[row * launch.ring_size + k] = ring[k];
#endif
#if RESIDENT
    if (me == 0) PROGRESS->stop[0] = now, PROGRESS->logged = shared->logged, PROGRESS->sick = sick;
#else
    if (me == 0 && sick) atomic_or(&PROGRESS->sick, 1), halt_after(PROGRESS, now - 1, LAUNCH_NUMBER);
#endif
}
