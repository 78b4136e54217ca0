"""The methods of `Network` that say what to record."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from ..algebra.expr import Expr
from ..algebra.expr import cast as cast_expr
from ..base.arrays import F64
from ..base.clock import LAST_STEP, Clock
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, Unit, inner_unit, scalar
from ..equations import text
from ..values.aliases import Time
from .parts import Parts, declaration
from .population import EventSource, Selection
from .probes import CountProbe, Probe, SpikeProbe, TraceProbe, ValueProbe, window
from .projection import EdgeSelection, Projection
from .tissue import Region, Tissue
from .value_set import ModelValues

_Probe = TypeVar("_Probe", bound=Probe)


def recorded_term(values: ModelValues, expression: str, what: str) -> tuple[str, Expr, Unit]:
    """The tidied text, its meaning, and the unit in which it is read back."""
    equations, written = values.model.equations, text.expression(expression, what).text
    term = equations.term(written, what, f"record {written}")
    values.require_readable(term.expr, what)
    return written, cast_expr(term.expr, F64), equations.units.get(written) or inner_unit(term.dimension)


class Recorders(Parts):
    """The part of `Network` that adds probes."""

    clock: Clock

    @declaration
    def record_spikes(
        self,
        neurons: Selection | Tissue | Region | str,
        *,
        variables: str | Sequence[str] = (),
        start: Time | None = None,
        stop: Time | None = None,
    ) -> None:
        """Record the spikes of some neurons, for `Result.spikes`, `Result.rates` and `analysis`.

        Parameters
        ----------
        neurons : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        variables : str or Sequence[str], optional
            Names of the cells' model, or expressions in those, whose values are kept with each spike. They are taken
            before the reset, and come back in the `values` of `Result.spikes`.
        start, stop : Time, optional
            Record only the spikes at `start < time <= stop`. By default, all.

        Examples
        --------
        >>> ramp = sn.Neuron("dx/dt = 2.5/ms : 1", threshold="x > 0.6", reset="x = 0")
        >>> net = sn.Network()
        >>> net.record_spikes(net.population("cells", 1, ramp), variables="x")
        >>> sn.Simulation(net).run(0.7 * ms).spikes("cells").values["x"].tolist()
        [0.75, 0.75]
        """
        chosen = self._spiking(neurons)
        what = f"the recording of {chosen}"
        listed: Sequence[Any] = variables if isinstance(variables, list | tuple) else [variables]
        cells = chosen.population.cells if isinstance(chosen.population, EventSource) else chosen
        steps, terms = (
            window(start, stop, self.clock, what),
            [recorded_term(self._cells(cells), x, what) for x in listed],
        )
        self._add_probe(SpikeProbe(chosen, steps))
        for term in terms:
            self._add_probe(ValueProbe(chosen, steps, *term))

    @declaration
    def record(
        self,
        neurons: Selection | Tissue | Projection | EdgeSelection | str,
        expression: str,
        every: Time | None = None,
        *,
        mean: bool = False,
        start: Time | None = None,
        stop: Time | None = None,
    ) -> TraceProbe:
        """Record samples of a variable or an expression, for `Result.trace`.

        Parameters
        ----------
        neurons : Selection or Projection or str
            Cells, junctions or plastic synapses, a selection from them, or their name.
        expression : str
            A name of their model, or an expression in those, such as "g_e*(e_e - v)".
        every : Time, optional
            The time between samples, a multiple of dt. By default it is dt.
        mean : bool, default False
            Whether to keep only the mean over the neurons.
        start, stop : Time, optional
            Samples are taken at `start`, `start + every`, ... before `stop`. By default, from 0 and for ever.

        Returns
        -------
        TraceProbe
            A handle for `Result.trace`, which is needed only if the same thing is recorded in several ways.

        Examples
        --------
        >>> net = sn.Network()
        >>> cells = net.population("cells", 3, sn.models.LIFExp(), i_ext=[0, 500, 800] * pA)
        >>> probe = net.record(cells, "v - e_l", every=2 * ms, mean=True, start=1 * ms)
        >>> sn.Simulation(net).run(6 * ms).trace(probe).times
        array([1., 3., 5.])
        """
        chosen = self.find(neurons)
        chosen = chosen[:] if isinstance(chosen, Projection) else chosen
        edges = chosen.whole if isinstance(chosen, EdgeSelection) else None
        values = self._cells(chosen) if isinstance(chosen, Selection) else edges.state if edges else None
        if values is None:
            raise InputError(f"only cells, junctions and plastic synapses can be recorded, not {edges or chosen!r}")
        what = f"the recording of {chosen}"
        term = recorded_term(values, expression, what)
        if edges and edges.has_varying_count:
            raise InputError(f"{edges} has another number of synapses in each realization, so it cannot be recorded")
        if mean and isinstance(chosen, Selection) and not len(chosen):
            raise InputError(f"{what} has no neurons to average")
        steps = window(start, stop, self.clock, what)[:: self._interval(every, 1, f"every of {what}")]
        return self._add_probe(TraceProbe(chosen, steps, *term, bool(mean)))

    @declaration
    def record_counts(
        self,
        neurons: Selection | Tissue | Region | str,
        every: Time | None = None,
        *,
        pooled: bool = False,
        start: Time | None = None,
        stop: Time | None = None,
    ) -> CountProbe:
        """Count spikes in bins of time, without keeping the spikes, for `Result.counts`.

        Parameters
        ----------
        neurons : Selection or Tissue or Region or str
            A population, a selection from one, or its name.
        every : Time, optional
            The width of a bin, a multiple of dt. By default there is one bin.
        pooled : bool, default False
            Whether to keep one count for all the neurons together, instead of one for each.
        start, stop : Time, optional
            Count only the spikes at `start < time <= stop`. By default, all.

        Returns
        -------
        CountProbe
            A handle for `Result.counts`, which is needed only if the same neurons are counted in several ways.
        """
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
