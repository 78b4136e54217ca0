"""A simulation that follows a Brian network from run to run."""

from collections.abc import Callable, Sequence
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..simulation import Simulation
from .arrays import ArrayStore
from .listeners import QueueListener, Recorded
from .parts import FIRST_STEP, LAST_STEP, OPEN_WINDOW, Declaration, time_of
from .program import Program, as_numbers, declared

#: A run is cut into pieces of about so many seconds, between which it reports and can be stopped.
_PIECE_SECONDS = 0.5
_FIRST_PIECE = 200


def _outline(program: Program, declarations: Sequence[Declaration]) -> Any:
    phases = program.phases
    forms = [(x.name, x.form, x.axons and x.axons.of_synapse.tobytes(), *x.values) for x in declarations]
    return program.clocks.tick, program.precision, phases.steps, phases.overlaps, forms


class Session:
    """It is built again only if the network changes its form or its wiring, and else takes the new values."""

    def __init__(self, store: ArrayStore, program: Program, options: dict[str, Any]) -> None:
        self._store, self.program, self.options = store, program, options
        self._declarations = program.declarations()
        #: What the simulation was last given, by part and name. A run makes that of its state unknown.
        self._given: dict[tuple[str, str], Any] = {}
        self._made: dict[str, Any] = {}
        self.simulation = Simulation(
            declared(program, self._declarations, self._given, self._made), precision=program.precision, **options
        )
        self._step, self._ticks_a_piece = 0, _FIRST_PIECE
        self._window = dict(OPEN_WINDOW)
        self._generated, self._must_restart = 0, False
        store.touched.clear()

    def take_over(self, program: Program) -> bool:
        """Goes on with a new translation of the network, if that differs only in values that can be set."""
        declarations = program.declarations()
        if _outline(program, declarations) != _outline(self.program, self._declarations):
            return False
        changes = []
        for new, old in zip(declarations, self._declarations, strict=True):
            for name, value in new.values.items():
                is_same = value.sources and value.sources == old.values[name].sources and not value.has_constants
                if not is_same or any(each in self._store.touched for each in value.sources):
                    changes += self._change(new, name)
        if any(declaration.values[name].is_fixed for declaration, name, _ in changes):
            return False
        kept = {(x.name, name): variable for x in declarations for name, variable in x.state.items()}
        for old in self._declarations:  # Other arrays take these places.
            for name, variable in old.state.items():
                if kept[old.name, name] is not variable:
                    self._store.look(variable)
        self.program, self._declarations = program, declarations
        self._set(changes)
        return True

    def _change(self, declaration: Declaration, name: str) -> list[tuple[Declaration, str, Any]]:
        value, given = declaration.values[name].compute(), self._given.get((declaration.name, name))
        if given is not None and (np.array_equal(value, given) or np.array_equal(value, given, equal_nan=True)):
            return []
        return [(declaration, name, as_numbers(value, declaration.values[name].is_fixed))]

    def _set(self, changes: Sequence[tuple[Declaration, str, Any]]) -> None:
        for declaration, name, value in changes:
            self.simulation.set(declaration.name, name, value)
            self._given[declaration.name, name] = value
        self._store.touched.clear()

    def take_changes(self, operation: str) -> None:
        """After a network operation."""
        touched = set(self._store.touched)
        changes = [
            change
            for declaration in self._declarations
            for name, value in declaration.values.items()
            if not touched.isdisjoint(value.sources)
            for change in self._change(declaration, name)
        ]
        if any(declaration.values[name].is_fixed for declaration, name, _ in changes):
            raise NotImplementedError(f"'{operation}' changes synapses or the indices of a link, within a run")
        self._set(changes)

    def _fetch(self, part: Declaration, name: str) -> Array:
        self._given[part.name, name] = values = self.simulation.get(part.name, name)[0]
        return values if part.axons is None else values[part.axons.of_synapse]

    def begin(self, noise_seed: int | None) -> None:
        """Makes ready for a run."""
        for part, name in self.program.cleared:
            self.simulation.set(part, name, 0)
        self._restart(self.program.clocks.first, noise_seed)

    def _restart(self, tick: int, noise_seed: int | None = None) -> None:
        """Puts the simulation at the start of a tick, with the spikes that the queues hold on their way."""
        simulation, steps = self.simulation, self.program.phases.steps
        self._step, self._generated, self._must_restart = tick * steps, tick, False
        simulation.seek(time_of(simulation.network, self._step), noise_seed=noise_seed)
        self._set_window(FIRST_STEP, self._step)
        for listener in self.program.listeners:
            if isinstance(listener, QueueListener) and len((arrivals := listener.arrivals(steps))[0]):
                for projection in listener.projections:
                    simulation.inject(projection, arrivals[0], time_of(simulation.network, arrivals[1]))

    def _set_window(self, name: str, step: int) -> None:
        if self._window[name] != step:
            for population in self.program.windowed(name):
                self.simulation.set(population, name, step)
        self._window[name] = step

    def run_to(self, tick: int, phase: int, goes_on: Callable[[int], bool]) -> int:
        """Runs all that comes before a phase of a tick. `goes_on` is asked between pieces, with the tick reached.

        Returns the tick, which is an earlier one if the answer was no.
        """
        phases, steps = self.program.phases, self.program.phases.steps
        end = tick * steps + min(phase, steps)
        if end <= self._step:
            return tick
        if self._must_restart:
            self._restart(self._step // steps)
        self._set_window(LAST_STEP, end)
        while (piece := (self._step // steps + self._ticks_a_piece) * steps) < end:
            started = perf_counter()
            self._advance(piece, end)
            share = _PIECE_SECONDS / (perf_counter() - started)
            self._ticks_a_piece = max(int(self._ticks_a_piece * min(share, 30)), 1)
            if not goes_on(piece // steps):
                tick, end = piece // steps, piece
                self._set_window(LAST_STEP, end)
        if end + phases.overlaps > self._step:
            self._advance(end + phases.overlaps, end)
        self._step, self._must_restart = end, self.program.restarts
        return tick

    def _advance(self, step: int, end: int) -> None:
        """Runs up to a step. Only the first phase of a tick that begins before `end` counts."""
        simulation, program, steps = self.simulation, self.program, self.program.phases.steps
        begun = -(-min(step, end) // steps)
        for generator in program.generators:
            ids, stamps = generator.spikes(self._generated, begun)
            if len(ids):
                simulation.inject(generator.name, ids, time_of(simulation.network, stamps))
        self._generated, self._store.bounds = begun, program.bounds
        for declaration in self._declarations:
            for name, variable in declaration.state.items():
                self._given.pop((declaration.name, name), None)
                self._store.stale[variable] = partial(self._fetch, declaration, name)
        result = simulation.run(time_of(simulation.network, step - self._step), progress=False)
        self._step, recorded = step, Recorded(result, simulation, steps, self._made)
        for listener in program.listeners:
            until = max(min(-(-(step - listener.slot.phase) // steps), begun), listener.tick)
            listener.take(recorded, until)
            listener.tick = until

    def close(self) -> None:
        self._store.look_at_all()
        self._store.bounds = {}
        self.simulation.close()
