// A CPU's resident kernel: one work-item takes a whole realization through many steps, and delivers spikes at once.
//
// Slots
//   $populations  a case from cpu_population.cl for each distinct code

KERNEL_BODY void advance_realization(STEP_PARAMETERS, size_t row) {
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    select_part(ctx, row, 0);
    __global Progress *progress = progress_of(ctx);
    ctx->ring = global_ring(ctx);
    start_at(ctx, progress->clock);
    const uint until = progress->until;
    Spike list[LIST_CAPACITY + WIDTH];
    uint logged = 0, spent = 0;
    bool nonfinite = false, notes_full = false;

    for (; ctx->now < until && logged <= ctx->launch.log_mark && !nonfinite && !notes_full && spent < QUANTA; finish_step(ctx)) {
        const long step = ctx->launch.first_step + ctx->now;
        if (HAS_TOTALS) {
            real lanes[256];
            add_up(ctx, step, lanes);
        }
        if (LEARNS) nonfinite |= learn_and_charge(ctx, &spent);
        for (uint t = 0; t < ctx->launch.tiles; t++) {
            const Tile tile = tiles[t];
            const Population population = populations[tile.population];
            // A population's code comes back here whenever the list is full.
            for (size_t first = tile.first; first < tile.end;) {
                uint listed = 0;
                switch (population.code) {
                $populations
                }
                if (LEARNS) add_list_to_history(ctx, &population, list, listed);
                for (uint k = 0; k < listed; k++) fetch_early(ctx->segments + ctx->segments[list[k].neuron].next);
                for (uint k = 0; k < min(listed, 3u); k++) fetch_rows_of(ctx, list[k].neuron, 0);
                for (uint k = 0; k < listed; k++) {
                    if (k + 3 < listed) fetch_rows_of(ctx, list[k + 3].neuron, 0);
                    const Segment segment = ctx->segments[list[k].neuron];
                    if (is_logged(ctx, segment)) {
                        write_log(ctx, logged, ctx->now, list[k].neuron, list[k].spikes);
                        logged += list[k].spikes;
                    }
                    fan_out(ctx, list[k].neuron, list[k].spikes, ctx->ring_head, 0, 0, 1);
                    spent += quanta_for(static_events(ctx, segment), list[k].neuron, ctx->now, ctx->launch.quantum_bits);
                }
            }
        }
    }

    progress->stop[0] = ctx->now, progress->logged = logged, progress->spent = spent;
    progress->faults = nonfinite ? NOT_FINITE : 0;
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(floatW)))
void advance(STEP_PARAMETERS) { advance_realization(STEP_BUFFERS, get_global_id(0)); }
