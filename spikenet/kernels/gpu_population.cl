// One kind of population within gpu_step.cl. The first loop has no branch, so that its neurons overlap in time.
case $kind: {
    $shared
    $spike_type spikes[PER_ITEM];
    bool any_fired = false;
    real health = 0;  // NaN and infinity survive a sum
    EACH_NEURON {
        $load
        $sample
        $advance
        any_fired |= spikes[k] != 0;
        health += $health;
    }
    if (any_fired || !IS_FINITE(health)) EACH_NEURON {
        if (spikes[k]) {
            $reset
            if (neuron < population.size) PUSH(population.first_id + neuron, spikes[k]);
        }
        if (!IS_FINITE(health) && neuron < population.size && !IS_FINITE($health)) atomic_or(tally, SICK);
    }
    if (IS_TIDY_STEP) EACH_NEURON {
        $tidy
    }
} break;
