// The sums of a vector of neurons over their long rows of edges, for the $load of cpu_population.cl.
//
// Slots
//   $sums    the name of the result
//   $common  computes what one neuron's terms have in common, such as their $count
//   $batch   vectors of terms in one turn of the loop
//   $terms   declares `term`, the numbers from `first_term` on, and their values `terms`
union { realW vector; real lanes[WIDTH]; } $sums = {(realW)0};
for (uint neuron = first; neuron < min((uint)first + WIDTH, population.size); neuron++) {
    $common
    Lanes lanes = {{(realW)0}};
    const long count = $count;
    long first_term = 0;
#pragma unroll $batch
    IN_ORDER for (; first_term + WIDTH <= count; first_term += WIDTH) {
        $terms
        add_to_lanes(&lanes, terms);
    }
    if (first_term < count) {
        $terms
        add_to_lanes(&lanes, select((realW)0, terms, REAL_MASK(term < $count)));
    }
    $sums.lanes[neuron - first] = lanes_total(&lanes);
}
