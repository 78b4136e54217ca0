"""Writes the step of neurons and junctions, for the slots of cpu_population.cl and gpu_population.cl."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from .... import plan
from ....algebra.expr import Expr, literal, walk
from ....base.arrays import BOOL, U32, Type
from ..structs import C_TYPES
from .cases import Case, place
from .lane_sums import cpu_lane_sum, sum_array
from .names import mark
from .reads import held_reads, plain_reads, state_runs
from .stages import repays_stages, stages_of
from .subroutines import with_subroutines
from .templates import fragment, indented
from .writer import Writer, widened

_MOST_LISTED_TERMS = 2048  # Their arrays lie on a thread's stack.


def _braced(head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(lines), "}"]


class _NeuronCase(Case, ABC):
    """The first block is the step. Any others follow it in their order, each at its period or on its event."""

    #: The mutable variables that hold the state.
    variables: list[str]

    def __init__(self, number: int, code: plan.Code, real: Type) -> None:
        super().__init__(number, code, real)
        self.step, *self._later = code.blocks or [plan.Block(plan.Period(1))]
        assert not any(block.emits for block in self._later), "only a population's first block can emit events"
        self.fired = literal(False, BOOL) if code.fired is None else code.fired
        others = (emission for emission in self.step.emits if emission.event != plan.SPIKE)
        #: For each event but the spike, the variable that says whether it has occurred, and its value.
        self.events = {event: (f"event{k}", occurs) for k, (event, occurs) in enumerate(others)}

    @abstractmethod
    def _store_sample(self, probe: int, value: str) -> str: ...

    @abstractmethod
    def _take_notes(self, notes: list[tuple[str, str]]) -> list[str]:
        """Logs those that occur, given the names of each one's condition and value."""

    @abstractmethod
    def _triggered(self, writer: Writer, block: plan.Block) -> list[str]:
        """A later block, under its trigger's condition."""

    @abstractmethod
    def _reset(self, writer: Writer, block: plan.Block) -> list[str]:
        """The first block on a spike, whose condition is in the template."""

    def _shared(self, writer: Writer) -> list[str]:
        """What all neurons have in common is computed once a step."""
        for nth, k in enumerate(self.code.static_receivers):
            column = f"ctx->ring_head + population.column + {nth} * population.padded"
            writer.write(f"RING_SPACE receiver *receivers{k} = ctx->ring + (int)({column});")
        for nth, k in enumerate(self.code.plastic_receivers):
            column = f"population.plastic_column + {nth} * population.padded"
            writer.write(f"RING_SPACE long *receivers{k} = plastic_sums(ctx, {column});")
        self._define_scalars(writer, self.code.roots)
        for expr in walk(self.code.roots, writer.names):
            if expr not in self.varying:
                writer.value(expr)
        return writer.take()

    def _samples(self, writer: Writer, in_range: str) -> list[str]:
        lines = []
        for k, sample in enumerate(self.code.samples):
            inner = writer.nested()
            inner.write(self._store_sample(k, inner.per_neuron(sample)))
            lines += _braced(f"if (due{k} && {in_range.format(f'probe{k}')})", inner.take())
        return lines

    def _assign(self, writer: Writer, block: plan.Block, condition: str | None = None) -> list[str]:
        """All of the block is evaluated on the old state, before any of it is stored."""
        for k, value in block.writes:
            writer.write(f"const {writer.type_name(value.type)} new{k} = {writer.per_neuron(value)};")
        notes = [(writer.per_neuron(occurs), writer.per_neuron(value)) for occurs, value in block.notes]
        for line in self._take_notes(notes) if notes else ():
            writer.write(line)
        for k, value in block.writes:
            new = writer.choice(condition, value.type, f"new{k}", self.variables[k]) if condition else f"new{k}"
            writer.write(f"{self.variables[k]} = {new};{mark('state', k)}")
        return writer.take()

    def _common_slots(self, outer: Writer) -> dict[str, str | list[str]]:
        """`outer` has written what all neurons have in common."""

        def triggered(blocks: list[plan.Block]) -> list[str]:
            return [line for block in blocks for line in self._triggered(outer.nested(), block)]

        def as_real(k: int) -> str:
            is_real = self.code.state[k] == self.real
            return self.variables[k] if is_real else f"convert_{outer.type_name(self.real)}({self.variables[k]})"

        later = self._later if self.code.on(plan.SPIKE) in self._later else [plan.Block(plan.SPIKE), *self._later]
        flush = later[-1:] if later[-1].trigger == plan.Period(self.code.every * plan.FLUSH_EVERY) else []
        reset = [block.trigger for block in later].index(plan.SPIKE)
        return {
            "label": self.label,
            "every": str(self.code.every),
            "probes": self._probes(),
            "is_sampled": " || ".join(f"due{k}" for k in range(len(self.code.samples))) or "false",
            "before_reset": triggered(later[:reset]),
            "reset": self._reset(outer.nested(), later[reset]),
            "after_reset": triggered(later[reset + 1 : len(later) - len(flush)]),
            "flush_subnormals": triggered(flush),
            "state_sum": " + ".join(map(as_real, self.code.checked)) or "(real)0",
        }


