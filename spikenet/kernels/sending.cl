// Adds what the host's spikes deliver to the rings. The list is sorted by place, and the first of each adds them all.
// Dimension 1 counts the realizations that all get the same, whose rings lie `stride` receivers apart.
__kernel void add_pending(__global RECEIVER *rings, ulong stride, __global const long2 *places_and_amounts) {
    size_t k = get_global_id(0);
    const long place = places_and_amounts[k].x;
    if (k && places_and_amounts[k - 1].x == place) return;
    long sum = 0;
    for (; k < get_global_size(0) && places_and_amounts[k].x == place; k++) sum += places_and_amounts[k].y;
    rings[get_global_id(1) * stride + place] += (RECEIVER)sum;
}
