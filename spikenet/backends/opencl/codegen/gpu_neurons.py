"""Writes a GPU's step of neurons and junctions, for the slots of gpu_population.cl."""

from collections import Counter
from collections.abc import Iterable

from .... import plan
from ....algebra.expr import Expr
from ....base.arrays import BOOL, U32, Type
from ..structs import C_TYPES
from .cases import place
from .lane_sums import sum_array
from .names import mark
from .neuron_cases import NeuronCase
from .reads import held_reads, plain_reads, state_runs
from .subroutines import with_subroutines
from .templates import braced, fragment
from .writer import Writer


class GpuCase(NeuronCase):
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
        return braced(f"if (({' | '.join(occurs for occurs, _ in notes)}) && neuron < population.size)", lines)

    def _triggered(self, writer: Writer, block: plan.Block) -> list[str]:
        loop, lines = "FOR_EACH_NEURON(k, neuron, first)", self._assign(writer, block)
        if isinstance(block.trigger, plan.Period):
            return braced(f"if (is_due(step, {block.trigger.steps})) {loop}", lines)
        return braced(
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
        gather += braced("FOR_EACH_NEURON(k, neuron, first)", early.take()) if gather else []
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
