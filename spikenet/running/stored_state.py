"""Checks that a stored state is that of its network. An engine would take a zero for whatever is missing."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from ..base.arrays import F64, Array
from ..base.errors import FileError
from ..base.state_names import OF_CONDUCTANCE, compensation_of, is_saved
from ..base.version import NUMERICS_VERSION
from ..lowering.lowered_network import LoweredNetwork
from ..plan import Plan, PopulationPlan, Snapshot
from .division_state import DivisionState

_PREFACE = "the checkpoint does not fit its network:"


def _require_known(found: Iterable[Any], known: Collection[Any], what: str) -> None:
    if unknown := [each for each in found if each not in known]:
        raise FileError(f"{_PREFACE} it holds {unknown[0]!r} among {what}, which the network does not have")


def _require_same(found: Collection[Any], wanted: Collection[Any], what: str) -> None:
    _require_known(found, wanted, what)
    if missing := [each for each in wanted if each not in found]:
        raise FileError(f"{_PREFACE} it lacks {missing[0]!r} among {what}")


def _require_shape(values: Array, shape: tuple[int, ...], what: str) -> None:
    if values.shape != shape:
        raise FileError(f"{_PREFACE} {what} has shape {values.shape}, not {shape}")


def require_known_changes(state: DivisionState, lowered: LoweredNetwork) -> None:
    parts = lowered.parts.items()
    _require_known(
        state.constants, {(name, x) for name, part in parts for x in part.constants}, "the values that were set"
    )
    _require_known(state.weights, {name for name, part in parts if part.saves_weights}, "the weights that were set")
    _require_known(state.delays, {name for name, part in parts if part.saves_delays}, "the delays that were set")
    _require_known(state.in_flight, lowered.network.projections, "the spikes in flight")
    _require_known((name for name, _ in state.axons), lowered.network.plastic, "the axons")
    _require_known((name for name, _ in state.random_sets), lowered.parts, "the values that were drawn")
    _require_same(state.spike_times, [name for name, part in parts if part.settings.spike_times], "the spike sources")


def _outline(division: DivisionState) -> list[str]:
    """What it holds, but for the compensations, which only some divisions may need."""
    assert division.state is not None
    held = [f"input to {variable} of {name}" for name, variable, _ in division.pending]
    held += [f"spikes of {name}" for name in division.spike_times]
    for part, state in division.state.items():
        compensations = set(map(compensation_of, state))
        held += [part, *(f"{name} of {part}" for name in state if name not in compensations)]
    return held


def require_alike(divisions: Iterable[DivisionState]) -> None:
    """A division is checked against the network only on the device, so those that wait are held to the first."""
    firsts: dict[int, list[str]] = {}
    for division in (each for each in divisions if each.state is not None):
        held, what = _outline(division), f"the state of realization {division.realizations[0]}"
        _require_same(dict.fromkeys(held), dict.fromkeys(firsts.setdefault(division.numerics, held)), what)


def _state(stored: dict[str, Array], plan: PopulationPlan, division: DivisionState) -> dict[str, Array]:
    """One population's stored state, checked, without the compensations that these realizations do not need.

    State of another numerics version may differ further. A missing compensation starts at zero, as after `set`. The
    stored parts of a junction's conductance are dropped, to be worked out again. A variable that is now kept in float64
    has its compensation folded in.
    """
    compensations = {compensation_of(name) for name in plan.state_names}
    wanted = [name for name in plan.state_names if is_saved(name)]
    found = {name: each for name, each in stored.items() if name in wanted or name not in compensations}
    if division.numerics != NUMERICS_VERSION:
        found = {name: each for name, each in found.items() if not name.endswith(OF_CONDUCTANCE)}
        wanted = [
            name for name in wanted if name in found or not (name in compensations or name.endswith(OF_CONDUCTANCE))
        ]
        doubles = {name for name, type in zip(plan.state_names, plan.code.state, strict=True) if type == F64}
        for name in found.keys() & doubles:
            found[name] = found[name].astype(F64) - stored.get(compensation_of(name), 0)
    _require_same(found, wanted, f"the state of {plan.name!r}")
    for name, values in found.items():
        _require_shape(values, (len(division), plan.length(plan.state_names.index(name))), f"{name!r} of {plan.name!r}")
    return found


def require_pending(state: DivisionState, plan: Plan, receivers: Collection[tuple[str, str, bool]]) -> None:
    _require_same(state.pending, set(receivers), "the inputs on their way")
    sizes = {population.name: population.size for population in plan.populations}
    for (name, variable, _), sums in state.pending.items():
        shape = (len(state), *sums.integers.shape[1:2], sizes[name])
        _require_shape(sums.integers, shape, f"the input to {variable!r} of {name!r}")


def without_padding(state: DivisionState, lowered: LoweredNetwork) -> DivisionState:
    """State that was split off a larger batch can be padded for more plastic synapses, and for longer delays."""
    assert state.state is not None
    plan, values, history = lowered.plan, dict(state.state), dict(state.spike_history)
    for population in (plan.populations[number] for number in plan.plastic):
        if not lowered.network.plastic[population.name].has_own_edges or population.name not in values:
            continue
        lengths = {name: population.length(k) for k, name in enumerate(population.state_names)}
        values[population.name] = {name: x[..., : lengths.get(name)] for name, x in values[population.name].items()}
        depths = {plan.populations[number].name: depth for number, depth in plan.spike_history.items()}
        history = {name: x[:, : depths.get(name)] if x.ndim == 3 else x for name, x in history.items()}
    return replace(state, state=values, spike_history=history)


def checked_snapshot(state: DivisionState, plan: Plan) -> Snapshot:
    """As yet without the input on its way."""
    assert state.state is not None
    numbers = {population.name: k for k, population in enumerate(plan.populations)}
    _require_same(state.state, numbers, "the populations")
    _require_same(state.spike_history, [plan.populations[k].name for k in plan.spike_history], "the recent spikes")
    for name, spikes in state.spike_history.items():
        shape = (len(state), plan.spike_history[numbers[name]], plan.populations[numbers[name]].size)
        _require_shape(spikes, shape, f"the recent spikes of {name!r}")
    values = [_state(state.state[population.name], population, state) for population in plan.populations]
    return Snapshot(state.step, values, {}, {numbers[name]: spikes for name, spikes in state.spike_history.items()})
