// What all step kernels share: their buffers, the ring of synaptic input, delivery through static synapses, and
// sampling. The kernels themselves are in cpu_resident.cl, cpu_stepped.cl, gpu_resident.cl and gpu_stepped.cl.
//
// Types
//   real               float or double
//   receiver           int or long: a fixed-point sum of synaptic input
//   target_index       ushort or uint: a uniform synapse, which shares its weight and delay, is only its target
//   synapse_word       int or long: an individual synapse is two, its offset in the ring and its amount
// Switches
//   IS_GPU             the work-items of a group share a part of a realization; on a CPU a group is one work-item
//   LOCAL_SIZE         work-items in a group
//   CAPS_REGISTERS     the build options limit a work-item's registers
//   HAS_PTX            NVIDIA's assembly may be used
//   RESIDENT           one group takes a whole realization through many steps
//   OWNS_TARGETS       each part delivers all spikes to its own neurons, not its own spikes to all neurons
//   INSTALMENTS        in how many a group delivers a spike; see gpu_delivery.cl
//   HAS_MATRICES       some synapses are stored as matrices; with HAS_LISTS, others are not
//   LEARNS             there are plastic synapses
//   HAS_RECEIVERS      some population takes synaptic input
//   RING_SPACE         the address space of the ring
//   LANES              work-items that share one spike's synapses
//   SWEEPS_SYNAPSES    each realization has its own segments and routes
//   SWEEPS_INDIVIDUAL  routes also scale and delay individual synapses
//   PLASTIC_COST       what a plastic synapse takes from a launch's budget, in static ones
//   BANK_PARAMETERS    the buffers of synapses, named in BANKS: several, if one cannot hold them all
// Slots
//   $structs           those that the host fills, from backends/opencl/structs.py
//   $bank_fields       a field for each bank
//   $uniform_bank      an expression for bank number `bank`; likewise $individual_bank

$structs

// All that a work-item knows of its launch. Every function is inlined, so this lives in registers.
typedef struct {
    __global uchar *state;
    __global const uchar *tables;            // parameters and inputs
    __global const Place *places;            // of the arrays in those two
    __global const Population *populations;
    __global const Tile *tiles;
    __global receiver *rings;                // input on its way, for each realization
    __global real *totals;                   // see totals.cl
    __global uint *counters;                 // see windows.cl
    __global uint2 *spike_lists;             // see windows.cl
    __global const uint *synapse_index;      // see spike_history.cl
    __global const Segment *segments;
    __global const Route *routes;
    __global const MatrixBlock *blocks;
    __global const uint *cuts;               // see cuts_of
    $bank_fields
    __global uint *logs;                     // recorded spikes, for each realization; then their notes
    __global real *samples;                  // recorded state
    __global Launch *control;                // a Launch, a Progress for each realization, and then the Probes
    Launch launch;                           // a copy of the first

    size_t row;                              // the realization's place in the buffers
    uint realization;                        // its number in the random streams
    uint part;                               // this group's number among those that share the realization
    RING_SPACE receiver *ring;
    __local void *header_copy;               // see spike_history.cl

    uint now;                                // the present step, counted from the first of the chunk
    uint ring_head;                          // where its slot starts in the ring
    uint window, window_end;                 // see windows.cl
    uint next_filing;                        // see calendar.cl
    uint parity, listed_steps;               // see gpu_delivery.cl
    uint used_lists;                         // see gpu_exchange.cl: a bit each for the last window and the one before
} Context;

// Every step kernel takes STEP_PARAMETERS, and begins its Context with the same as STEP_ARGUMENTS.
#define STEP_PARAMETERS                                                                                             \
    __global uchar *restrict state, __global const uchar *restrict tables, __global const Place *restrict places,   \
    __global const Population *restrict populations, __global const Tile *restrict tiles,                           \
    __global receiver *restrict rings, __global real *totals, __global uint *counters, __global uint2 *spike_lists, \
    __global const uint *restrict synapse_index, __global const Segment *restrict segments,                         \
    __global const Route *restrict routes, __global const MatrixBlock *restrict blocks,                             \
    __global const uint *restrict cuts, BANK_PARAMETERS,                                                            \
    __global uint *restrict logs, __global real *restrict samples, __global Launch *restrict control
#define STEP_ARGUMENTS STEP_BUFFERS, *control
#define STEP_BUFFERS                                                                                                \
    state, tables, places, populations, tiles, rings, totals, counters, spike_lists, synapse_index, segments,       \
    routes, blocks, cuts, BANKS, logs, samples, control

// NVIDIA's compiler ignores a cap on registers once it knows the group's size.
#if CAPS_REGISTERS || !IS_GPU
#define KERNEL __kernel
#else
#define KERNEL __kernel __attribute__((reqd_work_group_size(LOCAL_SIZE, 1, 1)))
#endif

