// The parts of a step that are the same on CPUs and GPUs.

#define STEP_ARGUMENTS                                                                                          \
    __global uchar *restrict state, __global const uchar *restrict tables, __global const Place *restrict places, \
    __global const Population *restrict populations, __global const Tile *restrict tiles,                       \
    __global receiver *restrict rings, __global const Segment *restrict segments,                               \
    __global const Route *restrict routes, __global const target *restrict targets,                             \
    __global const uint *restrict offsets, __global const receiver *restrict amounts,                           \
    __global uint *restrict logs, __global real *restrict samples, __global real *totals,        \
    __global Launch *restrict control
#define WIRING segments, routes, targets, offsets, amounts

#define PLACE(k) (places[population.first_place + (k)].offset + row * places[population.first_place + (k)].stride)
#define STATE(type, k) ((__global type *)(state + PLACE(k)))
// State that others read has two halves: one holds the last step's values, while the other takes the next.
#define HALF(type, k, every, steps) \
    ((__global type *)(state + PLACE(k) + ((ulong)(steps) / (every) & 1) * (places[population.first_place + (k)].stride / 2)))
#define SINGLE(type, offset) (*(__global const type *)(tables + PLACE(0) + (offset)))
#define TABLE(type, k) ((__global const type *)(tables + PLACE(k)))
#define PROGRESS ((__global Progress *)(control + 1) + row)
#define PROBE(k) (((__global const Probe *)((__global Progress *)(control + 1) + launch.realizations))[population.first_probe + (k)])
#define IS_DUE(every) ((ulong)(step + 1) % (every) == 0)
#define IS_FINITE(x) (fabs(x) < INFINITY)

// The receivers form a ring of slots, one for each step ahead; with no delays that is a double buffer.
// `turn` is where the present step's slot starts.
INLINE uint wrapped(uint place, uint ring_size) { return min(place, place - ring_size); }

INLINE uint turn_at(const Launch launch, uint now) {
    const uint slots = launch.ring_size / launch.ring_width;
    return wrapped(launch.first_turn + now % slots * launch.ring_width, launch.ring_size);
}

#if WIDE_RECEIVERS
#define DEPOSIT(place, amount) atom_add(place, amount)
#else
#define DEPOSIT(place, amount) atomic_add(place, amount)
#endif

// In one load, or the compiler makes each field wait for the branch on the one before.
INLINE Segment segment_at(__global const Segment *segments, uint index) {
    const uint4 fields = ((__global const uint4 *)segments)[index];
    return (Segment){fields.x, fields.y, fields.z, fields.w};
}

#if SOLE_OWNER
#define EACH_SYNAPSE(loads, place, amount) \
    _Pragma("unroll 4") for (size_t s = segment.start; s < segment.end; s++) *(place) += (amount);
#define AHEAD(type, array)
#define AT(array) array[s]
#else
// A work-item takes BATCH synapses with one aligned load, so that it waits for memory once and not for each.
// What lies outside the segment is skipped; the tables end in padding.
#define EACH_SYNAPSE(loads, place, amount)                                                              \
    _Pragma("unroll 1") for (uint s = (segment.start & -BATCH) + lane * BATCH; s < segment.end; s += LANES * BATCH) { \
        loads                                                                                           \
        _Pragma("unroll") for (uint k = 0; k < BATCH; k++)                                              \
            if (s + k - segment.start < segment.end - segment.start) DEPOSIT(place, amount); }
#define AHEAD(type, array) \
    const union { JOIN(type, BATCH) whole; type at[BATCH]; } array##_ahead = {*(__global const JOIN(type, BATCH) *)(array + s)};
#define AT(array) array##_ahead.at[k]
#endif

// Add a neuron's spikes to its targets' receivers. The caller is work-item `lane` of the LANES that share the job.
INLINE void fan_out(__global const Segment *segments, __global const Route *routes, __global const target *targets,
                    __global const uint *offsets, __global const receiver *amounts, Segment segment, int spikes,
                    RING_SPACE receiver *ring, uint turn, uint ring_size, uint lane) {
    for (segment.route &= ~LOGGED;; segment = segment_at(segments, segment.next)) {
        if (segment.route == INDIVIDUAL) {
            EACH_SYNAPSE(AHEAD(uint, offsets) AHEAD(receiver, amounts),
                         ring + wrapped(turn + AT(offsets), ring_size), AT(amounts) * spikes)
        } else {
            const Route route = routes[segment.route];
            RING_SPACE receiver *slot = ring + wrapped(turn + route.offset, ring_size);
            const receiver amount = (receiver)route.amount * spikes;
            EACH_SYNAPSE(AHEAD(target, targets), slot + AT(targets), amount)
        }
        if (!segment.next) return;
    }
}

INLINE void log_spikes(__global uint *entries, const Launch launch, uint now, uint neuron, int spikes) {
    for (int k = 0; k < spikes; k++) entries[k] = now * launch.neurons + neuron;
}

// Where this step's samples go, or nowhere if none is due.
INLINE __global real *due_samples(const Probe probe, __global real *samples, ulong row, uint now) {
    const uint since = now - probe.first_due, sample = since / probe.every;
    if (now < probe.first_due || sample >= probe.count || sample * probe.every != since) return 0;
    return samples + probe.samples + (row * probe.count + sample) * probe.width;
}

INLINE void store_sample(__global real *due, __global const uchar *tables, const Probe probe, uint neuron, real value) {
    const int column = ((__global const int *)(tables + probe.columns))[neuron];
    if (column >= 0) due[column] = value;
}

INLINE int rank_of(__global const uint *thresholds, uint word) {
    int count = 0;
    while (thresholds[count] > word) count++;
    return count;
}

#if !RESIDENT
// One launch is one step. Its number comes as a global offset, which costs Python less than an argument does.
#define LAUNCH_NUMBER ((uint)get_global_offset(1) - 1)

// Launches are queued in advance, so those after a halt must do nothing but pass it on.
INLINE bool has_halted(__global Progress *progress, uint now, uint launch_number) {
    const uint stop = min(progress->until, progress->stop[launch_number & 1]);
    if (now >= stop && get_local_id(0) == 0) atomic_min(&progress->stop[~launch_number & 1], stop);
    return now >= stop;
}

INLINE void halt_after(__global Progress *progress, uint now, uint launch_number) {
    atomic_min(&progress->stop[~launch_number & 1], now + 1);
}

// Past the mark there is room for the worst step, but not for another.
INLINE uint reserve_log(__global Progress *progress, const Launch launch, uint now, uint launch_number, int spikes) {
    const uint at = atomic_add(&progress->logged, spikes);
    if (at <= launch.log_mark && at + spikes > launch.log_mark) halt_after(progress, now, launch_number);
    return at;
}
#endif
