// Lists the edges of a recipe for plastic synapses, in the order in which the host would draw them.
//
// Slots
//   $structs, $formulas  as in wiring.cl

$structs

enum { ALL, GAPS, DRAWS };
enum { SURVEY, COUNT, STORE };

$formulas

// The edges of a row are `starts[row]` to `starts[row + 1]`. COUNT, which only GAPS needs, puts each row's length there.
// STORE gives each edge its target, and the key of its axon: the delay times `span`, plus the source.
// `totals` gets the longest delay, and then each target's number of edges.
__kernel void list_edges(__global const Job *job, __global const int *row_ids, __global const int *partner_ids,
                         __global const int *avoiding, __global uint *starts, uint span, __global uint *keys,
                         __global uint *targets, __global uint *totals) {
    const uint row = get_global_id(0) / job->lanes;
    if (row >= job->rows) return;
    const uint avoided = avoiding[row], walk = job->walk, first = starts[row];
    const uint end = walk == GAPS ? job->pool : starts[row + 1] - first;
    double drawn[2], reached = -1, longest = 0;
    uint count = 0;
    for (uint k = get_global_id(0) % job->lanes; k < end; k += job->lanes) {
        if (walk == DRAWS || (walk == GAPS && k % 2 == 0)) partners(&job->partners, row, walk == GAPS ? k / 2 : k, avoided, 0, 0, drawn);
        if (walk == GAPS && (reached += k % 2 ? drawn[1] : drawn[0]) >= end) break;
        const uint partner = walk == ALL ? k + (k >= avoided) : (uint)(walk == GAPS ? reached : drawn[0]);
        if (partner == avoided) continue;
        const uint position = walk == GAPS ? count++ : k;
        if (job->phase == COUNT) continue;

        double delay = 0;
        if (job->has_delays) delays(&job->delays, row, position, 0, 0, 0, &delay);
        longest = fmax(longest, delay);
        const uint source = job->rows_are_targets ? partner_ids[partner] : row_ids[row];
        const uint target = job->rows_are_targets ? row_ids[row] : partner_ids[partner];
        keys[first + position] = convert_uint_sat(delay) * span + source;
        targets[first + position] = target;
        atomic_inc(totals + 1 + target);
    }
    if (job->phase == COUNT) starts[row] = count;
    else if (longest > 0) atomic_max(totals, convert_uint_sat(longest));
}

__kernel void count_keys(uint count, __global const uint *keys, __global uint *counts) {
    if (get_global_id(0) < count) atomic_inc(counts + keys[get_global_id(0)]);
}

__kernel void replace_keys(uint count, __global uint *keys, __global const uint *replacements) {
    if (get_global_id(0) < count) keys[get_global_id(0)] = replacements[keys[get_global_id(0)]];
}

// Draws a value for each edge, with the formula `weights`.
__kernel void draw_for_edges(__global const Job *job, __global const uint *starts, __global double *values) {
    const uint row = get_global_id(0) / job->lanes;
    if (row >= job->rows) return;
    for (uint k = starts[row] + get_global_id(0) % job->lanes; k < starts[row + 1]; k += job->lanes) {
        double drawn[2];
        weights(&job->weights, row, k - starts[row], 0, 0, 0, drawn);
        values[k] = drawn[0];
    }
}
