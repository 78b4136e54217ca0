"""A spiking network simulator whose results are the same, bit for bit, on every device."""

from . import analysis, junctions, models, plot, synapses, tissue, units
from .backends import pip_runtime
from .equations.junction import Junction
from .equations.neuron import Neuron
from .equations.synapse import Synapse
from .errors import (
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
from .network.lattice import Lattice
from .network.network import Network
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
from .results.result import Result
from .running.simulation import Simulation
from .running.verify import verify
from .values.distributions import LogNormal, Normal, TruncatedNormal, Uniform
from .values.grid import Grid
from .values.per_realization import PerRealization
from .values.sampled import Sampled
from .version import __version__

__all__ = [
    "AllToAll",
    "ByDistance",
    "CapacityError",
    "DeviceError",
    "Edges",
    "EquationError",
    "FileError",
    "FixedInDegree",
    "FixedOutDegree",
    "FixedProbability",
    "FixedTotal",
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
    "models",
    "plot",
    "synapses",
    "tissue",
    "units",
    "verify",
]  # fmt: skip

pip_runtime.announce()
