// How a GPU's group lists its own spikes, and delivers them to any target.
//
// Types
//   receiver4, synapse_word4  vectors of four
// Switches
//   INSTALMENT_STEPS  from one instalment to the next
//   MOST_PUT_OFF      spikes of one step that are delivered in instalments; any further ones are delivered whole

INLINE void add_to_list(const Context *ctx, __local Shared *shared, const Population *population, uint neuron, int spikes) {
    if (LEARNS && population->history) add_to_history(ctx, population->history, neuron, spikes);
    const uint at = atomic_inc(shared->lengths + ctx->parity) & ~HALT_FLAGS;
    shared->list[at] = population->first_id + neuron;
    if (MANY_SPIKES) shared->spikes[at] = spikes;
    if (LIST_STEPS > 1) shared->steps[at] = ctx->now;
}

INLINE int listed_spikes(__local const Shared *shared, uint k) { return MANY_SPIKES ? shared->spikes[k] : 1; }

INLINE uint listed_age(const Context *ctx, __local const Shared *shared, uint k) {
    return LIST_STEPS > 1 ? (uchar)(ctx->now - shared->steps[k]) : 0;
}

// At the end of a step: whether to deliver the list. Where no delay is short it can wait, and spare the group barriers.
INLINE bool is_list_due(Context *ctx, uint end) {
    if (LIST_STEPS == 1) return true;
    if (++ctx->listed_steps < min(ctx->launch.window, (uint)LIST_STEPS) && ctx->now + 1 < end) return false;
    ctx->listed_steps = 0;
    return true;
}

// ---- Matrices. Each work-item adds up four columns over the listed spikes, in registers.

INLINE void gather_from_matrices(const Context *ctx, __local const Shared *shared, uint listed) {
#pragma unroll 1
    for (uint number = local_id() / 32; number < ctx->launch.block_count; number += TILES_PER_GROUP) {
        const MatrixBlock block = ctx->blocks[number];
        const uint column = block.first + local_id() % 32 * 4;
        if (column >= block.end) continue;
        __global const synapse_word *entries = individual_bank(ctx, block.bank) + 2 * (size_t)block.start + column;
        union { receiver4 whole; receiver at[4]; } sums = {(receiver4)0};
#pragma unroll 1
        for (uint first = block.share; first < listed; first += 8 * block.shares) {
            synapse_word4 rows[8];  // They wait for memory together.
#pragma unroll
            for (uint n = 0, k = first; n < 8; n++, k += block.shares) {
                const uint source = shared->list[min(k, listed - 1)] - block.first_id;
                rows[n] = 0;
                if (k < listed && source < block.sources)
                    rows[n] = *(__global const synapse_word4 *)(entries + (size_t)source * block.width);
            }
#pragma unroll
            for (uint n = 0, k = first; n < 8; n++, k += block.shares)
                sums.whole += TO_RECEIVER4(rows[n]) * (receiver)listed_spikes(shared, min(k, listed - 1));
        }
        RING_SPACE receiver *slot = ctx->ring + wrapped(ctx->ring_head + block.offset, ctx->launch.ring_size) + column;
#pragma unroll
        for (uint k = 0; k < 4; k++)
            if (sums.at[k]) deposit(slot + k, sums.at[k] * (receiver)block.factor);
    }
}

// ---- Instalments. A ring that outgrows the cache makes every addition wait for memory. So the synapses with long
// delays are put off until shortly before they are due, and only the next few slots are ever added to. Sums do not
// depend on when that happens, and a launch delivers all that it has put off before it ends.

INLINE uint put_off_slot(const Context *ctx, uint age) { return (ctx->now + PUT_OFF_STEPS - age) % PUT_OFF_STEPS; }

INLINE void deliver_put_off(const Context *ctx, __local const Shared *shared, uint age, uint k, uint piece, uint end_piece) {
    const uint2 entry = shared->put_off[put_off_slot(ctx, age)][k];
    fan_out(ctx, entry.x, entry.y, earlier_ring_head(ctx, age), local_id() % LANES, piece, end_piece);
}

// The teams go on from the `listed` spikes of this step, so that all get about the same number of jobs.
INLINE void deliver_instalments(const Context *ctx, __local Shared *shared, uint listed) {
    enum { TEAMS = LOCAL_SIZE / LANES };
    const uint me = local_id(), kept = min(listed, (uint)MOST_PUT_OFF);
    if (me < kept) shared->put_off[put_off_slot(ctx, 0)][me] = (uint2)(shared->list[me], listed_spikes(shared, me));
    if (me == 0) shared->put_off_counts[put_off_slot(ctx, 0)] = kept;
#pragma unroll 1
    for (uint piece = 1, k = (me / LANES + TEAMS - listed % TEAMS) % TEAMS; piece < INSTALMENTS;) {
        const uint age = piece * INSTALMENT_STEPS, count = shared->put_off_counts[put_off_slot(ctx, age)];
        if (k >= count) k -= count, piece++;
        else deliver_put_off(ctx, shared, age, k, piece, piece + 1), k += TEAMS;
    }
}

// After the last step of a launch.
INLINE void deliver_all_put_off(const Context *ctx, __local Shared *shared) {
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 1
    for (uint age = 1; age < PUT_OFF_STEPS; age++) {
        const uint piece = (age - 1) / max(INSTALMENT_STEPS, 1) + 1;
#pragma unroll 1
        for (uint k = (local_id() / LANES + age) % (LOCAL_SIZE / LANES); k < shared->put_off_counts[put_off_slot(ctx, age)]; k += LOCAL_SIZE / LANES)
            deliver_put_off(ctx, shared, age, k, piece, INSTALMENTS);
    }
}

// After a barrier: delivers and logs the list, and starts the next one.
INLINE void deliver_list(Context *ctx, __local Shared *shared) {
    const uint me = local_id(), listed = shared->lengths[ctx->parity] & ~HALT_FLAGS;
    ctx->parity ^= 1;
#pragma unroll 1
    for (uint k = me / LANES; HAS_LISTS && k < listed; k += LOCAL_SIZE / LANES) {
        const uint ring_head = LIST_STEPS > 1 ? earlier_ring_head(ctx, listed_age(ctx, shared, k)) : ctx->ring_head;
        fan_out(ctx, shared->list[k], listed_spikes(shared, k), ring_head, me % LANES, 0, k < MOST_PUT_OFF ? 1 : INSTALMENTS);
    }
    if (INSTALMENTS > 1) deliver_instalments(ctx, shared, listed);
    if (HAS_MATRICES && listed) gather_from_matrices(ctx, shared, listed);
    // The last work-items, which seldom have synapses to see to, write the log and count the work.
#pragma unroll 1
    for (uint k = LOCAL_SIZE - 1 - me; k < listed; k += LOCAL_SIZE) {
        const uint id = shared->list[k], when = ctx->now - listed_age(ctx, shared, k);
        const Segment segment = segment_at(ctx, id);
        if (is_logged(ctx, segment)) log_spikes(ctx, shared, when, id, listed_spikes(shared, k));
        charge_spike(ctx, shared, segment, id, when);
    }
    if (me == LOCAL_SIZE - 1) shared->lengths[ctx->parity] = 0;
}
