// Draws synapses from a recipe, once to survey them, once to count them, and once to store them.
// Values that are expressions are measured before that, for lowering.
//
// Switches
//   READS_PAIRS  the recipe has a search or expressions, whose code would slow the others down
//
// Slots
//   $structs   those that the host fills, from backends/opencl/structs.py
//   $formulas  the functions `partners`, `weights` and `delays`, which draw `values` for a row and a position in it

$structs

// How a row finds its partners: it takes all, it draws the gaps between them, it draws each, or a search has found them.
enum { ALL, GAPS, DRAWS, NEARBY };
enum { SURVEY, COUNT, STORE, MEASURE };

$formulas

INLINE void measure(Measures *own, double weight, double delay, double units_in_one) {
    const double size = IS_FINITE(weight) ? fabs(weight) : INFINITY, steps = IS_FINITE(delay) ? delay : INFINITY;
    weight = size < INFINITY ? weight : size;
    own->least_weight = fmin(own->least_weight, weight), own->greatest_weight = fmax(own->greatest_weight, weight);
    own->shortest_delay = fmin(own->shortest_delay, steps), own->longest_delay = fmax(own->longest_delay, steps);
    if (size == 0 || size == INFINITY) return;
    const long bits = as_long(size);  // Clearing the lowest bit of its fraction, if it has one, takes away its grain.
    own->grain = fmin(own->grain, bits & 0xFFFFFFFFFFFFFL ? size - as_double(bits & (bits - 1)) : size);
    own->smallest_size = fmin(own->smallest_size, size);
    own->total_size += size, own->total_units += (long)(size * units_in_one);
}

// To measure, `totals` gets each row's Measures. To survey, it gets the count, the heaviest weight and the longest
// delay; then each target's gains and its losses.
// For what a search has found, a launch takes the `found_rows`, and `degrees` says where their partners start.
__kernel void wire(__global const Job *job, __global const int *row_ids, __global const int *partner_ids,
                   __global const int *avoiding, __global const double *of_rows, __global const double *of_partners,
                   __global const uint *found_rows, __global const uint *degrees, __global const uint *found,
                   __global long *totals, __global uint *cursors, __global uchar *bank) {
    const uint item = get_global_id(0) / job->lanes, phase = job->phase, walk = job->walk;
    if (item >= job->rows) return;
    const bool is_nearby = READS_PAIRS && walk == NEARBY, measures = READS_PAIRS && phase == MEASURE;
    const uint row = is_nearby ? found_rows[item] : item, avoided = avoiding[row];
    const uint end = is_nearby ? degrees[item + 1] - degrees[item] : walk == DRAWS ? degrees[row] : job->pool;
    __global const double *of_row = of_rows + (size_t)row * job->row_columns;
    double drawn[2], reached = -1, heaviest = 0, longest = 0;
    uint count = 0;
    Measures own;
    own.total_size = own.total_units = 0, own.greatest_weight = own.longest_delay = -INFINITY;
    own.least_weight = own.smallest_size = own.grain = own.shortest_delay = INFINITY;
    for (uint k = get_global_id(0) % job->lanes; k < end; k += job->lanes) {
        uint partner = k, position = k;
        if (walk == DRAWS || (walk == GAPS && k % 2 == 0)) partners(&job->partners, row, walk == GAPS ? k / 2 : k, avoided, 0, 0, drawn);
        if (walk == GAPS && (reached += k % 2 ? drawn[1] : drawn[0]) >= end) break;
        if (is_nearby) partner = found[degrees[item] + k];
        else if (walk != ALL) partner = walk == GAPS ? reached : drawn[0];
        if (partner == avoided) continue;
        if (walk != DRAWS && !is_nearby) position = walk == GAPS ? count : k - (k > avoided);
        count++;

        const uint source = job->rows_are_targets ? partner_ids[partner] : row_ids[row];
        const uint target = job->rows_are_targets ? row_ids[row] : partner_ids[partner];
        if ((phase == COUNT || phase == STORE) && (source < job->first_source || source >= job->end_source)) continue;
        __global const double *of_partner = of_partners + (size_t)partner * job->partner_columns;
        double rounded_and_not[2] = {1, 1}, delay = 0;
        if (phase != COUNT && job->has_weights) weights(&job->weights, row, position, 0, of_row, of_partner, rounded_and_not);
        if ((phase != COUNT || job->instalment_steps) && job->has_delays) delays(&job->delays, row, position, 0, of_row, of_partner, &delay);
        const double weight = rounded_and_not[0];
        if (measures) {
            measure(&own, rounded_and_not[1], delay, job->units_in_one);
            continue;
        }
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
    own.synapses = count;
    if (measures) ((__global Measures *)totals)[row] = own;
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
    partners(&job->partners, number >> 32, (uint)number, 0, 0, 0, pair);
    if (avoiding[(uint)pair[0]] != (int)pair[1]) atomic_inc(degrees + (uint)pair[0]);
}

__kernel void draw_values(__global const Job *job, __global const uint *rows, __global const uint *positions,
                          __global double *values) {
    const size_t k = get_global_id(0);
    double drawn[2];
    if (k >= (size_t)job->rows * job->pool) return;
    partners(&job->partners, rows[k / job->pool], positions[k % job->pool], 0, 0, 0, drawn);
    values[k] = drawn[0];
}
