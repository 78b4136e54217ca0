// The parts of a step that are the same on CPUs and GPUs.

#define STEP_ARGUMENTS                                                                                          \
    __global uchar *restrict state, __global const uchar *restrict tables, __global const Place *restrict places, \
    __global const Population *restrict populations, __global const Tile *restrict tiles,                       \
    __global receiver *restrict rings, __global const Segment *restrict segments,                               \
    __global const Route *restrict routes, __global const target *restrict targets,                             \
    __global const uint *restrict offsets, __global const receiver *restrict amounts,                           \
    __global uint *restrict logs, __global real *restrict samples, __global Launch *restrict control
#define WIRING segments, routes, targets, offsets, amounts

#define PLACE(k) (places[population.first_place + (k)].offset + row * places[population.first_place + (k)].stride)
#define STATE(type, k) ((__global type *)(state + PLACE(k)))
#define TABLE(type, k) ((__global const type *)(tables + PLACE(k)))
#define PROGRESS ((__global Progress *)(control + 1) + row)
#define PROBE(k) (((__global const Probe *)((__global Progress *)(control + 1) + launch.realizations))[population.first_probe + (k)])
#define IS_TIDY_STEP (((uint)step & (TIDY_EVERY - 1)) == TIDY_EVERY - 1)
#define IS_FINITE(x) (fabs(x) < INFINITY)

// The receivers form a ring of slots, one for each step ahead; with no delays that is a double buffer.
// `turn` is where the present step's slot starts.
INLINE uint wrapped(uint place, uint ring_size) { return min(place, place - ring_size); }

INLINE uint turn_at(const Launch launch, uint now) {
    const uint slots = launch.ring_size / launch.ring_width;
    return wrapped(launch.first_turn + now % slots * launch.ring_width, launch.ring_size);
}

#if SOLE_OWNER
#define DEPOSIT(place, amount) (*(place) += (amount))
#elif WIDE_RECEIVERS
#define DEPOSIT(place, amount) atom_add(place, amount)
#else
#define DEPOSIT(place, amount) atomic_add(place, amount)
#endif

// Add a neuron's spikes to its targets' receivers. The caller is work-item `lane` of `lanes` that share the job.
INLINE void fan_out(__global const Segment *segments, __global const Route *routes, __global const target *targets,
                    __global const uint *offsets, __global const receiver *amounts, Segment segment, int spikes,
                    RING_SPACE receiver *ring, uint turn, uint ring_size, uint lane, uint lanes) {
    for (segment.route &= ~LOGGED;; segment = segments[segment.next]) {
        if (segment.route == INDIVIDUAL) {
            for (uint s = segment.start + lane; s < segment.end; s += lanes)
                DEPOSIT(ring + wrapped(turn + offsets[s], ring_size), amounts[s] * spikes);
        } else {
            const Route route = routes[segment.route];
            RING_SPACE receiver *slot = ring + wrapped(turn + route.offset, ring_size);
            const receiver amount = (receiver)route.amount * spikes;
#if SOLE_OWNER
            size_t s = segment.start;
            for (; s + 4 <= segment.end; s += 4) {
                const uint a = targets[s], b = targets[s + 1], c = targets[s + 2], d = targets[s + 3];
                slot[a] += amount, slot[b] += amount, slot[c] += amount, slot[d] += amount;
            }
            for (; s < segment.end; s++) slot[targets[s]] += amount;
#else
            // All loads come before the first atomic, so that they wait for memory together.
            for (uint s = segment.start + lane; s < segment.end; s += LOADS_AHEAD * lanes) {
                uint ahead[LOADS_AHEAD];
#pragma unroll
                for (int k = 0; k < LOADS_AHEAD; k++) ahead[k] = s + k * lanes < segment.end ? targets[s + k * lanes] : ~0u;
#pragma unroll
                for (int k = 0; k < LOADS_AHEAD; k++)
                    if (ahead[k] != ~0u) DEPOSIT(slot + ahead[k], amount);
            }
#endif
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
