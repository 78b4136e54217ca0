"""Ready-made gap junctions, written as `Junction` equations. `junction.definition` shows them."""

from .models.junctions.four_state import CX43, CX43_CX45, CX43EGFP_CX45, FourState, Hemichannel
from .models.junctions.markov import markov_chain
from .models.junctions.simple import Ohmic, Rectifying
from .models.junctions.sixteen_state import Gate, SixteenState

__all__ = [
    "CX43", "CX43EGFP_CX45", "CX43_CX45", "FourState", "Gate", "Hemichannel", "Ohmic", "Rectifying", "SixteenState",
    "markov_chain",
]  # fmt: skip
