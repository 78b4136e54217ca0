"""Takes the objects of a Brian network in their order, and makes a Program of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from brian2 import SpatialNeuron, SpikeGeneratorGroup, prefs
from brian2.core.variables import ArrayVariable
from brian2.stateupdaters.GSL import GSLStateUpdater

from .axons import axons_of
from .clocks import Clocks
from .code import Code
from .event_driven import EventDriven
from .events import Emitter, Event, Generator
from .expressions import is_known
from .forms import event_driven_runners
from .listeners import GeneratorListener, SpaceListener
from .monitors import add_event_monitor, add_rate_monitor, add_state_monitor
from .order import is_operation, with_early_resets, written_by
from .parts import Selection
from .pathways import prepare_queue
from .phases import Phases, Slot
from .program import Operation, Program, whole_group
from .static import add_pathway, split
from .summed import add_summed
from .writes import run_statements

#: Stopping for an operation and going on costs about as much as so many ticks that do not overlap.
_TICKS_FOR_A_RESTART = 100
_MONITORS = ("statemonitor", "spikemonitor", "ratemonitor")


def refuse_foreign_objects(objects: Sequence[Any]) -> None:
    """Before Brian prepares them, which would fail less clearly."""
    for each in objects:
        if isinstance(each, SpatialNeuron):
            raise NotImplementedError(f"'{each.name}' has compartments, which spikenet does not simulate")
        method = getattr(each, "method_choice", None)
        if isinstance(method, GSLStateUpdater) or (isinstance(method, str) and method.lower().startswith("gsl")):
            raise NotImplementedError(f"'{each.name}' is integrated by GSL, which spikenet does not have")


class _Translator:
    def __init__(self, objects: Sequence[Any], clocks: Clocks, keeps_names: bool) -> None:
        self._objects = [
            x for x in objects if x.active and (is_operation(x) or getattr(x, "codeobj", None) is not None)
        ]
        self._codes = {x.name: x.codeobj for x in self._objects if not is_operation(x)}
        runners = [x for x in self._objects if x.name in self._codes]
        changing = {variable for x in runners for variable in written_by(x)}
        places = [k for k, x in enumerate(self._objects) if x.name in self._codes]
        inner = self._objects[places[0] : places[-1]] if places else []
        periods = [clocks.period(x.clock) for x in self._objects if is_operation(x)]
        restarts = (
            not any(map(is_operation, inner)) and min(periods, default=_TICKS_FOR_A_RESTART) >= _TICKS_FOR_A_RESTART
        )
        self.program = Program(clocks, Phases(may_overlap=restarts), changing, keeps_names)
        self.program.restarts, self.program.weights_stay = restarts, not periods and not keeps_names
        self.program.stops = bool(periods)
        self._events: dict[tuple[str, str], Event] = {}
        self._generators: dict[str, Generator] = {}
        self._refuse_unknown_code(runners)
        self._static = {x.name for x in runners if x.template == "synapses" and split(self.program, x)[1] is None}
        plastic = event_driven_runners(self.program, runners, self._static)
        self._event_driven = [EventDriven(self.program, own) for own in plastic]
        with_state = {
            x.synapses.name: x.synapses for x in runners if x.template == "synapses" and x.name not in self._static
        }
        for name, synapses in with_state.items():
            if name not in self.program.homes and (axons := axons_of(self.program, synapses, runners)):
                self.program.homes[name] = self.program.new_population(name, len(axons.first))
                self.program.homes[name].axons = axons

    def _refuse_unknown_code(self, runners: Sequence[Any]) -> None:
        monitors = {x.name for x in runners if self._codes[x.name].template in _MONITORS}
        for each in runners:
            code = self._codes[each.name]
            if not isinstance(code, Code) or not hasattr(self, f"_{code.template}"):
                raise NotImplementedError(f"'{each.name}' runs code of a kind that spikenet does not know")
            for name in sorted(code.named):
                known = code.variables.get(name)
                if known in code.functions and not is_known(known):
                    raise NotImplementedError(
                        f"'{each.name}' calls '{name}', a function in Python or C++, which spikenet cannot run. Write "
                        "it as a subexpression of the model, or as a TimedArray."
                    )
                if isinstance(known, ArrayVariable) and known.owner.name in monitors:
                    raise NotImplementedError(f"'{each.name}' reads '{known.name}' of the monitor '{known.owner.name}'")

    def _event(self, group: Any, name: str) -> Event:
        group = whole_group(group)
        if (group.name, name) not in self._events:
            self._events[group.name, name] = Event(self.program, group, name)
        return self._events[group.name, name]

    def _source(self, group: Any, event: str) -> Event | Emitter:
        group = whole_group(group)
        if not isinstance(group, SpikeGeneratorGroup):
            return self._event(group, event)
        return self._generators.get(group.name) or Generator(self.program, group, lag=1)

    def _emitter(self, group: Any, event: str, code: Code) -> Emitter:
        source = self._source(group, event)
        return source.emitter(code) if isinstance(source, Event) else source

    def _period(self, each: Any) -> int:
        return self.program.clocks.period(each.clock)

    def _may_pass_additions(self, runner: Any) -> bool:
        """Whether it is a pathway that at most adds to the arrays which deferred additions need."""
        if is_operation(runner) or (code := self._codes[runner.name]).template != "synapses":
            return False
        awaited, read = self.program.phases.awaited, code.references(code.named)
        return not any(x.variable in awaited for x in read) and all(
            x.variable not in awaited or (code.only_adds_to(x) and np.dtype(x.variable.dtype).kind == "f")
            for x in code.written
        )

    def translate(self) -> Program:
        program = self.program
        for each in with_early_resets(self._objects):
            if program.phases.awaited and not self._may_pass_additions(each):
                program.phases.cut()
            if is_operation(each):
                program.operations.append(Operation(each, Slot(program.phases.cut(), self._period(each))))
            else:
                code = self._codes[each.name]
                getattr(self, f"_{code.template}")(each, code)
                program.work[each.name] = (
                    (len(code.statements) + 1) * len(each.group) / self._period(each)
                    if code.template not in _MONITORS
                    else 1
                )
        if program.phases.awaited:
            program.phases.cut()
        for model in self._event_driven:
            model.finish()
        if not program.homes and not program.generators:  # A network needs some population.
            program.new_population("nothing", 1)
        program.precision = _precision(program, [x for x in self._codes.values() if x.template in _MONITORS])
        return program

    # One method for each of Brian's templates.

    def _stateupdate(self, runner: Any, code: Code) -> None:
        if isinstance(home := self.program.homes.get(runner.group.name), EventDriven):
            home.add_periodic(code, self._period(runner))
            return
        if not len(runner.group):  # Synapses may be none, and still have shared variables.
            code.statements = [each for each in code.statements if each.is_scalar]
        listed = self.program.clocks.listed(runner.clock)
        mask = None if listed is None else lambda block: block.is_among(listed)
        run_statements(self.program, self.program.selection(runner.group), code, self._period(runner), mask)

    def _threshold(self, runner: Any, code: Code) -> None:
        event, program = self._event(runner.group, runner.event), self.program
        event.test(code, runner.template_kwds["_uses_refractory"])
        if any(map(is_operation, self._objects)):
            slot, space = Slot(program.phases.present, event.period), runner.template_kwds["eventspace_variable"]
            program.listeners.append(
                SpaceListener(slot, program.clocks.first, space, event.population.name, event.held())
            )

    def _reset(self, runner: Any, code: Code) -> None:
        event = self._event(runner.group, runner.event)
        run_statements(self.program, Selection(event.population), code, self._period(runner), event.flag)

    def _spikegenerator(self, group: Any, code: Code) -> None:
        self._generators[group.name] = generator = Generator(self.program, group)
        self.program.listeners.append(GeneratorListener(self.program.clocks.first, generator))

    def _synapses(self, pathway: Any, code: Code) -> None:
        if not len(pathway.synapses):
            return
        emitter, home = (
            self._emitter(pathway.source, pathway.event, code),
            self.program.homes.get(pathway.synapses.name),
        )
        if isinstance(home, EventDriven) and pathway.name not in self._static:
            home.add_pathway(pathway, code, emitter)
        else:
            add_pathway(self.program, pathway, emitter)

    def _summed_variable(self, runner: Any, code: Code) -> None:
        add_summed(self.program, runner, code, self._period(runner))

    def _statemonitor(self, monitor: Any, code: Code) -> None:
        add_state_monitor(self.program, monitor, code)

    def _spikemonitor(self, monitor: Any, code: Code) -> None:
        add_event_monitor(self.program, monitor, code, self._source(monitor.source, monitor.event))

    def _ratemonitor(self, monitor: Any, code: Code) -> None:
        add_rate_monitor(self.program, monitor, self._emitter(monitor.source, "spike", code))


def _precision(program: Program, monitors: Sequence[Code]) -> str:
    """float32 only if Brian's preference says so, and it holds every variable. Times get float64 unless recorded."""
    recorded = {each.variable for code in monitors for each in code.references(code.named)}
    narrow = all(
        np.dtype(x.dtype) in (np.float32, bool) or (x.name in ("lastspike", "lastupdate") and x not in recorded)
        for x in program.changing
    )
    return "float32" if narrow and prefs["core.default_float_dtype"] == np.float32 else "float64"


def translated(objects: Sequence[Any], clocks: Clocks, keeps_names: bool = False) -> Program:
    """Brian has prepared the objects for a run, and sorted them."""
    for each in objects:
        if each.active and getattr(each, "template", None) == "synapses":
            prepare_queue(each)
    return _Translator(objects, clocks, keeps_names).translate()
