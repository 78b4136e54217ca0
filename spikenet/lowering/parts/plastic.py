"""A projection of plastic synapses, whose code runs when a spike reaches them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ... import plan
from ...algebra.expr import Expr
from ...base.arrays import Array
from ...base.errors import FileError, InputError
from ...base.state_names import LARGEST_WEIGHT, UNTIL, compensation_of
from ...equations.synapse import BOUNDS, OUTPUT, WEIGHT, event_of, largest_of
from ...network.indexing import Members, ids_of
from ...network.network import Network
from ...network.projection import Projection
from ...network.spike_times import SpikeTimes
from ...network.synapses import SynapseValues
from ...plan import Level
from ..code.synapse_events import SynapseCodeBuilder
from ..context import BuildContext
from ..passes.levels import levels_of
from ..passes.receivers import Feed
from ..passes.weight_scale import WeightScale
from ..values.fields import Field, overlay
from ..wiring.synapse_index import IndexedSynapses, indexed_synapses
from .edges import DELAY
from .model_synapses import declared_weights, own_connectivity
from .modelled import nonfinite
from .part import Assembly, Change, Injection, Lowered, Present, Settings
from .pathway_synapses import PathwaySynapses
from .plastic_delays import (
    arriving,
    one_for_batch,
    recent_spikes,
    require_same_reads,
    spikes_in_flight,
    still_to_act,
    stored_at,
)
from .plastic_state import SynapseState
from .post_delays import are_post_pathways, post_pathways, with_new_delays


@dataclass(frozen=True, eq=False, kw_only=True)
class PlasticSynapses(PathwaySynapses):
    """A variable that decays is brought up to date only when a spike needs it, or when it is read or set."""

    synapses: IndexedSynapses
    levels: Mapping[str, Level]

    @classmethod
    def build(cls, projection: Projection, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        values, name = projection.state, projection.name
        assert isinstance(values, SynapseValues)
        if projection.has_own_edges or name not in context.shared:
            context.shared[name] = indexed_synapses(own_connectivity(projection, context), numbers, context)
        synapses: IndexedSynapses = context.shared[name]
        made = cls(
            name=name,
            context=context,
            projection=projection,
            connectivity=synapses.connectivity,
            declared=values,
            size=synapses.index.length(Level.SYNAPSE),
            state_names=values.model.changing,
            synapses=synapses,
            levels=levels_of(projection, values),
            start_weights=declared_weights(synapses, context),
        ).with_declared_constants()
        made._require_within_bounds(weights := made.start_weights.values[0], made.constants)
        return replace(made, constants={**made.constants, LARGEST_WEIGHT: made._heaviest(weights)})

    # Lowering

    @property
    def _most_inputs(self) -> Array:
        """The largest number of synapses onto one target, for all realizations or for each."""
        return np.array([self.synapses.most_inputs])

    def _scale_for(self, constants: Mapping[str, Field], output: str = OUTPUT) -> WeightScale:
        return WeightScale(self.projection, self.declared.model, constants, self._most_inputs, self.context, output)

    @cached_property
    def _scales(self) -> dict[str, WeightScale]:
        """By the targets' variable, in the order of the outputs."""
        outputs = zip(self.projection.outputs, self.declared.model.outputs, strict=True)
        return {output.variable.name: self._scale_for(self.constants, key) for output, key in outputs}

    @property
    def scale(self) -> WeightScale:
        return next(iter(self._scales.values()))

    def feeds(self) -> list[Feed]:
        target = self.projection.post.population.name
        return [
            Feed(target, inlet, exponent, exponent if self.projection.is_exact else None)
            for inlet in self._inlets
            for exponent in np.unique(self._scales[inlet.variable].exponents).tolist()
        ]

    def _builder(self, assembly: Assembly) -> SynapseCodeBuilder:
        reads = self.projection.reads.items()
        of_neurons = {key: assembly.parts[x.population.name].as_read_by_edges(x.name, assembly) for key, x in reads}
        parts = (self.declared, self.synapses.index, self.levels, self.constants, of_neurons)
        return SynapseCodeBuilder(self.projection, *parts, self.context)

    def lower(self, assembly: Assembly, now: int) -> Lowered:
        receivers = assembly.receivers[self.projection.post.population.name]
        own = {inlet: receivers[inlet] for inlet in self._inlets}
        return Lowered(self._builder(assembly).lowered(assembly.sampled.get(self.name, ()), own, self._scales))

    def _sampling(self, assembly: Assembly, expr: Expr) -> plan.PopulationPlan:
        return self._builder(assembly).sampling([expr])

    def with_constants(self, fields: Mapping[str, Field]) -> Change:
        change = super().with_constants(fields)
        assert isinstance(change.part, PlasticSynapses)
        return change._replace(redelivers=change.part.feeds() != self.feeds())

    def describe_fault(self, name: str, element: int, row: int, value: float, when: str) -> str:
        place = f"{self.projection}, synapse {self._edge_in(element)}"
        place = place if self.levels[name] == Level.SYNAPSE else str(self.projection)
        if name != WEIGHT or not any(scale.can_exceed for scale in self._scales.values()):
            return f"{nonfinite(name, value)} in {place}, {when}. Check the equations."
        limits, units = [], self.projection.post.population.units
        for variable, scale in self._scales.items():
            limit = units[variable].from_inner(scale.limits)[row % len(scale.limits)]
            limits.append(f"{limit:g}{units[variable].suffix}" + f" to {variable}" * (len(self._scales) > 1))
        parameters = " or the parameter ".join(map(largest_of, self.declared.model.outputs))
        return (
            f"{place} was to deliver more than its limit of {' or '.join(limits)}, "
            f"or its weight became NaN, {when}. If the equations are right, raise {parameters}."
        )

    # Reading and changing

    def _state(self, present: Present) -> SynapseState:
        return SynapseState(present.state, present.assembly.numbers[self.name], self.synapses.index)

    def value(self, present: Present, name: str) -> Field:
        if name in self.constants:
            return self.constants[name]
        if name in self.state_names and (name not in self.declared.model.equations.derivatives or not len(self.slots)):
            return Field.fixed(self._state(present).by_synapse(name))
        return self._evaluated(present, name) if len(self.slots) else Field.fixed(0.0)

    def _caught_up(self, present: Present) -> SynapseState:
        state = self._state(present)
        if len(self.slots):
            number, code = present.assembly.numbers[self.name], self._builder(present.assembly).catching_up()
            for each, values in zip(state.levels, present.state.evaluate(number, code), strict=True):
                state.keep(each, values)
        return state

    def _caught_up_for(self, present: Present, name: str) -> SynapseState:
        """The time since the last spike must not be lived through with a value that is set only now."""
        return (self._caught_up if name in self.declared.model.between_spikes else self._state)(present)

    @property
    def _post_labels(self) -> list[str]:
        return [label for label in self.declared.pathways if event_of(label) == "on_post"]

    @property
    def _post_pathways(self) -> Sequence[plan.PostPathway]:
        return self.synapses.index.post_pathways or [plan.PostPathway(x, np.zeros((), int)) for x in self._post_labels]

    def _delays_of(self, label: str) -> Array:
        index = self.synapses.index
        return {"on_pre": index.delays[index.axons], **{x.label: x.delays for x in self._post_pathways}}[label]

    def _with_post_delays(self, settings: Settings) -> Self:
        """A target's synapses may come to see its spikes at different times, so they share no state any more."""
        if not settings.axons:
            return self
        index = replace(self.synapses.index, post_pathways=tuple(post_pathways(self._post_labels, settings.axons)))
        levels = {name: Level.SYNAPSE if level == Level.TARGET else level for name, level in self.levels.items()}
        return replace(self, settings=settings, synapses=replace(self.synapses, index=index), levels=levels)

    def _with_delays(self, settings: Settings) -> Self:
        """Synapses that have seen different spikes may come to share an axon, so none shares its state any more."""
        if settings.delays is None:
            return self._with_lists(settings) if settings.in_flight else self
        connectivity = self.connectivity.with_delays(
            one_for_batch(self.projection, settings.delays[0]), settings.delays[1]
        )
        synapses = self.synapses.with_connectivity(connectivity)
        return replace(self, connectivity=connectivity, synapses=synapses)._with_lists(settings)

    def _with_lists(self, settings: Settings) -> Self:
        """With the spikes in flight of these settings, if any, and with no state that an axon shares."""
        levels = {name: Level.SYNAPSE if level == Level.AXON else level for name, level in self.levels.items()}
        synapses, rows = self.synapses, len(self.context.realizations)
        if settings.in_flight is not None:
            listed = spikes_in_flight(synapses.index, settings.in_flight, settings.listed_until, rows)
            synapses = replace(synapses, index=replace(synapses.index, in_flight=listed))
        return replace(self, settings=settings, synapses=synapses, levels=levels)

    def moved(self, present: Present, step: int) -> Change:
        """Lists stay, though empty, so that the code does. Earlier delays of on_post go with their spikes."""
        change = super().moved(present, step)
        part, old = change.part, change.part.settings
        assert isinstance(part, PlasticSynapses)
        if old.in_flight and (len(old.in_flight.stamps) or old.listed_until >= 0):
            nothing = old.in_flight.where(old.in_flight.stamps < 0)
            part = part._with_lists(replace(old, in_flight=nothing, listed_until=-1))
        if len(axons := {label: x for label, x in old.axons.items() if UNTIL not in label}) < len(old.axons):
            part = part._with_post_delays(replace(part.settings, axons=axons))
        if part is change.part:
            return change
        if len(axons) == len(old.axons) and not change.constants:
            return Change(part, relisted=part.synapses.index)
        return Change(part, [*change.constants, DELAY], redelivers=True)

    def injected(self, present: Present, spikes: SpikeTimes, pathway: str | None, any_at_once: bool) -> Injection:
        if event_of(self._label_to_inject(pathway)) != "on_pre":
            raise InputError(f"{self.projection} is event-driven, so spikes can be injected only into its on_pre")
        index, now, old = self.synapses.index, present.state.step, self.settings
        lists = arriving(index, ids_of(self.slots), spikes, now)
        lists = lists.plus(old.in_flight.where(old.in_flight.stamps >= now)) if old.in_flight else lists
        # Kernels count from that step in 32 bits, so it moves up to where the history ends.
        since = max(old.listed_until, now - int(index.lags.max(initial=1)) - 1)
        part = self._with_lists(replace(old, in_flight=lists, listed_until=since))
        if old.in_flight:
            return Injection(Change(part, relisted=part.synapses.index))
        state = stored_at(part.levels, self._caught_up(present))
        return Injection(Change(part, [DELAY], state, redelivers=True, replaces_state=True))

    def restored(self, settings: Settings) -> Change:
        if (lists := settings.in_flight) and (lists.neurons >= 2 * len(self.slots)).any():
            raise FileError(
                f"the checkpoint does not fit its network: it has spikes for more synapses than {self.projection}"
            )
        if settings.axons and not are_post_pathways(self._post_labels, settings.axons, len(self.slots)):
            raise FileError(f"the checkpoint does not fit its network: it has other pathways than {self.projection}")
        if self.projection.has_own_edges:  # They may have been padded for a batch with more synapses.
            constants = {
                name: x.map(lambda values: values[:, :, : self.size]) for name, x in settings.constants.items()
            }
            settings = replace(settings, constants=constants)
        change = super(PlasticSynapses, self._with_delays(settings)._with_post_delays(settings)).restored(settings)
        is_relaid = settings.delays or settings.axons or settings.in_flight
        return change._replace(constants=[*change.constants, DELAY]) if is_relaid else change

    def set(self, present: Present, key: Any, name: str, value: Any) -> Change:
        if name != DELAY and name not in self._labels:
            return super().set(present, key, name, value)
        part, delays, now = self._setting(present, DELAY, value)
        given = self.connectivity.with_delays(one_for_batch(self.projection, delays), now)
        if self._is_first(name):
            old, in_flight = self.synapses.index, self.settings.in_flight
            if now.step:  # Nothing is sent before the first run, which then needs no lists in its kernel.
                sent = still_to_act(
                    old, recent_spikes(old, present.state.recent_spikes(old.source), now.step), now.step
                )
                in_flight = sent.plus(in_flight.where(in_flight.stamps >= now.step)) if in_flight else sent
            settings = replace(part.settings, delays=(delays, now), in_flight=in_flight)
            part = self._with_delays(replace(settings, listed_until=now.step if now.step else -1))
            require_same_reads(self.projection, part.connectivity.projection)
        if of_post := {label: steps for label, steps in self._new_delays(name, given).items() if label != "on_pre"}:
            for label in (label for label, steps in of_post.items() if (steps == 0).any()):
                self._require_same_reads(label)
            axons = with_new_delays(self._post_pathways, of_post, len(self.slots), now.step)
            part = part._with_post_delays(replace(part.settings, axons=axons))
        return Change(
            part, [DELAY], stored_at(part.levels, self._caught_up(present)), redelivers=True, replaces_state=True
        )

    def with_opening_spikes(self, spikes: Mapping[str, SpikeTimes], now: int) -> Change | None:
        """Spikes that the host sends at the very step of new delays go where these synapses no longer look."""
        index, own = self.synapses.index, spikes.get(self.projection.pre.population.name)
        if own is None or not self.settings.in_flight or not index.in_flight or index.in_flight.since != now:
            return None
        sent = still_to_act(index, map(own.of_row, range(len(self.context.realizations))), now)
        part = self._with_lists(replace(self.settings, in_flight=sent.plus(self.settings.in_flight)))
        return Change(part, relisted=part.synapses.index)

    def _assign(self, present: Present, members: Members, name: str, field: Field) -> Change:
        if not len(members):
            return Change(self)
        state, new = self._caught_up_for(present, name), dict[str, Field]()
        if name in self.state_names:
            before = state.stored(name).copy()
            state.assign(
                members, name, self._as_state(name, field.values[0], before.dtype), self.declared.describe(name)
            )
            new = self._heaviest_after_set(state.stored(WEIGHT), before) if name == WEIGHT else {}
        else:
            if len(members) < len(self.slots) or (field := field.collapsed()).values.shape[2] > 1:
                field = overlay(self.constants[name], ids_of(members), self.size, field).collapsed()
            if field.values.shape[2] > 1:
                self._require_may_differ(name, field.is_timed)
            new[name] = field
        if name in (WEIGHT, *BOUNDS):
            self._require_within_bounds(state.stored(WEIGHT), {**self.constants, **new})
        return self.with_constants(new)._replace(state=state.changes)

    def _require_may_differ(self, name: str, is_timed: bool) -> None:
        what, shared = self.declared.describe(name), [x for x, level in self.levels.items() if level != Level.SYNAPSE]
        if is_timed or name in self.declared.one_for_all:
            raise InputError(f"{what} must be one value, or one series of samples, for all synapses")
        if name in self.declared.model.one_for_all:
            raise InputError(
                f"{what} cannot differ between synapses, since each target sums its drive once for all of them. "
                f"To allow it, give {name} to connect as an array, a distribution or an expression."
            )
        if reader := next((x for x in shared if name in self.declared.model.inputs_of(x)), None):
            raise InputError(
                f"{what} cannot differ between synapses, since {reader!r} is stored once for each neuron. "
                f"To allow it, give {name} to connect as an array, a distribution or an expression."
            )

    def _heaviest(self, weights: Array) -> Field:
        """From weights indexed [realization, synapse]."""
        sizes = np.maximum(abs(weights.min(axis=1, keepdims=True)), abs(weights.max(axis=1, keepdims=True)))
        return Field.fixed(sizes.astype(self.context.real).astype(float))

    def _heaviest_after_set(self, weights: Array, old: Array) -> dict[str, Field]:
        """It changes only where that moves the limit, so that writing weights back changes nothing."""
        heaviest = self._heaviest(weights)
        moves = self._scale_for({**self.constants, LARGEST_WEIGHT: heaviest}).weight_limits != self.scale.weight_limits
        moves = moves & (weights != old).any(axis=1)
        sizes = np.where(moves[:, None], heaviest.values[0], self.constants[LARGEST_WEIGHT].values[0])
        return {LARGEST_WEIGHT: Field.fixed(sizes)} if moves.any() else {}

    def normalization(self, present: Present, totals: Array) -> tuple[Change, plan.Normalization]:
        """The change that must come first, and the scaling. `totals` is indexed [realization, target]."""
        rows = len(present.context.realizations)
        low, high = (np.broadcast_to(bound, (rows, 1)) for bound in self._bounds_for(totals))
        limits = np.broadcast_to(self.scale.weight_limits[:, None], (rows, 1))
        arrays = (
            np.broadcast_to(totals, (rows, totals.shape[1])),
            low,
            high,
            np.ldexp(1.0, self.scale.bits[:, None] - np.frexp(limits)[1]),
        )
        state = self._caught_up_for(present, WEIGHT)
        numbers = {name: k for k, name in enumerate(state.levels)}
        given: Any = (array.astype(self.context.real) for array in arrays)
        return Change(self, state=state.changes), plan.Normalization(
            numbers[WEIGHT], numbers.get(compensation_of(WEIGHT)), *given
        )

    def after_normalization(self, present: Present, before: Array) -> Change:
        """Only a loose bound needs this, with the weights as they were."""
        return self.with_constants(self._heaviest_after_set(self._state(present).stored(WEIGHT), before))
