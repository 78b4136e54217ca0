// Searches for the partners of rows that are wired by distance, as plan/nearby.py defines it.
//
// Slots
//   $structs   those that the host fills, from backends/opencl/structs.py
//   $formulas  the functions `candidate` and `probability`

$structs

$formulas

// Each work-item takes a row, and fills its `capacity` entries of `found`: first its partners, and then INT_MAX.
// Its length may pass the capacity, in which case the host asks again. It is -1 after a bad probability.
// `spans` has the places at which boxes start and end, indexed [the row's home, offset].
__kernel void find_nearby(__global const Drawing *candidates, uint offsets, __global const Drawing *of_probability,
                          __global const double *of_rows, __global const double *of_places, uint axes,
                          __global const int *targets, __global const int *avoiding, uint row_count,
                          __global const int *rows, __global const int *homes, __global const int2 *spans, uint capacity,
                          __global int *lengths, __global int *found) {
    const size_t item = get_global_id(0);
    if (item >= row_count) return;
    const uint row = rows[item];
    const int avoided = avoiding[row];
    spans += (size_t)homes[item] * offsets, found += item * capacity;
    uint length = 0, position = 0;
    bool is_valid = true;
    long place = spans[0].x - 1;
    for (uint offset = 0; offset < offsets;) {
        const int end = spans[offset].y;
        double drawn[2], chance[2];
        candidate(candidates + offset, row, position++, 0, 0, 0, drawn);
        place += (int)drawn[0];
        if (place < end) {
            probability(of_probability, 0, 0, 0, of_rows + (size_t)row * axes, of_places + place * axes, chance);
            is_valid &= chance[0] >= 0 && chance[0] <= 1;
            found[min(length, capacity - 1)] = targets[place];
            length += drawn[1] < chance[0] && targets[place] != avoided;
        }
        if (place + 1 >= end && ++offset < offsets) place = spans[offset].x - 1, position = 0;
    }
    lengths[item] = is_valid ? length : -1;
    for (uint k = length; k < capacity; k++) found[k] = INT_MAX;
}
