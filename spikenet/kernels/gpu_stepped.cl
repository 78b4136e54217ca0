// A GPU's stepped and persistent kernel: many groups share a realization, for one window of steps or, if the launch is
// persistent, for many. With short rows of synapses, a group delivers its own spikes to any target. With long ones it
// OWNS_TARGETS, which spreads the work evenly.
//
// Switches
//   SPREADS_TILES  tile k belongs to group k % groups; otherwise a group's tiles are adjacent
// Slots
//   $registers     declares a work-item's state and parameters
//   $load, $store  for each distinct code, a case that moves those from and to memory
//   $populations   for each distinct code, a case from gpu_population.cl

INLINE void halt(const Context *ctx, __local Shared *shared) {
    halt_after_window(ctx);
    atomic_or(&shared->halts, 1);
}

INLINE void emit_spikes(const Context *ctx, __local Shared *shared, const Population *population, uint neuron, int spikes) {
    if (OWNS_TARGETS) {
        send_spikes(ctx, shared, population->first_id + neuron, spikes);
        if (LEARNS && population->history) add_to_history(ctx, population->history, neuron, spikes);
    } else {
        add_to_list(ctx, shared, population, neuron, spikes);
    }
}

// Whoever takes the log past its mark calls a halt. Beyond the mark there is room for the worst that can still come.
INLINE void log_spikes(const Context *ctx, __local Shared *shared, uint when, uint id, int spikes) {
    const uint at = atomic_add(&progress_of(ctx)->logged, spikes);
    write_log(ctx, at, when, id, spikes);
    if (at <= ctx->launch.log_mark && at + spikes > ctx->launch.log_mark) halt(ctx, shared);
}

// A persistent launch lasts as long as its busiest group, so unless all share each spike, each has a budget of its own.
INLINE void spend(const Context *ctx, __local Shared *shared, uint quanta) {
    if (CAN_PERSIST && !OWNS_TARGETS && ctx->launch.is_persistent) {
        const uint spent = atomic_add(&shared->spent, quanta) + quanta;
        if (spent >= QUANTA) atomic_max(&progress_of(ctx)->spent, spent), halt(ctx, shared);
    } else if (spend_shared(ctx, quanta)) {
        halt(ctx, shared);
    }
}

INLINE void report_nonfinite(const Context *ctx, __local Shared *shared) { flag_nonfinite(ctx), halt(ctx, shared); }

INLINE void report_notes_full(const Context *ctx, __local Shared *shared) { halt(ctx, shared); }

KERNEL void advance(STEP_PARAMETERS) {
    __local Shared memory;
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    __local Shared *shared = prepare_shared(ctx, &memory);
    const uint me = local_id(), realizations = ctx->launch.realizations;
    // Where realizations take turns, a launch starts at a later group.
    uint group = get_group_id(0) + (CAN_PERSIST ? get_global_offset(0) / LOCAL_SIZE : 0);
    // Every other launch goes backwards, and so begins with the state that the last one left in the cache.
    if (!SPREADS_TILES && first_window() & 1) group = get_num_groups(0) - 1 - group;
    // A launch can leave out the last groups, if theirs are junctions that have nothing to do in this step.
    uint groups = SPREADS_TILES ? ctx->launch.groups : get_num_groups(0), row = 0;
    if (realizations > 1) groups /= SPREADS_TILES ? 1 : realizations, row = group / groups;
    const uint part = group - row * groups;
    select_part(ctx, row, part);
#if LOCAL_HEADER
    __local PlasticHeader header;
    copy_header(ctx, &header);
#endif
    ctx->window = first_window();
    uint stop = read_stop(ctx, part == 0 && me == 0);
    fetch_ring(ctx, shared);
    if (CAN_PERSIST) use_own_totals(ctx);

    start_at(ctx, min(progress_of(ctx)->clock + ctx->window * ctx->launch.window, stop));
    Population population = {0};
    uint first = 0;
    long step = ctx->launch.first_step + ctx->now;
    bool has_advanced = false;
    $registers
    take_tile(ctx, SPREADS_TILES ? me / 32 * groups + part : part * TILES_PER_GROUP + me / 32, &population, &first);
    switch (population.code) {
    $load
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (;; ctx->window++) {
        ctx->window_end = min(ctx->now + ctx->launch.window, stop);
        if (OWNS_TARGETS) {
            const uint count = deliver_last_window(ctx, shared);
            step_barrier();
            log_last_window(ctx, shared, count);
        }
        if (ctx->now >= stop) break;
        for (; ctx->now < ctx->window_end; finish_step(ctx)) {
            step = ctx->launch.first_step + ctx->now;
            if (HAS_TOTALS && !ADDS_UP_AHEAD) add_up(ctx, step, shared->lanes);
            if (HAS_LANE_SUMS && CAN_PERSIST && ctx->launch.is_persistent) {
                add_up_rows(ctx, shared, step, groups);
                step_barrier();
                if (me < (HAS_PTX ? 32 : 1)) wait_for_sums(ctx);
                step_barrier();
            }
            if (LEARNS && !LEARNS_AHEAD) learn_and_charge(ctx, shared);
            switch (population.code) {
            $populations
            }
            if (!OWNS_TARGETS && is_list_due(ctx, ctx->window_end)) {
                barrier(CLK_LOCAL_MEM_FENCE);
                deliver_list(ctx, shared);
                if (ctx->now + 1 < ctx->window_end) barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        if (!CAN_PERSIST || !ctx->launch.is_persistent) break;
        step_barrier();
        if (HAS_BOXES) {
            exchange_boxes(ctx, shared);
        } else if (me < (HAS_PTX ? 32 : 1)) {
            const bool stops = wait_for_all_groups(ctx, shared->halts);
            if (me == 0) shared->stops = stops;
        }
        step_barrier();
        if (shared->stops) stop = ctx->now;
    }

    if (INSTALMENTS > 1) deliver_all_put_off(ctx, shared);
    if (LOCAL_RING) step_barrier(), store_ring(ctx);
    switch (population.code) {
    $store
    }
}
