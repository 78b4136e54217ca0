// A GPU's step. A work-item advances PER_ITEM neurons of one population. The group collects their spikes in local
// memory, and then shares out the synapses.
// Resident, one group owns a realization for many steps. If one ROUND covers all its neurons, the state stays in
// registers; if the receivers fit, they stay in local memory. Stepped, a group takes its tiles through one step.

#define TILES_PER_GROUP (GROUP / 32)
#define EACH_NEURON _Pragma("unroll") for (uint k = 0, neuron = first; k < PER_ITEM; k++, neuron += 32)
#define SICK 0x80000000u  // in a tally

#if LOCAL_RING
#define FENCE CLK_LOCAL_MEM_FENCE
#define CLEAR(place, held) place = 0
#else
#define FENCE (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define CLEAR(place, held) if (held != 0) place = 0  // most are zero already, and a store to global memory is dear
#endif

#if MANY_SPIKES
#define SPIKES_OF(place) list_spikes[place]
#define PUSH(id, count) { const uint place = atomic_inc(tally) & ~SICK; list[place] = (id); list_spikes[place] = (count); }
#else
#define SPIKES_OF(place) 1
#define PUSH(id, count) list[atomic_inc(tally) & ~SICK] = (id)
#endif

#define TAKE_TILE(number) {                                      \
    population.kind = ~0u;                                       \
    if ((number) < launch.tiles) {                               \
        population = populations[tiles[number].population];      \
        first = tiles[number].first + me % 32;                   \
    } }

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void advance(STEP_ARGUMENTS) {
    __local neuron_id list[GROUP * PER_ITEM];
    __local int list_spikes[MANY_SPIKES ? GROUP * PER_ITEM : 1];
    __local uint tallies[2], logged;  // while one tally is read, the other is cleared

    const uint me = get_local_id(0);
    const Launch launch = *control;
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
    __local receiver ring[LOCAL_RING];
    for (uint k = me; k < launch.ring_size; k += GROUP) ring[k] = rings[row * launch.ring_size + k];
#else
    __global receiver *ring = rings + row * launch.ring_size;
#endif
    if (me == 0) tallies[0] = tallies[1] = logged = 0;

    Population population;
    uint first = 0, turn = turn_at(launch, now), parity = 0, sick = 0;
    $registers
#if ONE_ROUND
    TAKE_TILE(first_tile)
    switch (population.kind) {
    $load
    }
#endif
    barrier(FENCE);

    for (bool halted = false; now < until && !halted; now++) {
        const long step = launch.first_step + now;
#if !ONE_ROUND
        for (uint round = 0; round < launch.tiles; round += TILES_PER_GROUP) {
            TAKE_TILE(first_tile + round)
            switch (population.kind) {
            $load
            }
#endif
            __local uint *tally = tallies + parity;
            switch (population.kind) {
            $populations
            }
            barrier(FENCE);

            const uint listed = *tally & ~SICK, lanes = 1 << launch.lane_bits, lane = me & (lanes - 1);
            sick |= *tally & SICK;
            parity ^= 1;
            if (me == 0) tallies[parity] = 0;
            for (uint k = me >> launch.lane_bits; k < listed; k += GROUP >> launch.lane_bits) {
                const Segment segment = segments[list[k]];
                fan_out(WIRING, segment, SPIKES_OF(k), ring, turn, launch.ring_size, lane, lanes);
                if (lane == lanes - 1 && segment.route & launch.logging) {
#if RESIDENT
                    const uint at = atomic_add(&logged, SPIKES_OF(k));
#else
                    const uint at = reserve_log(PROGRESS, launch, now, LAUNCH_NUMBER, SPIKES_OF(k));
#endif
                    log_spikes(logs + row * launch.log_capacity + at, launch, now, list[k], SPIKES_OF(k));
                }
            }
            barrier(FENCE);
#if !ONE_ROUND
            switch (population.kind) {
            $store
            }
        }
#endif
        turn = wrapped(turn + launch.ring_width, launch.ring_size);
        halted = sick || logged > launch.log_mark;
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
    if (me == 0) PROGRESS->stop[0] = now, PROGRESS->logged = logged, PROGRESS->sick = sick;
#else
    if (me == 0 && sick) atomic_or(&PROGRESS->sick, 1), halt_after(PROGRESS, now - 1, LAUNCH_NUMBER);
#endif
}
