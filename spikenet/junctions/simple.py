"""Junctions without state."""

from typing import Any

from ..equations.junction import Junction
from ..equations.ranges import not_negative
from ..models.defaults import with_changes
from ..units import mV, nS


def Ohmic(g: Any) -> Junction:
    """A fixed conductance."""
    return Junction("", with_changes("Ohmic", {"g": 1 * nS}, {"g": g}))


def Rectifying(g: Any, v_e: Any) -> Junction:
    """The conductance is `g` at rest, and grows e-fold for each `v_e` by which side 1 is above side 2."""
    parameters = with_changes("Rectifying", {"g_rest": 1 * nS, "v_e": 1 * mV}, {"g_rest": g, "v_e": v_e})
    return Junction("g = g_rest * exp(vj / v_e) : nS", parameters, ranges=not_negative(parameters, ["g_rest"]))