INLINE uint local_id(void) { return IS_GPU ? (uint)get_local_id(0) : 0; }

// With PTX, whether it holds for the whole warp, all of which must ask. Otherwise each work-item goes its own way.
#if HAS_PTX
INLINE bool holds_in_warp(bool condition) {
    uint all;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.all.pred p, p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }"
                 : "=r"(all) : "r"((uint)condition));
    return all;
}
#else
INLINE bool holds_in_warp(bool condition) { return condition; }
#endif

INLINE __global Progress *progress_of(const Context *ctx) { return (__global Progress *)(ctx->control + 1) + ctx->row; }

INLINE void select_part(Context *ctx, size_t row, uint part) {
    ctx->row = row, ctx->part = part;
    ctx->realization = progress_of(ctx)->realization;
    if (SWEEPS_SYNAPSES) ctx->segments += row * ctx->launch.segments, ctx->routes += row * ctx->launch.routes;
    if (SWEEPS_SYNAPSES && HAS_MATRICES) ctx->blocks += row * ctx->launch.blocks;
}

// Whether what runs once in `every` steps runs in this one.
INLINE bool is_due(long step, ulong every) { return (ulong)(step + 1) % every == 0; }

// Has a CPU load a cache line ahead of its use.
INLINE void fetch_early(__global const void *address) {
#if !IS_GPU && (defined(__x86_64__) || defined(__aarch64__) || defined(cl_intel_vec_len_hint))  // Intel's names no target.
    __builtin_prefetch((const void *)(size_t)address);
#endif
}

// ---- State and tables, by the number of their Place

INLINE ulong offset_of(const Context *ctx, uint place) { return ctx->places[place].offset + ctx->row * ctx->places[place].stride; }

INLINE __global const uchar *table_array(const Context *ctx, uint place) { return ctx->tables + offset_of(ctx, place); }

INLINE __global uchar *state_array(const Context *ctx, uint place) { return ctx->state + offset_of(ctx, place); }

// State that others read has two halves: one holds the last step's values, while the other takes the next.
INLINE __global uchar *state_half(const Context *ctx, uint place, ulong every, long steps) {
    return state_array(ctx, place) + ((ulong)steps / every & 1) * (ctx->places[place].stride / 2);
}

// How many of the falling thresholds are above the word. The last is zero, and three more can be read.
INLINE int rank_of(__global const uint *thresholds, uint word) {
    int count = 0;
    if (!IS_GPU) {
        while (thresholds[count] > word) count++;
        return count;
    }
    for (;; count += 4) {  // Four wait for memory together.
        const uint4 next = vload4(0, thresholds + count);
        const int more = next.x <= word ? 0 : next.y <= word ? 1 : next.z <= word ? 2 : next.w <= word ? 3 : 4;
        if (more < 4) return count + more;
    }
}

// ---- The receivers form a ring of slots, one for each step ahead; with no delays that is a double buffer.

INLINE uint ring_length(const Context *ctx) { return LEARNS ? ctx->launch.ring_length : ctx->launch.ring_size; }

INLINE __global receiver *global_ring(const Context *ctx) { return ctx->rings + ctx->row * ring_length(ctx); }

// Plastic synapses add only to the present step's sums, which follow the ring.
INLINE RING_SPACE long *plastic_sums(const Context *ctx, uint column) { return (RING_SPACE long *)ctx->ring + column; }

// For an offset of less than two rounds.
INLINE uint wrapped(uint offset, uint ring_size) { return min(offset, offset - ring_size); }

INLINE void start_at(Context *ctx, uint now) {
    ctx->now = now;
    if (!HAS_RECEIVERS) return;
    const uint width = ctx->launch.ring_width, size = ctx->launch.ring_size;
    ctx->ring_head = wrapped(ctx->launch.first_ring_head + now % (size / width) * width, size);
}

// That of so many steps ago, which are fewer than the ring has slots.
INLINE uint earlier_ring_head(const Context *ctx, uint age) {
    return wrapped(ctx->ring_head + ctx->launch.ring_size - age * ctx->launch.ring_width, ctx->launch.ring_size);
}

INLINE void finish_step(Context *ctx) {
    ctx->ring_head = wrapped(ctx->ring_head + ctx->launch.ring_width, ctx->launch.ring_size);
    ctx->now++;
}

INLINE void deposit(RING_SPACE receiver *sum, receiver amount) {
    if (!IS_GPU) *sum += amount;  // A receiver then has one owner, who needs no atomic.
    else if (sizeof(receiver) == 8) ADD_LONG(RING_SPACE, sum, amount);
    else atomic_add((RING_SPACE int *)sum, (int)amount);
}

