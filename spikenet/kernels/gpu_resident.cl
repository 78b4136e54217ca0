// A GPU's resident kernel: one group takes a whole realization through many steps.
//
// Switches
//   ONE_ROUND      the group holds all neurons at once, so the state stays in registers; otherwise each step takes
//                  the tiles in several rounds
// Slots
//   $registers     declares a work-item's state and parameters
//   $load, $store  for each distinct code, a case that moves those from and to memory
//   $populations   for each distinct code, a case from gpu_population.cl

#define IS_SPENT 0x80000000u  // in the count of logged spikes, which is then past any mark

INLINE void emit_spikes(const Context *ctx, __local Shared *shared, const Population *population, uint neuron, int spikes) {
    add_to_list(ctx, shared, population, neuron, spikes);
}

INLINE void log_spikes(const Context *ctx, __local Shared *shared, uint when, uint id, int spikes) {
    write_log(ctx, atomic_add(&shared->logged, spikes) & ~IS_SPENT, when, id, spikes);
}

INLINE void spend(const Context *ctx, __local Shared *shared, uint quanta) {
    if (atomic_add(&shared->spent, quanta) + quanta >= QUANTA) atomic_or(&shared->logged, IS_SPENT);
}

INLINE void report_nonfinite(const Context *ctx, __local Shared *shared) { atomic_or(shared->lengths + ctx->parity, FOUND_NONFINITE); }

INLINE void report_notes_full(const Context *ctx, __local Shared *shared) { atomic_or(shared->lengths + ctx->parity, NOTES_FULL); }

KERNEL void advance(STEP_PARAMETERS) {
    __local Shared memory;
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    __local Shared *shared = prepare_shared(ctx, &memory);
    select_part(ctx, get_group_id(0), 0);
#if LOCAL_HEADER
    __local PlasticHeader header;
    copy_header(ctx, &header);
#endif
    const uint me = local_id(), until = progress_of(ctx)->until;
    fetch_ring(ctx, shared);

    start_at(ctx, progress_of(ctx)->clock);
    Population population = {0};
    uint first = 0, halt_flags = 0;
    long step = ctx->launch.first_step + ctx->now;
    bool has_advanced = false;
    $registers
    if (ONE_ROUND) {
        take_tile(ctx, me / 32, &population, &first);
        switch (population.code) {
        $load
        }
    }
    step_barrier();

    for (bool halted = false; ctx->now < until && !halted; finish_step(ctx)) {
        step = ctx->launch.first_step + ctx->now;
        if (HAS_TOTALS) add_up(ctx, step, shared->lanes);
        if (HAS_LANE_SUMS) add_up_rows(ctx, shared, step, 1), step_barrier();
        if (LEARNS) learn_and_charge(ctx, shared);
        uint first_tile = 0;
        do {
            if (!ONE_ROUND) {
                take_tile(ctx, first_tile + me / 32, &population, &first);
                has_advanced = false;
                switch (population.code) {
                $load
                }
            }
            switch (population.code) {
            $populations
            }
            if (!is_list_due(ctx, until)) break;
            step_barrier();
            halt_flags = (ONE_ROUND ? 0 : halt_flags) | (shared->lengths[ctx->parity] & HALT_FLAGS);
            deliver_list(ctx, shared);
            step_barrier();
            if (!ONE_ROUND) switch (population.code) {
                $store
            }
        } while (!ONE_ROUND && (first_tile += TILES_PER_GROUP) < ctx->launch.tiles);
        if (LIST_STEPS == 1 || !ctx->listed_steps) halted = halt_flags || shared->logged > ctx->launch.log_mark;
    }

    if (INSTALMENTS > 1) deliver_all_put_off(ctx, shared);
    if (ONE_ROUND) switch (population.code) {
        $store
    }
    store_ring(ctx);
    if (me == 0) {
        __global Progress *progress = progress_of(ctx);
        progress->stop[0] = ctx->now, progress->logged = shared->logged & ~IS_SPENT, progress->spent = shared->spent;
        progress->faults = halt_flags & FOUND_NONFINITE ? NOT_FINITE : 0;
    }
}
