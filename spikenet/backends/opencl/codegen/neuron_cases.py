"""What the steps of neurons and junctions have in common on CPUs and GPUs."""

from abc import ABC, abstractmethod

from .... import plan
from ....algebra.expr import literal, walk
from ....base.arrays import BOOL, Type
from .cases import Case
from .names import mark
from .templates import braced
from .writer import Writer


class NeuronCase(Case, ABC):
    """The first block is the step. Any others follow it in their order, each at its period or on its event."""

    #: The mutable variables that hold the state.
    variables: list[str]

    def __init__(self, number: int, code: plan.Code, real: Type, whole: plan.Code | None = None) -> None:
        super().__init__(number, code, real, whole)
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

    @property
    def _is_sampled(self) -> str:
        return " || ".join(f"due{k}" for k in range(len(self.code.samples))) or "false"

    def _samples(self, writer: Writer, in_range: str) -> list[str]:
        lines = []
        for k, sample in enumerate(self.code.samples):
            inner = writer.nested()
            inner.write(self._store_sample(k, inner.per_neuron(sample)))
            lines += braced(f"if (due{k} && {in_range.format(f'probe{k}')})", inner.take())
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
        flush = later[-1:] if self.code.flushes else []
        reset = [block.trigger for block in later].index(plan.SPIKE)
        return {
            "label": self.label,
            "every": str(self.code.every),
            "probes": self._probes(),
            "is_sampled": self._is_sampled,
            "before_reset": triggered(later[:reset]),
            "reset": self._reset(outer.nested(), later[reset]),
            "after_reset": triggered(later[reset + 1 : len(later) - len(flush)]),
            "flush_subnormals": triggered(flush),
            "state_sum": " + ".join(map(as_real, self.code.checked)) or "(real)0",
        }
