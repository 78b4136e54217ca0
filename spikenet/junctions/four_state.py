"""Two hemichannels in series, each open or closed."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from ..equations.junction import Junction
from ..equations.ranges import not_negative
from ..errors import InputError
from ..models.defaults import with_changes
from ..quantities import shown
from ..units import mV, nS, second
from .markov import GATING_INTERVAL, markov_chain


@dataclass(frozen=True)
class Hemichannel:
    """With x = polarity * (u - v0) for its own share u of the voltage, it closes at `rate * exp(a_beta * x)` and opens
    at `rate * exp(-a_alpha * x)`, but neither faster than `cap`. Only the ratios of the conductances matter.
    """

    rate: Any
    a_alpha: Any
    a_beta: Any
    v0: Any
    polarity: Any
    g_open: Any
    g_closed: Any
    cap: Any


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


def FourState(g_open: Any, sides: Any = CX43, *, every: Any = GATING_INTERVAL) -> Junction:
    """The four-state model. `g_open` is the conductance with everything open, which is more than that at rest.

    `sides` are the hemichannels of side 1 and side 2; `sides[::-1]` turns the junction round. The states are OO, OC, CO
    and CC, with side 1 first.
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
