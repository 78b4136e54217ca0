// Within plastic_projection.cl: a GPU runs on_pre for the spikes that arrive now, with a team for each row.
//
// Slots
//   $records, $is_listed     as in cpu_arrivals.cl
//   $load_axon, $store_axon  move a row's copy of its axon's state
//   $on_pre, $advance_axon   what a spike does to the synapses `first` to `end`, and then to the axon
const uint shortest = plastic->first_delays[event == EARLY];
const Team team = team_of(plastic->row_bits);
const uint first_filed = due ? due[1 + min(team.number, plastic->list_capacity - 1) * history->words] : 0;
const uint filed = due ? due[0] : 0;
const bool is_filed = due && filed <= plastic->list_capacity;
if (HAS_PTX && (is_filed || delays == 1))
    fetch_rows_early(ctx, plastic, history, is_filed, earlier, (uint)(when - shortest) & history->mask, $records);
// The teams share out the calendar's list. Without one they first share out the delays, and then each delay's spikes.
const uint sharing = is_filed ? 31 - clz((uint)(CREW & -CREW)) - team.bits : plastic->sharing_bits;
for (uint d = team.number >> sharing; d < (is_filed ? 1 : delays); d += team.count >> sharing) {
    const uint delay = d ? index[plastic->delay_list + earlier + d] : shortest;
    const uint slot = (uint)(when - delay - 1) & history->mask, start = team.number & ((1 << sharing) - 1);
    __global const uint *entries = is_filed ? due + 1 : words + history->entries + slot * history->size * history->words;
    const uint count = is_filed ? filed : $is_listed ? 0 : words[history->counts + slot];
    const uint last = (is_filed ? plastic->list_capacity : history->size) - 1;
    uint entry = is_filed ? first_filed : entries[min(start, last) * history->words];  // so as not to wait for the count first
    // With PTX a warp has one delay, and goes round together as long as its first team has a spike.
    const uint ahead = HAS_PTX ? local_id() % 32 >> team.bits : 0;
    for (uint k = start; k - ahead < count; k += 1 << sharing, entry = entries[min(k, last) * history->words]) {
        if (pass && team.lane) break;
        uint axon = entry;
        const bool has_one = k < count && (is_filed || find_row(index, plastic, part, earlier + d, entry, &axon));
        if (holds_in_warp(!has_one)) continue;
        if (!has_one) axon = 0;
        const uint first = rows[axon].x, source = rows[axon].y, end = pass ? first : rows[axon + 1].x;
        const uint spikes = !has_one ? 0 : history->words > 1 ? entries[2 * k + 1] : 1;
        $load_axon
        *served += team.lane ? 0 : (end - first) * spikes;
        for (uint repeat = 0; repeat < spikes; repeat++) {
            $on_pre
            $advance_axon
        }
        warp_barrier();
        if (pass == LAST_PASS && team.lane == 0 && has_one) {
            $store_axon
        }
    }
}
