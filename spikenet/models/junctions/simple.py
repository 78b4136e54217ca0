"""Junctions without state."""

from __future__ import annotations

from ...equations.junction import Junction
from ...equations.ranges import not_negative
from ...units import mV, nS
from ...values.aliases import Parameter
from ..defaults import with_changes


def Ohmic(g: Parameter) -> Junction:
    """A gap junction with a fixed conductance.

    Parameters
    ----------
    g : Parameter
        The conductance, in a unit like nS. On a lattice there can be one for each direction.

    Returns
    -------
    Junction
        The model, for `Network.couple`.
    """
    return Junction("", with_changes("Ohmic", {"g": 1 * nS}, {"g": g}))


def Rectifying(g: Parameter, v_e: Parameter) -> Junction:
    """A gap junction that conducts better one way: its conductance is `g * exp(vj / v_e)`.

    Parameters
    ----------
    g : Parameter
        The conductance when both sides have one voltage, in a unit like nS.
    v_e : Parameter
        The voltage by which side 1 must be above side 2 for it to grow e-fold.

    Returns
    -------
    Junction
        The model, for `Network.couple`.
    """
    parameters = with_changes("Rectifying", {"g_rest": 1 * nS, "v_e": 1 * mV}, {"g_rest": g, "v_e": v_e})
    return Junction("g = g_rest * exp(vj / v_e) : nS", parameters, ranges=not_negative(parameters, ["g_rest"]))
