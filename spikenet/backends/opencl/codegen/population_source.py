"""The generated part of a step kernel: each kind of population's code, for the slots of the templates."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from .... import plan
from ....algebra.expr import Expr, literal, walk
from ....base.arrays import BOOL, U32, Type
from .reads import plain_reads, single_values
from .templates import fill, indented
from .writer import C_TYPES, Writer, varying_nodes, widened

_SUPPLIED = {plan.STEP: "step", plan.REALIZATION: "realization", plan.NEURON: "neuron"}


class Kind:
    def __init__(self, kind: int, code: plan.Code, real: Type) -> None:
        self.kind, self.code, self.real = kind, code, real
        self.state = [plan.state(k, type) for k, type in enumerate(code.state)]
        self.fired = literal(False, BOOL) if code.fired is None else code.fired
        self.advance, self.reset = code.on(plan.Period(code.every)), code.on(plan.SPIKE)
        self.flush = code.on(plan.Period(code.every * plan.FLUSH_EVERY))
        self.varying = varying_nodes([*code.roots, *self.state])
        self.singles = single_values(code)
        first_link = 1 + len(code.state) + len(code.tables)
        #: For each array that the code reads, its type and where it is.
        self.arrays: dict[tuple[str, int | None], tuple[str, str]] = {
            ("totals", None): ("real", "(totals + row * launch.totals)")
        }
        for k, type in enumerate(code.tables):
            if k not in self.singles:
                self.arrays["table", k] = (C_TYPES[type], f"TABLE({C_TYPES[type]}, {1 + len(code.state) + k})")
        for k, every in enumerate(code.links):
            self.arrays["link", k] = ("real", f"HALF(real, {first_link + k}, {every}, step)")
        #: The mutable variables that hold the state.
        self.variables: list[str] = []

    def _single(self, each: Expr) -> str:
        return f"SINGLE({C_TYPES[each.type]}, {self.singles[each.value]})"

    def _state_array(self, k: int, steps: str = "step") -> str:
        type = C_TYPES[self.code.state[k]]
        return (
            f"HALF({type}, {1 + k}, {self.code.every}, {steps})" if k in self.code.shared else f"STATE({type}, {1 + k})"
        )

    def _common_slots(self) -> dict[str, str | list[str]]:
        probes = []
        for k in range(len(self.code.samples)):
            probes.append(f"const Probe probe{k} = PROBE({k});")
            probes.append(f"__global real *due{k} = due_samples(probe{k}, samples, row, now);")
        is_sampled = " || ".join(f"due{k}" for k in range(len(self.code.samples))) or "false"
        return {"kind": str(self.kind), "every": str(self.code.every), "probes": probes, "is_sampled": is_sampled}

    def _writer(self, names: Mapping[Expr, str], width: int) -> Writer:
        pointers = {key: f"{key[0]}{'_here' if key[1] is None else key[1]}" for key in self.arrays}
        writer = Writer(_SUPPLIED | dict(names), pointers, width, self.varying)
        for key, (type, place) in self.arrays.items():
            writer.write(f"__global const {type} *{pointers[key]} = {place};")
        return writer


class _NeuronKind(Kind, ABC):
    @abstractmethod
    def _store_sample(self, probe: int, value: str) -> str: ...

    def _shared(self, writer: Writer) -> list[str]:
        """What all neurons have in common is computed once a step."""
        for k in range(self.code.receivers):
            writer.write(
                f"RING_SPACE receiver *inlet{k} = ring + (turn + population.column + {k} * population.padded);"
            )
        for each in walk(self.code.roots, writer.names):
            if each.op == "lookup" and each.value in self.singles and each not in writer.names:
                writer.define(each, self._single(each))
            elif each not in self.varying:
                writer.value(each)
        return writer.take()

    def _samples(self, writer: Writer, in_range: str) -> list[str]:
        lines = []
        for k, sample in enumerate(self.code.samples):
            inner = writer.nested()
            inner.write(self._store_sample(k, inner.per_neuron(sample)))
            lines += [f"if (due{k} && {in_range.format(f'probe{k}')}) {{", *indented(inner.take()), "}"]
        return lines

    def _assign(self, writer: Writer, block: plan.Block, condition: str | None = None) -> list[str]:
        """All of the block is evaluated on the old state, before any of it is stored."""
        for k, value in block.writes:
            writer.write(f"const {writer.type_name(value.type)} new{k} = {writer.per_neuron(value)};")
        for k, value in block.writes:
            new = writer.choice(condition, value.type, f"new{k}", self.variables[k]) if condition else f"new{k}"
            writer.write(f"{self.variables[k]} = {new};")
        return writer.take()

    def _health(self, writer: Writer) -> str:
        def as_real(k: int) -> str:
            is_real = self.code.state[k] == self.real
            return self.variables[k] if is_real else f"convert_{writer.type_name(self.real)}({self.variables[k]})"

        return " + ".join(map(as_real, self.code.checked)) or "(real)0"


def _widened(block: plan.Block) -> plan.Block:
    writes = tuple(write._replace(value=widened(write.value)) for write in block.writes)
    return replace(block, writes=writes, emits=tuple(x._replace(occurs=widened(x.occurs)) for x in block.emits))


class CpuKind(_NeuronKind):
    def __init__(self, kind: int, code: plan.Code, real: Type, width: int) -> None:
        super().__init__(kind, replace(code, blocks=tuple(map(_widened, code.blocks))), real)
        self._width, self.variables = width, [f"state{k}" for k in range(len(code.state))]

    def _store_sample(self, probe: int, value: str) -> str:
        return f"store_samples(due{probe}, tables, probe{probe}, first, {value});"

    def _deal(self, writer: Writer, dealt: Expr, hands: str) -> list[str]:
        """With a lane for every fourth neuron, one vector of Philox blocks serves four passes."""
        writer.define(plan.NEURON, "(uint)first + 4 * LANE_NUMBERS")
        writer.interleave(dealt.args)
        words = [f"{writer.per_neuron(word)}.s{lane:x}" for lane in range(self._width) for word in dealt.args]
        for k in range(4):
            writer.write(f"{hands}[{k}] = (uintW)({', '.join(words[k * self._width : (k + 1) * self._width])});")
        return writer.take()

    def source(self) -> str:
        code = self.code
        outer = self._writer(dict(zip(self.state, self.variables, strict=True)), self._width)
        for k, type in enumerate(code.state):
            pointers = f"*old{k} = {self._state_array(k)}, *next{k} = {self._state_array(k, 'step + 1')}"
            outer.write(f"__global {C_TYPES[type]} {pointers};")
        shared, writer = self._shared(outer), outer.nested()
        arrays, stored = (
            [f"*(__global {writer.type_name(type)} *)({when}{k} + first)" for k, type in enumerate(code.state)]
            for when in ("old", "next")
        )
        for variable, type, array in zip(self.variables, code.state, arrays, strict=True):
            writer.write(f"{writer.type_name(type)} {variable} = {array};")
        for k in range(code.receivers):
            sums = f"*(__global receiverW *)(inlet{k} + first)"
            writer.define(plan.received(k, self.real), f"convert_{writer.type_name(self.real)}({sums})")
            writer.write(f"{sums} = 0;")
        load, sample = writer.take(), self._samples(writer, "first + WIDTH > {0}.low && first < {0}.high")
        dealing = []
        for k, each in enumerate(x for x in walk(self.advance.roots) if x.op == "dealt"):
            shared.append(f"uintW hands{k}[4];")
            dealing += self._deal(outer.nested(), each, f"hands{k}")
            writer.define(each, f"hands{k}[pass % 4]")
        writer.interleave(self.advance.roots)
        fired = writer.per_neuron(self.fired)
        forms = "fired = {0}, spikes = -fired" if self.fired.type == BOOL else "spikes = {0}, fired = spikes != 0"
        writer.write(f"const intW {forms.format(fired)};")
        return fill(
            "cpu_population",
            **self._common_slots(),
            shared=shared,
            load=load,
            sample=sample,
            deal=dealing,
            advance=self._assign(writer, self.advance),
            reset=self._assign(outer.nested(), self.reset, "fired"),
            tidy=self._assign(outer.nested(), self.flush),
            store=[f"{array} = {variable};" for array, variable in zip(stored, self.variables, strict=True)],
            health=self._health(writer),
        )


class GpuKind(_NeuronKind):
    """A work-item runs one kind only, so all kinds share one set of registers."""

    def __init__(self, kind: int, code: plan.Code, real: Type) -> None:
        super().__init__(kind, code, real)
        self._constants, taken = plain_reads(code), Counter[str]()
        self._registers: dict[Expr, str] = {}
        self.declarations: list[str] = []
        for each in (*self.state, *self._constants):
            is_own, type = each in self.varying, C_TYPES[each.type]
            family = f"{'own' if is_own else 'shared'}_{type}"
            name = f"{family}{taken[family]}"
            taken[family] += 1
            self._registers[each] = f"{name}[k]" if is_own else name
            self.declarations.append(f"{type} {name}{'[PER_ITEM] = {0}' if is_own else ' = 0'};")
        self.variables = [self._registers[each] for each in self.state]

    def _store_sample(self, probe: int, value: str) -> str:
        return f"store_sample(due{probe}, tables, probe{probe}, neuron, {value});"

    def _case(self, lines: Iterable[str]) -> str:
        return "\n    ".join([f"case {self.kind}:", *lines, "break;"])

    def _stores(self, shared: bool) -> list[str]:
        return [
            f"STORE(__global, {C_TYPES[type]}, {self._state_array(k, 'step + 1')}, {self.variables[k]})"
            for k, type in enumerate(self.code.state)
            if (k in self.code.shared) == shared
        ]

    def load(self) -> str:
        code = self.code
        lines = [] if code.samples else [f"if (!KEEPS_STATE && !IS_DUE({code.every})) break;"]
        for k, type in enumerate(code.state):
            lines.append(
                f"LOAD(__global, {C_TYPES[type]}, {self._state_array(k)}, {self.variables[k].removesuffix('[k]')})"
            )
        for each in self._constants:
            register = self._registers[each].removesuffix("[k]")
            if each.op == "own":
                lines.append(f"LOAD(__global, {C_TYPES[each.type]}, {self.arrays['table', each.value][1]}, {register})")
            else:
                lines.append(f"{register} = {self._single(each)};")
        return self._case(lines)

    def store(self) -> str:
        return self._case(["if (!has_advanced) break;", *self._stores(shared=False)])

    def source(self) -> str:
        outer = self._writer(self._registers, 1)
        if keys := [self._registers[each] for each in self._constants if each.type == U32 and each not in self.varying]:
            outer.write(" ".join(f"NEVER_HOIST({word})" for word in ("first", *keys)))
        shared, writer = self._shared(outer), outer.nested()
        # All of a work-item's neighbours are loaded first, so that they wait for memory together.
        early, gather = outer.nested(), []
        for k, each in enumerate(dict.fromkeys(x for x in self.code.gathered if x in self.varying)):
            early.write(f"gathered{k}[k] = {early.value(each)};")
            gather.append(f"{C_TYPES[each.type]} gathered{k}[PER_ITEM];")
            writer.names[each] = f"gathered{k}[k]"
        gather += ["EACH_NEURON {", *indented(early.take()), "}"] if gather else []
        for k in range(self.code.receivers):
            shared.append(f"TAKE_SUMS(sums{k}, inlet{k})")
            writer.define(plan.received(k, self.real), f"(real)sums{k}[k]")
        load, sample = writer.take(), self._samples(writer, "neuron >= {0}.low && neuron < {0}.high")
        writer.write(f"spikes[k] = {writer.value(self.fired)};")
        return fill(
            "gpu_population",
            **self._common_slots(),
            shared=shared,
            gather=gather,
            spike_type="bool" if self.fired.type == BOOL else "int",
            load=load,
            sample=sample,
            advance=self._assign(writer, self.advance),
            reset=self._assign(outer.nested(), self.reset),
            tidy=self._assign(outer.nested(), self.flush),
            publish=self._stores(shared=True),
            health=self._health(writer),
        )
