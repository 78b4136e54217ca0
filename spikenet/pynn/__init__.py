"""spikenet as a back end of PyNN 0.13: `import spikenet.pynn as sim`. It needs the extra `pynn`.

Examples
--------
>>> import spikenet.pynn as sim
>>> _ = sim.setup(timestep=0.1)
>>> cells = sim.Population(2, sim.IF_curr_exp(i_offset=[0.0, 1.0]))
>>> cells.record("spikes")
>>> sim.run(60.0)
60.0
>>> cells.get_data().segments[0].spiketrains[1].magnitude
array([27.8, 55.7])
"""

import sys

from ..io.exports import library

library("pyNN", "pynn")

# ruff: noqa: E402
from pyNN import errors, random, space
from pyNN.common import initialize
from pyNN.connectors import (
    AllToAllConnector,
    ArrayConnector,
    CloneConnector,
    CSAConnector,
    DisplacementDependentProbabilityConnector,
    DistanceDependentProbabilityConnector,
    FixedNumberPostConnector,
    FixedNumberPreConnector,
    FixedProbabilityConnector,
    FixedTotalNumberConnector,
    FromFileConnector,
    FromListConnector,
    IndexBasedProbabilityConnector,
    OneToOneConnector,
)
from pyNN.network import Network
from pyNN.parameters import ArrayParameter, Sequence
from pyNN.random import GSLRNG, NumpyRNG, RandomDistribution
from pyNN.space import Space

from .cells import (
    LIF,
    AdExp,
    AlphaPSR,
    BetaPSR,
    CondAlphaPostSynapticResponse,
    CondBetaPostSynapticResponse,
    CondExpPostSynapticResponse,
    CurrExpPostSynapticResponse,
    EIF_cond_alpha_isfa_ista,
    EIF_cond_exp_isfa_ista,
    ExpPSR,
    GIF_cond_exp,
    HH_cond_exp,
    IF_cond_alpha,
    IF_cond_exp,
    IF_cond_exp_gsfa_grr,
    IF_curr_alpha,
    IF_curr_delta,
    IF_curr_exp,
    IF_facets_hardware1,
    Izhikevich,
    MultiCompartmentNeuron,
    PointNeuron,
)
from .connectors import SmallWorldConnector
from .control import (
    end,
    get_current_time,
    get_max_delay,
    get_min_delay,
    get_network,
    get_time_step,
    num_processes,
    rank,
    reset,
    run,
    run_for,
    run_until,
    setup,
)
from .electrodes import ACSource, DCSource, NoisyCurrentSource, StepCurrentSource
from .native import NativeRNG
from .populations import Assembly, Population, PopulationView
from .procedural import connect, create, list_standard_models, record, record_gsyn, record_v, set
from .projections import Projection
from .sources import (
    SpikeSourceArray,
    SpikeSourceGamma,
    SpikeSourceInhGamma,
    SpikeSourcePoisson,
    SpikeSourcePoissonRefractory,
)
from .standard import native_cell_type, native_electrode_type, native_synapse_type
from .synapses import (
    AdditivePotentiationMultiplicativeDepression,
    AdditiveWeightDependence,
    ElectricalSynapse,
    GutigWeightDependence,
    MultiplicativeWeightDependence,
    MultiQuantalSynapse,
    SimpleStochasticSynapse,
    SpikePairRule,
    StaticSynapse,
    STDPMechanism,
    StochasticTsodyksMarkramSynapse,
    TsodyksMarkramSynapse,
    Vogels2011Rule,
)

# There PyNN's `get_simulator` finds it, when a script is started with the argument "spikenet".
sys.modules.setdefault("pyNN.spikenet", sys.modules[__name__])

__all__ = [
    "GSLRNG", "LIF", "ACSource", "AdExp", "AdditivePotentiationMultiplicativeDepression", "AdditiveWeightDependence",
    "AllToAllConnector", "AlphaPSR", "ArrayConnector", "ArrayParameter", "Assembly", "BetaPSR", "CSAConnector",
    "CloneConnector", "CondAlphaPostSynapticResponse", "CondBetaPostSynapticResponse", "CondExpPostSynapticResponse",
    "CurrExpPostSynapticResponse", "DCSource", "DisplacementDependentProbabilityConnector",
    "DistanceDependentProbabilityConnector", "EIF_cond_alpha_isfa_ista", "EIF_cond_exp_isfa_ista", "ElectricalSynapse",
    "ExpPSR", "FixedNumberPostConnector", "FixedNumberPreConnector", "FixedProbabilityConnector",
    "FixedTotalNumberConnector", "FromFileConnector", "FromListConnector", "GIF_cond_exp", "GutigWeightDependence",
    "HH_cond_exp", "IF_cond_alpha", "IF_cond_exp", "IF_cond_exp_gsfa_grr", "IF_curr_alpha", "IF_curr_delta",
    "IF_curr_exp", "IF_facets_hardware1", "IndexBasedProbabilityConnector", "Izhikevich", "MultiCompartmentNeuron",
    "MultiQuantalSynapse", "MultiplicativeWeightDependence", "NativeRNG", "Network", "NoisyCurrentSource", "NumpyRNG",
    "OneToOneConnector", "PointNeuron", "Population", "PopulationView", "Projection", "RandomDistribution",
    "STDPMechanism", "Sequence", "SimpleStochasticSynapse", "SmallWorldConnector", "Space", "SpikePairRule",
    "SpikeSourceArray", "SpikeSourceGamma", "SpikeSourceInhGamma", "SpikeSourcePoisson", "SpikeSourcePoissonRefractory",
    "StaticSynapse", "StepCurrentSource", "StochasticTsodyksMarkramSynapse", "TsodyksMarkramSynapse", "Vogels2011Rule",
    "connect", "create", "end", "errors", "get_current_time", "get_max_delay", "get_min_delay", "get_network",
    "get_time_step", "initialize", "list_standard_models", "native_cell_type", "native_electrode_type",
    "native_synapse_type", "num_processes", "random", "rank", "record", "record_gsyn", "record_v", "reset", "run",
    "run_for", "run_until", "set", "setup", "space",
]  # fmt: skip
