"""Writes a CPU's step of neurons and junctions, for the slots of cpu_population.cl."""

from collections.abc import Iterable
from dataclasses import replace

from .... import plan
from ....algebra.expr import Expr, walk
from ....base.arrays import BOOL, Type
from ..structs import C_TYPES
from .lane_sums import cpu_lane_sum
from .names import mark
from .neuron_cases import NeuronCase
from .shortcuts import by_turns, without_input
from .stages import repays_stages, stages_of
from .templates import braced, fragment
from .writer import Writer, widened

_MOST_LISTED_TERMS = 2048  # Their arrays lie on a thread's stack.


class CpuCase(NeuronCase):
    """Works on vectors of `width` neurons."""

    def __init__(self, number: int, code: plan.Code, real: Type, width: int, in_stages: bool, whole: plan.Code) -> None:
        wide = replace(code, blocks=tuple(block.rewritten(widened) for block in code.blocks))
        super().__init__(number, wide, real, whole)
        self._width, self.variables = width, [f"state{k}" for k in range(len(code.state))]
        self._input_tests, quiet = without_input(code) or ([], None)
        self._quiet = CpuCase(number, quiet, real, width, False, whole) if quiet else None
        in_stages = in_stages and not quiet and repays_stages(code)
        self._stages = stages_of(self.step.roots, self.varying) if in_stages else []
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
        return braced(f"if (any_lane({any_occurs}))", (f"notes_full |= {call};" for call in calls))

    def _triggered(self, writer: Writer, block: plan.Block) -> list[str]:
        if isinstance(block.trigger, plan.Period):
            return braced(f"if (is_due(step, {block.trigger.steps}))", self._assign_and_store(writer, block))
        mask = "fired" if block.trigger == plan.SPIKE else self.events[block.trigger][0]
        return braced(f"if (any_lane({mask}))", self._assign_and_store(writer, block, mask))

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
        return braced("AHEAD(4)", writer.take())

    def _draw_for_folds(self, outer: Writer, writer: Writer) -> list[str]:
        """On every fourth pass, the step's `writer` draws the words of all terms. Returns their arrays."""
        arrays = list[str]()
        for fold in (x for x in walk(self.step.roots) if x.op == "fold" and x.value.capacity <= _MOST_LISTED_TERMS):
            for own_word in (expr for expr in walk(fold.value.updates) if expr.op == "own_word"):
                quads, array = self._on_quads(outer), f"words{len(arrays)}"
                arrays.append(f"uintW {array}[{fold.value.capacity}][4];")
                quads.draw_for_terms(fold, own_word, array)
                for line in braced("if (pass % 4 == 0)", quads.take()):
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
            loops += braced("AHEAD(1)", stage.take())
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

    def _load(self, outer: Writer, writer: Writer) -> None:
        code = self.code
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

    def _last_stores(self, writer: Writer) -> list[str]:
        return self._stores(writer, set(range(len(self.code.state))) - self._seldom)

    def _shortcut(self, outer: Writer) -> list[str]:
        """Takes a vector that has no input through the shorter form of the step."""
        if (quiet := self._quiet) is None:
            return []
        tester, writer = outer.nested(), outer.on_vectors(self._width, quiet.varying)
        for expr, text in self._inputs(tester).items():
            if expr not in self.state:
                tester.define(expr, text)
        has_input = " | ".join(map(tester.value, self._input_tests))
        quiet._load(outer, writer)
        writer.interleave(quiet.step.roots)
        lines = [*quiet._assign(writer, quiet.step), *quiet._last_stores(writer), "continue;"]
        return braced(f"if (!({self._is_sampled}))", [*tester.take(), *braced(f"if (!any_lane({has_input}))", lines)])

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
        self._load(outer, writer)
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
            shortcut=self._shortcut(outer),
            load=load,
            sample=sample,
            advance=self._assign(writer, self.step),
            store=self._last_stores(writer),
            **self._common_slots(outer),
        )


def cpu_case(number: int, code: plan.Code, real: Type, width: int, in_stages: bool) -> str:
    """A case of the kernel's switch, which picks the form of the code for the present step."""
    text = ""
    for turn, form in by_turns(code):
        case = CpuCase(number, form, real, width, in_stages, code)
        test = f"if (step % {turn.period}L == {turn.remainder}L) " if turn else ""
        text += f"{'else ' * bool(text)}{test}{case.source()}"
    return f"{case.label}\n{text}break;"
