// Part of learning.cl. With many delays, looking a spike up once for each of them would mostly find nothing. So a part
// looks it up once, and files the rows that it finds in a calendar: a ring with a list for each step ahead. If a list
// overflows, its step looks the spikes up for each delay after all.
//
// A calendar begins with the step in which it was last filled, plus one. If it is all zeros, it fills itself from the history.
// Each list begins with its length. An entry is a row, and then its number of spikes if the history has those.

INLINE __global uint *calendar_of(const Context *ctx, const PlasticPointer plastic) {
    const size_t owner = ctx->row * header_of(ctx)->layout.parts + ctx->part;
    return (__global uint *)(ctx->state + plastic->calendar) + owner * plastic->calendar_words;
}

INLINE __global uint *calendar_list(__global uint *calendar, const PlasticPointer plastic, uint step) {
    return calendar + CALENDAR_HEAD + (step & plastic->calendar_mask) * plastic->list_words;
}

// Where some spikes act early, the others have no delay, and need no calendar.
INLINE bool files_early_spikes(const PlasticPointer plastic) { return plastic->delays > plastic->late_delays; }

// Files the rows of one spike that was found in step `sent`, for the 2**piece_bits delays from number `first` on.
INLINE void file_piece(const Context *ctx, const PlasticPointer plastic, const HistoryPointer history, __global uint *calendar,
                       __global const uint *spike, uint sent, uint step, uint first) {
    __global const uint *index = ctx->synapse_index;
    uint bit = 0;
    const uint2 word = bitmap_word(index, plastic, ctx->part, spike[0], first, &bit);
    const uint is_early = files_early_spikes(plastic), spikes = history->words > 1 ? spike[1] : 1;
    uint row = word.y + popcount(word.x & ((1u << bit) - 1));
    IN_ORDER for (uint left = word.x >> bit & ~0u >> (32 - (1 << plastic->piece_bits)); left; left &= left - 1, row++) {
        const uint delay = index[plastic->delay_list + first + 31 - clz(left & -left)], due = sent + delay + 1 - is_early;
        if (delay < is_early || (int)(due - step) < 0) continue;
        __global uint *list = calendar_list(calendar, plastic, due);
        const uint at = take_next(list, IS_GPU);
        if (at >= plastic->list_capacity) continue;
        list[1 + at * history->words] = row;
        if (history->words > 1) list[2 + 2 * at] = spikes;
    }
}

// Files all spikes from before this step. The crew first shares out their steps, and then each step's pieces.
INLINE void file_spikes(const Context *ctx, const PlasticPointer plastic, long step) {
    const HistoryPointer history = history_at(ctx, plastic->source_history);
    __global uint *calendar = calendar_of(ctx, plastic), *words = history_words(ctx);
    const long mark = *(__global long *)calendar;
    long from = mark ? mark - 1 : step - plastic->longest_lag;
    if (plastic->in_flight) from = max(from, *(__global const long *)(ctx->synapse_index + plastic->in_flight));
    const uint steps = step - from, pieces = plastic->source_bits >> plastic->piece_bits;
    const uint lanes = max(CREW / max(steps, 1u), 1u), teams = CREW / lanes;
    for (uint k = crew_id() / lanes < teams ? crew_id() / lanes : steps; k < steps; k += teams) {
        const uint sent = (uint)from + k, slot = sent & history->mask, count = words[history->counts + slot];
        __global const uint *entries = words + history->entries + slot * history->size * history->words;
        for (uint spike = crew_id() % lanes / pieces, piece = crew_id() % lanes % pieces; spike < count;) {
            file_piece(ctx, plastic, history, calendar, entries + spike * history->words, sent, step, piece << plastic->piece_bits);
            piece += lanes % pieces, spike += lanes / pieces;
            if (piece >= pieces) piece -= pieces, spike++;
        }
    }
}

// Spikes are filed at the start of each window, ahead of the step's first barrier: PoCL miscompiles one of their own
// under this condition. A resident part waits as long as the shortest delay allows.
INLINE void fill_calendars(const Context *ctx) {
    if (ctx->now < ctx->next_filing) return;
    for (uint number = first_of_crew(); number < PROJECTIONS; number += LOCAL_SIZE / CREW)
        if (plastic_at(ctx, number)->list_capacity) file_spikes(ctx, plastic_at(ctx, number), ctx->launch.first_step + ctx->now);
}

// After that barrier.
INLINE void mark_calendars(Context *ctx) {
    if (ctx->now < ctx->next_filing) return;
    ctx->next_filing = RESIDENT ? ctx->now + header_of(ctx)->layout.filing_period : ctx->window_end;
    for (uint number = local_id(); number < PROJECTIONS; number += LOCAL_SIZE) {
        const PlasticPointer plastic = plastic_at(ctx, number);
        if (plastic->list_capacity) *(__global long *)calendar_of(ctx, plastic) = ctx->launch.first_step + ctx->now + 1;
    }
}

// The list of the rows that are due in this step, early or late, or 0 if there is none. It also empties the last step's.
INLINE __global const uint *due_rows(const Context *ctx, const PlasticPointer plastic, long step, bool is_early) {
    if (!HAS_CALENDARS || !plastic->list_capacity || is_early != files_early_spikes(plastic)) return 0;
    if (crew_id() == CREW - 1) *calendar_list(calendar_of(ctx, plastic), plastic, step - 1) = 0;
    return calendar_list(calendar_of(ctx, plastic), plastic, step);
}
