// Within plastic_projection.cl, once delays have been set: the spikes that were sent before then. The host has listed
// them synapse by synapse, and each work-item takes one synapse at a time.
//
// Slots
//   $late_factor, $early_factor, $further_outputs, $on_pre  as in plastic_projection.cl
if (event == LATE_IN_FLIGHT || event == EARLY_IN_FLIGHT) {
    // A turn is one of the two times in a step at which spikes act. The table has the step from which turns are counted,
    // the number of turns, and the bounds of each realization's and part's entries. Those are sorted by turn.
    typedef struct { uint turn, synapse, row, first_repeat, end_repeat; } Entry;
    __global const uint *table = index + plastic->in_flight;
    const long turn = 2 * (step - *(__global const long *)table) + is_early;
    if (turn < table[2]) {
        __global const Entry *entries = (__global const Entry *)(index + table[3]);
        __global const uint *bounds = table + 4 + ctx->row * header_of(ctx)->layout.parts + part;
        uint low = bounds[0];
        for (uint high = bounds[1]; low < high;) {
            const uint middle = low + (high - low) / 2;
            if (entries[middle].turn < turn) low = middle + 1;
            else high = middle;
        }
        RING_SPACE long *receivers = plastic_sums(ctx, is_early ? plastic->early_column : plastic->late_column);
        const long factor = is_early ? $early_factor : $late_factor;
        $further_outputs
        const Team team = team_of(0);
        for (uint k = low + crew_id(); k < bounds[1] && entries[k].turn == turn; k += CREW) {
            const uint first = entries[k].synapse, end = first + 1, axon = entries[k].row, source = rows[axon].y;
            for (uint repeat = entries[k].first_repeat; repeat < entries[k].end_repeat; repeat++, ++*served) {
                $on_pre
            }
        }
    }
}
