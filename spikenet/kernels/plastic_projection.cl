// What one event does to the projections that share one code, as a case of the switch in learning.cl's `act`.
// In the generated statements, `neuron` is a synapse's place among the records.
//
// Slots
//   $label                       the case's label
//   $shared                      finds the records, and computes what all synapses have in common
//   $late_factor, $early_factor  turn a synapse's amount into the receivers' fixed point
//   $further_outputs             finds the receivers and the factor of each output but the first
//   $records                     the address and size of the synapses' records, and of the axons'
//   $load_axon, $store_axon      move a row's copy of its axon's state
//   $on_pre, $advance_axon       what a spike does to the synapses `first` to `end`, and then to the axon
//   $on_post, $on_modulator      each from plastic_columns.cl; $has_on_post and $has_on_modulator are 0 or 1
//   $in_flight                   plastic_in_flight.cl, if delays have been set
//   $is_listed                   whether the spikes of a `delay` were sent before that, and so are among its entries
//   $delayed_post                from plastic_delayed.cl, for each such pathway
//   $catch_up, $accumulate       from plastic_columns.cl and plastic_targets.cl; $has_sums is 0 or 1
//   $probes, $samples            find where this step's samples go, and record them
$label
{
    $shared
    __global const uint2 *rows = (__global const uint2 *)(index + plastic.rows);
    const uint columns = plastic.columns, column_starts = plastic.column_starts, column_bits = plastic.column_bits;
    $in_flight
    if (event == LATE || event == EARLY) {
        const SpikeHistory history = history_at(ctx, plastic.source_history);
        const uint earlier = event == LATE ? 0 : plastic.late_delays;
        const uint delays = event == LATE ? plastic.late_delays : plastic.delays - earlier;
        const uint shortest = plastic.first_delays[event == EARLY];
        RING_SPACE receiver *receivers = ctx->ring + ctx->ring_head + (event == LATE ? plastic.late_column : plastic.early_column);
        const receiver factor = event == LATE ? $late_factor : $early_factor;
        $further_outputs
        const Team team = team_of(plastic.row_bits);
        if (HAS_PTX && delays == 1)
            fetch_rows_early(index, words, plastic, history, part, earlier, (uint)(when - shortest) & history.mask, $records);
        // The teams first share out the delays, and then each delay's spikes.
        const uint sharing = IS_GPU ? plastic.sharing_bits : 0;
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
    }
    if (event == POST && $has_on_post) {
        const SpikeHistory history = history_at(ctx, plastic.target_history);
        const uint own = own_list(part, step - 1), spikes = 1;
        const uint count = words[history.own_counts + own];
        __global uint *chosen = words + history.own_entries + own * history.own_size;
        $on_post
    }
    $delayed_post
    if (event == MODULATOR && $has_on_modulator) {
        __global const uint *bounds = index + plastic.owned + part;
        const uint spikes = modulator_spikes(ctx, words, plastic, step), count = spikes ? bounds[1] - bounds[0] : 0;
        __global const uint *chosen = index + bounds[0];
        $on_modulator
    }
    if ((event == CATCH_UP || event == ACCUMULATE) && $has_sums) {
        __global const uint *bounds = index + plastic.owned + part, *chosen = index + bounds[0];
        const uint spikes = 1, count = bounds[1] - bounds[0];
        if (event == CATCH_UP) {
            $catch_up
        } else {
            $accumulate
        }
    }
    if (event == SAMPLES) {
        $probes
        $samples
    }
} break;
