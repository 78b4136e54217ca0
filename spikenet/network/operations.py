"""The methods of `Network` for statements at a period, linked variables, custom events and normalization."""

from __future__ import annotations

import numpy as np

from ..base.clock import Clock
from ..base.errors import InputError, UnitError
from ..equations.synapse import BOUNDS
from ..equations.system import LINKED, SHARED
from ..units import ms
from ..values.aliases import Indices, PerNeuron, Time
from ..values.per_realization import PerRealization
from .indexing import indices
from .inputs import Input
from .parts import Parts, declaration
from .periodic import Normalizing, RegularStatements
from .population import EventSource, PoissonSource, Selection
from .projection import EdgeSelection, Projection
from .roles import summed_variables
from .synapses import graded_projection
from .wiring import Edges


class Operations(Parts):
    """The part of `Network` that acts on cells and weights by other means than spikes and currents."""

    clock: Clock

    @declaration
    def run_regularly(
        self,
        target: Selection | str,
        statements: str,
        every: Time | PerRealization | None = None,
        *,
        start: Time | PerRealization = 0 * ms,
        stop: Time | PerRealization | None = None,
        name: str | None = None,
    ) -> Input:
        """Run statements on some cells at a period, on the device.

        They run at the start of a step, so a sample at that time shows what they did. Several that are due together
        run in the order of their names.

        Parameters
        ----------
        target : Selection or str
            A population, a selection from one, or its name. A `(shared)` variable changes in the whole population.
        statements : str
            Assignments to the cells' variables, written as in a reset.
        every : Time or PerRealization, optional
            The period, a multiple of dt. By default it is dt.
        start, stop : Time or PerRealization, optional
            They run at `start`, `start + every`, ... before `stop`. By default, from 0 and for ever.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            A handle, whose "every", "start" and "stop" `Simulation.get` and `set` reach.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp())
        >>> stairs = net.run_regularly(cells[1:], "i_ext += i * 10*pA", every=2 * ms, start=1 * ms)
        >>> sim = sn.Simulation(net)
        >>> result = sim.run(6 * ms)
        >>> sim.get(cells, "i_ext").tolist()
        [[0.0, 30.0, 60.0]]
        """
        if isinstance(found := self.find(target), Projection | EdgeSelection):
            raise InputError(f"for statements on {found}, give its Synapse regularly= and every=")
        targets = self.select(target)
        if isinstance(targets.population, PoissonSource):
            raise InputError(
                f"the rate of {targets.population.name!r} cannot be assigned. Give it a Sampled rate, or make a "
                "population of models.Poisson().extended('rate : Hz')."
            )
        cells, name = self._cells(targets), self._new_name(name, f"regularly->{targets}")
        period = self.clock.dt * ms if every is None else every
        made = RegularStatements(name, targets, statements, period, start, stop)
        for variable in made.changes:
            self._changeable_variable(targets, variable)
        cells.model.method(made.changes)
        return self._add(self.inputs, made)

    @declaration
    def link(
        self,
        target: Selection | str,
        variable: str,
        source: Selection | str,
        source_variable: str | None = None,
        *,
        index: Indices | None = None,
        name: str | None = None,
    ) -> Projection:
        """Make a `(linked)` variable of a population stand for a variable of other cells.

        Throughout a step it has the value that the source had at the end of the last one.

        Parameters
        ----------
        target : Selection or str
            A whole population, or its name.
        variable : str
            Its variable, declared as in `x : mV (linked)`.
        source : Selection or str
            The cells that are read. Without `index` they are one cell for all the targets, or one for each.
        source_variable : str, optional
            Their variable or formula. By default it has the same name.
        index : Indices, optional
            For each target, the place of its cell within `source`.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Projection
            The link, as graded synapses of weight 1: one for each target.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 2, sn.models.LIFExp(), v=[-70, -60] * mV)
        >>> readers = net.population("readers", 3, sn.Neuron("u : mV (linked)"))
        >>> link = net.link(readers, "u", cells, "v", index=[1, 1, 0])
        >>> sn.Simulation(net).get(readers, "u").tolist()
        [[-60.0, -60.0, -70.0]]
        """
        targets, sources = self.select(target), self.select(source)
        cells = self._cells(targets)
        variable, flagged = cells.known_name(variable), cells.model.equations.flagged
        what, unit = cells.describe(variable), cells.units[variable]
        if variable not in flagged[LINKED]:
            raise InputError(f"{what} is its own; declare it as '{variable} : {unit.name} (linked)'")
        if not targets.is_whole or variable in summed_variables(self.edges.values(), cells):
            raise InputError(f"{what} can be linked only for the whole population, and only once")
        read = self._signal(sources, source_variable or variable)
        if (theirs := self._cells(sources).model.equations.units[read]).dimension != unit.dimension:
            raise UnitError(f"{what} is in {unit.name}, but {sources.population.describe(read)} is in {theirs.name}")
        if index is None and len(sources) not in (1, len(targets)):
            raise InputError(f"{what} needs 1 or {len(targets)} sources, not {len(sources)}; or else give index=")
        everyone = np.arange(len(targets))
        places = everyone % len(sources) if index is None else indices(index, len(sources), f"the index for {what}")
        if len(places) != len(targets):
            raise InputError(f"the index for {what} needs {len(targets)} entries, not {len(places)}")
        if variable in flagged[SHARED] and len(np.unique(places)) > 1:
            raise InputError(f"{what} is shared, so it can be linked only to one cell")
        cells.model.method({variable})
        name = self._new_name(name, f"{sources}.{read}->{targets}.{variable}")
        weight = 1 if theirs.name != "1" else unit.attach(unit.from_inner(np.ones(())))
        made = graded_projection(name, sources, read, targets, variable, Edges(places, everyone), weight=weight)
        return self._add(self.sums, made)

    @declaration
    def event_source(self, name: str, cells: Selection | str, event: str) -> EventSource:
        """Add a population that spikes for a custom event of some cells, so that it can be recorded and connected.

        Its neuron k spikes one step after cell k has had the event. The event's own statements are not delayed.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        cells : Selection or str
            A whole population, or its name.
        event : str
            One of the `events` of its model.

        Returns
        -------
        EventSource
            The population. The `variables` of its `record_spikes` are the cells', at the moment of the event.

        Examples
        --------
        >>> ramp = sn.Neuron("dx/dt = 1/ms : 1", events={"full": "x > 0.95"}, on_event={"full": "x = 0"})
        >>> net = sn.Network()
        >>> full = net.event_source("full", net.population("cells", 1, ramp), "full")
        >>> net.record_spikes(full)
        >>> sn.Simulation(net).run(3 * ms).spikes(full).times
        array([1.1, 2.1])
        """
        chosen = self.select(cells)
        if not chosen.is_whole:
            raise InputError(f"event source {name!r} needs a whole population, not {chosen}; select from it instead")
        return self._add(self.populations, EventSource(self._new_name(name), self._cells(chosen), event))

    @declaration
    def normalize(
        self,
        projection: Projection | str,
        total: PerNeuron,
        every: Time,
        *,
        start: Time = 0 * ms,
        stop: Time | None = None,
        name: str | None = None,
    ) -> Input:
        """Scale the weights of a plastic projection at a period, so that those of each target add up to a total.

        It does what `Simulation.normalize` does, just before the step that begins at each of those times.

        Parameters
        ----------
        projection : Projection or str
            A whole projection that was made with `synapse=`, or its name.
        total : PerNeuron
            In the weight's unit: one value, or one for each target.
        every : Time
            The period, a multiple of dt.
        start, stop : Time, optional
            It happens at `start`, `start + every`, ... before `stop`. By default, from 0 and for ever.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Input
            A handle, whose values `Simulation.get` and `set` reach by the names of these parameters.
        """
        edges = self.find(projection)
        if not isinstance(edges, Projection) or edges.name not in self.plastic:
            raise InputError(f"only a whole plastic projection, made with synapse=, can be normalized, not {edges}")
        if not edges.state or BOUNDS[0] not in edges.state.units:
            raise InputError(f"the weights of {edges} have no bounds, so they cannot be normalized; give it w_max")
        name = self._new_name(name, f"normalize->{edges.name}")
        return self._add(self.inputs, Normalizing(name, edges, total, every, start, stop))
