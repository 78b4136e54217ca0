// Many groups share a realization, for one window of steps or, if the launch is persistent, for many. With short rows,
// a group delivers its own spikes to any target. With long ones it OWNS_TARGETS, which spreads the work evenly.

#define HALT { halt_at(PROGRESS, window, end); atomic_or(&shared->halts, 1); }
#define FALL_SICK { atomic_or(&PROGRESS->sick, NOT_FINITE); HALT }
// A persistent launch lasts as long as its busiest group, so unless all share each spike, each has a budget of its own.
#define SPEND(quanta) {                                                                            \
    if (CAN_PERSIST && !OWNS_TARGETS && launch.is_persistent) {                                    \
        const uint spent = atomic_add(&shared->spent, quanta) + quanta;                            \
        if (spent >= QUANTA) { atomic_max(&PROGRESS->spent, spent); HALT }                         \
    } else if (spend(PROGRESS, quanta)) HALT }
#define LOG(when, neuron, spikes) \
    { if (log_shared(logs + (size_t)row * launch.log_capacity, PROGRESS, launch, when, neuron, spikes)) HALT }

KERNEL void advance(STEP_ARGUMENTS) {
    const uint me = get_local_id(0), group = get_group_id(0);
    const Launch launch = *control;
    SHARED_MEMORY;
    // A launch can leave out the last groups, if theirs are junctions that have nothing to do in this step.
    uint groups = SPREADS_TILES ? launch.groups : get_num_groups(0), row = 0;
    if (launch.realizations > 1) groups /= SPREADS_TILES ? 1 : launch.realizations, row = group / groups;
    TAKE_OWN_WIRING;
#if LEARNS
    TAKE_BRIEFING;
#endif
    const uint part = group - row * groups, realization = PROGRESS->realization;
    uint window = FIRST_WINDOW, stop = stop_for(PROGRESS, launch, window, part == 0 && me == 0);
    __global receiver *ring = rings + (size_t)row * launch.ring_size;
#if CAN_PERSIST  // Each group then adds up its own totals, which saves a second barrier.
    totals += (size_t)part * launch.realizations * launch.totals;
#endif

    Population population = {0};
    uint now = min(PROGRESS->clock + window * launch.window, stop), first = 0, turn = turn_at(launch, now), parity = 0;
    long step = launch.first_step + now;
    bool has_advanced = false;
    $registers
    TAKE_TILE(SPREADS_TILES ? me / 32 * groups + part : part * TILES_PER_GROUP + me / 32)
    switch (population.kind) {
    $load
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (;; window++) {
        const uint end = min(now + launch.window, stop);
#if OWNS_TARGETS
        FROM_OTHERS __global const uint2 *news = LIST(window + 2);
        uint2 entry = news[me / LANES];  // on the off chance, so as not to wait for the count first
        const uint heard = *(FROM_OTHERS __global uint *)LISTED(window + 2);
#pragma unroll 1
        for (uint k = me / LANES; k < heard; k += GROUP / LANES) {
            const uint2 next = news[k + GROUP / LANES];
            fan_out(WIRING, segment_at(segments, entry.x), entry.y >> 5, ring, TURN_OF(entry), launch.ring_size, part, me % LANES);
            entry = next;
        }
#pragma unroll 1
        for (uint k = part * GROUP + GROUP - 1 - me; k < heard; k += groups * GROUP) {
            entry = news[k];
            const Segment segment = segment_at(segments, entry.x);
            if (segment.route & launch.logging) LOG(now - STEPS_AGO(entry), entry.x, entry.y >> 5)
            CHARGE_SPIKE(segment, entry.x, now - STEPS_AGO(entry))
        }
        if (part == 0 && me == 0) *LISTED(window + 1) = 0;
        barrier(FENCE);
#endif
        if (now >= stop) break;
        for (; now < end; now++) {
            step = launch.first_step + now;
#if HAS_TOTALS && CAN_PERSIST
            add_up(state, tables, places, launch, row, step, totals, shared->lanes);
#endif
#if LEARNS && LEARNS_WITHIN
            LEARN(part, FALL_SICK)
#endif
            __local uint *tally = shared->tallies + parity;
            switch (population.kind) {
            $populations
            }
#if !OWNS_TARGETS
            barrier(CLK_LOCAL_MEM_FENCE);
            DELIVER_LIST(LOG(now, shared->list[k], SPIKES_OF(k)))
            if (now + 1 < end) barrier(CLK_LOCAL_MEM_FENCE);
#endif
            turn = wrapped(turn + launch.ring_width, launch.ring_size);
        }
#if CAN_PERSIST
        if (!launch.is_persistent) break;
        barrier(FENCE);
        if (me < (HAS_PTX ? 32 : 1)) {
            const bool stops = meet(meetings, row, PROGRESS, launch, window, shared->halts);
            if (me == 0) shared->stops = stops;
        }
        barrier(FENCE);
        if (shared->stops) stop = now;
#else
        break;
#endif
    }

    switch (population.kind) {
    $store
    }
}