INLINE void deposit_long(RING_SPACE long *sum, long amount) {
    if (!IS_GPU) *sum += amount;
    else ADD_LONG(RING_SPACE, sum, amount);
}

// ---- Static synapses

enum { INDIVIDUAL = 0 };  // the route of synapses that each have their own offset and amount

enum { HAS_CUTS = OWNS_TARGETS || INSTALMENTS > 1 };

INLINE uint route_of(Segment segment) { return segment.route & 0xFFFFFF; }

// Where each piece of a segment starts, and the last ends. A piece is a part's share, or an instalment.
INLINE __global const uint *cuts_of(const Context *ctx, uint segment) {
    const size_t first = SWEEPS_SYNAPSES ? ctx->row * ctx->launch.segments : 0;
    return ctx->cuts + (first + segment) * ((OWNS_TARGETS ? ctx->launch.groups : INSTALMENTS) + 1);
}

INLINE bool is_in_matrix(Segment segment) { return HAS_MATRICES && (segment.route & IN_MATRIX); }

INLINE uint bank_of(Segment segment) { return segment.route >> 24 & 127; }

INLINE bool is_logged(const Context *ctx, Segment first) { return first.route & ctx->launch.logging; }

INLINE __global const target_index *uniform_bank(const Context *ctx, uint bank) { return $uniform_bank; }

INLINE __global const synapse_word *individual_bank(const Context *ctx, uint bank) { return $individual_bank; }

// In one load, or the compiler makes each field wait for the branch on the one before.
INLINE Segment segment_at(const Context *ctx, uint index) {
    const uint4 fields = ((__global const uint4 *)ctx->segments)[index];
    return (Segment){fields.x, fields.y, fields.z, fields.w};
}

// These two serve the synapses `start` to `end` of a bank. On a GPU a work-item takes four with one aligned load, so
// that it waits for memory once and not for each. What lies outside the segment is skipped; banks end in padding.
INLINE void deliver_uniform(__global const target_index *bank, uint start, uint end, uint lane,
                            RING_SPACE receiver *slot, receiver amount) {
    if (!IS_GPU) {
        __global const target_index *target = bank + start;
#pragma unroll 4
        for (uint s = start; s < end; s++, target++) deposit(slot + *target, amount);
    } else {
#pragma unroll 1
        for (uint s = (start & -4) + lane * 4; s < end; s += LANES * 4) {
            const union { target_index4 whole; target_index at[4]; } batch = {((__global const target_index4 *)bank)[s / 4]};
#pragma unroll
            for (uint k = 0; k < 4; k++)
                if (s + k - start < end - start) deposit(slot + batch.at[k], amount);
        }
    }
}

INLINE void deliver_individual(__global const synapse_word *bank, uint start, uint end, uint lane,
                               RING_SPACE receiver *ring, uint ring_size, uint from, receiver factor) {
    if (!IS_GPU) {
        __global const synapse_word *synapse = bank + (size_t)start * 2;
#pragma unroll 4
        for (uint s = start; s < end; s++, synapse += 2)
            deposit(ring + wrapped(from + (uint)synapse[0], ring_size), (receiver)synapse[1] * factor);
    } else {
#pragma unroll 1
        for (uint s = (start & -4) + lane * 4; s < end; s += LANES * 4) {
            const union { synapse_word8 whole; synapse_word at[8]; } batch = {((__global const synapse_word8 *)bank)[s / 4]};
#pragma unroll
            for (uint k = 0; k < 4; k++)
                if (s + k - start < end - start)
                    deposit(ring + wrapped(from + (uint)batch.at[2 * k], ring_size), (receiver)batch.at[2 * k + 1] * factor);
        }
    }
}

// A CPU adds the columns that it owns of one row of a matrix.
INLINE void deliver_row(__global const synapse_word *restrict row, RING_SPACE receiver *restrict slot, size_t first,
                        size_t end, receiver factor) {
    for (size_t column = first; column < end; column++) slot[column] += row[column] * factor;
}

