"""The network: the one object through which everything is declared."""

from dataclasses import astuple
from typing import Any, TypeVar, cast

import numpy as np

from ..algebra.expr import F64
from ..algebra.expr import cast as cast_expr
from ..clock import LAST_STEP, Clock
from ..equations import text
from ..equations.junction import Junction
from ..equations.neuron import Neuron
from ..equations.synapse import Synapse
from ..errors import InputError, UnknownNameError, suggestion
from ..quantities import MILLISECOND, inner_unit, scalar, shown
from ..units import ms, um
from .coupling import Coupling, Side
from .display import network_html
from .inputs import Clamp, Input, PoissonInput, Pulses
from .lattice import Lattice
from .parts import Parts, declaration
from .placement import Placement
from .plastic import PlasticProjection
from .population import Cells, PoissonSource, Population, Selection, SpikeSource
from .probes import CountProbe, Probe, SpikeProbe, TraceProbe, window
from .projection import Projection, Sum
from .stateful_edges import SomeEdges, StatefulEdges

_Probe = TypeVar("_Probe", bound=Probe)


class Network(Parts):
    """Populations, their connections and what to record, on a time grid of step `dt`."""

    def __init__(self, dt: Any = 0.1 * ms) -> None:
        step = scalar(dt, MILLISECOND, "dt")
        if step <= 0:
            raise InputError(f"dt must be positive, not {shown(dt)}")
        self.clock = Clock(step)
        super().__init__()

    @property
    def dt(self) -> Any:
        return self.clock.dt * ms

    @declaration
    def population(self, name: str, size: int, model: Neuron, /, **values: Any) -> Cells:
        """Add `size` neurons. Keywords give start values (default 0) and parameters.

        Each is one value, an array with one for each neuron, a distribution, or an expression such as
        `"e_l + rand()*10*mV"`. A parameter can also be `Sampled`.
        """
        if not isinstance(model, Neuron):
            hint = " Call it, with ()." if callable(model) else ""
            raise InputError(f"the model of population {name!r} must be a Neuron, not {shown(model)}.{hint}")
        return self._add(self.populations, Cells(self._new_name(name), size, self.clock, model, values))

    @declaration
    def spike_source(self, name: str, size: int, ids: Any = None, times: Any = None) -> SpikeSource:
        """Add sources of which `ids[k]` spikes at `times[k]`, rounded to the nearest step."""
        if ids is None and times is None:
            ids = times = ()
        elif ids is None or times is None:
            raise InputError(f"spike source {name!r} needs both ids and times, or neither")
        return self._add(self.populations, SpikeSource(self._new_name(name), size, self.clock, ids, times))

    @declaration
    def poisson_source(self, name: str, size: int, rate: Any) -> PoissonSource:
        """Add sources that spike at random."""
        return self._add(self.populations, PoissonSource(self._new_name(name), size, self.clock, rate))

    @declaration
    def place(
        self, population: Population | str, positions: Any = None, *, box: Any = None, periodic: Any = False
    ) -> None:
        """Give a population `positions`: an array indexed [neuron, axis], or a `Lattice` that has a spacing.

        With only a `box`, they are drawn evenly within it. `periodic` edges wrap round at the box's sides.
        """
        chosen = self.select(population)
        what = f"population {chosen.population.name!r}"
        if isinstance(positions, Lattice):
            if positions.spacing is None:
                raise InputError(f"the Lattice of {what} needs a spacing")
            box, periodic = positions.extent * positions.spacing * um, positions.periodic
            positions = positions.positions.reshape(len(periodic), -1).T * positions.spacing * um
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
        wiring: Any,
        *,
        weight: Any,
        delay: Any = None,
        self_connections: bool = True,
        shared: bool = True,
        name: str | None = None,
        synapse: Synapse | None = None,
        modulator: Selection | str | None = None,
        **values: Any,
    ) -> Any:
        """Let each spike in `pre` add `weight` to `variable` of its targets in `post`, after `delay` (default 0).

        Weights and delays are one value, a distribution, an expression in the distance `d`, a matrix indexed
        [source, target], an array in the order of the edges, or `PerRealization`. Unless they are `shared`, the
        wiring, weights and delays are drawn afresh for each realization.

        With a `synapse` they are plastic, and further keywords give its parameters and start values. Spikes of the
        `modulator` run its `on_modulator`.
        """
        sources, targets = self._spiking(pre), self.select(post)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"{sources}->{targets}.{variable}")
        common = (name, sources, targets, variable, wiring, weight, delay, self_connections, shared)
        if synapse is not None:
            heard = None if modulator is None else self._spiking(modulator)
            return self._add(self.projections, PlasticProjection(synapse, heard, values, *common))
        if values or modulator is not None:
            unknown = next(iter(values), "modulator")
            hint = suggestion(unknown, ["weight", "delay", "self_connections", "shared", "name", "synapse"])
            raise UnknownNameError(f"without a synapse, connect takes no {unknown!r}. {hint}")
        return self._add(self.projections, Projection(*common))

    @declaration
    def sum(
        self,
        pre: Selection | str,
        source: str,
        post: Selection | str,
        variable: str,
        wiring: Any,
        *,
        weight: Any,
        self_connections: bool = True,
        name: str | None = None,
    ) -> Sum:
        """Graded synapses: each step, a target's plain `variable` is the weighted sum of its sources' `source`."""
        sources, targets = self.select(pre), self.select(post)
        source, variable = self._watched_variable(sources, source), self._summed_variable(targets, variable)
        if sources.population is targets.population and source == variable:
            raise InputError(f"{sources.population.describe(source)} cannot be a sum of itself")
        name = self._new_name(name, f"{sources}.{source}->{targets}.{variable}")
        return self._add(self.sums, Sum(name, sources, source, targets, variable, wiring, weight, self_connections))

    @declaration
    def couple(
        self,
        cells: Selection | str | tuple[Selection | str, Selection | str],
        wiring: Any,
        junction: Junction,
        /,
        voltage: str | tuple[str, str] = "v",
        current: str | tuple[str, str] = "i_gap",
        *,
        name: str | None = None,
        **values: Any,
    ) -> Coupling:
        """Join cells, or a pair of selections, by gap junctions. Each edge is one junction, with `pre` as side 1.

        The plain variable `current` gets the sum of the currents that flow in. Keywords give the junction's parameters
        and start values: one value, one for each junction or, on a lattice, one for each direction.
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
        return self._add(self.couplings, Coupling(name, (one, other), wiring, junction, values, self.clock))

    @declaration
    def poisson_input(
        self, target: Selection | str, variable: str, *, rate: Any, weight: Any, name: str | None = None
    ) -> Input:
        """Give each target its own Poisson train, whose events each add `weight` to `variable`."""
        targets = self.select(target)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"poisson->{targets}.{variable}")
        return self._add(self.inputs, PoissonInput(name, targets, variable, rate, weight))

    @declaration
    def pulses(
        self,
        target: Selection | str,
        variable: str,
        *,
        amplitude: Any,
        start: Any,
        width: Any,
        period: Any = None,
        count: Any = None,
        name: str | None = None,
    ) -> Input:
        """Raise a current, or any other parameter, by `amplitude` for `start <= t < start + width`.

        With a `period` the pulse repeats, `count` times or for ever. The pulses of separate calls add up.
        """
        times = {"start": start, "width": width, "period": period}
        return self._add(self.inputs, self._pulses(target, variable, name, "pulses", amplitude, times, count))

    @declaration
    def s1_s2(
        self,
        target: Selection | str,
        variable: str,
        *,
        amplitude: Any,
        start: Any,
        width: Any,
        interval: Any,
        period: Any = None,
        count: Any = None,
        s2_target: Selection | str | None = None,
        s2_amplitude: Any = None,
    ) -> tuple[Input, Input]:
        """A train of `count` S1 pulses, and one S2 pulse that starts `interval` after the start of the last."""
        if (period is None) != (count is None):
            raise InputError("s1_s2 needs both a period and a count for its S1 train, or neither for a single S1")
        times = {"start": start, "width": width, "period": period}
        s1 = self._pulses(target, variable, None, "s1", amplitude, times, count)
        target = target if s2_target is None else s2_target
        amplitude = amplitude if s2_amplitude is None else s2_amplitude
        s2 = self._pulses(target, variable, None, "s2", amplitude, times | {"interval": interval}, count)
        return self._add(self.inputs, s1), self._add(self.inputs, s2)

    def _pulses(self, target: Selection | str, variable: str, name: str | None, kind: str, *values: Any) -> Pulses:
        targets = self.select(target)
        cells = self._cells(targets)
        variable = cells.known_name(variable)
        if variable in cells.model.changing:
            raise InputError(f"{cells.describe(variable)} is changed by its model; pulse a current or a parameter")
        cells.model.method({variable})
        return Pulses(self._new_name(name, f"{kind}->{targets}.{variable}"), targets, variable, *values)

    @declaration
    def clamp(
        self,
        target: Selection | str,
        variable: str,
        value: Any,
        *,
        start: Any = None,
        stop: Any = None,
        name: str | None = None,
    ) -> Input:
        """Hold a variable at `value`, which may be `Sampled`, from `start` to `stop`: a voltage clamp, for one."""
        targets = self.select(target)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"clamp->{targets}.{variable}")
        return self._add(self.inputs, Clamp(name, targets, variable, value, start, stop))

    @declaration
    def record_spikes(self, neurons: Selection | str, *, start: Any = None, stop: Any = None) -> None:
        """Record spikes; with a window, those at `start < time <= stop`."""
        chosen = self._spiking(neurons)
        self._add_probe(SpikeProbe(chosen, window(start, stop, self.clock, f"the recording of {chosen}")))

    @declaration
    def record(
        self,
        neurons: Selection | StatefulEdges | SomeEdges | str,
        expression: str,
        every: Any = None,
        *,
        mean: bool = False,
        start: Any = None,
        stop: Any = None,
    ) -> TraceProbe:
        """Sample a variable or an expression at `start`, `start + every`, ... before `stop`; by default at every step.

        With `mean`, only the mean over the neurons is kept.
        """
        chosen = self.find(neurons)
        chosen = chosen[:] if isinstance(chosen, StatefulEdges) else chosen
        if not isinstance(chosen, Selection | SomeEdges):
            raise InputError(f"only cells, junctions and plastic synapses can be recorded, not {chosen!r}")
        equations = (self._cells(chosen) if isinstance(chosen, Selection) else chosen.whole.declared).model.equations
        what = f"the recording of {chosen}"
        written = text.expression(expression, what).text
        term = equations.term(written, what, f"record {written}")
        if isinstance(chosen, SomeEdges) and isinstance(chosen.whole, PlasticProjection):
            chosen.whole.require_equal_counts()
            chosen.whole.require_own(term.expr, what)
        if mean and isinstance(chosen, Selection) and not len(chosen):
            raise InputError(f"{what} has no neurons to average")
        steps = window(start, stop, self.clock, what)[:: self._interval(every, 1, f"every of {what}")]
        unit = equations.units.get(written) or inner_unit(term.dimension)
        return self._add_probe(TraceProbe(chosen, steps, written, cast_expr(term.expr, F64), unit, bool(mean)))

    @declaration
    def record_counts(
        self, neurons: Selection | str, every: Any = None, *, pooled: bool = False, start: Any = None, stop: Any = None
    ) -> CountProbe:
        """Count spikes in bins of width `every` (by default, in one bin), for each neuron or `pooled` over all."""
        chosen = self._spiking(neurons)
        what = f"the counts of {chosen}"
        steps = window(start, stop, self.clock, what)[:: self._interval(every, LAST_STEP, f"every of {what}")]
        return self._add_probe(CountProbe(chosen, steps, bool(pooled)))

    def _add_probe(self, probe: _Probe) -> _Probe:
        """Asking twice does not record twice."""
        identity = probe.identity
        for earlier in self.probes:
            if earlier.owner == probe.owner and earlier.identity == identity:
                self._journal.note(earlier, is_new=False)
                return cast(_Probe, earlier)
        self.probes.append(probe)
        self._journal.note(probe)
        return probe

    def _interval(self, every: Any, default: int, what: str) -> int:
        return default if every is None else self.clock.interval(scalar(every, MILLISECOND, what), what)

    def _repr_html_(self) -> str:
        return network_html(self, self.clock.dt)

    def __repr__(self) -> str:
        sizes = [f"{name} ({len(each)})" for name, each in self.populations.items()]
        return f"<Network of {', '.join(sizes) or 'nothing'}; {len(self.projections)} projections>"
