"""Checks that a stored state is that of its network. An engine would take a zero for whatever is missing."""

from collections.abc import Collection, Iterable
from typing import Any

from ..base.arrays import F64, Array
from ..base.errors import FileError
from ..base.version import NUMERICS_VERSION
from ..lowering.code.sources import CURSOR
from ..lowering.code.variables import compensation_of
from ..lowering.lowered import Lowered
from ..plan import PopulationPlan, Snapshot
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


def require_known_changes(moment: DivisionState, lowered: Lowered) -> None:
    constants = {(owner, name) for owner, names in lowered.constants.items() for name in names}
    _require_known(moment.constants, constants, "the values that were set")
    static = (lowered.synapses.keys() - lowered.plastic.keys()) | lowered.graded.keys()
    _require_known(moment.weights, static, "the weights that were set")
    _require_same(moment.schedules, lowered.schedules, "the spike sources")


def _outline(moment: DivisionState) -> list[str]:
    """What it holds, but for the carries, which only some divisions may need."""
    assert moment.state is not None
    held = [f"input to {variable} of {name}" for name, variable, _ in moment.pending]
    held += [f"spikes of {name}" for name in moment.schedules]
    for part, state in moment.state.items():
        carries = set(map(compensation_of, state))
        held += [part, *(f"{name} of {part}" for name in state if name not in carries)]
    return held


def require_alike(moments: Iterable[DivisionState]) -> None:
    """A division is checked against the network only on the device, so those that wait are held to the first."""
    firsts: dict[int, list[str]] = {}
    for moment in (each for each in moments if each.state is not None):
        held, what = _outline(moment), f"the state of realization {moment.realizations[0]}"
        _require_same(dict.fromkeys(held), dict.fromkeys(firsts.setdefault(moment.numerics, held)), what)


def _state(stored: dict[str, Array], plan: PopulationPlan, moment: DivisionState) -> dict[str, Array]:
    """One population's stored state, checked, without the carries that these realizations do not need.

    State of another numerics version may differ further. A missing carry starts at zero, as after `set`. The stored
    parts of a junction's conductance are dropped, to be worked out again. A variable that is now kept in float64 has
    its carry folded in.
    """
    carries = {compensation_of(name) for name in plan.state_names}
    wanted = [name for name in plan.state_names if name != CURSOR]
    found = {name: each for name, each in stored.items() if name in wanted or name not in carries}
    if moment.numerics != NUMERICS_VERSION:
        found = {name: each for name, each in found.items() if not name.endswith(" of g")}
        wanted = [name for name in wanted if name in found or not (name in carries or name.endswith(" of g"))]
        doubles = {name for name, type in zip(plan.state_names, plan.code.state, strict=True) if type == F64}
        for name in found.keys() & doubles:
            found[name] = found[name].astype(F64) - stored.get(compensation_of(name), 0)
    _require_same(found, wanted, f"the state of {plan.name!r}")
    for name, values in found.items():
        _require_shape(values, (len(moment), plan.length(plan.state_names.index(name))), f"{name!r} of {plan.name!r}")
    return found


def checked_snapshot(moment: DivisionState, lowered: Lowered, receivers: Collection[tuple[str, str, bool]]) -> Snapshot:
    """As yet without the input on its way, which is checked against the `receivers`."""
    assert moment.state is not None
    plans = {each.name: each for each in lowered.plan.populations}
    _require_same(moment.state, plans, "the populations")
    _require_same(moment.pending, set(receivers), "the inputs on their way")
    for (name, variable, _), sums in moment.pending.items():
        shape = (len(moment), *sums.integers.shape[1:2], plans[name].size)
        _require_shape(sums.integers, shape, f"the input to {variable!r} of {name!r}")
    depths = {lowered.populations[number].name: depth for number, depth in lowered.plan.spike_history.items()}
    _require_same(moment.recent, depths, "the recent spikes")
    for name, spikes in moment.recent.items():
        _require_shape(spikes, (len(moment), depths[name], plans[name].size), f"the recent spikes of {name!r}")
    state = [_state(moment.state[name], plan, moment) for name, plan in plans.items()]
    return Snapshot(moment.step, state, {}, {lowered.number[name]: each for name, each in moment.recent.items()})
