// Within plastic_projection.cl: a GPU runs on_pre for the spikes that arrive now, with a team for each row.
// The slots are those of cpu_arrivals.cl.
const uint shortest = plastic.first_delays[event == EARLY];
const Team team = team_of(plastic.row_bits);
if (HAS_PTX && delays == 1)
    fetch_rows_early(index, words, plastic, history, part, earlier, (uint)(when - shortest) & history.mask, $records);
// The teams first share out the delays, and then each delay's spikes.
const uint sharing = plastic.sharing_bits;
for (uint d = team.number >> sharing; d < delays; d += team.count >> sharing) {
    const uint delay = d ? index[plastic.delay_list + earlier + d] : shortest;
    const uint slot = (uint)(when - delay - 1) & history.mask;
    __global uint *entries = words + history.entries + slot * history.size * history.words;
    const uint start = team.number & ((1 << sharing) - 1), count = $is_listed ? 0 : words[history.counts + slot];
    uint source = entries[min(start, history.size - 1) * history.words];  // so as not to wait for the count first
    // With PTX a warp has one delay, and goes round together as long as its first team has a spike.
    const uint ahead = HAS_PTX ? local_id() % 32 >> team.bits : 0;
    for (uint k = start; k - ahead < count; k += 1 << sharing, source = entries[min(k, history.size - 1) * history.words]) {
        if (pass && team.lane) break;
        uint axon = 0;
        const bool has_one = k < count && find_row(index, plastic, part, earlier + d, source, &axon);
        if (holds_in_warp(!has_one)) continue;
        if (!has_one) axon = 0;
        const uint first = rows[axon].x, end = pass ? first : rows[axon + 1].x;
        const uint spikes = !has_one ? 0 : history.words > 1 ? entries[2 * k + 1] : 1;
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
