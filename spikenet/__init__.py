"""A spiking network simulator whose results are the same, bit for bit, on every device.

Declare cells, synapses and recordings in a `Network`, make a `Simulation` of it, and run that to get a `Result`.
Ready-made parts are in `models`, `synapses` and `junctions`; `analysis`, `plot` and `tissue` measure and draw results.

Values that you give carry a unit from `spikenet.units`. Results are plain NumPy arrays, with times in ms and variables
in their declared unit. A realization is one copy of the network with its own random numbers. All examples assume the
imports of this one.

Examples
--------
>>> import numpy as np
>>> import spikenet as sn
>>> from spikenet.units import Hz, ms, mV, nA, nS, pA, um
>>> net = sn.Network()
>>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
>>> net.record_spikes(cells)
>>> sn.Simulation(net).run(20 * ms).spikes(cells).times
array([ 6.4, 13.9, 14.8])
"""

from . import startup  # noqa: F401

# isort: split
from . import analysis, junctions, models, notebook, plot, synapses, tissue, units
from .backends import pip_runtime
from .base.errors import (
    CapacityError,
    DeviceError,
    EquationError,
    FileError,
    InputError,
    MissingExtraError,
    NoDeviceWarning,
    NumericalError,
    NumericsWarning,
    OutOfRangeError,
    SpikenetError,
    UnitError,
    UnknownNameError,
)
from .base.version import __version__
from .equations.junction import Junction
from .equations.neuron import Neuron
from .equations.synapse import Synapse
from .io.importers.cells import load_cell
from .network.lattice import Lattice
from .network.network import Network
from .network.pairwise import Pairwise
from .network.wiring import (
    AllToAll,
    ByDistance,
    Edges,
    FixedInDegree,
    FixedOutDegree,
    FixedProbability,
    FixedTotal,
    OneToOne,
)
from .result import Result
from .simulation import Simulation
from .values.distributions import Exponential, Gamma, LogNormal, Normal, TruncatedNormal, Uniform
from .values.grid import Grid
from .values.per_realization import PerRealization
from .values.sampled import Sampled
from .verification import verify

__all__ = [
    "AllToAll",
    "ByDistance",
    "CapacityError",
    "DeviceError",
    "Edges",
    "EquationError",
    "Exponential",
    "FileError",
    "FixedInDegree",
    "FixedOutDegree",
    "FixedProbability",
    "FixedTotal",
    "Gamma",
    "Grid",
    "InputError",
    "Junction",
    "Lattice",
    "LogNormal",
    "MissingExtraError",
    "Network",
    "Neuron",
    "NoDeviceWarning",
    "Normal",
    "NumericalError",
    "NumericsWarning",
    "OneToOne",
    "OutOfRangeError",
    "Pairwise",
    "PerRealization",
    "Result",
    "Sampled",
    "Simulation",
    "SpikenetError",
    "Synapse",
    "TruncatedNormal",
    "Uniform",
    "UnitError",
    "UnknownNameError",
    "__version__",
    "analysis",
    "junctions",
    "load_cell",
    "models",
    "plot",
    "synapses",
    "tissue",
    "units",
    "verify",
]  # fmt: skip

notebook.install()
pip_runtime.announce()
