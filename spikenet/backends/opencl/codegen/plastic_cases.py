"""Writes what events do to plastic synapses, for the slots of learning.cl and the plastic_*.cl files."""

from collections.abc import Callable, Iterable, Mapping

from .... import plan
from ....algebra.expr import Expr, walk
from ....base.arrays import BOOL, I64, Type
from ....plan.levels import Level
from .. import structs
from ..structs import C_TYPES, record_type
from .cases import Case, place
from .names import mark
from .templates import fill, fragment, indented
from .writer import Writer

_NAMES = {plan.STEP: "when", plan.SOURCE: "(int)source", plan.TARGET: "(int)target_id", plan.REPEAT: "(int)repeat"}
_INDICES = {Level.SYNAPSE: "neuron", Level.AXON: "axon", Level.TARGET: "target_id"}
#: Each finds a synapse and its other end, from an entry of an axon's row or of a target's column.
_LOCATORS = {
    Level.AXON: "const uint neuron = {0}, target_id = index[plastic->targets + neuron];",
    Level.TARGET: "const uint neuron = column[{0}].x, axon = column[{0}].y, source = rows[axon].y;",
}
_IS_LISTED = "when - delay <= *(__global const long *)(index + plastic->in_flight)"
#: Writes what is done with a synapse's new values, given their names.
_Effects = Callable[[list[str]], list[str]]


def _varying(roots: list[Expr], leaves: set[Expr]) -> tuple[set[Expr], list[Expr]]:
    """The nodes that differ with the `leaves`, and those best fetched one by one: loads and 64-bit times."""
    one_by_one, varying, nodes = set(leaves), set(leaves), walk(roots)
    for expr in nodes:
        args = [arg for arg in expr.args if arg in varying]
        varying |= {expr} if args or expr.op == "own" else set()
        is_time = expr.type != BOOL and any(arg.type == I64 for arg in args) and one_by_one.issuperset(args)
        one_by_one |= {expr} if is_time or (expr in varying and expr.op in ("own", "lookup", "peer")) else set()
    needed = set(walk(roots, one_by_one))
    return varying, [expr for expr in nodes if expr in one_by_one and expr in needed]


