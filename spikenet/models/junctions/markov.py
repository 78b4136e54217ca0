"""Turns a table of states and rates into a junction."""

from __future__ import annotations

from collections.abc import Mapping

from ...base.errors import InputError, UnknownNameError, suggestion
from ...equations.junction import Junction
from ...units import ms
from ...values.aliases import Bounds, Parameters, Time

GATING_INTERVAL = 0.1 * ms


def markov_chain(
    conductances: Mapping[str, str],
    rates: Mapping[tuple[str, str], str],
    parameters: Parameters | None = None,
    *,
    equations: str = "",
    ranges: Bounds | None = None,
    every: Time = GATING_INTERVAL,
) -> Junction:
    """A gap junction made from a table of states and rates: the average over many channels that hop between them.

    State X has the probability `p_X`. The first state's is what the others leave of 1; the others are variables, which
    start stationary. All expressions can read `vj`, the parameters and the further equations.

    Parameters
    ----------
    conductances : Mapping[str, str]
        For each state's name, an expression for the conductance if all channels are in it.
    rates : Mapping[tuple[str, str], str]
        For each transition `(source, target)`, an expression for its rate.
    parameters : Parameters, optional
        Default values, which also fix each parameter's unit.
    equations : str, default ""
        Further equations, as for `Junction`.
    ranges : Bounds, optional
        The lowest and highest values of some parameters. They hold however a parameter is given, drawn or set.
    every : Time, optional
        The time between updates of the states' probabilities. By default it is 0.1 ms.

    Returns
    -------
    Junction
        The model, for `Network.couple`.

    Examples
    --------
    >>> gated = sn.junctions.markov_chain(
    ...     {"O": "g_max", "C": "g_max / 10"},
    ...     {("O", "C"): "k * exp(abs(vj) / (20*mV))", ("C", "O"): "10 * k"},
    ...     {"g_max": 50 * nS, "k": 1 * Hz},
    ... )
    """
    states = list(conductances)
    if len(states) < 2 or not all(isinstance(state, str) and f"p_{state}".isidentifier() for state in states):
        raise InputError(f"a chain needs two or more states, named with letters, digits and _, not {states}")
    for pair in rates:
        if not isinstance(pair, tuple) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"a rate's key must be a pair of different states, (source, target), not {pair!r}")
        for state in set(pair) - set(states):
            raise UnknownNameError(f"the rate {pair} names an unknown state {state!r}. {suggestion(state, states)}")
    first, *others = states
    share = {state: f"p_{state}" for state in others} | {first: "remainder"}
    numbered = {pair: k for k, pair in enumerate(rates)}
    lines = [
        equations,
        f"remainder = 1 - ({' + '.join(share[x] for x in others)}) : 1",
        f"p_{first} = max(remainder, 0) : 1",
    ]
    lines += [f"hop_rate_{k} = {rates[pair]} : 1/ms" for pair, k in numbered.items()]
    for state in states:
        leaving, arriving = ([k for pair, k in numbered.items() if pair[end] == state] for end in (0, 1))
        # Rates so fast that a state would be emptied within one interval are scaled back together.
        total = " + ".join(f"hop_rate_{k}" for k in leaving) or "0/ms"
        lines.append(f"movable_{state} = {share[state]} / max(dt/0.9 * ({total}), 1) : 1")
        lines += [f"hop_flux_{k} = movable_{state} * hop_rate_{k} : 1/ms" for k in leaving]
        if state != first:
            fluxes = [*(f"+ hop_flux_{k}" for k in arriving), *(f"- hop_flux_{k}" for k in leaving)]
            lines.append(f"dp_{state}/dt = {' '.join(fluxes) or 0} : 1")
        lines.append(f"g_in_{state} = {conductances[state]} : nS")
    conducting = [state for state in states if str(conductances[state]).strip() != "0"]
    lines.append(f"g = {' + '.join(f'p_{state} * g_in_{state}' for state in conducting) or 0} : nS")
    largest = "0"
    for state in conducting:
        largest = f"max({largest}, g_in_{state})"
    bounds = "\n".join(f"p_{state} = min(p_{state}, 1)" for state in others)
    return Junction(
        "\n".join(lines), parameters, method="euler", update=bounds, ranges=ranges, every=every, largest=largest
    )
