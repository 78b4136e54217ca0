// The stepped and persistent schedules advance in windows of steps, within which no neuron needs anything of another.
// A stepped launch is one window. A persistent one goes on through many, with a barrier across groups between them.

// The number of a launch's first window comes as a global offset, which costs Python less than an argument does.
#define FIRST_WINDOW ((uint)get_global_offset(1) - 1)

// Where a realization's groups meet. Each counter has a cache line to itself.
#define MEETING(k) (meetings + (size_t)row * 128 + 32 * (k))
#define ARRIVED(window) MEETING((window) & 1)

// Launches are queued in advance, so those after a halt must pass it on.
INLINE uint stop_for(__global Progress *progress, const Launch launch, uint window, bool is_spokesman) {
    const uint stop = min(progress->until, progress->stop[window & 1]);
    if (is_spokesman) atomic_min(&progress->stop[~window & 1], stop);
    return stop;
}

INLINE void halt_at(__global Progress *progress, uint window, uint end) { atomic_min(&progress->stop[~window & 1], end); }

// Returns whether the realization's budget is spent.
INLINE bool spend(__global Progress *progress, uint quanta) { return atomic_add(&progress->spent, quanta) + quanta >= QUANTA; }

// Returns whether this took the log past its mark. Beyond the mark there is room for the worst that can still come.
INLINE bool log_shared(__global uint *log, __global Progress *progress, const Launch launch, uint now, uint neuron, int spikes) {
    const uint at = atomic_add(&progress->logged, spikes);
    log_spikes(log + at, launch, now, neuron, spikes);
    return at <= launch.log_mark && at + spikes > launch.log_mark;
}

#if OWNS_TARGETS
// Each group delivers to its own neurons only, but from all spikes of the last window. Three lists go round: one is
// filled, one is read, and one is emptied.
#define LISTED(window) (MEETING(2) + (window) % 3)
#define LIST(window) (lists + ((size_t)row * 3 + (window) % 3) * launch.list_capacity)
#define ENTRY(neuron, spikes) (uint2)(neuron, (spikes) << 5 | (now & 31))
#define STEPS_AGO(entry) (((now - 1 - (entry).y) & 31) + 1)
#define TURN_OF(entry) wrapped(turn + launch.ring_size - STEPS_AGO(entry) * launch.ring_width, launch.ring_size)
#endif

#if CAN_PERSIST
// OpenCL promises no such barrier. It is used only where all groups run at once, and its wait is bounded: a group that
// gives up says so, all leave, and the host goes back to its copy of the state.
#define GAVE_UP 0x80000000u
#define WANTS_HALT 0x00400000u
#if HAS_PTX
#define ARRIVE(counter, amount) \
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;" :: "l"(counter), "r"(amount) : "memory")
#define ACQUIRE asm volatile("fence.acq_rel.gpu;" ::: "memory")
#else
#define ARRIVE(counter, amount) mem_fence(CLK_GLOBAL_MEM_FENCE), atomic_add(counter, amount)
#define ACQUIRE mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

// Returns whether all are to stop. A whole warp waits together: if one work-item waits alone, NVIDIA's compiler lets
// the others overwrite registers that the warp shares.
INLINE bool meet(__global uint *meetings, size_t row, __global Progress *progress, const Launch launch, uint window,
                 bool wants_halt) {
    volatile __global uint *arrived = ARRIVED(window);
    const uint goal = (window / 2 + 1) * launch.groups;
    if (get_local_id(0) == 0) ARRIVE(arrived, wants_halt ? 1 + WANTS_HALT : 1);
    uint seen = *arrived;
    for (uint spin = 0; seen % WANTS_HALT < goal && !(seen & GAVE_UP); seen = *arrived) {
        if (++spin < launch.patience) continue;
        atomic_or(&progress->sick, ABANDONED), atomic_or(ARRIVED(0), GAVE_UP), atomic_or(ARRIVED(1), GAVE_UP);
    }
    // Acquiring empties the first-level cache. Receivers and lists are read past it, so only neighbours and memories need that.
    if (IS_COUPLED || LEARNS) ACQUIRE;
    return seen >= WANTS_HALT;
}
#endif
