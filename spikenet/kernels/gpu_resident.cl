// One group owns a realization for many steps. If ONE_ROUND covers all its neurons, the state stays in registers; if
// the receivers fit, they stay in local memory.

#define FALL_SICK atomic_or(tally, SICK);
#define IS_SPENT 0x80000000u  // in the count of logged spikes, which is then past any mark
#define SPEND(quanta) { if (atomic_add(&shared->spent, quanta) + quanta >= QUANTA) atomic_or(&shared->logged, IS_SPENT); }

KERNEL void advance(STEP_ARGUMENTS) {
    const uint me = get_local_id(0);
    const Launch launch = *control;
    SHARED_MEMORY;
    const size_t row = get_group_id(0);
    TAKE_OWN_WIRING;
#if LEARNS
    TAKE_BRIEFING;
#endif
    const uint until = PROGRESS->until, realization = PROGRESS->realization;
#if LOCAL_RING
    __local receiver *ring = shared->ring;
    for (uint k = me; k < launch.ring_size; k += GROUP) ring[k] = rings[row * launch.ring_size + k];
#else
    __global receiver *ring = rings + row * launch.ring_size;
#endif

    Population population = {0};
    uint now = PROGRESS->clock, first = 0, turn = turn_at(launch, now), parity = 0, sick = 0;
    long step = launch.first_step + now;
    bool has_advanced = false;
    $registers
#if ONE_ROUND
    TAKE_TILE(me / 32)
    switch (population.kind) {
    $load
    }
#endif
    barrier(FENCE);

    for (bool halted = false; now < until && !halted; now++) {
        step = launch.first_step + now;
#if HAS_TOTALS
        add_up(state, tables, places, launch, row, step, totals, shared->lanes);
#endif
#if LEARNS
        LEARN(0, atomic_or(shared->tallies + parity, SICK);)
#endif
#if !ONE_ROUND
        for (uint round = 0; round < launch.tiles; round += TILES_PER_GROUP) {
            TAKE_TILE(round + me / 32)
            switch (population.kind) {
            $load
            }
#endif
            __local uint *tally = shared->tallies + parity;
            switch (population.kind) {
            $populations
            }
            barrier(FENCE);
            sick = (ONE_ROUND ? 0 : sick) | (*tally & SICK);
            DELIVER_LIST(log_spikes(logs + row * launch.log_capacity + (atomic_add(&shared->logged, SPIKES_OF(k)) & ~IS_SPENT),
                                    launch, now, shared->list[k], SPIKES_OF(k)))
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
    if (me == 0) {
        PROGRESS->stop[0] = now, PROGRESS->logged = shared->logged & ~IS_SPENT, PROGRESS->spent = shared->spent;
        PROGRESS->sick = sick ? NOT_FINITE : 0;
    }
}
