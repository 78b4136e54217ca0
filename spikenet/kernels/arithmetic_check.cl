// Evaluates a few expressions that tell exact IEEE 754 arithmetic from what devices like to do instead.
//
// Slots
//   $statements  write each expression of a, b and c to its row of `outputs`

__kernel void check(__global const real *inputs, __global real *outputs) {
    const size_t k = get_global_id(0), count = get_global_size(0);
    const real a = inputs[k], b = inputs[count + k], c = inputs[2 * count + k];
    $statements
}
