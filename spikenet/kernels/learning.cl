// Runs the plastic synapses, just before the neurons' step. Each synapse belongs to the part that owns its target, so
// all that happens to it in a step needs only that part's barriers.
//
// An axon is a source with one delay. A row is the synapses of one axon within one part, and has its own copy of the
// axon's state. A column is the synapses of one target.
//
// Switches
//   LEARNS_AHEAD  no group keeps its neurons from step to step, so a launch of its own learns ahead of each step
//   CREW          work-items that see to one projection; a group has several crews where there are many projections
//   HAS_CALENDARS  some projection has them; each begins with CALENDAR_HEAD words
//   LOOK_AHEAD    entries of a column, by which a CPU fetches synapses early
// Slots
//   $calendar     calendar.cl
//   $projections  a case from plastic_projection.cl for each distinct code
//   $events       an ACT for each event that some projection has a use for, in their order

// LATE and EARLY are the arrival of presynaptic spikes. Early ones act at the end of the step before, ahead of the
// threshold. The events ahead of LATE write nothing that another work-item reads. DELAYED_POST is the first of several.
enum { SAMPLES, REGULAR, CATCH_UP, ACCUMULATE, LATE_IN_FLIGHT, EARLY_IN_FLIGHT, LATE, EARLY, POST, MODULATOR, DELAYED_POST };

enum { BATCH = 64 };  // see plastic_batches.cl

// On a GPU a team of work-items shares a row or a column. The state that they all read is then written in a second
// pass, or on NVIDIA's GPUs after a barrier: there a row's team lies within one warp.
enum { LAST_PASS = IS_GPU && !HAS_PTX };

INLINE uint crew_id(void) { return local_id() % CREW; }

typedef struct {
    uint bits, lanes, lane;  // it has `lanes` work-items, two to the power of `bits`; this one is number `lane`
    uint count, number;      // the crew has `count` teams
} Team;

INLINE Team team_of(uint lane_bits) {
    Team team;
    team.bits = IS_GPU ? lane_bits : 0, team.lanes = 1 << team.bits, team.lane = local_id() & (team.lanes - 1);
    team.count = CREW >> team.bits, team.number = crew_id() >> team.bits;
    return team;
}

#if HAS_PTX
// A part of a warp must never wait, so all of it has to get here.
INLINE void warp_barrier(void) { asm volatile("bar.warp.sync 0xFFFFFFFF;" ::: "memory"); }
INLINE void crew_barrier(void) {
    if (CREW == LOCAL_SIZE) barrier(CLK_GLOBAL_MEM_FENCE);
    else if (CREW == 32) warp_barrier();
    else asm volatile("bar.sync %0, %1;" :: "r"(1 + local_id() / CREW), "n"(CREW) : "memory");
}
INLINE void fetch_to_cache(__global const void *address) { asm volatile("prefetch.global.L2 [%0];" :: "l"(address)); }
#else
INLINE void warp_barrier(void) {}
INLINE void crew_barrier(void) {}
INLINE void fetch_to_cache(__global const void *address) {}
#endif

INLINE void part_barrier(void) {
    if (IS_GPU) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
}

// The first projection that this work-item's crew sees to.
INLINE uint first_of_crew(void) { return CREW < LOCAL_SIZE ? local_id() / CREW : 0; }

// Rows are (first synapse, source), sorted by part, source and delay. A bitmap has a bit for each that could exist, in
// words of 32 that each come with the number of their first row. `delay` is a place in the projection's list.
INLINE uint2 bitmap_word(__global const uint *index, const PlasticPointer plastic, uint part, uint source, uint delay, uint *bit) {
    const ulong place = (ulong)(source - plastic->first_source) * plastic->source_bits + delay;
    *bit = place % 32;
    if (place / 32 >= plastic->words) return 0;
    return ((__global const uint2 *)(index + plastic->bitmap))[part * plastic->words + (uint)(place / 32)];
}

INLINE bool find_row(__global const uint *index, const PlasticPointer plastic, uint part, uint delay, uint source, uint *found) {
    uint bit = 0;
    const uint2 word = bitmap_word(index, plastic, part, source, delay, &bit);
    *found = word.y + popcount(word.x & ((1u << bit) - 1));
    return word.x >> bit & 1;
}

$calendar

