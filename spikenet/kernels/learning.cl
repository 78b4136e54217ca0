// Plastic synapses. Each belongs to the part that owns its target, so all that happens to it in a step needs only that
// part's barriers. A row is the synapses of one axon within one part; each row has its own copy of the axon's state.

enum { LATE, EARLY, POST, MODULATOR, SAMPLES };

// On a GPU a team of work-items shares a row, or a target's column of synapses. The state that they all read is then
// written in a second pass, or on NVIDIA's GPUs after a barrier: there a row's team lies within one warp.
#define LAST_PASS(event) (GROUP && !HAS_PTX && event != SAMPLES)
#if HAS_PTX
#define WARP_HAS_READ asm volatile("bar.warp.sync 0xFFFFFFFF;" ::: "memory");  // A part of a warp must never wait.
#define CREW_HAS_READ barrier(CLK_GLOBAL_MEM_FENCE);
#else
#define WARP_HAS_READ
#define CREW_HAS_READ
#endif
#define TEAMS(bits)                                                                                   \
    const uint shift = GROUP ? (bits) : 0, lanes = 1 << shift, lane = ME & (lanes - 1);               \
    const uint teams = CREW >> shift, team = ME >> shift
#if GROUP
#define DELIVER(place, amount) DEPOSIT(place, amount)
#else
#define DELIVER(place, amount) *(place) += (amount)
#endif
#define IN_ROW(c) const uint neuron = (c), target_id = contacts[plastic.targets + neuron];
#define IN_COLUMN(c) const uint neuron = column[c].x, axon = column[c].y, source = rows[axon].y;
#define BATCH 64
#define WORDS(type, place) ((__global const type *)(contacts + (place)))
#if LOCAL_BRIEFING
#define RECORDS(type, level) ((__global type *)(state + BRIEF.records[level]))
#define BRIEF (briefing->briefs[number])
#define BRIEFED(type, offset) (*(__local const type *)((__local const uchar *)BRIEF.singles + (offset)))
#else
#define RECORDS(type, level) ((__global type *)(state + PLACE(plastic.records[level])))
#define BRIEFED SINGLE
#endif

// Rows are (first synapse, source), sorted by part, delay and source. The index has a bit for each that could exist, in
// words of 32 that each come with the number of their first row. `delay` is a place in the projection's list.
INLINE bool find_row(__global const uint *contacts, const Plastic plastic, uint part, uint delay, uint source, uint *found) {
    const uint place = source - plastic.first_source, bit = 1u << place % 32;
    if (place / 32 >= plastic.words) return false;
    const uint2 word = WORDS(uint2, plastic.index)[(part * plastic.delays + delay) * plastic.words + place / 32];
    *found = word.y + popcount(word.x & (bit - 1));
    return word.x & bit;
}

#if HAS_PTX
#define WARM(address) asm volatile("prefetch.global.L2 [%0];" :: "l"(address))
// Finding a row and reading it are several waits for memory in turn. The last warps, which are seldom busy, take those
// waits a step early. A list that is still being filled does no harm here.
INLINE void warm_rows(__global const uint *contacts, __global const uint *mail, const Plastic plastic, const Memory memory,
                      uint part, uint delay, uint from, __global const uchar *synapses, uint synapse_size,
                      __global const uchar *axons, uint axon_size) {
    const uint k = GROUP - 1 - ME;
    if (k >= GROUP / 8 || k >= mail[memory.counts + from]) return;
    uint axon = 0;
    if (!find_row(contacts, plastic, part, delay, mail[memory.entries + (from * memory.size + k) * memory.words], &axon)) return;
    const uint2 span = (uint2)(WORDS(uint2, plastic.rows)[axon].x, WORDS(uint2, plastic.rows)[axon + 1].x);
    WARM(axons + (size_t)axon * axon_size);
    for (uint s = span.x; s < min(span.y, span.x + 32) + 3; s += 4) {
        const size_t place = min(s, span.y - 1);
        WARM(synapses + place * synapse_size);
        WARM(contacts + plastic.targets + place);
    }
}
#endif

INLINE uint modulator_spikes(BRIEFING_ARGUMENT, __global const uint *contacts, __global uint *mail, const Plastic plastic, long step) {
    if (!plastic.modulator) return 0;
    const Memory memory = MEMORY(plastic.modulator);
    __global uint *entry = mail + memory.entries + SLOT(memory, step - 1) * memory.size * memory.words;
    uint spikes = 0;
    for (uint left = mail[memory.counts + SLOT(memory, step - 1)]; left; left--, entry += memory.words)
        spikes += contacts[plastic.modulating + entry[0]] * (memory.words > 1 ? entry[1] : 1);
    return spikes;
}

#define LEARNING_ARGUMENTS                                                                                       \
    __global uchar *state, __global const uchar *tables, __global const Place *places,                           \
    __global const Population *populations, __global const uint *contacts, __global real *samples,               \
    __global const Launch *control, const Launch launch, RING_SPACE receiver *slot, size_t row, uint realization, \
    uint part, uint now, uint *served, BRIEFING_ARGUMENT
#define LEARNING(slot, part, served) \
    state, tables, places, populations, contacts, samples, control, launch, slot, row, realization, part, now, served, briefing
// A team's first work-item counts the synapses of a row or a column, for the launch's budget.
#define COUNT_SERVED *served += lane ? 0 : (end - first) * spikes;

// Returns whether a variable has stopped being finite.
INLINE bool act(LEARNING_ARGUMENTS, uint event, uint pass) {
    const long step = launch.first_step + now, when = step + (event == EARLY);
    __global uint *mail = MAIL;
    bool sick = false;
    for (uint number = 0; number < PROJECTIONS; number++) {
        const Plastic plastic = briefing->plastics[number];
        const Population population = populations[plastic.population];
        switch (plastic.kind) {
        $kinds
        }
    }
    return sick;
}

#if GROUP
#define MEET barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#else
#define MEET
#endif
#define ACT(event) \
    sick |= act(LEARNING(slot, part, served), event, 0); MEET \
    if (LAST_PASS(event)) { sick |= act(LEARNING(slot, part, served), event, 1); MEET }

INLINE bool learn(LEARNING_ARGUMENTS) {
    bool sick = false;
    MEET
    forget(state, briefing, row, part, launch.first_step + now);
    $events
    return sick;
}

#if !LEARNS_WITHIN
// Where no group keeps its neurons from step to step, this is launched ahead of each, with a group for each part.
KERNEL void learn_ahead(STEP_ARGUMENTS) {
    const Launch launch = *control;
    const uint parts = ((__global const Contacts *)contacts)->parts;
    const size_t row = get_group_id(0) / parts;
    TAKE_BRIEFING;
    const uint window = FIRST_WINDOW, realization = PROGRESS->realization, stop = stop_for(PROGRESS, launch, window, false);
    const uint now = PROGRESS->clock + window;
    __global receiver *slot = rings + row * launch.ring_size + turn_at(launch, now);
    uint served = 0;
    if (now < stop && learn(LEARNING(slot, get_group_id(0) % parts, &served)))
        atomic_or(&PROGRESS->sick, NOT_FINITE), halt_at(PROGRESS, window, now + 1);
    const uint quanta = quanta_for(PLASTIC_EVENTS(served), get_global_id(0), now, launch.quantum_bits);
    if (quanta && spend(PROGRESS, quanta)) halt_at(PROGRESS, window, now + 1);
}
#endif