class PlasticCase(Case):
    """Writes one plastic projection's code."""

    def __init__(self, number: int, code: plan.Code, real: Type, width: int) -> None:
        """`width` is that of a CPU's vectors, or 1."""
        super().__init__(number, code, real)
        self._width = width
        self._levels, self._deliveries = code.levels, code.on(plan.PRE).reduces
        stored_by_axons = (x for x, level in zip(self.state, code.levels, strict=True) if level == Level.AXON)
        self._of_axons = {plan.SOURCE, *stored_by_axons}
        self._outer = self._writer(_NAMES, 1)
        for level in Level:
            self._declare_records(level)
        for expr in walk(code.roots):
            if expr.op == "lookup" and expr.value in self.scalars:
                address = f"plastic_scalars(ctx, number, {place(0)}) + {self.scalars[expr.value]}"
                self._outer.define(expr, f"*(HEADER_SPACE const {C_TYPES[expr.type]} *)({address})")

    def _declare_records(self, level: Level) -> None:
        record, name = record_type(self.code, level), level.name.lower()
        numbers = [int(field) for field in record.names or ()]
        fields = " ".join(f"{C_TYPES[self.code.state[k]]} s{k};" for k in numbers)
        if numbers:
            alignment = min(record.itemsize & -record.itemsize, 16)
            self._outer.write(f"typedef struct __attribute__((aligned({alignment}))) {{ {fields} }} {name}_record;")
            address = (
                f"plastic_records(ctx, number, {int(level)}, population.first_place + plastic->records[{int(level)}])"
            )
            self._outer.write(f"__global {name}_record *{name}_records = (__global {name}_record *){address};")

    def _field(self, k: int) -> str:
        return f"{self._levels[k].name.lower()}_records[{_INDICES[self._levels[k]]}].s{k}"

    def _loaded(self, writer: Writer, roots: Iterable[Expr], levels: Iterable[Level], constant: bool = True) -> None:
        read = set(walk(roots)) - writer.names.keys()
        for level in levels:
            numbers = [k for k, expr in enumerate(self.state) if expr in read and self._levels[k] == level]
            fields, name = [self._field(k) for k in numbers], level.name.lower()
            # A GPU's cache serves one scattered load a cycle, however wide.
            if self._width == 1 and len(numbers) > 1 and record_type(self.code, level).itemsize == 16:
                whole = f"((__global const uint4 *){name}_records)[{_INDICES[level]}]"
                writer.write(f"const union {{ uint4 whole; {name}_record at; }} {name}_copy = {{{whole}}};")
                fields = [f"{name}_copy.at.s{k}" for k in numbers]
            for k, field in zip(numbers, fields, strict=True):
                writer.names[self.state[k]] = f"state{k}"
                writer.write(
                    f"{'const ' * constant}{C_TYPES[self.code.state[k]]} state{k} = {field};{mark('state', k)}"
                )

    def _stores(self, values: Mapping[int, str]) -> list[str]:
        stores = [f"{self._field(k)} = {value};{mark('state', k)}" for k, value in values.items()]
        return stores + [f"nonfinite |= !IS_FINITE({values[k]});" for k in values if k in self.code.checked]

    def _of_synapses(self, block: plan.Block) -> tuple[list[Expr], _Effects]:
        """What the block computes for each synapse, and what it does with that."""
        changes = self.code.changes(block, Level.SYNAPSE)

        def effects(values: list[str]) -> list[str]:
            deliveries = [
                f"deposit_long(receivers{k or ''} + target_id, {amount} * factor{k or ''});"
                for k, amount in enumerate(values[len(changes) :])
            ]
            return deliveries + self._stores(dict(zip(changes, values, strict=False)))

        return [*changes.values(), *(each.amount for each in block.reduces)], effects

    def _event(self, block: plan.Block, level: Level) -> list[list[str]]:
        """The lines that load the axon or target, change its synapses, advance it, and store it."""
        own, (roots, effects) = self.code.changes(block, level), self._of_synapses(block)
        outer = self._outer.nested()
        self._loaded(outer, [*roots, *own.values(), *(self.state[k] for k in own)], [level], constant=False)
        load = outer.take()
        loop = (self._on_cpu if self._width > 1 else self._by_lanes)(outer, level, roots, effects) if roots else []
        after = outer.nested()
        for k, new in own.items():
            after.write(f"const {C_TYPES[new.type]} new{k} = {after.value(new)};")
        advance = [*after.take(), *(f"state{k} = new{k};" for k in own)]
        return [load, loop, advance, self._stores({k: f"state{k}" for k in own})]

    def _arrivals_on_cpu(self, block: plan.Block) -> dict[str, list[str]]:
        """The slots of cpu_arrivals.cl, where all that depends on the axon alone is computed for many rows at once."""
        own, (roots, effects) = self.code.changes(block, Level.AXON), self._of_synapses(block)
        of_synapses, _ = _varying(roots, self._of_others(Level.AXON))
        of_axons, _ = _varying(roots, self._of_axons)
        read = [*roots, *(arg for expr in walk(roots) if expr in of_synapses for arg in expr.args)]
        handed_on = [expr for expr in dict.fromkeys(read) if expr in of_axons and expr not in of_synapses]
        outputs = [*own.values(), *handed_on]
        slots = self._on_vectors(self._outer, outputs, self._of_axons, "axon_", "4 * BATCH")
        values = [f"axon_out{k}.at[taken]" for k in range(len(outputs))]
        row = self._outer.nested()
        for expr, value in zip(handed_on, values[len(own) :], strict=True):
            row.define(expr, f"{value} != 0" if expr.type == BOOL else value)
        start = [*row.take(), *self._stores(dict(zip(own, values, strict=False)))]
        return slots | {"on_pre": start + self._on_cpu(row, Level.AXON, roots, effects)}

    def _by_lanes(self, outer: Writer, level: Level, roots: list[Expr], effects: _Effects) -> list[str]:
        inner = outer.nested()
        self._loaded(inner, roots, Level)
        last = effects([inner.value(expr) for expr in roots])
        body = indented([_LOCATORS[level].format("c"), *inner.take(), *last])
        start, stride = ("first", "1") if self._width > 1 else ("first + team.lane", "team.lanes")
        return [f"IN_ORDER for (uint c = {start}; c < end; c += {stride}) {{", *body, "}"]

    def _on_cpu(self, outer: Writer, level: Level, roots: list[Expr], effects: _Effects) -> list[str]:
        """What the synapses have in common comes first, and serves their axon or target too."""
        varying, _ = _varying(roots, self._of_others(level))
        outer.interleave(expr for expr in walk(roots, outer.names) if expr not in varying)
        common, batches = outer.take(), self._in_batches(outer, level, roots, effects)
        if level == Level.TARGET:
            return common + batches
        # A row with one of many delays is often too short to repay a vector.
        singly = self._by_lanes(outer, level, roots, effects)
        return [*common, "if (end - first < 4) {", *indented(singly), "} else {", *indented(batches), "}"]

    def _of_others(self, level: Level) -> set[Expr]:
        """The state and the neurons in which the synapses of one axon or target differ."""
        other_end = plan.TARGET if level == Level.AXON else plan.SOURCE
        return {other_end, *(expr for expr, stored in zip(self.state, self._levels, strict=True) if stored != level)}

    def _on_vectors(
        self, outer: Writer, roots: list[Expr], leaves: set[Expr], prefix: str = "", length: str = "BATCH"
    ) -> dict[str, list[str]]:
        """The slots that compute `roots` into the arrays `out0` and so on, for elements that differ in `leaves`."""
        varying, gathered = _varying(roots, leaves)
        gather, compute = outer.nested(), outer.on_vectors(self._width, varying)
        self._loaded(gather, gathered, Level)
        for k, expr in enumerate(gathered):
            gather.write(f"{prefix}in{k}.at[j] = {gather.value(expr)};")
            compute.names[expr] = f"{prefix}in{k}.whole[j]"
        compute.interleave(roots)
        for k, expr in enumerate(roots):
            compute.write(f"{prefix}out{k}.whole[j] = {compute.per_neuron(expr)};")
        arrays = [
            f"union {{ {compute.type_name(x.type)} whole[{length} / WIDTH]; {C_TYPES[x.type]} at[{length}]; }}"
            f" {prefix}{side}{k};"
            for side, some in (("in", gathered), ("out", roots))
            for k, x in enumerate(some)
        ]
        return {"arrays": arrays, "gather": gather.take(), "compute": compute.take()}

    def _in_batches(self, outer: Writer, level: Level, roots: list[Expr], effects: _Effects) -> list[str]:
        # Without AVX-512, a vector becomes longs only lane by lane, and through a call.
        casts = [
            "(long)" * (x.op == "cast" and x.type == I64 and x.args[0].type == self.real and x not in outer.names)
            for x in roots
        ]
        roots = [expr.args[0] if cast else expr for expr, cast in zip(roots, casts, strict=True)]
        return fragment(
            "plastic_batches",
            **self._on_vectors(outer, roots, self._of_others(level)),
            locate=_LOCATORS[level].format("base + j"),
            look_ahead="fetch_early(synapse_records + column[base + j + LOOK_AHEAD].x);" * (level == Level.TARGET),
            scatter=effects([f"{cast}out{k}.at[j]" for k, cast in enumerate(casts)]),
        ).splitlines()

    def _columns(self, block: plan.Block, is_own: str = "true") -> str:
        slots = ("load_target", "synapses", "advance_target", "store_target")
        test = self._outer.nested()
        if block.condition is not None:
            self._loaded(test, [block.condition], [Level.TARGET])
            test.write(f"if (!{test.value(block.condition)}) continue;")
        return fragment(
            "plastic_columns",
            is_own=is_own,
            test=["{", *indented(test.take()), "}"] * (block.condition is not None),
            changes_target=str(int(bool(self.code.changes(block, Level.TARGET)))),
            **dict(zip(slots, self._event(block, Level.TARGET), strict=True)),
        )

    def _delayed(self, number: int, block: plan.Block) -> str:
        columns = self._columns(block, "owner_of(ctx, history, target_id) == part")
        return fragment("plastic_delayed", number=str(number), columns=columns)

    def _regular(self, block: plan.Block) -> str:
        if not block.writes or block.condition is None:
            return ""
        test = self._outer.nested()
        test.write(f"const bool is_due = {test.value(block.condition)};")
        load, synapses, _, _ = self._event(block, Level.AXON)
        reads_axons = not self._of_axons.isdisjoint(walk(block.roots))
        return fragment(
            "plastic_regular", test=test.take(), reads_axons=str(int(reads_axons)), load_axon=load, synapses=synapses
        )

    def _targets(self, block: plan.Block) -> str:
        load, _, advance, store = self._event(block, Level.TARGET)
        return fragment("plastic_targets", load_target=load, advance_target=advance, store_target=store)

    def _sample(self, number: int, sample: Expr) -> list[str]:
        writer = self._outer.nested()
        writer.write("const uint4 entry = ((__global const uint4 *)index)[k];")
        writer.write("const uint neuron = entry.x, axon = entry.y, target_id = entry.z;")
        self._loaded(writer, [sample], Level)
        writer.write(f"due{number}[entry.w] = {writer.value(sample)};")
        bound = f"index[plastic->sampled + {number} * (header_of(ctx)->layout.parts + 1) + part"
        loop = f"if (due{number}) for (uint k = {bound}] + crew_id(), end = {bound} + 1]; k < end; k += CREW) {{"
        return [loop, *indented(writer.take()), "}"]

    def source(self) -> str:
        code = self.code
        (late, early), *others = (map(self._outer.value, each.factors) for each in self._deliveries)
        further = []
        for k, factors in enumerate(others, 1):
            column = f"index[plastic->further_columns + {2 * k - 2} + is_early]"
            further.append(f"RING_SPACE long *receivers{k} = plastic_sums(ctx, {column});")
            further.append(f"const long factor{k} = !is_early ? {' : '.join(factors)};")
        shared = self._outer.take()
        axons = "axon_records, sizeof(axon_record)" if Level.AXON in self._levels else "ctx->state, 0"
        slots = ("load_axon", "on_pre", "advance_axon", "store_axon")
        on_pre = dict(zip(slots, self._event(code.on(plan.PRE), Level.AXON), strict=True))
        in_flight = fragment(
            "plastic_in_flight", late_factor=late, early_factor=early, further_outputs=further, **on_pre
        )
        arrivals = fragment(
            "cpu_arrivals" if self._width > 1 else "gpu_arrivals",
            records=f"(__global uchar *)synapse_records, sizeof(synapse_record), (__global uchar *){axons}",
            is_listed=_IS_LISTED if code.has_spikes_in_flight else "0",
            **(self._arrivals_on_cpu(code.on(plan.PRE)) if self._width > 1 else on_pre),
        )
        return fragment(
            "plastic_projection",
            label=self.label,
            probes=self._probes(),
            shared=shared,
            late_factor=late,
            early_factor=early,
            arrivals=arrivals,
            in_flight=in_flight if code.has_spikes_in_flight else "",
            further_outputs=further,
            has_on_post=str(int(bool(code.on(plan.POST).writes))),
            on_post=self._columns(code.on(plan.POST)),
            delayed_post=[self._delayed(k, block) for k, block in enumerate(code.delayed_post)],
            has_on_modulator=str(int(bool(code.on(plan.MODULATOR).writes))),
            on_modulator=self._columns(code.on(plan.MODULATOR)),
            regular=self._regular(code.on(plan.REGULAR)),
            has_sums=str(int(bool(code.on(plan.ACCUMULATE).writes))),
            catch_up=self._columns(code.on(plan.CATCH_UP)),
            accumulate=self._targets(code.on(plan.ACCUMULATE)),
            samples=[line for k, expr in enumerate(self.code.samples) for line in self._sample(k, expr)],
        )

    def events(self, pathways: int) -> dict[str, bool]:
        """Whether it has a use for each event of learning.cl, in their order, with so many of DELAYED_POST."""
        code = self.code
        return {
            "LATE_IN_FLIGHT": code.has_spikes_in_flight and self._deliveries[0].receivers[0] is not None,
            "LATE": self._deliveries[0].receivers[0] is not None,
            "POST": bool(code.on(plan.POST).writes),
            **{f"DELAYED_POST + {k}": k < len(code.delayed_post) for k in range(pathways)},
            "MODULATOR": bool(code.on(plan.MODULATOR).writes),
            "REGULAR": bool(code.on(plan.REGULAR).writes),
            "SAMPLES": bool(self.code.samples),
            "CATCH_UP": bool(code.on(plan.CATCH_UP).writes),
            "ACCUMULATE": bool(code.on(plan.ACCUMULATE).writes),
            "EARLY_IN_FLIGHT": code.has_spikes_in_flight and self._deliveries[0].receivers[1] is not None,
            "EARLY": self._deliveries[0].receivers[1] is not None,
        }


def learning_source(cases: list[PlasticCase]) -> str:
    uses = [case.events(max(len(each.code.delayed_post) for each in cases)) for case in cases]
    events = [f"ACT(ctx, {name}, served, nonfinite);" for name in uses[0] if any(use[name] for use in uses)]
    projections = [case.source() for case in cases]
    history = fill("spike_history", structs=structs.declarations(structs.OF_LEARNING))
    return history + "\n" + fill("learning", calendar=fill("calendar"), projections=projections, events=events)
