"""A population of cells."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ... import plan
from ...base.arrays import Array
from ...base.errors import InputError
from ...network.inputs import Clamp, Input
from ...network.network import Network
from ...network.population import Cells
from ...network.roles import stateful_variables, summed_variables, watched_variables
from ..code.population_io import PopulationIO
from ..context import START, BuildContext
from ..passes.stability import Demand, demands_of
from ..values.fields import Field
from .modelled import ClockDriven
from .part import Assembly, Present


@dataclass(frozen=True, eq=False, kw_only=True)
class CellsPart(ClockDriven):
    """The other parts add their inputs and currents to its step."""

    declared: Cells
    #: The variables that are summed afresh on each step, and those that edges read.
    summed: Collection[str]
    watched: Collection[str]
    read_before_reset: Sequence[str]
    inputs: Sequence[Input]
    #: For each name that plastic synapses read, their projections.
    read_by: Mapping[str, Collection[str]]

    @classmethod
    def build(cls, cells: Cells, network: Network, numbers: Mapping[str, int], context: BuildContext) -> Self:
        edges = [x for x in network.edges.values() if cells is x.pre.population or cells is x.post.population]
        inputs = [x for x in network.inputs.values() if x.target.population is cells]
        read_by, early = dict[str, set[str]](), set[str]()
        for projection in (x for x in edges if x.state and x.carries_spikes):
            for key, read in ((key, x) for key, x in projection.reads.items() if x.population is cells):
                read_by.setdefault(read.name, set()).add(projection.name)
                early |= {read.name} if projection.state and projection.state.is_read_before_reset(key) else set()
        made = cls(
            name=cells.name,
            context=context,
            declared=cells,
            size=cells.size,
            state_names=stateful_variables(edges, inputs, cells),
            summed=summed_variables(edges, cells),
            watched=watched_variables(edges, inputs, cells),
            read_before_reset=sorted(early),
            inputs=inputs,
            read_by=read_by,
        )
        return made.with_declared_constants(made.summed)

    def _start_values(self) -> dict[str, Field]:
        """What the model changes starts anew with the noise, unless a parameter follows from it."""
        cells, known = self.declared, dict[str, Field]()
        anew = set(cells.model.changing).difference(cells.evaluation_order(self.constants))
        for name in cells.evaluation_order(self.state_names):
            context = self.context.noise if name in anew else self.context
            known[name] = self._field(name, cells.values[name], range(self.size), known, context, START)
        return {name: known[name] for name in cells.units if name in self.state_names}

    def _io(self, assembly: Assembly) -> PopulationIO:
        io = PopulationIO(
            receivers=assembly.receivers[self.name],
            sampled=assembly.sampled.get(self.name, ()),
            watched=self.watched,
            read_before_reset=self.read_before_reset,
        )
        for name in assembly.acting_on[self.name]:
            assembly.parts[name].act_on(self.declared, io, assembly)
        return io

    def readers(self, constants: Collection[str]) -> set[str]:
        return {self.name}.union(*(self.read_by.get(name, ()) for name in constants))

    def as_read_by_edges(self, name: str, assembly: Assembly) -> Field | plan.Link:
        if name in self.summed:
            raise InputError(
                f"{self.declared.describe(name)} is summed afresh on each step, so a synapse cannot read it"
            )
        return super().as_read_by_edges(name, assembly)

    @property
    def _clamps(self) -> list[Input]:
        return [source for source in self.inputs if isinstance(source, Clamp)]

    def demands(self, assembly: Assembly) -> list[Demand]:
        cells = self.declared
        sides = [side for name in assembly.acting_on[self.name] for side in assembly.parts[name].coupled_sides(cells)]
        clamped = np.zeros(self.size if sides else 1, bool)
        for clamp in self._clamps if sides else ():
            clamped[clamp.target.ids] |= clamp.values.keys() == {"value"} and clamp.variable in self.watched
        driven = {*self.state_names, *self.summed, *(source.variable for source in self.inputs)}
        return demands_of(cells, cells.model.method(driven), self.constants, self.declared_values, sides, clamped)

    def settled(self, present: Present) -> dict[str, Array]:
        return self._settled(present) if self._clamps else {}

    def _place_of(self, element: int) -> str:
        return f"population {self.name!r}, neuron {element}"