class CpuCase(_NeuronCase):
    """Works on vectors of `width` neurons."""

    def __init__(self, number: int, code: plan.Code, real: Type, width: int, in_stages: bool) -> None:
        super().__init__(number, replace(code, blocks=tuple(block.rewritten(widened) for block in code.blocks)), real)
        self._width, self.variables = width, [f"state{k}" for k in range(len(code.state))]
        self._stages = stages_of(self.step.roots, self.varying) if in_stages and repays_stages(code) else []
        #: The state that the step changes at most where it fires. Each block that changes it stores it.
        self._seldom = {k for k in range(len(code.state)) if k not in code.shared}
        for k, value in self.step.writes:
            if not (value.op == "select" and value.args[0] is self.fired and value.args[2] is self.state[k]):
                self._seldom.discard(k)

    def _stores(self, writer: Writer, state: Iterable[int]) -> list[str]:
        types = self.code.state
        return [f"*(__global {writer.type_name(types[k])} *)(next{k} + first) = state{k};" for k in sorted(state)]

    def _assign_and_store(self, writer: Writer, block: plan.Block, condition: str | None = None) -> list[str]:
        writes = (*block.writes, *(self.step.writes if condition == "fired" else ()))
        return self._assign(writer, block, condition) + self._stores(writer, self._seldom & {k for k, _ in writes})

    def _store_sample(self, probe: int, value: str) -> str:
        return f"store_samples(ctx, probe{probe}, due{probe}, first, {value});"

    def _take_notes(self, notes: list[tuple[str, str]]) -> list[str]:
        calls = (f"write_notes(ctx, &population, {k}, first, {', '.join(note)})" for k, note in enumerate(notes))
        any_occurs = " | ".join(occurs for occurs, _ in notes)
        return _braced(f"if (any_lane({any_occurs}))", (f"notes_full |= {call};" for call in calls))

    def _triggered(self, writer: Writer, block: plan.Block) -> list[str]:
        if isinstance(block.trigger, plan.Period):
            return _braced(f"if (is_due(step, {block.trigger.steps}))", self._assign_and_store(writer, block))
        mask = "fired" if block.trigger == plan.SPIKE else self.events[block.trigger][0]
        return _braced(f"if (any_lane({mask}))", self._assign_and_store(writer, block, mask))

    def _reset(self, writer: Writer, block: plan.Block) -> list[str]:
        return self._assign_and_store(writer, block, "fired")

    def _on_quads(self, outer: Writer) -> Writer:
        """With a lane for every fourth neuron, one vector of Philox blocks serves four passes."""
        writer = outer.on_vectors(self._width, self.varying)
        writer.define(plan.NEURON, "(uint)first + 4 * LANE_NUMBERS")
        return writer

    def _draw(self, outer: Writer, own_word: Expr, array: str) -> list[str]:
        writer = self._on_quads(outer)
        writer.draw_words(own_word, f"{array} + ahead")
        return _braced("AHEAD(4)", writer.take())

    def _draw_for_folds(self, outer: Writer, writer: Writer) -> list[str]:
        """On every fourth pass, the step's `writer` draws the words of all terms. Returns their arrays."""
        arrays = list[str]()
        for fold in (x for x in walk(self.step.roots) if x.op == "fold" and x.value.capacity <= _MOST_LISTED_TERMS):
            for own_word in (expr for expr in walk(fold.value.updates) if expr.op == "own_word"):
                quads, array = self._on_quads(outer), f"words{len(arrays)}"
                arrays.append(f"uintW {array}[{fold.value.capacity}][4];")
                quads.draw_for_terms(fold, own_word, array)
                for line in _braced("if (pass % 4 == 0)", quads.take()):
                    writer.write(line)
                writer.take_drawn(fold, own_word, f"{array}[term][pass % 4]")
        return arrays

    def _ahead(self, outer: Writer, writer: Writer) -> tuple[list[str], list[str]]:
        """The arrays and the loops that work ahead of the step. The step's `writer` learns where the results are."""
        arrays, loops, kept = [], [], dict[Expr, str]()

        def keep(expr: Expr) -> str:
            kept[expr] = f"ahead{len(kept)}"
            arrays.append(f"{outer.type_name(expr.type)} {kept[expr]}[PASSES_AHEAD];")
            return kept[expr]

        for own_word in (expr for expr in walk(self.step.roots) if expr.op == "own_word"):
            loops += self._draw(outer, own_word, keep(own_word))
        inputs = {plan.NEURON: "(uint)first + LANE_NUMBERS", **self._inputs(outer)}
        for nodes, results in self._stages:
            stage = outer.nested()
            stage.names |= {expr: f"{array}[ahead]" for expr, array in kept.items()}
            for arg in dict.fromkeys(arg for expr in nodes for arg in expr.args if arg in inputs):
                stage.define(arg, inputs[arg])
            stage.interleave(nodes)
            for expr in results:
                stage.write(f"{keep(expr)}[ahead] = {stage.names[expr]};")
            loops += _braced("AHEAD(1)", stage.take())
        writer.names |= {expr: f"{array}[pass % PASSES_AHEAD]" for expr, array in kept.items()}
        return arrays, loops

    def _inputs(self, writer: Writer) -> dict[Expr, str]:
        """How the state and the synaptic input of the vector at `first` are read."""
        inputs = {x: f"*(__global {writer.type_name(x.type)} *)(old{k} + first)" for k, x in enumerate(self.state)}
        for k in range(self.code.receivers):
            convert = "longs_to_reals" if k in self.code.plastic_receivers else "to_reals"
            inputs[plan.received(k, self.real)] = f"{convert}({self._sums(k)})"
        return inputs

    def _sums(self, receiver: int) -> str:
        type = "long" if receiver in self.code.plastic_receivers else "receiver"
        return f"*(__global {type}W *)(receivers{receiver} + first)"

    def source(self) -> str:
        code = self.code
        outer = self._writer(dict(zip(self.state, self.variables, strict=True)), self._width)
        for k, type in enumerate(code.state):
            outer.write(f"__global {C_TYPES[type]} *old{k} = {self._state_array(k)};{mark('state', k)}")
            outer.write(f"__global {C_TYPES[type]} *next{k} = {self._state_array(k, 'step + 1')};")
        shared = self._shared(outer)
        for expr in walk(code.roots):
            if expr.op == "fold" and expr.value.capacity <= _MOST_LISTED_TERMS:
                outer.list_common_terms(expr)
        shared += outer.take()
        writer = outer.nested()
        for k, lane_sum in enumerate(code.lane_sums):
            neuron = outer.on_vectors(1, self.varying)
            neuron.names |= {expr: f"old{number}[neuron]" for number, expr in enumerate(self.state)}
            for line in cpu_lane_sum(neuron, lane_sum, self._width, f"row_sums{k}"):
                writer.write(line)
            writer.define(lane_sum, f"row_sums{k}.vector")
        inputs = self._inputs(writer)
        for k, variable in enumerate(self.variables):
            vector = writer.type_name(code.state[k])
            writer.write(f"{vector} {variable} = {inputs[self.state[k]]};{mark('state', k)}")
        for k in range(code.receivers):
            writer.define(received := plan.received(k, self.real), inputs[received])
            writer.write(f"{self._sums(k)} = 0;")
        load, sample = writer.take(), self._samples(writer, "first + WIDTH > {0}.low && first < {0}.high")
        arrays, ahead = self._ahead(outer, writer)
        arrays += self._draw_for_folds(outer, writer)
        writer.interleave(self.step.roots)
        forms = "fired = {0}, spikes = -fired" if self.fired.type == BOOL else "spikes = {0}, fired = spikes != 0"
        writer.write(f"const intW {forms.format(writer.per_neuron(self.fired))};")
        for name, occurs in self.events.values():
            writer.write(f"const intW {name} = {writer.per_neuron(occurs)};")
        return fragment(
            "cpu_population",
            shared=shared + arrays,
            ahead=ahead,
            load=load,
            sample=sample,
            advance=self._assign(writer, self.step),
            store=self._stores(writer, set(range(len(code.state))) - self._seldom),
            **self._common_slots(outer),
        )


