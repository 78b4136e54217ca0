"""The state in an engine, as the lowered parts read it."""

from ..backends.engine import Engine
from ..backends.reference.engine import sample_now, sample_synapses
from ..base.arrays import Array, Type
from ..plan import Level, PopulationPlan, Receiver, Recipe


class StateView:
    """A `plan.StateReader`. The reference evaluates code for it, whatever the engine."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def step(self) -> int:
        return self._engine.step

    def types(self, population: int) -> dict[str, Type]:
        own = self._engine.plan.populations[population]
        return dict(zip(own.state_names, own.code.state, strict=True))

    def levels(self, population: int) -> dict[str, Level]:
        own = self._engine.plan.populations[population]
        return dict(zip(own.state_names, own.code.levels, strict=True))

    def read(self, population: int, name: str) -> Array:
        return self._engine.read(population, self._engine.plan.populations[population].state_names.index(name))

    def evaluate(self, population: int, code: PopulationPlan) -> list[Array]:
        return (sample_synapses if code.synapses else sample_now)(self._engine, population, code)

    def count(self, recipe: Recipe) -> int:
        return self._engine.sampling.count(recipe)

    def pending(self) -> dict[Receiver, Array]:
        return dict(self._engine.snapshot().pending)

    def recent_spikes(self, population: int) -> Array:
        return self._engine.spike_history()[population]
