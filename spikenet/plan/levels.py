"""What a variable of plastic synapses is stored once for."""

from enum import IntEnum


class Level(IntEnum):
    """A variable that is the same for many synapses is stored, and updated, only once for them."""

    SYNAPSE = 0
    #: All of a source's synapses that have one delay.
    AXON = 1
    TARGET = 2