class GpuCase(_NeuronCase):
    """Works on neurons whose state is in registers. A work-item runs one case only, so all cases share those."""

    def __init__(self, number: int, code: plan.Code, real: Type) -> None:
        code, self.subroutines = with_subroutines(code)
        super().__init__(number, code, real)
        self._constants, taken = held_reads(code), Counter[str]()
        self._registers: dict[Expr, str] = {}
        self.declarations: list[str] = []
        for expr in (*self.state, *self._constants):
            is_own, type = expr in self.varying, C_TYPES[expr.type]
            family = f"{'own' if is_own else 'shared'}_{type}"
            name = f"{family}{taken[family]}"
            taken[family] += 1
            self._registers[expr] = f"{name}[k]" if is_own else name
            self.declarations.append(f"{type} {name}{'[PER_ITEM] = {0}' if is_own else ' = 0'};")
        self.variables = [self._registers[expr] for expr in self.state]

    def _store_sample(self, probe: int, value: str) -> str:
        return f"store_sample(ctx, probe{probe}, due{probe}, neuron, {value});"

    def _take_notes(self, notes: list[tuple[str, str]]) -> list[str]:
        lines = (
            f"if ({occurs} && write_note(ctx, &population, {k}, neuron, {value})) report_notes_full(ctx, shared);"
            for k, (occurs, value) in enumerate(notes)
        )
        return _braced(f"if (({' | '.join(occurs for occurs, _ in notes)}) && neuron < population.size)", lines)

    def _triggered(self, writer: Writer, block: plan.Block) -> list[str]:
        loop, lines = "FOR_EACH_NEURON(k, neuron, first)", self._assign(writer, block)
        if isinstance(block.trigger, plan.Period):
            return _braced(f"if (is_due(step, {block.trigger.steps})) {loop}", lines)
        return _braced(
            f"{loop} if ({'spikes' if block.trigger == plan.SPIKE else self.events[block.trigger][0]}[k])", lines
        )

    def _reset(self, writer: Writer, block: plan.Block) -> list[str]:
        return self._assign(writer, block)

    def _case(self, lines: Iterable[str]) -> str:
        return "\n    ".join([self.label, *lines, "break;"])

    def _moved(self, macro: str, expr: Expr, array: str) -> str:
        return f"{macro}(__global, {C_TYPES[expr.type]}, {self._registers[expr].removesuffix('[k]')}, {array} + first)"

    def _state_array(self, k: int, steps: str = "step") -> str:
        run = next(run for run in state_runs(self.code) if k in run)
        if k in self.code.shared or len(run) < 3:
            return super()._state_array(k, steps)
        address = f"state_in_run(ctx, {place(1 + run[0])}, {place(1 + run[1])}, {run.index(k)})"
        return f"(__global {C_TYPES[self.code.state[k]]} *){address}"

    def _stores(self, shared: bool) -> list[str]:
        return [
            self._moved("STORE", expr, self._state_array(k, "step + 1")) + mark("state", k)
            for k, expr in enumerate(self.state)
            if (k in self.code.shared) == shared
        ]

    def load(self) -> str:
        lines = [] if self.code.samples else [f"if (!KEEPS_STATE && !is_due(step, {self.code.every})) break;"]
        lines += [
            self._moved("LOAD", expr, self._state_array(k)) + mark("state", k) for k, expr in enumerate(self.state)
        ]
        for read in self._constants:
            if read.op == "own":
                lines.append(self._moved("LOAD", read, self.arrays["table", read.value][1]) + mark("table", read.value))
            else:
                lines.append(f"{self._registers[read]} = {self._scalar(read)};{mark('table', read.value)}")
        return self._case(lines)

    def store(self) -> str:
        return self._case(["if (!has_advanced) break;", *self._stores(shared=False)])

    def source(self) -> str:
        outer = self._writer(self._registers, 1)
        keys = [self._registers[read] for read in self._constants if read.type == U32 and read not in self.varying]
        for word in keys:
            outer.write(f"{word} = never_hoisted({word});")
        if keys:  # Told where runs start, the compiler sees which of their neurons share a block of random words.
            outer.write("first = never_hoisted(first) & -RUN;")
        if others := [x for x in plain_reads(self.code) if x.op == "lookup" and x not in self._registers]:
            outer.write(f"__global const uchar *scalars = table_array(ctx, {place(0)}) + never_hoisted(0);")
            outer.names |= {
                read: f"({self._scalar(read, 'scalars')})" for read in others
            }  # Loaded where they are used.
        shared = self._shared(outer)
        outer.names |= {x: f"{sum_array(self.code, k)}[neuron]" for k, x in enumerate(self.code.lane_sums)}
        writer = outer.nested()
        # All of a work-item's neighbours are loaded first, so that they wait for memory together.
        early, gather = outer.nested(), []
        for k, expr in enumerate(dict.fromkeys(x for x in self.code.gathered if x in self.varying)):
            early.write(f"gathered{k}[k] = {early.value(expr)};")
            gather.append(f"{C_TYPES[expr.type]} gathered{k}[PER_ITEM];")
            writer.names[expr] = f"gathered{k}[k]"
        gather += _braced("FOR_EACH_NEURON(k, neuron, first)", early.take()) if gather else []
        for k in range(self.code.receivers):
            type, take = (
                ("long", "take_plastic_input") if k in self.code.plastic_receivers else ("receiver", "take_input")
            )
            shared += [f"{type} sums{k}[PER_ITEM];", f"{take}(sums{k}, receivers{k} + first);"]
            writer.define(plan.received(k, self.real), f"(real)sums{k}[k]")
        load, sample = writer.take(), self._samples(writer, "neuron >= {0}.low && neuron < {0}.high")
        events = [("spikes", self.fired), *self.events.values()]
        for name, occurs in events:
            writer.write(f"{name}[k] = {writer.value(occurs)};")
        return fragment(
            "gpu_population",
            shared=shared,
            gather=gather,
            events=[f"{'bool' if occurs.type == BOOL else 'int'} {name}[PER_ITEM];" for name, occurs in events],
            load=load,
            sample=sample,
            advance=self._assign(writer, self.step),
            publish=self._stores(shared=True),
            **self._common_slots(outer),
        )
