// Sums over many neurons, in the order that plan.py lays down, so that a group of any size gets the same bits.
// Each total has two places: that of the state which it adds up, and the offset and length of its list of neurons.

#define TOTAL_PARTS(t)                                                                                  \
    const Place place = places[launch.first_total + 2 * t], listed = places[launch.first_total + 2 * t + 1]; \
    __global const real *values = (__global const real *)(state + place.offset + row * place.stride     \
                                                          + (step & 1) * (place.stride / 2));          \
    __global const int *neurons = (__global const int *)(tables + listed.offset);

INLINE void add_up(__global const uchar *state, __global const uchar *tables, __global const Place *places,
                   const Launch launch, size_t row, long step, __global real *totals, LANE_SPACE real *lanes) {
    for (uint t = 0; t < launch.totals; t++) {
        TOTAL_PARTS(t)
#if GROUP
        const uint me = get_local_id(0);
        for (uint lane = me; lane < 256; lane += GROUP) {
            real sum = 0;
            IN_ORDER for (uint k = lane; k < listed.stride; k += 256) sum += values[neurons[k]];
            lanes[lane] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < 16) {
            real sum = lanes[me];
            IN_ORDER for (uint lane = me + 16; lane < 256; lane += 16) sum += lanes[lane];
            lanes[me] = sum;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me == 0)
#else
        for (uint lane = 0; lane < 256; lane++) lanes[lane] = 0;
        for (uint k = 0; k < listed.stride; k++) lanes[k % 256] += values[neurons[k]];
        for (uint lane = 16; lane < 256; lane += 16)
            for (uint column = 0; column < 16; column++) lanes[column] += lanes[lane + column];
#endif
        {
            real sum = lanes[0];
            IN_ORDER for (uint column = 1; column < 16; column++) sum += lanes[column];
            totals[row * launch.totals + t] = sum;
        }
#if GROUP
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
    }
}

#if !RESIDENT && !CAN_PERSIST
// Launched ahead of each step, with a group for each realization.
KERNEL void add_up_totals(STEP_ARGUMENTS) {
    LANE_SPACE real lanes[256];
    const size_t row = get_group_id(0);
    add_up(state, tables, places, *control, row, control->first_step + PROGRESS->clock + FIRST_WINDOW, totals, lanes);
}
#endif
