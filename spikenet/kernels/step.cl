// The parts of a step that are the same on CPUs and GPUs.

#define WIRING_ARGUMENTS(alone)                                                                                \
    __global const Segment *alone segments, __global const Route *alone routes, __global const uint *alone cuts, \
    BANK_ARGUMENTS(alone)
#define WIRING segments, routes, cuts, BANKS
#define STEP_ARGUMENTS                                                                                         \
    __global uchar *restrict state, __global const uchar *restrict tables, __global const Place *restrict places, \
    __global const Population *restrict populations, __global const Tile *restrict tiles,                      \
    __global receiver *restrict rings, __global real *totals, __global uint *meetings, __global uint2 *lists,  \
    __global const uint *restrict contacts,                                                                    \
    WIRING_ARGUMENTS(restrict), __global uint *restrict logs, __global real *restrict samples, __global Launch *restrict control

// NVIDIA's compiler ignores a cap on registers once it knows the group's size.
#if CAPS_REGISTERS || !GROUP
#define KERNEL __kernel
#else
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#endif

#define TAKE_OWN_WIRING if (SWEEPS_SYNAPSES) segments += (size_t)row * launch.segments, routes += (size_t)row * launch.routes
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

#if !GROUP && (defined(__x86_64__) || defined(__aarch64__) || defined(cl_intel_vec_len_hint))  // Intel's names no target.
#define FETCH(address) __builtin_prefetch((const void *)(size_t)(address))
#else
#define FETCH(address) (void)(address)
#endif

// The receivers form a ring of slots, one for each step ahead; with no delays that is a double buffer.
// `turn` is where the present step's slot starts.
INLINE uint wrapped(uint place, uint ring_size) { return min(place, place - ring_size); }

INLINE uint turn_at(const Launch launch, uint now) {
    if (!HAS_RECEIVERS) return 0;
    const uint slots = launch.ring_size / launch.ring_width;
    return wrapped(launch.first_turn + now % slots * launch.ring_width, launch.ring_size);
}

#if WIDE_RECEIVERS
#define DEPOSIT(place, amount) ADD_LONG(RING_SPACE, place, amount)
#else
#define DEPOSIT(place, amount) atomic_add(place, amount)
#endif

// In one load, or the compiler makes each field wait for the branch on the one before.
INLINE Segment segment_at(__global const Segment *segments, uint index) {
    const uint4 fields = ((__global const uint4 *)segments)[index];
    return (Segment){fields.x, fields.y, fields.z, fields.w};
}

// What serving some synapses takes from a launch's budget. It is rounded to whole quanta by a hash of an element and
// the step: right on average, and nearly always zero, so that counting seldom needs an atomic.
INLINE uint quanta_for(uint events, uint element, uint now, uint quantum_bits) {
    const uint hash = element * 0x9E3779B1u + now * 0x6A09E667u;
    return (events + (hash >> (32 - quantum_bits))) >> quantum_bits;
}

// Of a spike's static synapses, given its neuron's first segment.
#define SEGMENT_COST 16  // of finding a segment, in synaptic events
INLINE uint events_of(__global const Segment *segments, Segment segment) {
    uint events = segment.end - segment.start + SEGMENT_COST;
    _Pragma("unroll 1") while (segment.next) {
        segment = segment_at(segments, segment.next);
        events += segment.end - segment.start + SEGMENT_COST;
    }
    return events;
}
#define PLASTIC_EVENTS(served) (min(served, 1u << 27) * PLASTIC_COST)

// A synapse is `words` values of `type` in `table`, which AT(0), AT(1) read.
#if !GROUP
// On a CPU, a receiver has one owner, who needs no atomic.
#define EACH_SYNAPSE(type, words, vector, table, place, amount) {         \
    __global const type *synapse = (table) + (size_t)start * words;      \
    _Pragma("unroll 4") for (uint s = start; s < end; s++, synapse += words) *(place) += (amount); }
#else
// A work-item takes four synapses with one aligned load, so that it waits for memory once and not for each.
// What lies outside the segment is skipped; the tables end in padding.
#define EACH_SYNAPSE(type, words, vector, table, place, amount)                                       \
    _Pragma("unroll 1") for (uint s = (start & -4) + lane * 4; s < end; s += LANES * 4) {             \
        const union { vector whole; type at[4 * words]; } batch = {((__global const vector *)(table))[s / 4]}; \
        _Pragma("unroll") for (uint k = 0; k < 4; k++) {                                              \
            const type *synapse = batch.at + k * words;                                               \
            if (s + k - start < end - start) DEPOSIT(place, amount); } }
#endif
#define AT(word) synapse[word]

// Add a neuron's spikes to its targets' receivers, or to those that group `part` owns. The caller is work-item `lane`
// of the LANES that share the job.
INLINE void fan_out(WIRING_ARGUMENTS(), Segment segment, int spikes, RING_SPACE receiver *ring, uint turn, uint ring_size,
                    uint part, uint lane) {
    for (;; segment = segment_at(segments, segment.next)) {
        const uint start = OWNS_TARGETS ? cuts[segment.start + part] : segment.start;
        const uint end = OWNS_TARGETS ? cuts[segment.start + part + 1] : segment.end;
        const uint number = ROUTE_OF(segment.route);
        if (SWEEPS_INDIVIDUAL ? routes[number].is_individual : number == INDIVIDUAL) {
            const uint from = SWEEPS_INDIVIDUAL ? wrapped(turn + routes[number].offset, ring_size) : turn;
            const receiver times = SWEEPS_INDIVIDUAL ? (receiver)routes[number].amount * spikes : spikes;
            EACH_SYNAPSE(half_pair, 2, JOIN(half_pair, 8), INDIVIDUAL_BANK(BANK_OF(segment.route)),
                         ring + wrapped(from + (uint)AT(0), ring_size), (receiver)AT(1) * times)
        } else {
            const Route route = routes[number];
            RING_SPACE receiver *slot = ring + wrapped(turn + route.offset, ring_size);
            const receiver amount = (receiver)route.amount * spikes;
            EACH_SYNAPSE(target, 1, JOIN(target, 4), UNIFORM_BANK(BANK_OF(segment.route)), slot + AT(0), amount)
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
