"""The labels of all random streams.

A stream's key is a hash of the seed, the name of its part and its labels. Checkpoints draw their networks again, so no
label may ever change; a new use of random numbers gets a new one.
"""

from enum import StrEnum


class Stream(StrEnum):
    """Fill the braces with `format`."""

    #: Wiring: each row's partners, the rows' degrees or shares of a total, distinct pairs, and nearby pairs.
    PARTNERS = "partners"
    DEGREES = "degrees"
    PAIRS = "pairs"
    NEARBY = "box {offset}"
    #: For `Pairwise`: the candidates among the pairs, and one call of `rand` or `randn` in its text.
    CANDIDATES = "candidates"
    CALL_IN_RULE = "rule {label}"
    #: Takes the place of a projection's name, if each realization has wiring of its own.
    UNSHARED = "{name} in realization {realization}"
    WEIGHTS = "weights at step {occasion}"
    DELAYS = "delays"
    PATHWAY_DELAYS = "delays of {pathway}"
    SET_DELAYS = "delays at step {occasion}"
    THIRD_INDEX = "third_index"
    #: One call of `rand` or `randn` in an expression for the weights or the delays.
    CALL_IN = "{stream} {label}"
    POSITIONS = "positions"
    #: Follows the name of a variable or parameter, and the label of the call if the value is an expression.
    VALUE = "at step {occasion}"
    #: When a value is drawn again at the same step, this is its occasion.
    REPEATED = "{step}, repeat {repeat}"
    POISSON = "events"
    #: Which of the hidden spikes each neuron of a correlated source copies.
    COPIES = "copies"
    #: Random numbers on each step, by the function that a model calls. The label of the call follows.
    RAND = "rand"
    RANDN = "randn"
    WHITE_NOISE = "xi"
