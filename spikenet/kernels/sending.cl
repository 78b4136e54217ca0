// Adds what the host's spikes deliver to the rings. No place occurs twice.
// Dimension 1 counts the realizations that all get the same, whose rings lie `stride` receivers apart.
__kernel void add_pending(__global RECEIVER *rings, ulong stride, __global const long2 *places_and_amounts) {
    const long2 arrival = places_and_amounts[get_global_id(0)];
    rings[get_global_id(1) * stride + arrival.x] += (RECEIVER)arrival.y;
}
