// Within plastic_projection.cl: one pathway of on_post that has delays. It finds its spikes in the targets' history,
// among those of the other parts. Each of its delays has columns of its own, with the synapses that have that delay.
//
// Slots
//   $number   which of these pathways it is
//   $columns  from plastic_columns.cl
if (event == DELAYED_POST + $number) {
    const HistoryPointer history = history_at(ctx, plastic->target_history);
    const PostPathway pathway = *(__global const PostPathway *)(index + index[plastic->post_pathways + $number]);
    const uint columns = pathway.columns, column_bits = pathway.column_bits, spikes = 1;
    for (uint d = 0; d < pathway.delays; d++) {
        const long found = step - 1 - index[pathway.delay_list + d];
        if (found < pathway.first || found >= pathway.end) continue;
        const uint slot = (uint)found & history->mask;
        const uint count = words[history->counts + slot], column_starts = pathway.column_starts + d * history->size;
        __global uint *chosen = words + history->entries + slot * history->size;
        $columns
    }
}
