// Draws synapses from a recipe, once to survey them, once to count them, and once to store them.
//
// Slots
//   $structs   those that the host fills, from backends/opencl/structs.py
//   $formulas  the functions `partners`, `weights` and `delays`, which draw `values` for a row and a position in it

$structs

// How a row finds its partners: it takes all, it draws the gaps between them, or it draws each.
enum { ALL, GAPS, DRAWS };
enum { SURVEY, COUNT, STORE };

$formulas

// `totals` gets the count, the heaviest weight and the longest delay; then each target's gains and its losses.
__kernel void wire(__global const Job *job, __global const int *row_ids, __global const int *partner_ids,
                   __global const int *avoiding, __global const uint *degrees, __global long *totals,
                   __global uint *cursors, __global uchar *bank) {
    const uint row = get_global_id(0) / job->lanes;
    if (row >= job->rows) return;
    const uint avoided = avoiding[row], phase = job->phase, walk = job->walk;
    const uint end = walk == DRAWS ? degrees[row] : job->pool;
    double drawn[2], reached = -1, heaviest = 0, longest = 0;
    uint count = 0;
    for (uint k = get_global_id(0) % job->lanes; k < end; k += job->lanes) {
        uint partner = k, position = k;
        if (walk == DRAWS || (walk == GAPS && k % 2 == 0)) partners(&job->partners, row, walk == GAPS ? k / 2 : k, avoided, drawn);
        if (walk == GAPS && (reached += k % 2 ? drawn[1] : drawn[0]) >= end) break;
        if (walk != ALL) partner = walk == GAPS ? reached : drawn[0];
        if (partner == avoided) continue;
        if (walk != DRAWS) position = walk == GAPS ? count : k - (k > avoided);
        count++;

        const uint source = job->rows_are_targets ? partner_ids[partner] : row_ids[row];
        const uint target = job->rows_are_targets ? row_ids[row] : partner_ids[partner];
        if (phase != SURVEY && (source < job->first_source || source >= job->end_source)) continue;
        double weight = 1, delay = 0;
        if (phase != COUNT && job->has_weights) weights(&job->weights, row, position, 0, &weight);
        if ((phase != COUNT || job->instalment_steps) && job->has_delays) delays(&job->delays, row, position, 0, &delay);
        if (phase == SURVEY) {
            ADD_LONG(__global, totals + 2 + 2 * (job->rows_are_targets ? row : partner) + (weight < 0), (long)fabs(weight));
            heaviest = fmax(heaviest, fabs(weight)), longest = fmax(longest, delay);
            continue;
        }
        const uint lag = (uint)delay + job->lag;
        const long amount = (long)weight * job->factor;
        __global uint *own_cursors = cursors + job->first_cursor + (size_t)source * (job->pieces + 1);
        if (job->is_matrix) {
            const size_t entry = 2 * (size_t)*own_cursors + target - job->first_target;
            if (job->wide_amounts) ADD_LONG(__global, (__global long *)bank + entry, amount);
            else atomic_add((__global int *)bank + entry, (int)amount);
            continue;
        }
        const uint tile = job->first_tile + target / job->tile_length;
        const uint piece = job->instalment_steps ? min(sub_sat(lag, job->shortest_lag) / job->instalment_steps, job->pieces - 1)
                                                 : tile % job->parts;
        const size_t at = atomic_inc(own_cursors + piece);
        if (phase == COUNT) continue;
        const uint place = job->tile_columns ? tile / job->parts * job->tile_columns + target % job->tile_length : target;
        const uint offset = lag % job->ring_slots * job->ring_width + job->column + place;
        if (job->is_uniform && job->short_targets) ((__global ushort *)bank)[at] = place;
        else if (job->is_uniform) ((__global uint *)bank)[at] = place;
        else if (job->wide_amounts) ((__global long2 *)bank)[at] = (long2)(offset, amount);
        else ((__global int2 *)bank)[at] = (int2)(offset, amount);
    }
    if (phase == SURVEY) {  // Floats that are not negative are in the order of their bits.
        ADD_LONG(__global, totals, (long)count);
        atomic_max((__global int *)(totals + 1), as_int((float)heaviest));
        atomic_max((__global int *)(totals + 1) + 1, as_int((float)longest));
    }
}

// Counts the sources of `count` pairs, drawn with the counters from `first` on.
__kernel void tally(__global const Job *job, __global const int *avoiding, ulong first, uint count, __global uint *degrees) {
    if (get_global_id(0) >= count) return;
    const ulong number = first + get_global_id(0);
    double pair[2];
    partners(&job->partners, number >> 32, (uint)number, 0, pair);
    if (avoiding[(uint)pair[0]] != (int)pair[1]) atomic_inc(degrees + (uint)pair[0]);
}

__kernel void draw_values(__global const Job *job, __global const uint *rows, __global const uint *positions,
                          __global double *values) {
    const size_t k = get_global_id(0);
    double drawn[2];
    if (k >= (size_t)job->rows * job->pool) return;
    partners(&job->partners, rows[k / job->pool], positions[k % job->pool], 0, drawn);
    values[k] = drawn[0];
}
