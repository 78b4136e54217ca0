// Within plastic_projection.cl: runs the statements at a period on all of a part's synapses, in the order of their records.
//
// Slots
//   $test         works out `is_due`
//   $reads_axons  0 if the statements need nothing of a row, so that those of one word of the bitmap can go as one
//   $load_axon    reads a row's copy of its axon's state
//   $synapses     what the statements do to the synapses `first` to `end`
$test
const Team team = team_of(plastic->row_bits);
const uint repeat = 0;
for (uint k = team.number; k < (is_due ? plastic->words : 0); k += team.count) {
    const uint2 word = ((__global const uint2 *)(index + plastic->bitmap))[part * plastic->words + k];
    const uint count = popcount(word.x), together = $reads_axons ? 1 : count;
    for (uint axon = word.y; axon < word.y + count; axon += together) {
        const uint first = rows[axon].x, source = rows[axon].y, end = rows[axon + together].x;
        $load_axon
        *served += team.lane ? 0 : end - first;
        $synapses
    }
}
