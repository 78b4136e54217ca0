// A CPU's stepped and persistent kernel: several work-items share a realization. Each first delivers the last window's spikes to the
// tiles that it owns, and then takes those through the next window.
//
// Slots
//   $populations  a case from cpu_population.cl for each distinct code

// The first part also logs the spikes and counts their cost. Returns the quanta that it has spent.
INLINE uint deliver_last_window(const Context *ctx) {
    __global Progress *progress = progress_of(ctx);
    __global const Segment *segments = ctx->segments;
    __global const uint2 *entries = spike_list(ctx, ctx->window + 2);
    const uint part = ctx->part, count = *list_length(ctx, ctx->window + 2);
    uint logged = 0, spent = 0;
    if (part == 0) *list_length(ctx, ctx->window + 1) = 0;
    for (uint k = 0; k < count; k++) {
        const uint2 entry = entries[k];
        const Segment segment = segments[entry.x];
        // A row is found in two reads, and the second needs the first.
        if (k + 6 < count) fetch_early(segments + entries[k + 6].x), fetch_early(cuts_of(ctx, entries[k + 6].x) + part);
        if (k + 2 < count) fetch_rows_of(ctx, entries[k + 2].x, part);
        fan_out(ctx, entry.x, entry_spikes(entry), entry_ring_head(ctx, entry), 0, part, part + 1);
        if (part != 0) continue;
        const uint when = ctx->now - entry_age(ctx, entry);
        spent += quanta_for(static_events(ctx, segment), entry.x, when, ctx->launch.quantum_bits);
        if (is_logged(ctx, segment)) {
            write_log(ctx, progress->logged + logged, when, entry.x, entry_spikes(entry));
            logged += entry_spikes(entry);
        }
    }
    if (part == 0 && (progress->logged += logged) > ctx->launch.log_mark) halt_after_window(ctx);
    return spent;
}

// Takes one part through one window, and returns whether it had a step to take.
KERNEL_BODY bool advance_part(STEP_PARAMETERS, size_t item, uint window) {
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    select_part(ctx, item / ctx->launch.groups, item % ctx->launch.groups);
    ctx->ring = global_ring(ctx);
    ctx->window = window;
    const uint stop = read_stop(ctx, ctx->part == 0);
    start_at(ctx, min(progress_of(ctx)->clock + ctx->window * ctx->launch.window, stop));
    ctx->window_end = min(ctx->now + ctx->launch.window, stop);
    if (CAN_PERSIST) use_own_totals(ctx);
    const bool has_steps = ctx->now < stop;
    uint spent = deliver_last_window(ctx);
    Spike list[LIST_CAPACITY + WIDTH];
    bool nonfinite = false, notes_full = false;

    for (; ctx->now < ctx->window_end && !nonfinite; finish_step(ctx)) {
        const long step = ctx->launch.first_step + ctx->now;
        if (HAS_TOTALS && !ADDS_UP_AHEAD) {
            real lanes[256];
            add_up(ctx, step, lanes);
        }
        if (LEARNS) nonfinite |= learn_and_charge(ctx, &spent);
        for (uint t = ctx->part; t < ctx->launch.tiles; t += ctx->launch.groups) {
            const Tile tile = tiles[t];
            const Population population = populations[tile.population];
            // A population's code comes back here whenever the list is full.
            for (size_t first = tile.first; first < tile.end;) {
                uint listed = 0;
                switch (population.code) {
                $populations
                }
                if (LEARNS) add_list_to_history(ctx, &population, list, listed);
                const uint at = listed ? atomic_add(list_length(ctx, ctx->window), listed) : 0;
                __global uint2 *entries = spike_list(ctx, ctx->window) + at;
                for (uint k = 0; k < listed; k++) entries[k] = list_entry(ctx, list[k].neuron, list[k].spikes);
            }
        }
    }

    if (nonfinite) flag_nonfinite(ctx), halt_after_window(ctx);
    if (notes_full) halt_after_window(ctx);
    if (spent && spend_shared(ctx, spent)) halt_after_window(ctx);
    return has_steps;
}

// A persistent launch. Nothing promises that work-items run at the same time, so none waits for another to start: each
// claims its own part of a window, and then any that are left. It waits only for parts that are under way. If that takes
// long, it leaves, and whoever is still busy does the rest.
KERNEL_BODY void advance_many_windows(STEP_PARAMETERS, size_t item) {
#if CAN_PERSIST
    const uint parts = control->groups, max_spins = control->max_spins;
    const size_t row = item / parts;
    volatile __global uint *done = counters + row * control->counters, *claims = done + 128;
    for (bool goes_on = true; goes_on;) {
        const uint window = *done / parts;
        __sync_synchronize();
        for (uint k = 0, part = item % parts; k < parts; k++, part = part + 1 < parts ? part + 1 : 0) {
            if (claims[32 * part] != window || atomic_cmpxchg(claims + 32 * part, window, window + 1) != window) continue;
            goes_on = advance_part(STEP_BUFFERS, row * parts + part, window);
            __sync_fetch_and_add(done, 1);
        }
        for (uint spin = 0; goes_on && *done < (window + 1) * parts;) goes_on = ++spin < max_spins;
    }
#endif
}

__kernel __attribute__((reqd_work_group_size(1, 1, 1), vec_type_hint(floatW)))
void advance(STEP_PARAMETERS) {
    if (CAN_PERSIST && control->is_persistent) advance_many_windows(STEP_BUFFERS, get_global_id(0));
    else advance_part(STEP_BUFFERS, get_global_id(0), first_window());
}
