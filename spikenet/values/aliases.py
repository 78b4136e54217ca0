"""Names for what the parameters of public calls take. A quantity is a number or an array times a unit: `5 * ms`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TypeAlias

from ..base.arrays import Array
from .distributions import Distribution
from .per_realization import PerRealization
from .plain_aliases import Length as Length
from .plain_aliases import Quantity as Quantity
from .plain_aliases import Rate as Rate
from .plain_aliases import Scalar as Scalar
from .plain_aliases import Time as Time
from .plain_aliases import Values as Values
from .plain_aliases import Voltage as Voltage
from .sampled import Sampled

Times: TypeAlias = Quantity | Sequence[Quantity]
"""One time or several, such as `[1, 5, 20] * ms`."""

Indices: TypeAlias = int | Sequence[int] | Array
"""One whole number or a list of them, counted from 0."""

Realizations: TypeAlias = int | Sequence[int] | Array
"""A count, or a list of realization numbers: `3` stands for numbers 0, 1 and 2, and `[3]` for number 3 alone."""

PerNeuron: TypeAlias = Values | Distribution | PerRealization | Sampled
"""One value for all neurons, an array with one for each, a distribution, `PerRealization` or `Sampled`."""

PerSynapse: TypeAlias = Values | Distribution | PerRealization | str
"""One value for all synapses, an array in the order of the edges, a matrix indexed [source, target], a distribution,
`PerRealization`, or an expression in the two neurons, such as `"w_pre * exp(-d/(50*um)) * (i < j)"`."""

Parameter: TypeAlias = Values | Distribution | PerRealization | Sampled
"""A model's parameter: one value, one for each neuron or listed edge, a distribution, `PerRealization` or `Sampled`."""

Parameters: TypeAlias = Mapping[str, Parameter]
"""Parameters by name."""

StartValues: TypeAlias = Mapping[str, Parameter | str]
"""Start values by the name of their variable. Text is an expression, such as `"e_l + 5*mV*rand()"`."""

Bounds: TypeAlias = Mapping[str, tuple[Scalar | None, Scalar | None]]
"""The lowest and the highest value of some parameters, or None for no bound: `{"tau": (0 * ms, None)}`."""

FilePath: TypeAlias = str | PathLike[str]
"""The path of a file."""
