// A CPU's step. Resident, one work-item owns a realization for many steps, and needs no atomics.
// Stepped, one work-item advances one tile by one step.

#define LIST_ROOM 256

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
        list[listed] = (Spike){first_id + lane, counts.lanes[lane]};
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
#if RESIDENT
    const size_t row = get_global_id(0);
    const uint first_tile = 0, end_tile = launch.tiles;
    uint now = PROGRESS->clock, logged = 0;
    const uint until = PROGRESS->until;
#else
    const size_t row = get_global_id(0) / launch.tiles;
    const uint first_tile = get_global_id(0) % launch.tiles, end_tile = first_tile + 1;
    uint now = PROGRESS->clock + LAUNCH_NUMBER;
    const uint until = now + 1, logged = 0;
    if (has_halted(PROGRESS, now, LAUNCH_NUMBER)) return;
#endif
    const uint realization = PROGRESS->realization;
    __global receiver *ring = rings + row * launch.ring_size;
    __global uint *log = logs + row * launch.log_capacity;
    Spike list[LIST_ROOM + WIDTH];
    bool sick = false;

    for (uint turn = turn_at(launch, now); now < until && logged <= launch.log_mark && !sick; now++) {
        const long step = launch.first_step + now;
#if RESIDENT && HAS_TOTALS
        real lanes[256];
        add_up(state, tables, places, launch, row, step, totals, lanes);
#endif
        for (uint t = first_tile; t < end_tile; t++) {
            const Tile tile = tiles[t];
            const Population population = populations[tile.population];
            // A population's code comes back here whenever the list is full.
            for (size_t first = tile.first; first < tile.end;) {
                uint listed = 0;
                switch (population.kind) {
                $populations
                }
                for (uint k = 0; k < listed; k++) {
                    const Segment segment = segments[list[k].neuron];
                    if (segment.route & launch.logging) {
#if RESIDENT
                        const uint at = logged;
                        logged += list[k].spikes;
#else
                        const uint at = reserve_log(PROGRESS, launch, now, LAUNCH_NUMBER, list[k].spikes);
#endif
                        log_spikes(log + at, launch, now, list[k].neuron, list[k].spikes);
                    }
                    fan_out(WIRING, segment, list[k].spikes, ring, turn, launch.ring_size, 0);
                }
            }
        }
        turn = wrapped(turn + launch.ring_width, launch.ring_size);
    }

#if RESIDENT
    PROGRESS->stop[0] = now, PROGRESS->logged = logged, PROGRESS->sick = sick;
#else
    if (sick) atomic_or(&PROGRESS->sick, 1), halt_after(PROGRESS, now - 1, LAUNCH_NUMBER);
#endif
}
