"""A network with its present values, and the Plan for them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import is_not
from typing import Self

from ..base.arrays import Array
from ..base.errors import InputError
from ..network.network import Network
from ..plan import Plan, Recording, Scale, Snapshot
from ..plan.chunks import Chunk
from .context import BuildContext
from .parts.part import Assembly, Change, Lowered, Part
from .passes.receivers import Backlog, Receivers, scaled_receivers
from .passes.stability import is_met, refusal
from .passes.traces import TraceShare


def require_stable(assembly: Assembly, names: Collection[str], context: BuildContext) -> set[str]:
    """Refuses a time step that is too long for these parts, and names one that suits all.

    Returns those of them that make any demand.
    """
    parts, dt = assembly.parts, context.clock.dt
    demanding = set()
    for name in names:
        if own := parts[name].demands(assembly):
            demanding.add(name)
            if not is_met(own, dt):
                raise refusal([demand for part in parts.values() for demand in part.demands(assembly)], dt)
    return demanding


def receivers_of(parts: Mapping[str, Part], numbers: Mapping[str, int], backlog: Backlog) -> dict[str, Receivers]:
    return scaled_receivers((feed for part in parts.values() for feed in part.feeds()), numbers, backlog)


def with_helpers(assembly: Assembly, owners: Iterable[Part]) -> Assembly:
    """With the hidden populations of these parts. One that is there already keeps its number."""
    parts, numbers, counted = dict(assembly.parts), dict(assembly.numbers), set(assembly.counted)
    for owner in owners:
        counted.update(owner.newly_counted())
        for helper in owner.helpers(assembly):
            if type(parts.get(helper.name, helper)) is not type(helper):
                raise InputError(f"spikenet needs the name {helper.name!r} for itself; give that part another")
            parts[helper.name] = helper
            numbers.setdefault(helper.name, len(numbers))
    return replace(assembly, parts=parts, numbers=numbers, counted=counted)


@dataclass(frozen=True, eq=False)
class LoweredNetwork:
    """Each change gives a new one, so a change that is refused loses nothing."""

    network: Network
    context: BuildContext
    assembly: Assembly
    lowered: Mapping[str, Lowered]
    plan: Plan
    #: The traces as they were declared.
    traces: Sequence[TraceShare]
    #: The recordings of values at spikes. Each population's are the last of its notes, in this order.
    spike_values: Sequence[Recording]
    #: The parts that limit the time step, and so must be asked again when their values change.
    demanding: Collection[str]

    @property
    def parts(self) -> Mapping[str, Part]:
        return self.assembly.parts

    def start(self) -> Snapshot:
        return Snapshot(0, [self.parts[each.name].start_state(each) for each in self.plan.populations])

    def as_declared(self, chunk: Chunk) -> Chunk:
        """With the traces that were declared, in the place of the Plan's."""
        if not self.traces:
            return chunk
        traces = [x.samples(self.plan.traces[x.number], chunk.traces[x.number], chunk.steps) for x in self.traces]
        return replace(chunk, traces=traces)

    def renumbered(self, realizations: Array) -> Self:
        """The same values and wiring, with the random numbers of other realizations from now on."""
        context = replace(self.context, realizations=realizations)
        return replace(self, context=context, plan=replace(self.plan, realizations=realizations))

    def changed(self, changes: Sequence[Change], now: int, backlog: Backlog | None = None) -> Self:
        """A change that redelivers needs the `backlog`: the exponents of the input that is on its way."""
        parts = {**self.parts, **{change.part.name: change.part for change in changes}}
        assembly = replace(self.assembly, parts=parts)
        stale = {name for change in changes if change.constants for name in change.part.readers(change.constants)}
        require_stable(assembly, [name for name in stale if name in self.demanding], self.context)
        if backlog is None:
            quick = self._with_new_tables(changes[0], stale) if len(changes) == 1 else {}
            for name, index in ((x.part.name, x.relisted) for x in changes if x.relisted):
                quick[name] = Lowered(replace(self.lowered[name].population, synapses=index))
            return self.relowered(assembly, stale - quick.keys(), now, ready=quick)
        assembly = with_helpers(assembly, (change.part for change in changes if change.has_new_helpers))
        stale |= {name for name, part in assembly.parts.items() if part is not parts.get(name)}
        stale |= {name for name in assembly.counted if name not in self.assembly.counted}
        receivers = receivers_of(assembly.parts, assembly.numbers, backlog)
        stale |= {name for name, own in assembly.receivers.items() if own != receivers[name]}
        if renumbered := {name for name, own in assembly.receivers.items() if own.keys() != receivers[name].keys()}:
            # Plastic synapses have the numbers of their receivers in their code.
            stale |= {name for name, part in parts.items() if any(x.population in renumbered for x in part.feeds())}
        return self.relowered(replace(assembly, receivers=receivers), stale, now, redelivers=True)

    def _with_new_tables(self, change: Change, stale: Collection[str]) -> dict[str, Lowered]:
        """For a constant that only fills tables of the part's own, no code need be written again."""
        part, names = change.part, list(change.constants)
        if set(stale) != {part.name} or len(names) != 1 or not (old := self.lowered[part.name]).binder:
            return {}
        binder = old.binder.with_value(names[0], part.constants[names[0]])
        return {part.name: Lowered(replace(old.population, tables=tuple(binder.tables)), binder)} if binder else {}

    def relowered(
        self,
        assembly: Assembly,
        names: Collection[str],
        now: int,
        redelivers: bool = False,
        ready: Mapping[str, Lowered] | None = None,
    ) -> Self:
        """With these populations lowered afresh from the assembly, and those that are `ready` taken as they are."""
        kept = {**self.lowered, **(ready or {})}
        lowered = {x: assembly.parts[x].lower(assembly, now) if x in names else kept[x] for x in assembly.numbers}
        new, populations = self.plan, tuple(each.population for each in lowered.values())
        if len(populations) != len(new.populations) or any(map(is_not, populations, new.populations)):
            new = replace(new, populations=populations)
        if redelivers:
            scales = {
                receiver: Scale(assembly.parts[name].describe(inlet.variable), exponent)
                for name, receivers in assembly.receivers.items()
                for inlet, (receiver, exponent) in receivers.items()
            }
            fanouts = tuple(fanout for part in assembly.parts.values() for fanout in part.fanouts(assembly))
            new = replace(new, receivers=scales, fanouts=fanouts)
        return replace(self, assembly=assembly, lowered=lowered, plan=new)
