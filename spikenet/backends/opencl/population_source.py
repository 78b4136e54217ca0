"""The generated part of a step kernel: each kind of population's code, for the slots of the templates."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence

from ... import plan
from ...algebra.expr import BOOL, Expr, Type, literal, walk
from .templates import fill
from .writer import C_TYPES, Writer, varying_nodes

_SUPPLIED = {plan.STEP: "step", plan.REALIZATION: "realization", plan.NEURON: "neuron"}


class _Kind(ABC):
    def __init__(self, kind: int, code: plan.Code, real: Type) -> None:
        self.kind, self.code, self.real = kind, code, real
        self.state = [plan.state(k, type) for k, type in enumerate(code.state)]
        self.fired = literal(False, BOOL) if code.fired is None else code.fired
        self.varying = varying_nodes([*code.roots, *self.state])
        #: Pointers to the tables, and the mutable variables that hold the state.
        self.tables = [f"TABLE({C_TYPES[type]}, {len(code.state) + k})" for k, type in enumerate(code.tables)]
        self.variables: list[str] = []

    @abstractmethod
    def source(self) -> str: ...

    @abstractmethod
    def _store_sample(self, probe: int, value: str) -> str: ...

    def _shared(self, writer: Writer) -> list[str]:
        """What all neurons have in common is computed once a step."""
        for k in range(len(self.code.samples)):
            writer.write(f"const Probe probe{k} = PROBE({k});")
            writer.write(f"__global real *due{k} = due_samples(probe{k}, samples, row, now);")
        for k in range(self.code.receivers):
            writer.write(
                f"RING_SPACE receiver *inlet{k} = ring + (turn + population.column + {k} * population.padded);"
            )
        for each in walk(self.code.roots):
            if each not in self.varying:
                writer.value(each)
        return writer.take()

    def _samples(self, writer: Writer, in_range: str) -> list[str]:
        lines = []
        for k, sample in enumerate(self.code.samples):
            inner = writer.nested()
            inner.write(self._store_sample(k, inner.per_neuron(sample)))
            lines += [f"if (due{k} && {in_range.format(f'probe{k}')}) {{", *(f"    {x}" for x in inner.take()), "}"]
        return lines

    def _assign(self, writer: Writer, block: Sequence[Expr], condition: str | None = None) -> list[str]:
        """All of the block is evaluated on the old state, before any of it is stored."""
        changed = [k for k, new in enumerate(block) if new is not self.state[k]]
        for k in changed:
            writer.write(f"const {writer.type_name(block[k].type)} new{k} = {writer.per_neuron(block[k])};")
        for k in changed:
            new = writer.choice(condition, block[k].type, f"new{k}", self.variables[k]) if condition else f"new{k}"
            writer.write(f"{self.variables[k]} = {new};")
        return writer.take()

    def _health(self, writer: Writer) -> str:
        def as_real(k: int) -> str:
            is_real = self.code.state[k] == self.real
            return self.variables[k] if is_real else f"convert_{writer.type_name(self.real)}({self.variables[k]})"

        return " + ".join(map(as_real, self.code.checked)) or "(real)0"


class CpuKind(_Kind):
    def __init__(self, kind: int, code: plan.Code, real: Type, width: int) -> None:
        super().__init__(kind, code, real)
        self._width, self.variables = width, [f"state{k}" for k in range(len(code.state))]

    def _store_sample(self, probe: int, value: str) -> str:
        return f"store_samples(due{probe}, tables, probe{probe}, first, {value});"

    def source(self) -> str:
        code, names = self.code, _SUPPLIED | dict(zip(self.state, self.variables, strict=True))
        outer = Writer(names, {k: f"table{k}" for k in range(len(code.tables))}, self._width, self.varying)
        for k, type in enumerate(code.tables):
            outer.write(f"__global const {C_TYPES[type]} *table{k} = {self.tables[k]};")
        for k, type in enumerate(code.state):
            outer.write(f"__global {C_TYPES[type]} *array{k} = STATE({C_TYPES[type]}, {k});")
        shared, writer = self._shared(outer), outer.nested()
        arrays = [f"*(__global {writer.type_name(type)} *)(array{k} + first)" for k, type in enumerate(code.state)]
        for variable, type, array in zip(self.variables, code.state, arrays, strict=True):
            writer.write(f"{writer.type_name(type)} {variable} = {array};")
        for k in range(code.receivers):
            sums = f"*(__global receiverW *)(inlet{k} + first)"
            writer.define(plan.received(k, self.real), f"convert_{writer.type_name(self.real)}({sums})")
            writer.write(f"{sums} = 0;")
        load, sample = writer.take(), self._samples(writer, "first + WIDTH > {0}.low && first < {0}.high")
        fired = writer.per_neuron(self.fired)
        forms = "fired = {0}, spikes = -fired" if self.fired.type == BOOL else "spikes = {0}, fired = spikes != 0"
        writer.write(f"const intW {forms.format(fired)};")
        return fill(
            "cpu_population",
            kind=str(self.kind),
            shared=shared,
            load=load,
            sample=sample,
            advance=self._assign(writer, code.advance),
            reset=self._assign(outer.nested(), code.reset, "fired"),
            tidy=self._assign(outer.nested(), code.tidy),
            store=[f"{array} = {variable};" for array, variable in zip(arrays, self.variables, strict=True)],
            health=self._health(writer),
        )


def register_residents(code: plan.Code) -> list[Expr]:
    """The constants that a GPU loads along with the state."""
    return [each for each in walk(code.roots) if each.op in ("lookup", "own") and each.args[0].op == "literal"]


class GpuKind(_Kind):
    """A work-item runs one kind only, so all kinds share one set of registers."""

    def __init__(self, kind: int, code: plan.Code, real: Type) -> None:
        super().__init__(kind, code, real)
        self._constants, taken = register_residents(code), Counter[str]()
        self._registers: dict[Expr, str] = {}
        self.declarations: list[str] = []
        for each in (*self.state, *self._constants):
            is_own, type = each in self.varying, C_TYPES[each.type]
            family = f"{'own' if is_own else 'shared'}_{type}"
            name = f"{family}{taken[family]}"
            taken[family] += 1
            self._registers[each] = f"{name}[k]" if is_own else name
            self.declarations.append(f"{type} {name}{'[PER_ITEM]' if is_own else ''};")
        self.variables = [self._registers[each] for each in self.state]

    def _store_sample(self, probe: int, value: str) -> str:
        return f"store_sample(due{probe}, tables, probe{probe}, neuron, {value});"

    def _case(self, lines: Iterable[str]) -> str:
        return "\n    ".join([f"case {self.kind}:", *lines, "break;"])

    def _moves(self, macro: str, registers: Iterable[str]) -> list[str]:
        types = [C_TYPES[type] for type in self.code.state]
        return [f"{macro}(__global, {types[k]}, STATE({types[k]}, {k}), {each})" for k, each in enumerate(registers)]

    def load(self) -> str:
        lines = self._moves("LOAD", (each.removesuffix("[k]") for each in self.variables))
        for each in self._constants:
            register, table = self._registers[each], f"{self.tables[each.value]} + {each.args[0].value}"
            if each.op == "own":
                lines.append(f"LOAD(__global, {C_TYPES[each.type]}, {table}, {register.removesuffix('[k]')})")
            else:
                lines.append(f"{register} = *({table});")
        return self._case(lines)

    def store(self) -> str:
        return self._case(self._moves("STORE", self.variables))

    def source(self) -> str:
        outer = Writer(_SUPPLIED | self._registers, dict(enumerate(self.tables)))
        shared, writer = self._shared(outer), outer.nested()
        for k in range(self.code.receivers):
            shared.append(f"TAKE_SUMS(sums{k}, inlet{k})")
            writer.define(plan.received(k, self.real), f"(real)sums{k}[k]")
        load, sample = writer.take(), self._samples(writer, "neuron >= {0}.low && neuron < {0}.high")
        writer.write(f"spikes[k] = {writer.value(self.fired)};")
        return fill(
            "gpu_population",
            kind=str(self.kind),
            shared=shared,
            spike_type="bool" if self.fired.type == BOOL else "int",
            load=load,
            sample=sample,
            advance=self._assign(writer, self.code.advance),
            reset=self._assign(outer.nested(), self.code.reset),
            tidy=self._assign(outer.nested(), self.code.tidy),
            health=self._health(writer),
        )
