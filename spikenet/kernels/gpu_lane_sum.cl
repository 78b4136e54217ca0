// One lane of one neuron's sum over a long row of edges, as a case within gpu_lane_sums.cl.
//
// Slots
//   $number  of the sum, among those of its code
//   $common  computes what the neuron's terms have in common, such as their $count
//   $batch   terms that wait for memory together
//   $term    computes a term's $value
//   $sums    the address of the results
case $number: {
    $common
    sums = $sums;
    int first_term = lane;
    IN_ORDER for (; first_term + 32 * ($batch - 1) < $count; first_term += 32 * $batch) {
#pragma unroll
        for (int k = 0; k < $batch; k++) {
            const int term = first_term + 32 * k;
            $term
            sum += $value;
        }
    }
    if (first_term < $count) {
#pragma unroll
        for (int k = 0; k < $batch - 1; k++) {  // Without branches, these wait for memory together too.
            const int term = min(first_term + 32 * k, $count - 1);
            $term
            sum += first_term + 32 * k < $count ? $value : 0;
        }
    }
} break;