// Finding a row and reading it are several waits for memory in turn. The last warps, which are seldom busy, take those
// waits a step early: for the next list of the calendar, or else for the spikes in one `slot` of a history. A list that
// is still being filled does no harm here.
INLINE void fetch_rows_early(const Context *ctx, const PlasticPointer plastic, const HistoryPointer history,
                             bool is_filed, uint delay, uint slot,
                             __global const uchar *synapses, uint synapse_size, __global const uchar *axons, uint axon_size) {
    __global const uint *index = ctx->synapse_index, *words = history_words(ctx);
    const uint k = CREW - 1 - crew_id();
    uint axon = 0;
    if (is_filed) {
        if (k >= CREW / 4) return;
        __global const uint *next = calendar_list(calendar_of(ctx, plastic), plastic, ctx->launch.first_step + ctx->now + 1);
        axon = next[1 + min(k, plastic->list_capacity - 1) * history->words];
        if (k >= min(next[0], plastic->list_capacity)) return;
    } else {
        if (k >= CREW / 8 || k >= words[history->counts + slot]) return;
        const uint source = words[history->entries + (slot * history->size + k) * history->words];
        if (!find_row(index, plastic, ctx->part, delay, source, &axon)) return;
    }
    __global const uint2 *rows = (__global const uint2 *)(index + plastic->rows);
    const uint first = rows[axon].x, end = rows[axon + 1].x;
    fetch_to_cache(axons + (size_t)axon * axon_size);
    for (uint s = first; s < min(end, first + 32) + 3; s += 4) {
        const size_t place = min(s, end - 1);
        fetch_to_cache(synapses + place * synapse_size);
        fetch_to_cache(index + plastic->targets + place);
    }
}

// On a CPU: has the starts of the rows in `found` loaded, with their axons' state.
INLINE void fetch_found_rows(__global const uint *targets, __global const uint2 *rows, const uint *found, uint count,
                             __global const uchar *synapses, uint synapse_size, __global const uchar *axons, uint axon_size) {
    IN_ORDER for (uint k = 0; k < count; k++) {
        const size_t axon = found[k], first = rows[axon].x;
        fetch_early(axons + axon * axon_size), fetch_early(targets + first), fetch_early(synapses + first * synapse_size);
        IN_ORDER for (size_t s = first + 16; s < min((size_t)rows[axon + 1].x, first + 4 * BATCH); s += 16)
            fetch_early(targets + s), fetch_early(synapses + s * synapse_size);
    }
}

// How often the projection's modulating neurons spiked in the step before.
INLINE uint modulator_spikes(const Context *ctx, __global const uint *words, const PlasticPointer plastic, long step) {
    if (!plastic->modulator) return 0;
    const HistoryPointer history = history_at(ctx, plastic->modulator);
    const uint slot = (uint)(step - 1) & history->mask;
    __global const uint *entry = words + history->entries + slot * history->size * history->words;
    uint spikes = 0;
    for (uint left = words[history->counts + slot]; left; left--, entry += history->words)
        spikes += ctx->synapse_index[plastic->modulating + entry[0]] * (history->words > 1 ? entry[1] : 1);
    return spikes;
}

// One pass over all projections for one event. It adds the synapses that it serves to `served`, for the launch's
// budget, and returns whether a variable has stopped being finite.
INLINE bool act(const Context *ctx, uint event, uint pass, uint *served) {
    const bool is_early = event == EARLY || event == EARLY_IN_FLIGHT;
    const long step = ctx->launch.first_step + ctx->now, when = step + is_early;
    const uint part = ctx->part;
    __global const uint *index = ctx->synapse_index;
    __global uint *words = history_words(ctx);
    bool nonfinite = false;
    for (uint number = first_of_crew(); number < PROJECTIONS; number += LOCAL_SIZE / CREW) {
        const PlasticPointer plastic = plastic_at(ctx, number);
        const Population population = ctx->populations[plastic->population];
        switch (plastic->code) {
        $projections
        }
    }
    return nonfinite;
}

// All passes for one event. As a macro, it lets the compiler drop a second pass before it has inlined it.
#define ACT(ctx, event, served, nonfinite) do {                                                      \
    nonfinite |= act(ctx, event, 0, served), part_barrier();                                         \
    if (LAST_PASS && event >= LATE) nonfinite |= act(ctx, event, 1, served), part_barrier();         \
} while (0)

INLINE bool learn(Context *ctx, uint *served) {
    bool nonfinite = false;
    if (HAS_CALENDARS) fill_calendars(ctx);
    part_barrier();
    if (HAS_CALENDARS) mark_calendars(ctx);
    clear_next_lists(ctx);
    $events
    return nonfinite;
}

#if LEARNS_AHEAD
// With a group for each part.
KERNEL void learn_ahead(STEP_PARAMETERS) {
    Context context = {STEP_ARGUMENTS}, *ctx = &context;
    const uint parts = ((__global const HistoryLayout *)synapse_index)->parts;
    select_part(ctx, get_group_id(0) / parts, get_group_id(0) % parts);
#if LOCAL_HEADER
    __local PlasticHeader header;
    copy_header(ctx, &header);
#endif
    ctx->window = first_window();
    const uint stop = read_stop(ctx, false);
    ctx->ring = global_ring(ctx);
    start_at(ctx, progress_of(ctx)->clock + ctx->window);
    ctx->window_end = ctx->now + 1;
    uint served = 0;
    if (ctx->now < stop && learn(ctx, &served)) flag_nonfinite(ctx), halt_after_window(ctx);
    const uint quanta = quanta_for(plastic_events(served), get_global_id(0), ctx->now, ctx->launch.quantum_bits);
    if (quanta && spend_shared(ctx, quanta)) halt_after_window(ctx);
}
#endif
