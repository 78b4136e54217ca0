"""The methods of `Simulation` that read and change its state between two runs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal, Self, overload

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError, NumericalError
from ..base.quantities import MILLISECOND, whole_number
from ..lowering.parts.edges import EdgesPart
from ..lowering.parts.part import Present
from ..lowering.wiring.space import positions_of
from ..network.connections import Connections
from ..network.network import Network
from ..network.parts import Part
from ..network.population import Selection, SpikeSource
from ..network.projection import EdgeSelection, Projection
from ..network.regions import for_each_population, region_holding
from ..network.tissue import Region, holder_of
from ..recordings.catalog import realization_row
from ..recordings.failures import Failure
from ..values.aliases import Indices, PerNeuron, PerSynapse, Quantity, Time, Times, Values
from ..values.per_realization import PerRealization
from . import access
from .division_state import DivisionState
from .extending import carry_over
from .loaded_division import LoadedDivision
from .runner import Runner


class BetweenRuns:
    """The part of `Simulation` that reads and changes its state."""

    network: Network
    realizations: Array
    noise_seed: int
    _runner: Runner[Any] | None

    @property
    def _idle(self) -> Runner[Any]:
        if self._runner is None:
            raise InputError("this simulation was closed")
        if self._runner.is_running:
            raise InputError("this simulation is running; read or change it between two calls of run or stream")
        return self._runner

    @property
    def _level(self) -> Runner[Any]:
        runner = self._idle
        runner.require_unpaused()
        if runner.furthest > runner.step:
            time = self.network.clock.time(runner.furthest)
            raise InputError(f"the last run stopped with some of it at {time:g} ms; run on before changing anything")
        return runner

    @property
    def _loaded(self) -> LoadedDivision:
        return self._idle.divisions.loaded

    @property
    def t(self) -> Time:
        """The time at which the next run starts, as a quantity in ms."""
        return MILLISECOND.attach(self.network.clock.time(self._idle.step))

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The realizations that have turned NaN or infinite so far, with `on_failure="continue"`."""
        return self._idle.divisions.failures()

    def positions(self, neurons: Selection | str) -> Array:
        """Return where some neurons are, as `Network.place` gave or drew it.

        Parameters
        ----------
        neurons : Selection or str
            A population, a selection from one, or its name.

        Returns
        -------
        ndarray
            Positions in µm, indexed [neuron, axis].
        """
        return positions_of(self.network.select(neurons), self._loaded.lowered.context)

    @overload
    def get(self, part: Part | Region | str, name: str, *, units: Literal[False] = False) -> Array: ...

    @overload
    def get(self, part: Part | Region | str, name: str, *, units: Literal[True]) -> Quantity: ...

    @overload
    def get(self, part: Part | Region | str, name: str, *, units: bool) -> Array | Quantity: ...

    def get(self, part: Part | Region | str, name: str, *, units: bool = False) -> Array | Quantity:
        """Read the present values of a variable, formula, parameter or rate.

        Parameters
        ----------
        part : Part or Region or str
            A population, tissue, projection, sum, coupling or input, a selection from one, or its name.
        name : str
            What to read. A projection has "weight", "delay" and the names of its synapse.
        units : bool, default False
            Whether to return a quantity instead of plain numbers.

        Returns
        -------
        ndarray or Quantity
            Values in their declared unit, indexed [realization, neuron]; for edges [realization, edge], in the order of
            `connections`. A realization that has failed has NaN.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> sn.Simulation(net).get(cells, "v").tolist()
        [[-65.0, -65.0, -65.0]]
        """
        found, divisions = self._found(part), self._idle.divisions
        if region := region_holding(found, name):
            values, unit = access.get_of_region(divisions, self.realizations, region, name)
        else:
            values, unit = access.get(divisions, self.realizations, holder_of(found, name)[0], name)
        return unit.attach(values) if units else values

    def _found(self, part: Part | Region | str) -> Any:
        if not isinstance(part, Region):
            return self.network.find(part)
        return replace(part, selections=tuple(map(self.network.select, part.selections)))

    def set(self, part: Part | Region | str, name: str, value: PerNeuron | PerSynapse) -> None:
        """Change a variable, parameter, rate, weight or delay between two runs.

        Spikes that are already on their way keep the weights and delays that they were sent with. A synapse with a
        model works out what to deliver when the spike arrives, and so from its present weight.

        Parameters
        ----------
        part : Part or Region or str
            A population, tissue, projection, sum, coupling or input, a selection from one, or its name.
        name : str
            What to change. Of a projection without a synapse model, only "weight" and "delay" can be set. The delay
            of a pathway called nmda is "nmda.delay".
        value : PerNeuron or PerSynapse
            Anything that could be declared for it, or an array indexed [realization, neuron] as from `get`, with its
            unit. A distribution is drawn afresh, and a `Sampled` series starts now.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> sim = sn.Simulation(net)
        >>> sim.set(cells[:2], "v", -55 * mV)
        >>> sim.get(cells, "v").tolist()
        [[-55.0, -55.0, -65.0]]
        """
        runner, found = self._level, self._found(part)
        if region_holding(found, name):
            before = runner.divisions.states(), runner.catalog
            try:
                for_each_population(lambda cells, own: self.set(cells, name, own), found, value)
            except BaseException:  # If one population refuses, none changes.
                runner.divisions.take(before[0])
                runner.catalog = before[1]
                raise
            return
        holder, value = holder_of(found, name, value)
        sweep = access.set(runner.divisions, runner.catalog, holder, name, value)
        timings = access.timings_after(runner.divisions, runner.catalog, holder, name, runner.step)
        if sweep is not runner.catalog.sweep or timings is not runner.catalog.timings:
            runner.catalog = replace(runner.catalog, sweep=sweep, timings=timings)

    def normalize(self, projection: Part | str, total: Values | PerRealization) -> None:
        """Scale the weights of a plastic projection so that those of each target add up to a total.

        They are then clipped to their bounds, so a sum can fall short. The weights stay on the device, unless
        the synapses are clock-driven.

        Parameters
        ----------
        projection : Projection or str
            A whole projection that was made with `synapse=`, or its name.
        total : Values or PerRealization
            In the weight's unit: one value, or an array indexed [target] or [realization, target].
        """
        access.normalize(self._level.divisions, self.realizations, self.network.find(projection), total)

    def seek(self, t: Time, *, noise_seed: int | None = None) -> None:
        """Put the clock at an earlier or later time, without simulating anything.

        All variables, and all that was set, keep their values. All spikes on their way are dropped, and so are those
        that were injected. Whatever follows the time goes by the new clock: `t`, noise, recordings, periods, inputs and
        `Sampled` series. A spike source will send its declared spikes after `t` and, if `t` is 0, those at 0.

        Parameters
        ----------
        t : Time
            The time at which the next run starts. It is rounded to the nearest step.
        noise_seed : int, optional
            A new seed for the noise from now on, which changes no variable. By default it stays, and so the same
            stretch of time gets the same noise again.

        Examples
        --------
        >>> net = sn.Network()
        >>> cue = net.spike_source("cue", 1, ids=0, times=[1, 3] * ms)
        >>> net.record_spikes(cue)
        >>> sim = sn.Simulation(net)
        >>> sim.run(5 * ms).spikes(cue).times
        array([1., 3.])
        >>> sim.seek(2 * ms)
        >>> again = sim.run(3 * ms)
        >>> again.start, again.spikes(cue).times
        (2.0, array([3.]))
        """
        runner, step = self._level, self.network.clock.step_at(t, "the time to seek")
        noise_seed = self.noise_seed if noise_seed is None else whole_number(noise_seed, "noise_seed", 0, 2**128)
        runner.seek(step, noise_seed)
        self.noise_seed = noise_seed

    def inject(
        self,
        source: Selection | Projection | str,
        ids: Indices | PerRealization,
        times: Times | PerRealization,
        *,
        pathway: str | None = None,
    ) -> None:
        """Add spikes to a spike source, or put spikes on their way to single synapses of a projection.

        They are the same in all realizations, or with `PerRealization` a list for each. They add to those there are.
        A static synapse delivers the weight that it has now, and one with a model runs its statements on arrival.

        Parameters
        ----------
        source : Selection or Projection or str
            What `Network.spike_source` returned or a selection from it, a whole projection, or the name of either.
        ids : Indices or PerRealization
            For each spike, its neuron's index within `source`, or its synapse's in the order of `connections`. A single
            one stands for all the spikes.
        times : Times or PerRealization
            For each spike, its time since the start of the simulation, and not before `t`. A single one stands for all.
            For a synapse it is the time of arrival, whatever the delay; the next step consumes an arrival at `t`.
        pathway : str, optional
            Whose statements the spikes run, such as "post" or "nmda". By default, the synapses' only `on_pre`.
            Event-driven synapses take spikes only for `on_pre`.

        Examples
        --------
        >>> net = sn.Network()
        >>> cue = net.spike_source("cue", 2)
        >>> net.record_spikes(cue)
        >>> sim = sn.Simulation(net)
        >>> sim.inject(cue, ids=[0, 1], times=sim.t + 2 * ms)
        >>> sim.run(5 * ms).spikes(cue).times
        array([2., 2.])

        >>> net = sn.Network()
        >>> cells = net.population("cells", 2, sn.Neuron("total : 1"))
        >>> pairs = net.connect(net.spike_source("cue", 2), cells, "total", sn.OneToOne(), weight=[3, 5])
        >>> sim = sn.Simulation(net)
        >>> sim.inject(pairs, ids=[0, 1, 1], times=[1, 1, 4] * ms)
        >>> result = sim.run(2 * ms)
        >>> sim.get(cells, "total").tolist()
        [[3.0, 5.0]]
        """
        runner = self._level
        if isinstance(source, Projection | EdgeSelection) or (isinstance(source, str) and source in self.network.edges):
            if not isinstance(found := self.network.find(source), Projection):
                raise InputError(f"spikes are injected into a whole projection, not {found}; ids pick its synapses")
            access.inject(runner.divisions, self.realizations, found, ids, times, pathway)
            return
        chosen = self.network.select(source)
        if pathway is not None:
            raise InputError(f"only a projection has pathways, not {chosen}")
        if not isinstance(chosen.population, SpikeSource):
            raise InputError(f"population {chosen.population.name!r} is not a spike source")
        spikes = chosen.population.spikes_of(self.realizations, chosen.population.checked_spikes(ids, times, chosen))
        if np.count_nonzero(spikes.stamps < runner.step):
            earliest = self.network.clock.time(int(spikes.stamps.min()))
            raise InputError(f"a spike for {chosen} at {earliest:g} ms is in the past; the time is {self.t:~}")
        name = chosen.population.name
        runner.divisions.change(lambda rows, division: division.inject(name, spikes.take(slice(rows.start, rows.stop))))

    def extend(self, network: Network) -> None:
        """Go on from the present state with a network that has more parts, or other recordings.

        The parts that were there keep their variables, all that was set, and their spikes on the way. New ones begin
        with their declared values, and their times count from 0 as all others do. New synapses with a model may get
        spikes that their sources have sent within one delay before.

        Parameters
        ----------
        network : Network
            It has all the present parts, under their names and with their sizes. Projections, sums and couplings must
            be declared as they were. A cell model can gain variables. Parameters of cells and inputs take their newly
            declared values, unless they were set. A spike source keeps the spikes that it had, whatever is declared
            now; add others with `inject`. If the network is refused, nothing has changed.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 2, sn.models.LIFExp(), i_ext=500 * pA)
        >>> sim = sn.Simulation(net)
        >>> settling = sim.run(10 * ms)
        >>> net.record_spikes(cells)
        >>> sim.extend(net)
        >>> sim.run(10 * ms).spikes(cells).times
        array([13.9, 13.9])
        """
        runner = self._level
        if runner.failure:
            raise NumericalError(f"this simulation cannot go on: {runner.failure}")
        old = [division.state() for _, division in runner.divisions.each()]
        runner.divisions.take(old)
        runner.divisions.release()  # The device need not hold both.
        grown = self._of_larger(network, [DivisionState(each.realizations, each.origins) for each in old])
        grown.seek(self.t)
        carry_over(old, grown._idle.divisions)
        grown._idle.catalog = replace(grown._idle.catalog, timings=runner.catalog.timings)
        grown._idle.leftover = runner.leftover
        vars(self).update(vars(grown))

    def _of_larger(self, network: Network, states: list[DivisionState]) -> Self:
        """A new simulation with the same options and seeds."""
        raise NotImplementedError

    def connections(self, edges: Projection | str, realization: int | None = None) -> Connections:
        """List the edges of a projection, sum or coupling, as they were drawn.

        Parameters
        ----------
        edges : Projection or str
            What `Network.connect`, `sum` or `couple` returned, or its name.
        realization : int, optional
            The number of the realization. By default it is the first.

        Returns
        -------
        Connections
            Each edge's two ends, present weight and delay. Those given as `Edges` keep their order.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> chain = net.connect(cells[:2], cells[1:], "i_e", sn.OneToOne(), weight=50 * pA, delay=1 * ms)
        >>> made = sn.Simulation(net).connections(chain)
        >>> made.pre_ids.tolist(), made.post_ids.tolist(), made.delay.tolist()
        ([0, 1], [1, 2], [1.0, 1.0])
        """
        part, present, row = self._edges(edges, realization)
        return part.connections(present, row)

    def count(self, edges: Projection | str, realization: int | None = None) -> int:
        """Count the edges of a projection, sum or coupling, without fetching them.

        Parameters
        ----------
        edges : Projection or str
            What `Network.connect`, `sum` or `couple` returned, or its name.
        realization : int, optional
            The number of the realization. By default it is the first.

        Returns
        -------
        int
            The number of edges that `connections` would list.
        """
        part, present, row = self._edges(edges, realization)
        return part.count(present, row)

    def _edges(self, edges: Projection | str, realization: int | None) -> tuple[EdgesPart, Present, int]:
        found = self.network.find(edges)
        if not isinstance(found, Projection):
            raise InputError(f"only a whole projection, sum or coupling has connections, not {found}")
        row, division = self._idle.divisions.holding(realization_row(self.realizations, realization))
        part = division.lowered.parts[found.name]
        assert isinstance(part, EdgesPart)
        return part, division.present, row
