// One step of the populations that share one code, as a case of the switch in gpu_resident.cl or gpu_stepped.cl.
// It advances the work-item's neurons, from `first` on, whose state is in registers.
//
// Slots
//   $label, $every     the case's label, and the code's period in steps
//   $probes            finds where this step's samples go; $is_sampled is whether there are any
//   $shared            computes what all neurons have in common, and takes the synaptic input
//   $gather            reads other neurons' state
//   $events            declares `spikes`, and an array for each other event
//   $load              converts neuron k's input
//   $sample            records its state
//   $advance           the code's first block: takes its notes, updates its state, and sets `spikes[k]` and any other events
//   $reset             the block on a spike
//   $before_reset      the other blocks, each with its own loop and the test of its period or event; likewise $after_reset
//   $state_sum         the sum of neuron k's state that must stay finite
//   $flush_subnormals  the last block, which leaves finite values finite, and so can follow the check
//   $publish           stores the state that others read
$label
{
    $probes
    if (!is_due(step, $every) && !($is_sampled)) break;
    $shared
    $gather
    $events
    bool any_fired = false;
    // But for notes this loop has no branch, so that its neurons overlap in time.
    FOR_EACH_NEURON(k, neuron, first) {
        $load
        $sample
        if (!is_due(step, $every)) continue;
        $advance
        any_fired |= spikes[k] != 0;
    }
    if (!is_due(step, $every)) break;
    has_advanced = true;
    $before_reset
    if (any_fired) {
        uint fired = 0;
        FOR_EACH_NEURON(k, neuron, first) if (spikes[k]) {
            $reset
            fired |= 1 << k;
            if (MANY_SPIKES && neuron < population.size) emit_spikes(ctx, shared, &population, neuron, spikes[k]);
        }
        for (uint k; !MANY_SPIKES && fired; fired ^= 1 << k) {
            k = 31 - clz(fired);
            const uint neuron = first + neuron_offset(k);
            if (neuron < population.size) emit_spikes(ctx, shared, &population, neuron, 1);
        }
    }
    $after_reset
    real state_sum;  // NaN and infinity survive a sum.
    FOR_EACH_NEURON(k, neuron, first) state_sum = k ? state_sum + ($state_sum) : $state_sum;
    if (!IS_FINITE(state_sum)) {
        bool nonfinite = false;
        FOR_EACH_NEURON(k, neuron, first) nonfinite |= neuron < population.size && !IS_FINITE($state_sum);
        if (nonfinite) report_nonfinite(ctx, shared);
    }
    $flush_subnormals
    $publish
} break;
