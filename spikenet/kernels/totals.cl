// Sums of one state variable over many neurons. They are added in the order that the Plan's Total lays down (256 lanes,
// then 16 columns, then one sum), so that a group of any size gets the same bits.
//
// Each total has two Places: that of the state which it adds up, and the offset and length of its list of neurons.
//
// Switches
//   HAS_TOTALS     the network has any
//   ADDS_UP_AHEAD  a launch of its own adds them up ahead of each step; otherwise the step kernel does
//   LANE_SPACE     the address space of the 256 partial sums

INLINE __global real *totals_of(const Context *ctx) { return ctx->totals + ctx->row * ctx->launch.totals; }

// Where launches can persist, each group adds up its own totals, which saves a second barrier.
INLINE void use_own_totals(Context *ctx) { ctx->totals += (size_t)ctx->part * ctx->launch.realizations * ctx->launch.totals; }

// These two leave the sums of the 16 columns in the first lanes.
INLINE void add_columns_in_group(__global const real *values, __global const int *neurons, ulong count, LANE_SPACE real *lanes) {
    const uint me = local_id();
    for (uint lane = me; lane < 256; lane += LOCAL_SIZE) {
        real sum = 0;
        IN_ORDER for (uint k = lane; k < count; k += 256) sum += values[neurons[k]];
        lanes[lane] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (me < 16) {
        real sum = lanes[me];
        IN_ORDER for (uint lane = me + 16; lane < 256; lane += 16) sum += lanes[lane];
        lanes[me] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE void add_columns_alone(__global const real *values, __global const int *neurons, ulong count, LANE_SPACE real *lanes) {
    for (uint lane = 0; lane < 256; lane++) lanes[lane] = 0;
    for (uint k = 0; k < count; k++) lanes[k % 256] += values[neurons[k]];
    for (uint lane = 16; lane < 256; lane += 16)
        for (uint column = 0; column < 16; column++) lanes[column] += lanes[lane + column];
}

INLINE void add_up(const Context *ctx, long step, LANE_SPACE real *lanes) {
    for (uint t = 0; t < ctx->launch.totals; t++) {
        const uint place = ctx->launch.first_total + 2 * t;
        const Place list = ctx->places[place + 1];
        __global const real *values = (__global const real *)state_half(ctx, place, 1, step);
        __global const int *neurons = (__global const int *)(ctx->tables + list.offset);
        if (IS_GPU) add_columns_in_group(values, neurons, list.stride, lanes);
        else add_columns_alone(values, neurons, list.stride, lanes);
        if (local_id() == 0) {
            real sum = lanes[0];
            IN_ORDER for (uint column = 1; column < 16; column++) sum += lanes[column];
            totals_of(ctx)[t] = sum;
        }
        if (IS_GPU) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

#if ADDS_UP_AHEAD
// With a group for each realization.
KERNEL void add_up_totals(STEP_PARAMETERS) {
    LANE_SPACE real lanes[256];
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    select_part(ctx, get_group_id(0), 0);
    add_up(ctx, ctx->launch.first_step + progress_of(ctx)->clock + first_window(), lanes);
}
#endif
