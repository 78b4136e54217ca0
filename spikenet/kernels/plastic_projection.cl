// What one event does to the projections that share one code, as a case of the switch in learning.cl's `act`.
// In the generated statements, `neuron` is a synapse's place among the records.
//
// Slots
//   $label                       the case's label
//   $shared                      finds the records, and computes what all synapses have in common
//   $late_factor, $early_factor  turn a synapse's amount into the receivers' fixed point
//   $further_outputs             finds the receivers and the factor of each output but the first
//   $arrivals                    cpu_arrivals.cl or gpu_arrivals.cl
//   $on_post, $on_modulator      each from plastic_columns.cl; $has_on_post and $has_on_modulator are 0 or 1
//   $regular                     plastic_regular.cl, if there are statements at a period
//   $in_flight                   plastic_in_flight.cl, if delays have been set
//   $delayed_post                from plastic_delayed.cl, for each such pathway
//   $catch_up, $accumulate       from plastic_columns.cl and plastic_targets.cl; $has_sums is 0 or 1
//   $probes, $samples            find where this step's samples go, and record them
$label
{
    $shared
    __global const uint2 *rows = (__global const uint2 *)(index + plastic->rows);
    const uint columns = plastic->columns, column_starts = plastic->column_starts, column_bits = plastic->column_bits;
    $in_flight
    if (event == LATE || event == EARLY) {
        const HistoryPointer history = history_at(ctx, plastic->source_history);
        const uint earlier = event == LATE ? 0 : plastic->late_delays;
        const uint delays = event == LATE ? plastic->late_delays : plastic->delays - earlier;
        RING_SPACE long *receivers = plastic_sums(ctx, event == LATE ? plastic->late_column : plastic->early_column);
        const long factor = event == LATE ? $late_factor : $early_factor;
        $further_outputs
        __global const uint *due = due_rows(ctx, plastic, step, is_early);
        $arrivals
    }
    if (event == POST && $has_on_post) {
        const HistoryPointer history = history_at(ctx, plastic->target_history);
        const uint own = own_list(part, step - 1), spikes = 1;
        const uint count = words[history->own_counts + own];
        __global uint *chosen = words + history->own_entries + own * history->own_size;
        $on_post
    }
    $delayed_post
    if (event == MODULATOR && $has_on_modulator) {
        __global const uint *bounds = index + plastic->owned + part;
        const uint spikes = modulator_spikes(ctx, words, plastic, step), count = spikes ? bounds[1] - bounds[0] : 0;
        __global const uint *chosen = index + bounds[0];
        $on_modulator
    }
    if (event == REGULAR) {
        $regular
    }
    if ((event == CATCH_UP || event == ACCUMULATE) && $has_sums) {
        __global const uint *bounds = index + plastic->owned + part, *chosen = index + bounds[0];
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
