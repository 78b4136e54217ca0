"""Names for what the parameters of public calls take. A quantity is a number or an array times a unit: `5 * ms`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import pint

from ..base.arrays import Array
from .distributions import Distribution
from .per_realization import PerRealization
from .sampled import Sampled

Quantity: TypeAlias = pint.Quantity[Any]
"""A number or an array with a unit, from `spikenet.units` or any other Pint registry."""

Time: TypeAlias = Quantity
"""One time, such as `5 * ms`."""

Rate: TypeAlias = Quantity
"""One rate or frequency, such as `40 * Hz`."""

Length: TypeAlias = Quantity
"""One length, such as `100 * um`."""

Voltage: TypeAlias = Quantity
"""One voltage, such as `-20 * mV`."""

Scalar: TypeAlias = Quantity | float
"""One value in the unit of what it is given for, or a plain number if that has no unit."""

Values: TypeAlias = Scalar | Array | Sequence[Any]
"""One value or an array of them, with their unit if they have one: `[1, 2] * nS` or `[1 * nS, 2 * nS]`."""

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
`PerRealization`, or an expression in the distance `d`."""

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
