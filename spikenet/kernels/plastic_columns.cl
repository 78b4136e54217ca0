// Within plastic_projection.cl: runs `spikes` events on the synapses of each of the `count` targets in `chosen`.
// A column's entries are (synapse, row).
//
// Slots
//   $is_own                      whether this part owns the target
//   $test                        goes on to the next target unless this one meets the block's condition
//   $load_target, $store_target  move the target's state; $changes_target is 0 or 1
//   $synapses, $advance_target   what an event does to the entries `first` to `end`, and then to the target
const Team team = team_of(column_bits);
for (uint taken = 0; taken < count; taken += team.count) {
    const uint target_id = chosen[min(taken + team.number, count - 1)];
    const bool has_one = taken + team.number < count && $is_own;
    if (!has_one && !HAS_PTX) continue;
    $test
    __global const uint2 *column = (__global const uint2 *)(index + columns);
    const uint first = index[column_starts + target_id];
    const uint end = pass || !has_one ? first : index[column_starts + target_id + 1];
    if (pass && team.lane) break;
    $load_target
    *served += team.lane ? 0 : (end - first) * spikes;
    for (uint repeat = 0; repeat < spikes; repeat++) {
        $synapses
        $advance_target
    }
    if ($changes_target) crew_barrier();  // All have read the target's state.
    if (pass == LAST_PASS && team.lane == 0 && has_one) {
        $store_target
    }
}
