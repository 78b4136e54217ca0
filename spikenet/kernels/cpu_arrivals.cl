// Within plastic_projection.cl: a CPU runs on_pre for the spikes that arrive now. With many delays, rows are short and
// lie far apart. So it lists a batch of rows first, and their waits for memory overlap.
//
// Slots
//   $records    the address and size of the synapses' records, and of the axons'
//   $is_listed  whether the spikes of a `delay` were sent before the delays were set
//   $arrays     declares the inputs and outputs of the rows' axons
//   $gather     fills the inputs at j
//   $compute    turns vector j of the inputs into the outputs
//   $on_pre     stores the axon's new state, and runs the synapses `first` to `end` on its other outputs
const bool is_filed = due && due[0] <= plastic->list_capacity;
for (uint d = 0, k = 0; is_filed ? k < due[0] : d < delays;) {
    uint axons[4 * BATCH], spikes_of[4 * BATCH], tried = 0, found = 0;
    IN_ORDER for (const uint end = is_filed ? min(due[0], k + 4 * BATCH) : 0; k < end; k++, found++) {
        axons[found] = due[1 + k * history->words], spikes_of[found] = history->words > 1 ? due[2 + 2 * k] : 1;
        fetch_early(rows + axons[found]);
    }
    while (!is_filed && d < delays && tried < 4 * BATCH) {
        const uint delay = index[plastic->delay_list + earlier + d], slot = (uint)(when - delay - 1) & history->mask;
        __global const uint *entries = words + history->entries + slot * history->size * history->words;
        const uint count = $is_listed ? 0 : words[history->counts + slot];
        IN_ORDER for (const uint end = min(count, k + 4 * BATCH - tried); k < end; k++, tried++) {
            uint axon = 0;
            const uint spikes = history->words > 1 ? entries[2 * k + 1] : 1;
            spikes_of[tried] = spikes * find_row(index, plastic, part, earlier + d, entries[k * history->words], &axon);
            axons[tried] = axon;
        }
        if (k >= count) d++, k = 0;
    }
    // In a loop of its own, since loads would wait for a store whose address hangs on the bitmap.
    IN_ORDER for (uint j = 0; j < tried; j++) {
        const uint axon = axons[j], spikes = spikes_of[j];
        axons[found] = axon, spikes_of[found] = spikes, found += spikes != 0;
    }
    fetch_found_rows(index + plastic->targets, rows, axons, found, $records);
    // Each round takes one spike of every row that has any left. The axons go first, a vector at a time.
    for (uint repeat = 0; found; repeat++) {
        $arrays
        IN_ORDER for (uint j = 0; j < found; j++) {
            const uint axon = axons[j], source = rows[axon].y;
            $gather
        }
        IN_ORDER for (uint j = 0; j * WIDTH < found; j++) {
            $compute
        }
        uint left = 0;
        for (uint taken = 0; taken < found; taken++) {
            const uint axon = axons[taken], source = rows[axon].y, first = rows[axon].x, end = rows[axon + 1].x;
            *served += end - first;
            $on_pre
            if (spikes_of[taken] > repeat + 1) axons[left] = axon, spikes_of[left++] = spikes_of[taken];
        }
        found = left;
    }
}
