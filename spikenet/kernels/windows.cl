// How several groups share a realization. They advance in windows of steps, within which no neuron needs anything of
// another. A stepped launch is one window. A persistent one goes on through many, with a barrier across groups between.
//
// Switches
//   CAN_PERSIST  the kernel has that barrier
//   IS_COUPLED   some population reads another's state, through junctions or sums

// The number of a launch's first window comes as a global offset, which costs Python less than an argument does.
INLINE uint first_window(void) { return (uint)get_global_offset(1) - 1; }

// The counters that a realization's groups share. Each has a cache line to itself, and a GPU's boxes or a CPU's claims follow them.
INLINE __global uint *counter(const Context *ctx, uint number) { return ctx->counters + ctx->row * ctx->launch.counters + 32 * number; }

// ---- Halting

// The step at which this launch must stop. Launches are queued in advance, so those after a halt must pass it on,
// which one work-item of the realization does.
INLINE uint read_stop(const Context *ctx, bool passes_on) {
    __global Progress *progress = progress_of(ctx);
    const uint stop = min(progress->until, progress->stop[ctx->window & 1]);
    if (passes_on) atomic_min(&progress->stop[~ctx->window & 1], stop);
    return stop;
}

INLINE void halt_after_window(const Context *ctx) { atomic_min(&progress_of(ctx)->stop[~ctx->window & 1], ctx->window_end); }

INLINE void flag_nonfinite(const Context *ctx) { atomic_or(&progress_of(ctx)->faults, NOT_FINITE); }

// Returns whether the realization's budget is spent.
INLINE bool spend_shared(const Context *ctx, uint quanta) { return atomic_add(&progress_of(ctx)->spent, quanta) + quanta >= QUANTA; }

// ---- With OWNS_TARGETS, each group delivers to its own neurons only, but from all spikes of the last window. Three
// lists go round: that of `window` is filled, that of `window + 2` is read, and that of `window + 1` is emptied.

INLINE __global uint *list_length(const Context *ctx, uint window) { return counter(ctx, 2) + window % 3; }

INLINE __global uint2 *spike_list(const Context *ctx, uint window) {
    return ctx->spike_lists + (ctx->row * 3 + window % 3) * ctx->launch.list_capacity;
}

// An entry holds the neuron in x. In y are its number of spikes, and the low five bits of the step.
INLINE uint2 list_entry(const Context *ctx, uint neuron, int spikes) { return (uint2)(neuron, spikes << 5 | (ctx->now & 31)); }

INLINE int entry_spikes(uint2 entry) { return entry.y >> 5; }

INLINE uint entry_age(const Context *ctx, uint2 entry) { return ((ctx->now - 1 - entry.y) & 31) + 1; }

INLINE uint entry_ring_head(const Context *ctx, uint2 entry) { return earlier_ring_head(ctx, entry_age(ctx, entry)); }

// ---- OpenCL promises no barrier across groups. It is used only where all groups run at once, and its wait is bounded:
// a group that gives up says so, all leave, and the host goes back to its copy of the state.

// In a count of arrivals.
#define GAVE_UP 0x80000000u
#define WANTS_HALT 0x00400000u

#if HAS_PTX
INLINE void add_and_release(volatile __global uint *count, uint amount) {
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;" :: "l"(count), "r"(amount) : "memory");
}
INLINE void acquire(void) { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
#else
INLINE void add_and_release(volatile __global uint *count, uint amount) { mem_fence(CLK_GLOBAL_MEM_FENCE), atomic_add(count, amount); }
INLINE void acquire(void) { mem_fence(CLK_GLOBAL_MEM_FENCE); }
#endif

// Returns whether all are to stop. A whole warp waits together: if one work-item waits alone, NVIDIA's compiler lets
// the others overwrite registers that the warp shares.
INLINE bool meet(const Context *ctx, volatile __global uint *arrivals, uint earlier_meetings, bool wants_halt) {
    const uint goal = (earlier_meetings + 1) * ctx->launch.groups, max_spins = ctx->launch.max_spins;
    if (get_local_id(0) == 0) add_and_release(arrivals, wants_halt ? 1 + WANTS_HALT : 1);
    uint seen = *arrivals;
    for (uint spin = 0; seen % WANTS_HALT < goal && !(seen & GAVE_UP); seen = *arrivals) {
        if (++spin < max_spins) continue;
        atomic_or(&progress_of(ctx)->faults, ABANDONED);
        atomic_or(counter(ctx, 0), GAVE_UP), atomic_or(counter(ctx, 1), GAVE_UP);
        if (HAS_LANE_SUMS) atomic_or(counter(ctx, 3), GAVE_UP);
    }
    // Acquiring empties the first-level cache. Receivers and lists are read past it, so only neighbours' state and
    // spike histories need that.
    if (IS_COUPLED || LEARNS) acquire();
    return seen >= WANTS_HALT;
}

// At the end of a window.
INLINE bool wait_for_all_groups(const Context *ctx, bool wants_halt) {
    return meet(ctx, counter(ctx, ctx->window & 1), ctx->window / 2, wants_halt);
}

// Within a window, which is then one step long. If a group gives up here, all leave at the window's end.
INLINE void wait_for_sums(const Context *ctx) { meet(ctx, counter(ctx, 3), ctx->window, false); }
