// One kind of population within cpu_step.cl: advances WIDTH neurons at a time, from `first` on.
case $kind: {
    $probes
    if (!IS_DUE($every) && !($is_sampled)) {
        first = tile.end;
        break;
    }
    $shared
    // NaN and infinity survive a sum. The last vector's share is kept apart, since its padding must not count.
    realW health = 0, last_health = 0;
    uint pass = 0;
    do {
        const uintW neuron = (uint)first + LANE_NUMBERS;
        $load
        $sample
        if (!IS_DUE($every)) continue;
        if (pass % 4 == 0) {
            $deal
        }
        $advance
        if (any_lane(fired)) {
            $reset
            listed = collect(list, listed, spikes & (neuron < population.size), population.first_id + first);
        }
        if (IS_DUE($every * FLUSH_EVERY)) {
            $tidy
        }
        $store
        health += last_health;
        last_health = $health;
    } while (pass++, (first += WIDTH) < tile.end && listed < LIST_ROOM);
    health += select((realW)0, last_health, REAL_MASK((uint)first - WIDTH + LANE_NUMBERS < population.size));
    sick |= any_lane(~INT_MASK(IS_FINITE(health)));
} break;
