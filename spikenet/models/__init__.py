"""Ready-made cells, written in the same equations that users write. `model.definition` shows them.

Each function's keywords change the model's defaults; a population's keywords can change them again.
"""

from .alpha_cells import AdExAlpha, LIFConductanceAlpha
from .clopath import AdExClopath
from .gated_cells import HodgkinHuxley, Noble1962, NobleLike, TraubMiles
from .gif import GIF, GIFConductance
from .glif import GLIF
from .point_neurons import AdEx, Izhikevich, LIFAlpha, LIFConductance, LIFDelta, LIFExp, Poisson
from .ten_tusscher import TenTusscher2006

__all__ = [
    "GIF",
    "GLIF",
    "AdEx",
    "AdExAlpha",
    "AdExClopath",
    "GIFConductance",
    "HodgkinHuxley",
    "Izhikevich",
    "LIFAlpha",
    "LIFConductance",
    "LIFConductanceAlpha",
    "LIFDelta",
    "LIFExp",
    "Noble1962",
    "NobleLike",
    "Poisson",
    "TenTusscher2006",
    "TraubMiles",
]
