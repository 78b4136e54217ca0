"""A network as a notebook shows it."""

from typing import Any

import numpy as np

from ..algebra.expr import Expr
from ..base.markup import page, table
from ..base.quantities import MILLISECOND, Unit
from ..network.network import Network
from ..network.population import Cells
from ..network.probes import BeatProbe, CountProbe, LeadProbe, Probe, TraceProbe, ValueProbe
from ..network.projection import Projection
from ..network.synapses import SOURCE


def _value(value: Any, unit: Unit) -> str:
    if not isinstance(value, np.ndarray):
        return "an expression" if isinstance(value, Expr) else repr(value)
    ends = dict.fromkeys(
        f"{unit.from_inner(np.asarray(x)):g}" for x in ((value.min(), value.max()) if value.size else ())
    )
    return " to ".join(ends) + unit.suffix


def _edge_row(projection: Projection) -> tuple[Any, ...]:
    ends, model = (projection.name, projection.pre), projection.junction
    if projection.is_two_way:
        return *ends, projection.post, projection.wiring, "", "", model
    target, weight = (
        f"{projection.post}.{projection.outputs[0].variable.name}",
        _value(projection.weight, projection.unit),
    )
    if projection.third is not None:
        target += f", with {projection.third} as third end"
    if not projection.carries_spikes and not projection.synapse:
        return *ends, target, projection.wiring, weight, "", f"sum of {projection.reads[SOURCE].name}"
    return *ends, target, projection.wiring, weight, _value(projection.delay, MILLISECOND), projection.synapse or ""


def _probe_row(probe: Probe, dt: float) -> tuple[Any, ...]:
    what = "spikes"
    if isinstance(probe, LeadProbe):
        what = probe.text
    elif isinstance(probe, TraceProbe):
        what = f"{'the mean of ' * probe.mean}{probe.text}"
    elif isinstance(probe, CountProbe):
        what = f"{'pooled ' * probe.pooled}counts"
    elif isinstance(probe, BeatProbe):
        what = f"beats, with APD{probe.criteria.percent:g}"
    elif isinstance(probe, ValueProbe):
        what = f"{probe.text} at spikes"
    is_regular = isinstance(probe, TraceProbe | CountProbe) and len(probe.steps) > 1
    return what, probe.neurons, f"{probe.steps.step * dt:g} ms" if is_regular else ""


def network_html(network: Network) -> str:
    dt = network.clock.dt
    populations, inputs = network.populations.values(), network.inputs.values()
    edges = network.edges.values()
    return page(
        f"Network of {sum(map(len, populations)):,} neurons, dt = {dt:g} ms",
        table(
            ("Population", "Size", "Model"),
            ((x.name, f"{x.size:,}", x.model if isinstance(x, Cells) else type(x).__name__) for x in populations),
            len(populations),
        ),
        table(("Connection", "From", "To", "Wiring", "Weight", "Delay", "Model"), map(_edge_row, edges), len(edges)),
        table(
            ("Input", "Kind", "To"),
            ((x.name, type(x).__name__, f"{x.target}.{x.variable}") for x in inputs),
            len(inputs),
        ),
        table(("Recording", "Of", "Every"), (_probe_row(x, dt) for x in network.probes), len(network.probes)),
    )
