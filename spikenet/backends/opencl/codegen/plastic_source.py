"""The generated part of kernels/learning.cl: each kind of plastic synapse's code, for the slots of the templates."""

from collections.abc import Callable, Iterable, Mapping

from .... import plan
from ....algebra.expr import Expr, walk
from ....base.arrays import BOOL, I64, Type
from ....base.levels import Level
from ..memory.records import record_type
from .population_source import Kind
from .templates import fill, indented
from .writer import C_TYPES, Writer

_NAMES = {plan.STEP: "when", plan.SOURCE: "(int)source", plan.TARGET: "(int)target_id", plan.REPEAT: "(int)repeat"}
_INDICES = {Level.SYNAPSE: "neuron", Level.AXON: "axon", Level.TARGET: "target_id"}
_LOCATORS = {Level.AXON: "IN_ROW", Level.TARGET: "IN_COLUMN"}
#: Writes what is done with a synapse's new values, given their names.
_Effects = Callable[[list[str]], list[str]]


class PlasticKind(Kind):
    def __init__(self, kind: int, code: plan.Code, real: Type, width: int) -> None:
        """`width` is that of a CPU's vectors, or 1."""
        super().__init__(kind, code, real)
        self._width = width
        self._levels, (self._delivery,) = code.levels, code.on(plan.PRE).reduces
        del self.arrays["totals", None]
        self._outer = self._writer(_NAMES, 1)
        for level in Level:
            self._declare_records(level)
        for each in walk(code.roots):
            if each.op == "lookup" and each.value in self.singles:
                self._outer.define(each, f"BRIEFED({C_TYPES[each.type]}, {self.singles[each.value]})")

    def _declare_records(self, level: Level) -> None:
        record, name = record_type(self.code, level), level.name.lower()
        numbers = [int(each) for each in record.names or ()]
        fields = " ".join(f"{C_TYPES[self.code.state[k]]} s{k};" for k in numbers)
        if numbers:
            alignment = min(record.itemsize & -record.itemsize, 16)
            self._outer.write(f"typedef struct __attribute__((aligned({alignment}))) {{ {fields} }} {name}_record;")
            self._outer.write(f"__global {name}_record *{name}_records = RECORDS({name}_record, {int(level)});")

    def _field(self, k: int) -> str:
        return f"{self._levels[k].name.lower()}_records[{_INDICES[self._levels[k]]}].s{k}"

    def _loaded(self, writer: Writer, roots: Iterable[Expr], levels: Iterable[Level], constant: bool = True) -> None:
        read = set(walk(roots)) - writer.names.keys()
        for level in levels:
            numbers = [k for k, each in enumerate(self.state) if each in read and self._levels[k] == level]
            fields, name = [self._field(k) for k in numbers], level.name.lower()
            # A GPU's cache serves one scattered load a cycle, however wide.
            if self._width == 1 and len(numbers) > 1 and record_type(self.code, level).itemsize == 16:
                whole = f"((__global const uint4 *){name}_records)[{_INDICES[level]}]"
                writer.write(f"const union {{ uint4 whole; {name}_record at; }} {name}_copy = {{{whole}}};")
                fields = [f"{name}_copy.at.s{k}" for k in numbers]
            for k, field in zip(numbers, fields, strict=True):
                writer.names[self.state[k]] = f"state{k}"
                writer.write(f"{'const ' * constant}{C_TYPES[self.code.state[k]]} state{k} = {field};")

    def _stores(self, values: Mapping[int, str]) -> list[str]:
        stores = [f"{self._field(k)} = {value};" for k, value in values.items()]
        return stores + [f"sick |= !IS_FINITE({values[k]});" for k in values if k in self.code.checked]

    def _event(self, block: plan.Block, level: Level, amount: Expr | None = None) -> list[list[str]]:
        """The lines that load the axon or target, change its synapses, advance it, and store it."""
        own, of_synapse = (self.code.changes(block, each) for each in (level, Level.SYNAPSE))
        roots = [*of_synapse.values(), *([] if amount is None else [amount])]
        outer = self._outer.nested()
        self._loaded(outer, [*roots, *own.values(), *(self.state[k] for k in own)], [level], constant=False)
        load, after = outer.take(), outer.nested()

        def effects(values: list[str]) -> list[str]:
            delivery = [] if amount is None else [f"DELIVER(inlet + target_id, (receiver){values[-1]} * factor);"]
            return delivery + self._stores(dict(zip(of_synapse, values, strict=False)))

        loop = (self._in_batches if self._width > 1 else self._by_lanes)(outer, level, roots, effects) if roots else []
        for k, new in own.items():
            after.write(f"const {C_TYPES[new.type]} new{k} = {after.value(new)};")
        advance = [*after.take(), *(f"state{k} = new{k};" for k in own)]
        return [load, loop, advance, self._stores({k: f"state{k}" for k in own})]

    def _by_lanes(self, outer: Writer, level: Level, roots: list[Expr], effects: _Effects) -> list[str]:
        inner = outer.nested()
        self._loaded(inner, roots, Level)
        last = effects([inner.value(each) for each in roots])
        body = indented([f"{_LOCATORS[level]}(c)", *inner.take(), *last])
        return ["IN_ORDER for (uint c = first + lane; c < end; c += lanes) {", *body, "}"]

    def _gathered(self, roots: list[Expr], level: Level) -> tuple[set[Expr], list[Expr]]:
        """The nodes that differ between synapses, and those best fetched one by one: loads and 64-bit times."""
        other_end = plan.TARGET if level == Level.AXON else plan.SOURCE
        singly = {other_end, *(each for each, stored in zip(self.state, self._levels, strict=True) if stored != level)}
        varying, nodes = set(singly), walk(roots)
        for each in nodes:
            args = [arg for arg in each.args if arg in varying]
            varying |= {each} if args or each.op == "own" else set()
            is_time = each.type != BOOL and any(arg.type == I64 for arg in args) and singly.issuperset(args)
            singly |= {each} if is_time or (each in varying and each.op in ("own", "lookup", "peer")) else set()
        needed = set(walk(roots, singly))
        return varying, [each for each in nodes if each in singly and each in needed]

    def _in_batches(self, outer: Writer, level: Level, roots: list[Expr], effects: _Effects) -> list[str]:
        varying, gathered = self._gathered(roots, level)
        gather, compute = outer.nested(), outer.on_vectors(self._width, varying)
        self._loaded(gather, roots, Level)
        for k, each in enumerate(gathered):
            gather.write(f"in{k}.at[j] = {gather.value(each)};")
            compute.names[each] = f"in{k}.whole[j]"
        compute.interleave(roots)
        for k, each in enumerate(roots):
            compute.write(f"out{k}.whole[j] = {compute.per_neuron(each)};")
        arrays = {f"{side}{k}": x for side, some in (("in", gathered), ("out", roots)) for k, x in enumerate(some)}
        return fill(
            "plastic_batches",
            arrays=[
                f"union {{ {compute.type_name(x.type)} whole[BATCH / WIDTH]; {C_TYPES[x.type]} at[BATCH]; }} {name};"
                for name, x in arrays.items()
            ],
            locate=_LOCATORS[level],
            look_ahead="FETCH(synapse_records + column[base + j + LOOK_AHEAD].x);" * (level == Level.TARGET),
            gather=gather.take(),
            compute=compute.take(),
            scatter=effects([f"out{k}.at[j]" for k in range(len(roots))]),
        ).splitlines()

    def _columns(self, block: plan.Block) -> str:
        slots = ("load_target", "synapses", "advance_target", "store_target")
        return fill("plastic_columns", **dict(zip(slots, self._event(block, Level.TARGET), strict=True)))

    def does(self, block: plan.Block) -> bool:
        return bool(block.writes)

    def _sample(self, number: int, sample: Expr) -> list[str]:
        writer = self._outer.nested()
        writer.write("const uint4 entry = WORDS(uint4, 0)[k];")
        writer.write("const uint neuron = entry.x, axon = entry.y, target_id = entry.z;")
        self._loaded(writer, [sample], Level)
        writer.write(f"due{number}[entry.w] = {writer.value(sample)};")
        bound = f"contacts[plastic.sampled + {number} * (CONTACTS.parts + 1) + part"
        loop = f"if (due{number}) for (uint k = {bound}] + ME, end = {bound} + 1]; k < end; k += CREW) {{"
        return [loop, *indented(writer.take()), "}"]

    def source(self) -> str:
        code, common = self.code, self._common_slots()
        late, early = map(self._outer.value, self._delivery.factors)
        shared = self._outer.take()
        axons = "axon_records, sizeof(axon_record)" if Level.AXON in self._levels else "state, 0"
        slots = ("load_axon", "on_pre", "advance_axon", "store_axon")
        return fill(
            "plastic_kind",
            kind=common["kind"],
            probes=common["probes"],
            shared=shared,
            records=f"(__global uchar *)synapse_records, sizeof(synapse_record), (__global uchar *){axons}",
            late_factor=late,
            early_factor=early,
            **dict(zip(slots, self._event(code.on(plan.PRE), Level.AXON, self._delivery.amount), strict=True)),
            has_on_post=str(int(self.does(code.on(plan.POST)))),
            on_post=self._columns(code.on(plan.POST)),
            has_on_modulator=str(int(self.does(code.on(plan.MODULATOR)))),
            on_modulator=self._columns(code.on(plan.MODULATOR)),
            samples=[line for k, each in enumerate(self.code.samples) for line in self._sample(k, each)],
        )

    @property
    def events(self) -> dict[str, bool]:
        """Which it has any use for, in their order."""
        code = self.code
        return {
            "LATE": self._delivery.receivers[0] is not None,
            "POST": self.does(code.on(plan.POST)),
            "MODULATOR": self.does(code.on(plan.MODULATOR)),
            "SAMPLES": bool(self.code.samples),
            "EARLY": self._delivery.receivers[1] is not None,
        }


def learning_source(kinds: list[PlasticKind]) -> str:
    events = [f"ACT({name})" for name in kinds[0].events if any(each.events[name] for each in kinds)]
    return fill("memory") + fill("learning", kinds=[each.source() for each in kinds], events=events)
