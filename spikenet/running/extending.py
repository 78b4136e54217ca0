"""Carries a division's state over into a network that has more parts."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..base.errors import FileError, InputError
from ..lowering.values.fixed_point import FixedPoint
from ..network.network import Network
from ..network.roles import require_waveforms_unread
from .division_state import DivisionState
from .divisions import Divisions
from .loaded_division import LoadedDivision, static_receivers_of


def require_superset(old: Network, new: Network, changed_edges: Callable[[Network, Network], list[str]]) -> None:
    if not isinstance(new, Network):
        raise InputError(f"expected a Network, not a {type(new).__name__}")
    require_waveforms_unread(new.edges.values(), new.inputs.values())
    if new.clock.dt != old.clock.dt:
        raise InputError(f"the time step cannot change from {old.clock.dt:g} to {new.clock.dt:g} ms")
    for register in ("populations", "edges", "inputs", "tissues"):
        for name, part in getattr(old, register).items():
            if type(again := getattr(new, register).get(name)) is not type(part):
                raise InputError(f"the new network lacks {name!r}, or has another kind of part under that name")
            if register != "edges" and again.size != part.size:
                raise InputError(f"the size of {name!r} cannot change from {part.size} to {again.size}")
    if changed := changed_edges(old, new):
        raise InputError(f"{changed[0]!r} must be declared as it was; change its values with set")


def _joined(old: DivisionState, division: LoadedDivision) -> DivisionState:
    """The old state, and that of the division for whatever is new."""
    fresh, lowered = division.state(), division.lowered
    assert old.state is not None and fresh.state is not None
    settings = old.settings()
    # What was set decides how much there is to hold, as longer delays do.
    changes = [lowered.parts[name].restored(own) for name, own in settings.items()]
    lowered = lowered.changed(changes, old.step, {})
    plan, history = lowered.plan, {}
    for number, depth in plan.spike_history.items():
        name = plan.populations[number].name
        kept = (old.spike_history if name in old.spike_history else fresh.spike_history)[name][:, :depth]
        history[name] = np.pad(kept, ((0, 0), (0, depth - kept.shape[1]), (0, 0)))
    sizes = {population.name: population.size for population in plan.populations}
    nothing = {
        key: FixedPoint(np.zeros((len(old), 0, sizes[key[0]]), np.int64), 0)
        for key in static_receivers_of(lowered).values()
    }
    state = {
        x.name: {name: own for name, own in fresh.state.get(x.name, {}).items() if name in x.state_names}
        | old.state.get(x.name, {})
        for x in plan.populations
    }
    joined = replace(old, state=state, pending=nothing | old.pending, spike_history=history)
    return joined.with_settings(fresh.settings() | settings)


def carry_over(old: list[DivisionState], divisions: Divisions) -> None:
    """The divisions are the old ones or parts of them, and stand at the same step with the new network's start."""
    firsts, joined = np.cumsum([0, *map(len, old)]), []
    try:
        for rows, division in divisions.each():
            number = int(np.searchsorted(firsts, rows.start, "right")) - 1
            first = rows.start - int(firsts[number])
            joined.append(_joined(old[number].take(slice(first, first + len(rows))), division))
        divisions.take(joined)
        for _ in divisions.each():  # Loading checks the state.
            pass
    except FileError as error:
        reason = str(error).partition(":")[2]
        raise InputError(f"the state of the simulation does not fit the new network:{reason}") from None
