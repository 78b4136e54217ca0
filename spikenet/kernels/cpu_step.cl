// A CPU's kernel. Resident, one work-item owns a realization for many steps. Stepped, several share it: each first
// delivers the last window's spikes to the tiles that it owns, and then takes those through the next window.

#define LIST_ROOM 256

#define FETCH_ROW(route, start) {                                                                          \
    __global const uchar *bytes = ROUTE_OF(route) == INDIVIDUAL                                            \
        ? (__global const uchar *)(INDIVIDUAL_BANK(BANK_OF(route)) + 2 * (size_t)(start))                  \
        : (__global const uchar *)(UNIFORM_BANK(BANK_OF(route)) + (start));                                \
    FETCH(bytes), FETCH(bytes + 64), FETCH(bytes + 128); }

typedef struct { uint neuron; int spikes; } Spike;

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

INLINE intW rank_of_all(__global const uint *thresholds, uintW words) {
    intW count = 0;
    for (intW above; any_lane(above = *thresholds > words); thresholds++) count -= above;
    return count;
}

// Append a vector's spikes to the list, without a branch for each lane.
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

INLINE void store_samples(__global real *due, __global const uchar *tables, const Probe probe, uint first, realW vector) {
    const union { realW vector; real lanes[WIDTH]; } values = {vector};
    for (uint lane = 0; lane < WIDTH; lane++) store_sample(due, tables, probe, first + lane, values.lanes[lane]);
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(floatW)))
void advance(STEP_ARGUMENTS) {
    const Launch launch = *control;
    const size_t row = get_global_id(0) / launch.groups;
    const uint part = get_global_id(0) % launch.groups, realization = PROGRESS->realization;
    TAKE_OWN_WIRING;
#if LEARNS
    TAKE_BRIEFING;
#endif
    __global receiver *ring = rings + row * launch.ring_size;
    __global uint *log = logs + row * launch.log_capacity;
    uint logged = 0, spent = 0;
#if RESIDENT
    uint now = PROGRESS->clock, turn = turn_at(launch, now);
    const uint end = PROGRESS->until;
#else
    const uint window = FIRST_WINDOW, stop = stop_for(PROGRESS, launch, window, part == 0);
    uint now = min(PROGRESS->clock + window * launch.window, stop), turn = turn_at(launch, now);
    const uint end = min(now + launch.window, stop), heard = *LISTED(window + 2);
    __global const uint2 *news = LIST(window + 2);
    if (part == 0) *LISTED(window + 1) = 0;
    for (uint k = 0; k < heard; k++) {
        const uint2 entry = news[k];
        const Segment segment = segments[entry.x];
        // Rows are far apart, so each would otherwise begin with a wait for memory.
        if (k + 8 < heard) FETCH(segments + news[k + 8].x);
        if (k + 4 < heard) FETCH(cuts + segments[news[k + 4].x].start + part);
        if (k + 2 < heard) FETCH_ROW(segments[news[k + 2].x].route, cuts[segments[news[k + 2].x].start + part])
        fan_out(WIRING, segment, entry.y >> 5, ring, TURN_OF(entry), launch.ring_size, part, 0);
        if (part == 0) spent += quanta_for(events_of(segments, segment), entry.x, now - STEPS_AGO(entry), launch.quantum_bits);
        if (part == 0 && segment.route & launch.logging) {
            log_spikes(log + PROGRESS->logged + logged, launch, now - STEPS_AGO(entry), entry.x, entry.y >> 5);
            logged += entry.y >> 5;
        }
    }
    if (part == 0 && (PROGRESS->logged += logged) > launch.log_mark) halt_at(PROGRESS, window, end);
    logged = 0;
#endif
    Spike list[LIST_ROOM + WIDTH];
    bool sick = false;

    for (; now < end && logged <= launch.log_mark && !sick && (!RESIDENT || spent < QUANTA); now++) {
        const long step = launch.first_step + now;
#if RESIDENT && HAS_TOTALS
        real lanes[256];
        add_up(state, tables, places, launch, row, step, totals, lanes);
#endif
#if LEARNS
        uint served = 0;
        sick |= learn(LEARNING(ring + turn, part, &served));
        spent += quanta_for(PLASTIC_EVENTS(served), part, now, launch.quantum_bits);
#endif
        for (uint t = part; t < launch.tiles; t += launch.groups) {
            const Tile tile = tiles[t];
            const Population population = populations[tile.population];
            // A population's code comes back here whenever the list is full.
            for (size_t first = tile.first; first < tile.end;) {
                uint listed = 0;
                switch (population.kind) {
                $populations
                }
#if LEARNS
                for (uint k = 0; population.memory && k < listed; k++)
                    remember(state, briefing, row, population.memory, step, list[k].neuron - population.first_id, list[k].spikes);
#endif
#if RESIDENT
                for (uint k = 0; k < listed; k++) FETCH_ROW(segments[list[k].neuron].route, segments[list[k].neuron].start)
                for (uint k = 0; k < listed; k++) {
                    const Segment segment = segments[list[k].neuron];
                    if (segment.route & launch.logging) {
                        log_spikes(log + logged, launch, now, list[k].neuron, list[k].spikes);
                        logged += list[k].spikes;
                    }
                    fan_out(WIRING, segment, list[k].spikes, ring, turn, launch.ring_size, 0, 0);
                    spent += quanta_for(events_of(segments, segment), list[k].neuron, now, launch.quantum_bits);
                }
#else
                __global uint2 *entries = LIST(window) + (listed ? atomic_add(LISTED(window), listed) : 0);
                for (uint k = 0; k < listed; k++) entries[k] = ENTRY(list[k].neuron, list[k].spikes);
#endif
            }
        }
        turn = wrapped(turn + launch.ring_width, launch.ring_size);
    }

#if RESIDENT
    PROGRESS->stop[0] = now, PROGRESS->logged = logged, PROGRESS->sick = sick, PROGRESS->spent = spent;
#else
    if (sick) atomic_or(&PROGRESS->sick, NOT_FINITE), halt_at(PROGRESS, window, end);
    if (spent && spend(PROGRESS, spent)) halt_at(PROGRESS, window, end);
#endif
}
