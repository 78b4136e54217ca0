// Within plastic_projection.cl: runs `spikes` events on the synapses of each of the `count` targets in `chosen`.
// A column's entries are (synapse, row).
//
// Slots
//   $load_target, $store_target  move the target's state
//   $synapses, $advance_target   what an event does to the entries `first` to `end`, and then to the target
const Team team = team_of(plastic.column_bits);
for (uint taken = 0; taken < count; taken += team.count) {
    const bool has_one = taken + team.number < count;
    const uint target_id = chosen[min(taken + team.number, count - 1)];
    __global const uint2 *column = (__global const uint2 *)(index + plastic.columns);
    const uint first = index[plastic.column_starts + target_id];
    const uint end = pass || !has_one ? first : index[plastic.column_starts + target_id + 1];
    if ((!has_one || (pass && team.lane)) && !HAS_PTX) break;
    $load_target
    *served += team.lane ? 0 : (end - first) * spikes;
    for (uint repeat = 0; repeat < spikes; repeat++) {
        $synapses
        $advance_target
    }
    if (HAS_PTX) barrier(CLK_GLOBAL_MEM_FENCE);  // All have read the target's state.
    if (pass == LAST_PASS && team.lane == 0 && has_one) {
        $store_target
    }
}
