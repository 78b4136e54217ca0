"""Four gates in series: a fast and a slow one on each side.

The layout follows the published abstracts. The equations could not be checked against the papers, so no parameters
come with it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from ...base.errors import InputError
from ...base.quantities import shown
from ...equations.junction import Junction
from ...equations.ranges import not_negative
from ...units import ms, mV, nS, pS
from ...values.aliases import Parameter, Time
from ..defaults import with_changes
from .markov import GATING_INTERVAL, markov_chain

_NAMES = ("fast1", "slow1", "slow2", "fast2")
_ITERATIONS = 4


@dataclass(frozen=True)
class Gate:
    """The parameters of one gate of a `SixteenState` junction.

    With `K = exp(a * (polarity * u - v0))` for its own share `u` of the voltage, it closes at `rate * K / (1 + K)` and
    opens at `rate / (1 + K)`.

    Parameters
    ----------
    rate : Parameter
        The sum of the rates of opening and closing, in a unit like 1/ms.
    a : Parameter
        How steeply they depend on the voltage, in a unit like 1/mV.
    v0 : Parameter
        The voltage, times `polarity`, at which they are equal.
    polarity : Parameter
        1 if a positive voltage closes it, and -1 if a negative one does.
    g_open, g_closed : Parameter
        Its conductance in each state, in a unit like pS. `g_closed` is 0 unless given, and a closed slow gate never
        conducts.
    rectification : Parameter, optional
        A voltage. If it is given, the conductance is multiplied by `exp(u / rectification)`.
    """

    rate: Parameter
    a: Parameter
    v0: Parameter
    polarity: Parameter
    g_open: Parameter
    g_closed: Parameter = 0 * pS
    rectification: Parameter | None = None


def _shares(state: str, gates: list[Gate]) -> tuple[list[str], str, list[str]]:
    """Returns one state's equations, its conductance, and the voltage across each gate."""
    signs, shut = "++--", [k for k in (1, 2) if state[k] == "C"]
    if shut:
        return [], "0", [f"{signs[k]}vj / {len(shut)}" if k in shut else "0*mV" for k in range(4)]
    lines, voltages = [], ["0*mV"] * 4
    for turn in range(_ITERATIONS + 1 if any(gate.rectification is not None for gate in gates) else 1):
        names = [f"r_{state}_{name}_{turn}" for name in _NAMES]
        for k, gate in enumerate(gates):
            bent = (
                f" * exp(-({voltages[k]}) / rectification_{_NAMES[k]})"
                if turn and gate.rectification is not None
                else ""
            )
            lines.append(f"{names[k]} = 1 / g_{'open' if state[k] == 'O' else 'closed'}_{_NAMES[k]}{bent} : Gohm")
        series = f"({' + '.join(names)})"
        voltages = [f"{sign}vj * {name} / {series}" for sign, name in zip(signs, names, strict=True)]
    return lines, f"g_open * ({' + '.join(f'1/g_open_{name}' for name in _NAMES)}) / {series}", voltages


def SixteenState(
    g_open: Parameter, fast: Gate | Sequence[Gate], slow: Gate | Sequence[Gate], *, every: Time = GATING_INTERVAL
) -> Junction:
    """A voltage-gated gap junction of four gates in series: a fast and a slow one on each side.

    Its equations could not be checked against the papers, so no parameters come with it. A state's letters, O or C,
    stand for fast1, slow1, slow2 and fast2, as in the probability `p_OOOC`.

    Parameters
    ----------
    g_open : Parameter
        The conductance with everything open, in a unit like nS.
    fast, slow : Gate or Sequence[Gate]
        One gate for both sides, or a pair for side 1 and side 2.
    every : Time, optional
        The time between updates of the states' probabilities. By default it is 0.1 ms.

    Returns
    -------
    Junction
        The model, for `Network.couple`.
    """
    pairs = [gate if isinstance(gate, tuple | list) else (gate, gate) for gate in (fast, slow)]
    if any([type(gate) for gate in pair] != [Gate, Gate] for pair in pairs):
        raise InputError(f"fast and slow must each be a Gate or a pair of them, not {shown(fast)} and {shown(slow)}")
    gates = [pairs[0][0], *pairs[1], pairs[0][1]]
    parameters = with_changes("SixteenState", {"g_open": 1 * nS}, {"g_open": g_open})
    units = vars(Gate(1 / ms, 1 / mV, 1 * mV, 1, 1 * pS, 1 * pS, 1 * mV))
    for name, gate in zip(_NAMES, gates, strict=True):
        given = {field: value for field, value in vars(gate).items() if value is not None}
        parameters |= {f"{field}_{name}": with_changes("Gate", units, given)[field] for field in given}
    equations, conductances, rates = [], {}, {}
    for state in map("".join, product("OC", repeat=4)):
        lines, conductances[state], voltages = _shares(state, gates)
        equations += lines
        for k, name in enumerate(_NAMES):
            is_open = state[k] == "O"
            exponent = f"{'-' * is_open}a_{name} * (polarity_{name} * ({voltages[k]}) - v0_{name})"
            rates[state, state[:k] + ("C" if is_open else "O") + state[k + 1 :]] = (
                f"rate_{name} / (1 + exp({exponent}))"
            )
    ranges = not_negative(parameters, [name for name in parameters if name.startswith(("g_", "rate_"))])
    return markov_chain(conductances, rates, parameters, equations="\n".join(equations), ranges=ranges, every=every)
