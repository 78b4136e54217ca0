// One step of the populations that share one code, within a case of the switch in cpu_resident.cl or cpu_stepped.cl.
// It advances the neurons of `tile`, WIDTH at a time from `first` on, until they are done or `list` is full.
//
// Slots
//   $every             the code's period in steps
//   $probes            finds where this step's samples go; $is_sampled is whether there are any
//   $shared            computes what all neurons have in common
//   $ahead             loops that draw random words and compute long formulas for the neurons `start` to `end`
//   $shortcut          goes on to the next vector, by a shorter way, if this one has no input
//   $load, $store      move the state between memory and variables; the first also takes the synaptic input.
//                      What only spikes or later blocks change is stored by those.
//   $sample            records the state
//   $advance           the code's first block: takes notes, updates the state, and sets `fired`, `spikes` and any other events
//   $reset             its block on a spike: updates the state of the lanes that fired
//   $before_reset      its other blocks, each under the test of its period or event; likewise $after_reset
//   $flush_subnormals  its last block, which sets tiny values to zero
//   $state_sum         the sum of the state that must stay finite
{
    $probes
    if (!is_due(step, $every) && !($is_sampled)) {
        first = tile.end;
        break;
    }
    $shared
    // NaN and infinity survive a sum. The last vector's share is kept apart, since its padding must not count.
    realW state_sum = 0, last_state_sum = 0;
    uint pass = 0;
    do {
        if (pass % PASSES_AHEAD == 0 && is_due(step, $every)) {
            const size_t start = first, end = min(first + PASSES_AHEAD * WIDTH, (size_t)tile.end);
            $ahead
        }
        const uintW neuron = (uint)first + LANE_NUMBERS;
        $shortcut
        $load
        $sample
        if (!is_due(step, $every)) continue;
        $advance
        $before_reset
        if (any_lane(fired)) {
            $reset
            listed = collect(list, listed, spikes & (neuron < population.size), population.first_id + first);
        }
        $after_reset
        $flush_subnormals
        $store
        state_sum += last_state_sum;
        last_state_sum = $state_sum;
    } while (pass++, (first += WIDTH) < tile.end && listed < LIST_CAPACITY);
    state_sum += select((realW)0, last_state_sum, REAL_MASK((uint)first - WIDTH + LANE_NUMBERS < population.size));
    nonfinite |= any_lane(~INT_MASK(IS_FINITE(state_sum)));
}
