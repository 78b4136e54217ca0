// Within plastic_projection.cl: runs a block that changes only the targets' state, on the `count` targets in `chosen`.
//
// Slots
//   $load_target, $advance_target, $store_target  as in plastic_columns.cl
for (uint taken = crew_id(); taken < count; taken += CREW) {
    const uint target_id = chosen[taken];
    $load_target
    $advance_target
    $store_target
}
