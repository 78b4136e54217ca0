"""The network: the one object through which everything is declared."""

from collections.abc import Mapping
from copy import copy
from itertools import count as counting
from typing import Any, Self, TypeVar, cast

from ..algebra.expr import F64
from ..algebra.expr import cast as cast_expr
from ..clock import LAST_STEP, Clock
from ..equations import text
from ..equations.neuron import Neuron
from ..errors import InputError, UnknownNameError, suggestion
from ..quantities import MILLISECOND, inner_unit, scalar, shown
from ..units import ms
from ..values.sampled import Sampled
from .inputs import Input, PoissonInput, Pulses
from .population import Cells, PoissonSource, Population, Selection, SpikeSource
from .probes import CountProbe, Probe, SpikeProbe, TraceProbe, window
from .projection import Projection

_Population = TypeVar("_Population", bound=Population)
_Probe = TypeVar("_Probe", bound=Probe)


class Network:
    """Populations, their connections and what to record, on a time grid of step `dt`."""

    def __init__(self, dt: Any = 0.1 * ms) -> None:
        step = scalar(dt, MILLISECOND, "dt")
        if step <= 0:
            raise InputError(f"dt must be positive, not {shown(dt)}")
        self.clock = Clock(step)
        self.populations: dict[str, Population] = {}
        self.projections: dict[str, Projection] = {}
        self.inputs: dict[str, Input] = {}
        self.probes: list[Probe] = []

    @property
    def dt(self) -> Any:
        return self.clock.dt * ms

    def population(self, name: str, size: int, model: Neuron, /, **values: Any) -> Cells:
        """Add `size` neurons. Keywords give start values (default 0) and parameters.

        Each is one value, an array with one for each neuron, a distribution, or an expression such as
        `"e_l + rand()*10*mV"`. A parameter can also be `Sampled`.
        """
        return self._add(Cells(self._new_name(name), size, self.clock, model, values))

    def spike_source(self, name: str, size: int, ids: Any = (), times: Any = ()) -> SpikeSource:
        """Add sources of which `ids[k]` spikes at `times[k]`, rounded to the nearest step."""
        return self._add(SpikeSource(self._new_name(name), size, self.clock, ids, times))

    def poisson_source(self, name: str, size: int, rate: Any) -> PoissonSource:
        """Add sources that spike at random."""
        return self._add(PoissonSource(self._new_name(name), size, self.clock, rate))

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
        name: str | None = None,
    ) -> Projection:
        """Let each spike in `pre` add `weight` to `variable` of its targets in `post`, after `delay` (default 0).

        Weights and delays are one value, a distribution, a matrix indexed [source, target], or an array in the
        order of the edges.
        """
        sources, targets = self.select(pre), self.select(post)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"{sources}->{targets}.{variable}")
        self.projections[name] = Projection(name, sources, targets, variable, wiring, weight, delay, self_connections)
        return self.projections[name]

    def poisson_input(
        self, target: Selection | str, variable: str, *, rate: Any, weight: Any, name: str | None = None
    ) -> Input:
        """Give each target its own Poisson train, whose events each add `weight` to `variable`."""
        targets = self.select(target)
        variable = self._receiving_variable(targets, variable)
        name = self._new_name(name, f"poisson->{targets}.{variable}")
        self.inputs[name] = PoissonInput(name, targets, variable, rate, weight)
        return self.inputs[name]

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
        targets = self.select(target)
        cells = self._cells(targets)
        variable = cells.known_name(variable)
        if variable in cells.model.changing:
            raise InputError(f"{cells.describe(variable)} is changed by its model; pulse a current or a parameter")
        cells.model.method({variable})
        name = self._new_name(name, f"pulses->{targets}.{variable}")
        times = {"start": start, "width": width, "period": period}
        self.inputs[name] = Pulses(name, targets, variable, amplitude, times, count)
        return self.inputs[name]

    def record_spikes(self, neurons: Selection | str, *, start: Any = None, stop: Any = None) -> None:
        """Record spikes; with a window, those at `start < time <= stop`."""
        chosen = self._spiking(neurons)
        self._add_probe(SpikeProbe(chosen, window(start, stop, self.clock, f"the recording of {chosen}")))

    def record(
        self,
        neurons: Selection | str,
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
        chosen = self.select(neurons)
        equations = self._cells(chosen).model.equations
        what = f"the recording of {chosen}"
        written = text.expression(expression, what).text
        term = equations.term(written, what, f"record {written}")
        if mean and not len(chosen):
            raise InputError(f"{what} has no neurons to average")
        steps = window(start, stop, self.clock, what)[:: self._interval(every, 1, f"every of {what}")]
        unit = equations.units.get(written) or inner_unit(term.dimension)
        return self._add_probe(TraceProbe(chosen, steps, written, cast_expr(term.expr, F64), unit, bool(mean)))

    def record_counts(
        self, neurons: Selection | str, every: Any = None, *, pooled: bool = False, start: Any = None, stop: Any = None
    ) -> CountProbe:
        """Count spikes in bins of width `every` (by default, in one bin), for each neuron or `pooled` over all."""
        chosen = self._spiking(neurons)
        what = f"the counts of {chosen}"
        steps = window(start, stop, self.clock, what)[:: self._interval(every, LAST_STEP, f"every of {what}")]
        return self._add_probe(CountProbe(chosen, steps, bool(pooled)))

    def select(self, neurons: Selection | str) -> Selection:
        """A population by its name, or a selection once it is known to belong here."""
        if isinstance(neurons, str):
            return _named(self.populations, neurons, "population")
        if not isinstance(neurons, Selection):
            raise InputError(f"expected a population, a slice of one or its name, not {shown(neurons)}")
        if self.populations.get(neurons.population.name) is not neurons.population:
            raise InputError(f"population {neurons.population.name!r} belongs to another network, or was added later")
        return neurons

    def find(self, wanted: Selection | Projection | Input | str) -> Selection | Projection | Input:
        """Any part of the network, by itself or by its name."""
        parts: dict[str, Selection | Projection | Input] = {**self.populations, **self.projections, **self.inputs}
        if isinstance(wanted, str):
            return _named(parts, wanted, "population, projection or input")
        if not isinstance(wanted, Projection | Input):
            return self.select(wanted)
        if parts.get(wanted.name) is not wanted:
            raise InputError(f"{wanted.name!r} belongs to another network, or was added later")
        return wanted

    def __getitem__(self, name: str) -> Any:
        return self.find(name)

    def frozen(self) -> Self:
        """A copy that later additions do not reach."""
        twin = copy(self)
        vars(twin).update({name: copy(part) for name, part in vars(self).items()})
        return twin

    def _new_name(self, name: str | None, default: str | None = None) -> str:
        def is_taken(candidate: str) -> bool:
            return candidate in self.populations or candidate in self.projections or candidate in self.inputs

        if name is None and default:
            candidates = (default if k == 1 else f"{default}#{k}" for k in counting(1))
            return next(candidate for candidate in candidates if not is_taken(candidate))
        if not isinstance(name, str) or not name:
            raise InputError(f"a name must be some text, not {shown(name)}")
        if is_taken(name):
            raise InputError(f"this network already has something named {name!r}; to start over, make a new Network")
        return name

    def _add(self, population: _Population) -> _Population:
        self.populations[population.name] = population
        return population

    def _add_probe(self, probe: _Probe) -> _Probe:
        """Running a notebook cell twice does not record twice."""
        identity = probe.identity
        for earlier in self.probes:
            if earlier.neurons.population is probe.neurons.population and earlier.identity == identity:
                return cast(_Probe, earlier)
        self.probes.append(probe)
        return probe

    def _interval(self, every: Any, default: int, what: str) -> int:
        return default if every is None else self.clock.interval(scalar(every, MILLISECOND, what), what)

    def _spiking(self, neurons: Selection | str) -> Selection:
        chosen = self.select(neurons)
        if not chosen.population.can_spike:
            raise InputError(f"population {chosen.population.name!r} has no threshold, so it never spikes")
        return chosen

    @staticmethod
    def _cells(neurons: Selection) -> Cells:
        if not isinstance(neurons.population, Cells):
            raise InputError(f"{neurons.population.name!r} is a source of spikes, and has no variables")
        return neurons.population

    def _receiving_variable(self, targets: Selection, written: str) -> str:
        cells = self._cells(targets)
        name, equations = cells.known_name(written), cells.model.equations
        if name in equations.parameters or name in equations.flagged["constant"]:
            raise InputError(f"{cells.describe(name)} is constant; only a variable can receive input")
        if isinstance(cells.values[name], Sampled):
            raise InputError(f"{cells.describe(name)} follows {cells.values[name]}, so it cannot receive input")
        cells.model.method({name})
        return name

    def __repr__(self) -> str:
        sizes = [f"{name} ({len(each)})" for name, each in self.populations.items()]
        return f"<Network of {', '.join(sizes) or 'nothing'}; {len(self.projections)} projections>"


def _named(parts: Mapping[str, Any], name: str, kind: str) -> Any:
    if name not in parts:
        raise UnknownNameError(f"there is no {kind} named {name!r}. {suggestion(name, parts)}")
    return parts[name]
