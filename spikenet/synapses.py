"""Ready-made plastic synapses, written in the same equations that users write. `synapse.definition` shows them.

Amplitudes and bounds are in the weight's unit. A bound that is left out keeps the weight's sign. With neither, the
weight is free.
"""

from .models.clock_driven import NMDA, GraupnerBrunel
from .models.clopath import Clopath
from .models.short_term import QuantalRelease, TsodyksMarkram
from .models.synapses import STDP, InhibitorySTDP, RewardSTDP, TripletSTDP

__all__ = [
    "NMDA",
    "STDP",
    "Clopath",
    "GraupnerBrunel",
    "InhibitorySTDP",
    "QuantalRelease",
    "RewardSTDP",
    "TripletSTDP",
    "TsodyksMarkram",
]
