"""Two hemichannels in series, each open or closed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ...base.errors import InputError
from ...base.quantities import shown
from ...equations.junction import Junction
from ...equations.ranges import not_negative
from ...units import mV, nS, second
from ...values.aliases import Parameter, Time
from ..defaults import with_changes
from .markov import GATING_INTERVAL, markov_chain


@dataclass(frozen=True)
class Hemichannel:
    """The parameters of one side of a `FourState` junction.

    With `x = polarity * (u - v0)` for its own share `u` of the voltage, it closes at `rate * exp(a_beta * x)` and opens
    at `rate * exp(-a_alpha * x)`.

    Parameters
    ----------
    rate : Parameter
        The rate of opening and of closing at `u = v0`, in a unit like 1/ms.
    a_alpha, a_beta : Parameter
        How steeply opening and closing depend on the voltage, in a unit like 1/mV.
    v0 : Parameter
        The voltage at which the two rates are equal.
    polarity : Parameter
        1 if a positive voltage closes it, and -1 if a negative one does.
    g_open, g_closed : Parameter
        Its conductance in each state, as plain numbers: only the ratios among both sides' matter.
    cap : Parameter
        The highest rate of opening and of closing.
    """

    rate: Parameter
    a_alpha: Parameter
    a_beta: Parameter
    v0: Parameter
    polarity: Parameter
    g_open: Parameter
    g_closed: Parameter
    cap: Parameter


def _side(
    rate: float, a_alpha: float, a_beta: float, v0: float, g_open: float, g_closed: float, cap: float
) -> Hemichannel:
    return Hemichannel(rate / second, a_alpha / mV, a_beta / mV, v0 * mV, -1, g_open, g_closed, cap / second)


# The working values of the cardiac simulator KestutisMa/CardioSim, which follows Snipas et al. (2020).
CX43 = (_side(0.1522, 0.032, 0.215, -34.24, 1, 0.1, 4.83),) * 2
CX43_CX45 = (
    _side(0.0257, 0.0218, 0.0899, -37.5, 0.8876, 0.07, 4.83),
    _side(0.0525, 0.039, 0.0993, -5.22, 0.816, 0.0125, 4.83),
)
CX43EGFP_CX45 = (
    _side(0.0656, 0.0346, 0.1922, -30.6046, 2.396, 0.1852108, 4.5508),
    _side(0.1005, 0.039, 0.0694, -14.4894, 1, 0.0157, 4.5508),
)


def FourState(g_open: Parameter, sides: Sequence[Hemichannel] = CX43, *, every: Time = GATING_INTERVAL) -> Junction:
    """A voltage-gated gap junction of two hemichannels in series, each open or closed.

    The states' probabilities are `p_OO`, `p_OC`, `p_CO` and `p_CC`, with side 1 first.

    Parameters
    ----------
    g_open : Parameter
        The conductance with everything open, in a unit like nS. That at rest is lower.
    sides : Sequence[Hemichannel], optional
        The hemichannels of side 1 and side 2: `CX43` (the default), `CX43_CX45`, `CX43EGFP_CX45`, or a pair of your
        own. `sides[::-1]` turns the junction round.
    every : Time, optional
        The time between updates of the states' probabilities. By default it is 0.1 ms.

    Returns
    -------
    Junction
        The model, for `Network.couple`.

    Examples
    --------
    >>> mixed = sn.junctions.FourState(250 * nS, sn.junctions.CX43_CX45)
    """
    if not isinstance(sides, tuple | list) or [type(side) for side in sides] != [Hemichannel] * 2:
        raise InputError(f"sides must be a pair of Hemichannel, such as junctions.CX43_CX45, not {shown(sides)}")
    parameters = with_changes("FourState", {"g_open": 1 * nS}, {"g_open": g_open})
    for number, side in enumerate(sides, 1):
        checked = with_changes("Hemichannel", vars(CX43[0]), vars(side))
        parameters |= {f"{name}_{number}": value for name, value in checked.items()}
    conductances, rates = {}, {}
    for state in map("".join, product("OC", repeat=2)):
        g = [f"g_{'open' if letter == 'O' else 'closed'}_{number}" for number, letter in enumerate(state, 1)]
        conductances[state] = f"g_open * (1/g_open_1 + 1/g_open_2) * {g[0]}*{g[1]} / ({g[0]} + {g[1]})"
        for k, sign in enumerate("+-"):
            n, is_open = k + 1, state[k] == "O"
            x = f"polarity_{n} * ({sign}vj * {g[1 - k]} / ({g[0]} + {g[1]}) - v0_{n})"
            flipped = state[:k] + ("C" if is_open else "O") + state[k + 1 :]
            rates[state, flipped] = (
                f"min(rate_{n} * exp({f'a_beta_{n}' if is_open else f'-a_alpha_{n}'} * {x}), cap_{n})"
            )
    ranges = not_negative(parameters, [name for name in parameters if name.startswith(("g_", "rate_", "cap_"))])
    return markov_chain(conductances, rates, parameters, ranges=ranges, every=every)
