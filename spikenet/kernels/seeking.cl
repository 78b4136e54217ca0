// What the state needs when the clock is moved. Dimension 1 counts the realizations, which lie `stride` bytes apart.

// State that others read has two halves, and the step says which of them is current.
__kernel void copy_half(__global uchar *state, ulong stride, ulong from, ulong to) {
    __global uchar *own = state + get_global_id(1) * stride + get_global_id(0);
    own[to] = own[from];
}

// Each record of plastic synapses holds the step up to which it has decayed.
__kernel void shift_clocks(__global uchar *state, ulong stride, ulong first, ulong record_size, long steps) {
    *(__global long *)(state + get_global_id(1) * stride + first + get_global_id(0) * record_size) += steps;
}
