// Within plastic_kind.cl: `spikes` events for each of `count` chosen targets. A column's entries are (synapse, row).
TEAMS(plastic.column_bits);
for (uint taken = 0; taken < count; taken += teams) {
    const bool has_one = taken + team < count;
    const uint target_id = chosen[min(taken + team, count - 1)];
    __global const uint2 *column = WORDS(uint2, plastic.columns);
    const uint first = contacts[plastic.column_starts + target_id];
    const uint end = pass || !has_one ? first : contacts[plastic.column_starts + target_id + 1];
    if ((!has_one || (pass && lane)) && !HAS_PTX) break;
    $load_target
    COUNT_SERVED
    for (uint repeat = 0; repeat < spikes; repeat++) {
        $synapses
        $advance_target
    }
    CREW_HAS_READ
    if (pass == LAST_PASS(event) && lane == 0 && has_one) {
        $store_target
    }
}
