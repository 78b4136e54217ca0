// A CPU's loop over the synapses `first` to `end` of a row or a column. Gathering a batch first lets its waits for
// memory overlap, and its arithmetic then runs on vectors.
//
// Slots
//   $arrays      declares a batch's inputs and outputs
//   $locate      finds the synapse and its other end, at entry `base + j`
//   $look_ahead  has a later synapse of a column fetched
//   $gather      fills the inputs at j
//   $compute     turns vector j of the inputs into the outputs
//   $scatter     stores and delivers the outputs at j
for (uint base = first; base < end; base += BATCH) {
    const uint length = min(end - base, (uint)BATCH);
    $arrays
    IN_ORDER for (uint j = 0; j < length; j++) {
        $locate
        $look_ahead
        $gather
    }
    IN_ORDER for (uint j = 0; j * WIDTH < length; j++) {
        $compute
    }
    IN_ORDER for (uint j = 0; j < length; j++) {
        $locate
        $scatter
    }
}
