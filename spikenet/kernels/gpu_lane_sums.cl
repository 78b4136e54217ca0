// Sums over long rows of edges, which all groups of a realization work out ahead of each step. A warp takes one row at
// a time, and each of its work-items is one lane of the Plan's `lane_sum`.
//
// Switches
//   HAS_LANE_SUMS  the network has any
// Slots
//   $sums          for each distinct code, a case that holds one from gpu_lane_sum.cl for each of its sums

#if HAS_LANE_SUMS
// The total of a warp's values, for its first work-item. The whole group calls this.
#if HAS_PTX
INLINE uint from_other_lane(uint word, uint distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xFFFFFFFF;" : "+r"(word) : "r"(distance));
    return word;
}

INLINE real warp_total(__local Shared *shared, real sum) {
#pragma unroll
    for (uint distance = 16; distance; distance /= 2) {
        union { real value; uint words[sizeof(real) / 4]; } other = {sum};
#pragma unroll
        for (uint k = 0; k < sizeof(real) / 4; k++) other.words[k] = from_other_lane(other.words[k], distance);
        sum += other.value;
    }
    return sum;
}
#else
INLINE real warp_total(__local Shared *shared, real sum) {
    __local real *own = shared->partial_sums + local_id();
    *own = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (local_id() % 32 == 0) {
#pragma unroll
        for (uint left = 16; left; left /= 2)
#pragma unroll
            for (uint k = 0; k < left; k++) own[k] += own[k + left];
        sum = *own;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return sum;
}
#endif

// This group is one of `parts`. The tiles of the sums follow those of the neurons.
INLINE void add_up_rows(const Context *ctx, __local Shared *shared, long step, uint parts) {
    const uint lane = local_id() % 32;
    for (uint first_tile = 0; first_tile < ctx->launch.sum_tiles; first_tile += parts * TILES_PER_GROUP) {
        const uint tile = first_tile + local_id() / 32 * parts + ctx->part;
        const Tile rows = ctx->tiles[ctx->launch.tiles + min(tile, ctx->launch.sum_tiles - 1)];
        const Population population = ctx->populations[rows.population];
        for (uint neuron = rows.first; neuron < rows.first + ctx->launch.sum_rows; neuron++) {
            __global real *sums = 0;
            real sum = 0;
            if (tile < ctx->launch.sum_tiles && neuron < population.size) switch (population.code) {
            $sums
            }
            sum = warp_total(shared, sum);
            if (sums && lane == 0) sums[neuron] = sum;
        }
    }
}

#if !RESIDENT
// For launches that are not persistent.
KERNEL void add_up_lanes(STEP_PARAMETERS) {
    __local Shared memory;
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    const uint parts = get_num_groups(0) / ctx->launch.realizations;
    select_part(ctx, get_group_id(0) / parts, get_group_id(0) % parts);
    const long step = ctx->launch.first_step + progress_of(ctx)->clock + first_window();
    if (HAS_TOTALS && !ADDS_UP_AHEAD) use_own_totals(ctx), add_up(ctx, step, memory.lanes);
    add_up_rows(ctx, &memory, step, parts);
}
#endif
#else
INLINE void add_up_rows(const Context *ctx, __local Shared *shared, long step, uint parts) {}
#endif
