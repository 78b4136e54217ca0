// One kind of plastic synapse within learning.cl. `neuron` is a synapse's place, as the generated code knows it.
case $kind: {
    $shared
    __global const uint2 *rows = WORDS(uint2, plastic.rows);
    if (event == LATE || event == EARLY) {
        const Memory memory = MEMORY(plastic.source);
        const uint earlier = event == LATE ? 0 : plastic.late_delays;
        const uint delays = event == LATE ? plastic.late_delays : plastic.delays - earlier;
        RING_SPACE receiver *inlet = slot + (event == LATE ? plastic.late_column : plastic.early_column);
        const receiver factor = event == LATE ? $late_factor : $early_factor;
        TEAMS(plastic.row_bits);
#if HAS_PTX
        if (delays == 1) warm_rows(contacts, mail, plastic, memory, part, earlier,
                                   SLOT(memory, when - plastic.first_delays[event == EARLY]), $records);
#endif
        // The teams first share out the delays, and then each delay's spikes.
        const uint sharing = GROUP ? plastic.sharing_bits : 0;
        for (uint d = team >> sharing; d < delays; d += teams >> sharing) {
            const uint delay = d ? contacts[plastic.delay_list + earlier + d] : plastic.first_delays[event == EARLY], from = SLOT(memory, when - delay - 1);
            __global uint *entries = mail + memory.entries + from * memory.size * memory.words;
            const uint start = team & ((1 << sharing) - 1), heard = mail[memory.counts + from];
            uint source = entries[min(start, memory.size - 1) * memory.words];  // so as not to wait for the count first
            // With PTX a warp has one delay, and goes round together as long as its first team has a spike.
            const uint ahead = HAS_PTX ? ME % 32 >> shift : 0;
            for (uint k = start; k - ahead < heard; k += 1 << sharing, source = entries[min(k, memory.size - 1) * memory.words]) {
                if (pass && lane) break;
                uint axon = 0;
                const bool has_one = k < heard && find_row(contacts, plastic, part, earlier + d, source, &axon);
                if (!has_one && !HAS_PTX) continue;
                if (!has_one) axon = 0;
                const uint first = rows[axon].x, end = pass ? first : rows[axon + 1].x;
                const uint spikes = !has_one ? 0 : memory.words > 1 ? entries[2 * k + 1] : 1;
                $load_axon
                COUNT_SERVED
                for (uint repeat = 0; repeat < spikes; repeat++) {
                    $on_pre
                    $advance_axon
                }
                WARP_HAS_READ
                if (pass == LAST_PASS(event) && lane == 0 && has_one) {
                    $store_axon
                }
            }
        }
    }
    if (event == POST && $has_on_post) {
        const Memory memory = MEMORY(plastic.target_memory);
        const uint own = OWN_LIST(part, step - 1), spikes = 1;
        const uint count = mail[memory.own_counts + own];
        __global uint *chosen = mail + memory.own_entries + own * memory.own_size;
        $on_post
    }
    if (event == MODULATOR && $has_on_modulator) {
        __global const uint *bounds = contacts + plastic.owned + part;
        const uint spikes = modulator_spikes(briefing, contacts, mail, plastic, step), count = spikes ? bounds[1] - bounds[0] : 0;
        __global const uint *chosen = contacts + bounds[0];
        $on_modulator
    }
    if (event == SAMPLES) {
        $probes
        $samples
    }
} break;
