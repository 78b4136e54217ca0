"""The network: the one object through which everything is declared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from ..base.clock import Clock
from ..base.errors import InputError, UnknownNameError, suggestion
from ..base.markup import as_html
from ..base.quantities import MILLISECOND, scalar, shown
from ..equations.junction import Junction
from ..equations.neuron import Neuron
from ..equations.synapse import Synapse
from ..units import ms, um
from ..values.aliases import Indices, Parameter, PerNeuron, PerSynapse, Time, Times, Values
from ..values.per_realization import PerRealization
from .junctions import Side, junction_projection
from .lattice import Lattice
from .monodomain import Tissues
from .operations import Operations
from .parts import declaration
from .placement import Placement
from .population import Cells, PoissonSource, Population, Selection, SpikeSource
from .projection import Projection
from .random_sources import RandomSources
from .stimuli import Stimuli
from .synapses import SynapseValues, graded_projection, plastic_projection, static_projection
from .third_end import Third
from .tissue_recording import TissueRecorders
from .wiring import SparseMatrix, Wiring


class Network(RandomSources, Stimuli, Operations, TissueRecorders, Tissues):
    """A description of populations, their connections, their inputs and what to record.

    It only describes; a `Simulation` runs it. A part's name works wherever the part does, and `net["name"]` finds it.

    Parameters
    ----------
    dt : Time, default 0.1 * ms
        The time step.

    Attributes
    ----------
    populations, projections, sums, couplings, inputs, tissues : dict
        The parts that were declared, by name.

    Examples
    --------
    >>> net = sn.Network(dt=0.1 * ms)
    >>> cells = net.population("cells", 100, sn.models.LIFConductance())
    >>> drive = net.poisson_input(cells, "g_e", rate=900 * Hz, weight=1 * nS)
    >>> loop = net.connect(cells, cells, "g_i", sn.FixedProbability(0.1), weight=5 * nS)
    >>> net.record_spikes(cells)
    >>> net
    <Network of cells (100); 1 projections>
    """

    def __init__(self, dt: Time = 0.1 * ms) -> None:
        step = scalar(dt, MILLISECOND, "dt")
        if step <= 0:
            raise InputError(f"dt must be positive, not {shown(dt)}")
        self.clock = Clock(step)
        super().__init__()

    @property
    def dt(self) -> Time:
        """The time step, as a quantity in ms."""
        return self.clock.dt * ms

    @declaration
    def population(self, name: str, size: int, model: Neuron, /, **values: PerNeuron | str) -> Cells:
        """Add a population of neurons that share one model.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        size : int
            The number of neurons.
        model : Neuron
            The cell model, such as `models.LIFExp()`.
        **values : PerNeuron or str
            Start values and parameters, in place of the model's. Text is an expression that is evaluated once. Only
            what the model does not change can be `Sampled`.

        Returns
        -------
        Cells
            The population. `cells[:10]`, `cells[[4, 2]]` and `cells[mask]` select some of its neurons.

        Examples
        --------
        >>> net = sn.Network()
        >>> net.population("cells", 80, sn.models.LIFExp(), v="e_l + rand()*10*mV", tau_m=sn.Normal(10 * ms, 1 * ms))
        <Cells cells: 80 neurons>
        """
        if not isinstance(model, Neuron):
            hint = " Call it, with ()." if callable(model) else ""
            raise InputError(f"the model of population {name!r} must be a Neuron, not {shown(model)}.{hint}")
        return self._add(self.populations, Cells(self._new_name(name), size, self.clock, model, values))

    @declaration
    def spike_source(
        self,
        name: str,
        size: int,
        ids: Indices | PerRealization | None = None,
        times: Times | PerRealization | None = None,
    ) -> SpikeSource:
        """Add a population that spikes at given times. `Simulation.inject` can add more later.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        size : int
            The number of neurons.
        ids : Indices or PerRealization, optional
            For each spike, its neuron. A single one stands for all the spikes.
        times : Times or PerRealization, optional
            For each spike, its time, which is rounded to the nearest step. A single one stands for all.

        Returns
        -------
        SpikeSource
            The population. Its spikes are the same in all realizations, unless `PerRealization` gives each a list.

        Examples
        --------
        >>> cue = sn.Network().spike_source("cue", 2, ids=[0, 1, 0], times=[1, 5, 20] * ms)
        >>> ids, times = sn.PerRealization([[0, 1], [], [1]]), sn.PerRealization([[1, 5] * ms, [], [2] * ms])
        >>> three_trials = sn.Network().spike_source("cue", 2, ids, times)
        """
        if ids is None and times is None:
            ids = times = ()
        elif ids is None or times is None:
            raise InputError(f"spike source {name!r} needs both ids and times, or neither")
        return self._add(self.populations, SpikeSource(self._new_name(name), size, self.clock, ids, times))

    @declaration
    def poisson_source(self, name: str, size: int, rate: PerNeuron) -> PoissonSource:
        """Add a population whose neurons spike at random, independently of each other.

        Parameters
        ----------
        name : str
            A name that no other part of the network has.
        size : int
            The number of neurons.
        rate : PerNeuron
            Each neuron's mean rate, in a unit like Hz.

        Returns
        -------
        PoissonSource
            The population. At a high rate, a neuron can spike several times in a step.
        """
        return self._add(self.populations, PoissonSource(self._new_name(name), size, self.clock, rate))

    @declaration
    def place(
        self,
        population: Population | str,
        positions: Values | Lattice | None = None,
        *,
        box: Values | None = None,
        periodic: bool | Sequence[bool] = False,
    ) -> None:
        """Give a population positions, for wiring, weights and delays that depend on distance.

        Parameters
        ----------
        population : Population or str
            A whole population, or its name. It can be placed only once.
        positions : Values or Lattice, optional
            Lengths indexed [neuron, axis], with 1 to 3 axes; or a `Lattice` with a spacing, which brings its own box
            and edges. By default they are drawn evenly within `box`.
        box : Values, optional
            The length of each side of the space.
        periodic : bool or Sequence[bool], default False
            Whether distances wrap round at the sides of the box, for all axes or for each.
        """
        chosen = self.select(population)
        what = f"population {chosen.population.name!r}"
        if isinstance(positions, Lattice):
            if positions.spacings is None:
                raise InputError(f"the Lattice of {what} needs a spacing")
            box, periodic = positions.extent * positions.spacings * um, positions.periodic
            positions = positions.positions.reshape(len(periodic), -1).T * positions.spacings * um
        placement, earlier = Placement.of(len(chosen), positions, box, periodic, what), chosen.population.placement
        if not chosen.is_whole or (earlier and not all(map(np.array_equal, astuple(earlier), astuple(placement)))):
            raise InputError(f"{what} can be placed only as a whole, and only once")
        chosen.population.place(placement)
        self._journal.note(chosen.population)

    @declaration
    def connect(
        self,
        pre: Selection | str,
        post: Selection | str,
        variable: str,
        wiring: Wiring | str | Projection | SparseMatrix,
        *,
        weight: PerSynapse | None = None,
        delay: PerSynapse | Mapping[str, PerSynapse] | None = None,
        self_connections: bool = True,
        shared: bool = True,
        exact: bool = False,
        name: str | None = None,
        synapse: Synapse | None = None,
        modulator: Selection | str | None = None,
        third: Selection | str | None = None,
        third_index: PerSynapse | None = None,
        **values: Parameter | str,
    ) -> Projection:
        """Add synapses, through which each spike of a source adds a weight to a variable of its targets.

        Parameters
        ----------
        pre, post : Selection or str
            The sources and the targets: each a population, a selection from one, or its name.
        variable : str
            The targets' variable that receives the weight, such as "g_e".
        wiring : Wiring or str or Projection or SparseMatrix
            A rule such as `FixedProbability(0.1)`, a condition such as `"i != j"`, a projection whose edges are to be
            reused, or a SciPy sparse matrix indexed [source, target].
        weight : PerSynapse
            In the unit of `variable`, unless a `synapse` declares another. It can be left out only if the `synapse`
            makes no use of `w`.
        delay : PerSynapse or dict, optional
            The time from a spike to its arrival, rounded to whole steps. By default it is 0. With a `synapse`, a dict
            gives one for each pathway, by its name or as "pre" and "post".
        self_connections : bool, default True
            Whether a neuron may be joined to itself.
        shared : bool, default True
            Whether all realizations have the same wiring, weights and delays, or each draws its own.
        exact : bool, default False
            Whether what the synapses deliver is rounded no more than 64-bit sums demand, which mostly leaves a weight
            as it is. The projection then has sums of its own, and the host draws its wiring.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.
        synapse : Synapse, optional
            A model that makes the synapses plastic, such as `synapses.STDP(...)`.
        modulator : Selection or str, optional
            The neurons whose spikes run the `on_modulator` of the `synapse`.
        third : Selection or str, optional
            Cells, such as astrocytes, of which each synapse has one as a third end. The `synapse` reads, sums into and
            changes that cell's variables by names such as `x_third`.
        third_index : PerSynapse, optional
            Each synapse's cell within `third`, given as a weight is, such as `"j // 10"`. By default it is `"j"`, the
            index of the target. A synapse with a negative one has no such cell: it reads 0, and gives nothing.
        **values : Parameter or str
            Parameters and start values of the `synapse`.

        Returns
        -------
        Projection
            The synapses, for `Simulation.get`, `set` and `connections`. With a `synapse` they can also be recorded.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 100, sn.models.LIFConductance())
        >>> exc = net.connect(cells[:80], cells, "g_e", sn.FixedInDegree(8), weight=1 * nS, delay=1.5 * ms)
        >>> sn.Simulation(net).count(exc)
        800
        """
        sources, targets = self.select(pre) if synapse else self._spiking(pre), self.select(post)
        variable = self._cells(targets).known_name(variable) if synapse else self._receiving_variable(targets, variable)
        name = self._new_name(name, f"{sources}->{targets}.{variable}")
        common = (name, sources, targets, variable, wiring)
        options: dict[str, Any] = {
            "weight": weight,
            "delay": delay,
            "self_connections": self_connections,
            "shared": shared,
            "exact": exact,
        }
        if third is None and third_index is not None:
            raise InputError(f"projection {name!r} has a third_index, so it needs the cells too, as third=")
        if synapse is not None:
            heard = None if modulator is None else self._spiking(modulator)
            beside = None if third is None else Third(self.select(third), third_index)
            if beside:
                self._cells(beside.cells)
            made = plastic_projection(*common, synapse, heard, values, beside, **options)
            if not (isinstance(made.state, SynapseValues) and made.state.delays_signals):
                self._spiking(sources)
            return self._add(self.projections, self._with_outputs_checked(made))
        if values or modulator is not None or third is not None:
            unknown = next(iter(values), "third" if modulator is None else "modulator")
            hint = suggestion(unknown, ["weight", "delay", "self_connections", "shared", "exact", "name", "synapse"])
            raise UnknownNameError(f"without a synapse, connect takes no {unknown!r}. {hint}")
        if weight is None:
            raise InputError(f"projection {name!r} needs weight=, which each spike adds to {variable!r}")
        if isinstance(delay, Mapping):
            raise InputError("a dict of delays is for the pathways of a synapse=; without one, give delay= alone")
        return self._add(self.projections, static_projection(*common, **options))

    @declaration
    def sum(
        self,
        pre: Selection | str,
        source: str,
        post: Selection | str,
        variable: str,
        wiring: Wiring | str | Projection | SparseMatrix,
        *,
        weight: PerSynapse,
        delay: PerSynapse | None = None,
        self_connections: bool = True,
        name: str | None = None,
    ) -> Projection:
        """Add graded synapses, which make a variable of each target a weighted sum over its sources on every step.

        Parameters
        ----------
        pre, post : Selection or str
            The sources and the targets: each a population, a selection from one, or its name.
        source : str
            The sources' variable or formula that is summed.
        variable : str
            The targets' variable that holds the sum. It must be a plain one, which nothing but sums changes.
        wiring : Wiring or str or Projection or SparseMatrix
            A rule such as `FixedProbability(0.1)`, a condition such as `"i != j"`, a projection whose edges are to be
            reused, or a SciPy sparse matrix indexed [source, target].
        weight : PerSynapse
            In the unit of `variable` over that of `source`.
        delay : PerSynapse, optional
            How old the sources' values are, rounded to whole steps. Before time 0 they have their start values.
        self_connections : bool, default True
            Whether a neuron may be joined to itself.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.

        Returns
        -------
        Projection
            The graded synapses, for `Simulation.get`, `set` and `connections`.
        """
        sources, targets = self.select(pre), self.select(post)
        source, variable = self._signal(sources, source, delay is not None), self._summed_variable(targets, variable)
        if sources.population is targets.population and source == variable:
            raise InputError(f"{sources.population.describe(source)} cannot be a sum of itself")
        name = self._new_name(name, f"{sources}.{source}->{targets}.{variable}")
        options = {"weight": weight, "delay": delay, "self_connections": self_connections}
        return self._add(self.sums, graded_projection(name, sources, source, targets, variable, wiring, **options))

    @declaration
    def couple(
        self,
        cells: Selection | str | tuple[Selection | str, Selection | str],
        wiring: Wiring | str | Projection | SparseMatrix,
        junction: Junction,
        /,
        voltage: str | tuple[str, str] = "v",
        current: str | tuple[str, str] = "i_gap",
        *,
        name: str | None = None,
        **values: Parameter | str,
    ) -> Projection:
        """Join cells by gap junctions. Each edge of the wiring is one two-way junction, with its source as side 1.

        Parameters
        ----------
        cells : Selection or str or tuple
            The cells to join among themselves, or a pair of selections for side 1 and side 2.
        wiring : Wiring or str or Projection or SparseMatrix
            A `Lattice`, another wiring rule, a condition, a coupling whose edges are to be reused, or a SciPy sparse
            matrix indexed [side 1, side 2].
        junction : Junction
            The junction model, such as `junctions.Ohmic(5 * nS)`.
        voltage : str or tuple, default "v"
            The name of the cells' voltage, or one for each side.
        current : str or tuple, default "i_gap"
            The name of the plain variable that gets the sum of the currents that flow in, or one for each side.
        name : str, optional
            The name by which it can be found. By default one is made from what it acts on.
        **values : Parameter or str
            The junction's parameters and start values. On a lattice, an array can also have one value for each
            direction, or be indexed ``[direction, *shape]``.

        Returns
        -------
        Projection
            The junctions, which can be sliced, recorded, read and set as cells can.

        Examples
        --------
        >>> net, sheet = sn.Network(dt=0.05 * ms), sn.Lattice((4, 3))
        >>> cells = net.population("cells", len(sheet), sn.models.NobleLike())
        >>> gaps = net.couple(cells, sheet, sn.junctions.Ohmic(100 * nS))
        >>> sn.Simulation(net).count(gaps)
        17
        """
        pairs: list[Any] = [
            each if isinstance(each, tuple | list) else (each, each) for each in (cells, voltage, current)
        ]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError("couple takes one selection, voltage and current, or a pair of them")
        one, other = (
            Side(neurons, self._watched_variable(neurons, across), self._summed_variable(neurons, into))
            for neurons, across, into in zip(map(self.select, pairs[0]), pairs[1], pairs[2], strict=True)
        )
        name = self._new_name(name, f"{one.neurons}<->{other.neurons}")
        return self._add(self.couplings, junction_projection(name, (one, other), wiring, junction, values))

    def _repr_html_(self) -> str:
        return as_html(self)

    def __repr__(self) -> str:
        sizes = [f"{name} ({len(each)})" for name, each in self.populations.items()]
        return f"<Network of {', '.join(sizes) or 'nothing'}; {len(self.projections)} projections>"
