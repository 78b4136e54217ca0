// Types that the host and all kernels share. backends/opencl/structs.py mirrors the structs.
// The host defines real, receiver, target and the switches in capitals ahead of this file.

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#ifdef HAS_LONG_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define ADD_LONG(space, place, amount) atom_add(place, amount)
#else
#ifdef __ENDIAN_LITTLE__
#define LOW_WORD 0
#else
#define LOW_WORD 1
#endif
// Whoever makes the low word wrap adds the carry. The sum is exact once all have added, and none reads it before.
#define ADD_LONG(space, place, amount) do {                                              \
    volatile space uint *words_of_sum = (volatile space uint *)(place);                  \
    const ulong addend = (amount);                                                       \
    const uint carry = atomic_add(words_of_sum + LOW_WORD, (uint)addend) > ~(uint)addend; \
    const uint high_word = (uint)(addend >> 32) + carry;                                 \
    if (high_word) atomic_add(words_of_sum + (1 - LOW_WORD), high_word); } while (0)
#endif

#define JOINED(a, b) a##b
#define JOIN(a, b) JOINED(a, b)
// Intel's compiler would vectorize a loop that adds floats, and so change their order.
#define IN_ORDER _Pragma("clang loop vectorize(disable) interleave(disable)")
#define INLINE static inline __attribute__((always_inline))

// An array in the state or the tables: where it starts, and the bytes from one realization to the next.
typedef struct { ulong offset, stride; } Place;

typedef struct {
    uint kind;         // which generated code it runs
    uint size;
    uint padded;       // the length of its arrays
    uint first_id;     // among all neurons
    uint column;       // of its first receiver, within one slot of the ring
    uint first_place;  // that of its single values; those of its state, tables and links follow
    uint first_probe;
    uint memory;       // that its spikes wait in for plastic synapses, counted from 1; or 0
} Population;

// The neurons that one work-item (on a CPU) or one run of 32 work-items (on a GPU) advances.
typedef struct { uint population, first, end; } Tile;

// Steps below count from the first step of the chunk. The control buffer holds a Launch, a Progress for each
// realization, and then the Probes.
typedef struct {
    long first_step;
    uint realizations, neurons, tiles;
    uint ring_width, ring_size, first_turn;
    uint log_capacity, log_mark, logging;
    uint totals, first_total;
    uint window, is_persistent, patience;  // steps in a window; how long to wait at a barrier
    uint groups, list_capacity;             // for each realization
    uint segments, routes;                  // for each realization, where they differ
    uint zero;
    uint quantum_bits;                      // a quantum of the budget is two to this power of synaptic events
} Launch;

typedef struct {
    uint realization;
    uint clock, until;
    uint stop[2];  // a launch reads one and lowers the other, so that it never sees its own
    uint logged;
    uint sick;     // NOT_FINITE, ABANDONED or both
    uint spent;    // quanta; it halts at QUANTA
} Progress;
enum { NOT_FINITE = 1, ABANDONED = 2 };

typedef struct {
    ulong samples;  // offset of its [realization, sample, column] block, in values
    ulong columns;  // offset of its table from neuron to column, in bytes
    uint first_due, every, count, width;
    uint low, high;  // all its neurons lie in this range
} Probe;

// Synapses of one source neuron. Segment i is the first of neuron i; `next` leads to its others.
// Where groups own their targets, `start` leads to the cuts between their shares instead; `end - start` stays
// their number.
typedef struct __attribute__((aligned(16))) { uint start, end, route, next; } Segment;
#define LOGGED 0x80000000u  // in the route of a first segment
#define BANK_OF(route) ((route) >> 24 & 127)  // A table can be larger than the largest buffer.
#define ROUTE_OF(route) ((route) & 0xFFFFFF)
#define INDIVIDUAL 0        // the route of synapses that each have their own offset and amount

// What synapses with one weight and one delay share. In a sweep, individual ones can have a factor and an offset too.
typedef struct { long amount; uint offset, is_individual; } Route;
