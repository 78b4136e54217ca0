"""The symbols that the simulator supplies. Users' names are strings, so they cannot clash with these."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal


class Supplied(Enum):
    TIME = "t"
    DT = "dt"
    INDEX = "i"
    SIZE = "N"
    #: Since a plastic synapse's variables were last brought up to date.
    ELAPSED = "elapsed"


@dataclass(frozen=True)
class Draw:
    """A fresh random number for each neuron and step. White noise is a normal draw over the root of dt."""

    kind: Literal["rand", "randn", "xi"]
    label: str
    #: All neurons of a population get the same number.
    is_shared: bool = False


@dataclass(frozen=True)
class OldValue:
    """What a variable was before the statement with this label, for a temporary that had read it."""

    variable: str
    label: str