// Adds a neuron's spikes to its targets' receivers; with HAS_CUTS, only the pieces from `piece` to `end_piece`.
// `ring_head` is that of the step in which it spiked. The caller is number `lane` of the LANES that share the job.
INLINE void fan_out(const Context *ctx, uint neuron, int spikes, uint ring_head, uint lane, uint piece, uint end_piece) {
    __global const Route *routes = ctx->routes;
    const uint ring_size = ctx->launch.ring_size;
    for (uint index = neuron;;) {
        const Segment segment = segment_at(ctx, index);
        const uint start = HAS_CUTS ? cuts_of(ctx, index)[piece] : segment.start;
        const uint end = HAS_CUTS ? cuts_of(ctx, index)[end_piece] : segment.end;
        const uint number = route_of(segment);
        if (is_in_matrix(segment)) {
            if (!IS_GPU) {  // A GPU gathers these, in gpu_delivery.cl.
                __global const MatrixBlock *block = ctx->blocks + (number - IN_MATRIX + piece);
                deliver_row(individual_bank(ctx, bank_of(segment)) + 2 * (size_t)start,
                            ctx->ring + wrapped(ring_head + block->offset, ring_size), block->first, block->end,
                            (receiver)block->factor * spikes);
            }
        } else if (SWEEPS_INDIVIDUAL ? routes[number].is_individual : number == INDIVIDUAL) {
            const uint from = SWEEPS_INDIVIDUAL ? wrapped(ring_head + routes[number].offset, ring_size) : ring_head;
            const receiver factor = SWEEPS_INDIVIDUAL ? (receiver)routes[number].amount * spikes : spikes;
            deliver_individual(individual_bank(ctx, bank_of(segment)), start, end, lane, ctx->ring, ring_size, from, factor);
        } else {
            const Route route = routes[number];
            RING_SPACE receiver *slot = ctx->ring + wrapped(ring_head + route.offset, ring_size);
            deliver_uniform(uniform_bank(ctx, bank_of(segment)), start, end, lane, slot, (receiver)route.amount * spikes);
        }
        if (!(index = segment.next)) return;
    }
}

// ---- A launch has a budget of QUANTA quanta of synaptic events, and halts when it is spent.

// What some events take from it. That is rounded to whole quanta by a hash of an element and the step: right on
// average, and nearly always zero, so that counting seldom needs an atomic.
INLINE uint quanta_for(uint events, uint element, uint now, uint quantum_bits) {
    const uint hash = element * 0x9E3779B1u + now * 0x6A09E667u;
    return (events + (hash >> (32 - quantum_bits))) >> quantum_bits;
}

enum { SEGMENT_COST = 16 };  // of finding a segment, in events

// The events of one spike, given its neuron's first segment.
INLINE uint static_events(const Context *ctx, Segment segment) {
    uint events = segment.end - segment.start + SEGMENT_COST;
#pragma unroll 1
    while (segment.next) {
        segment = segment_at(ctx, segment.next);
        events += segment.end - segment.start + SEGMENT_COST;
    }
    return events;
}

INLINE uint plastic_events(uint synapses) { return min(synapses, 1u << 27) * PLASTIC_COST; }

// ---- Recording

// Writes a neuron's spikes of step `when` to the realization's log, from entry `at` on.
INLINE void write_log(const Context *ctx, uint at, uint when, uint neuron, int spikes) {
    __global uint *entries = ctx->logs + ctx->row * ctx->launch.log_capacity + at;
    const uint entry = when * ctx->launch.log_ids + neuron;
    for (int k = 0; k < spikes; k++) entries[k] = entry;
}

// Logs one of a neuron's notes, as its entry and the words of its value. Returns whether that took them past their mark.
INLINE bool write_note(const Context *ctx, const Population *population, uint note, uint neuron, real value) {
    enum { VALUE_WORDS = sizeof(real) / sizeof(uint) };
    const union { real value; uint words[VALUE_WORDS]; } bits = {value};
    const uint at = atomic_inc(&progress_of(ctx)->noted);
    __global uint *words = ctx->logs + (size_t)ctx->launch.realizations * ctx->launch.log_capacity;
    words += ((size_t)at * ctx->launch.realizations + ctx->row) * (1 + VALUE_WORDS);
    words[0] = ctx->now * ctx->launch.log_ids + population->first_note + note * population->size + neuron;
    for (uint k = 0; k < VALUE_WORDS; k++) words[1 + k] = bits.words[k];
    return at == ctx->launch.note_mark;
}

INLINE __global const Probe *probes_of(const Context *ctx) {
    return (__global const Probe *)((__global Progress *)(ctx->control + 1) + ctx->launch.realizations);
}

// Where this step's samples go, or nowhere if none is due.
INLINE __global real *due_samples(const Context *ctx, const Probe probe) {
    const uint since = ctx->now - probe.first_due, sample = since / probe.every;
    if (ctx->now < probe.first_due || sample >= probe.count || sample * probe.every != since) return 0;
    return ctx->samples + probe.samples + ((ulong)ctx->row * probe.count + sample) * probe.width;
}

INLINE void store_sample(const Context *ctx, const Probe probe, __global real *due, uint neuron, real value) {
    const int column = ((__global const int *)(ctx->tables + probe.columns))[neuron];
    if (column >= 0) due[column] = value;
}

#if !LEARNS  // Otherwise spike_history.cl and learning.cl define these.
INLINE void add_to_history(const Context *ctx, uint number, uint neuron, int spikes) {}
INLINE bool learn(Context *ctx, uint *served) { return false; }
#endif
