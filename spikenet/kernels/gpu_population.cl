// One kind of population within a GPU's kernel. The first loop has no branch, so that its neurons overlap in time.
case $kind: {
    $probes
    if (!IS_DUE($every) && !($is_sampled)) break;
    $shared
    $gather
    $spike_type spikes[PER_ITEM];
    bool any_fired = false;
    EACH_NEURON {
        $load
        $sample
        if (!IS_DUE($every)) continue;
        $advance
        any_fired |= spikes[k] != 0;
    }
    if (!IS_DUE($every)) break;
    has_advanced = true;
    if (any_fired) {
        uint fired = 0;
        EACH_NEURON if (spikes[k]) {
            $reset
            fired |= 1 << k;
            if (MANY_SPIKES && neuron < population.size) PUSH(neuron, spikes[k])
        }
        for (uint k; !MANY_SPIKES && fired; fired ^= 1 << k) {
            k = 31 - clz(fired);
            if (first + STRIDE(k) < population.size) PUSH(first + STRIDE(k), 1)
        }
    }
    real health;  // NaN and infinity survive a sum
    EACH_NEURON health = k ? health + ($health) : $health;
    if (!IS_FINITE(health)) {
        bool is_sick = false;
        EACH_NEURON is_sick |= neuron < population.size && !IS_FINITE($health);
        if (is_sick) FALL_SICK
    }
    if (IS_DUE($every * FLUSH_EVERY)) EACH_NEURON {
        $tidy
    }
    $publish
} break;
