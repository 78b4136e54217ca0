"""A network as a notebook shows it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..algebra.expr import Expr
from ..base.markup import page, table
from ..base.quantities import MILLISECOND, Unit
from ..network.network import Network
from ..network.plastic import PlasticProjection
from ..network.population import Cells
from ..network.probes import CountProbe, Probe, TraceProbe
from ..network.projection import Projection, Sum


def _value(value: Any, unit: Unit) -> str:
    if not isinstance(value, np.ndarray):
        return "an expression" if isinstance(value, Expr) else repr(value)
    ends = dict.fromkeys(
        f"{unit.from_inner(np.asarray(x)):g}" for x in ((value.min(), value.max()) if value.size else ())
    )
    return " to ".join(ends) + unit.suffix


def _edge_rows(network: Network) -> Iterator[tuple[Any, ...]]:
    for x in network.couplings.values():
        yield x.name, x.pre, x.post, x.wiring, "", "", x.junction
    for each in (*network.projections.values(), *network.sums.values()):
        delay = _value(each.delay, MILLISECOND) if isinstance(each, Projection) else ""
        kind = (
            each.synapse
            if isinstance(each, PlasticProjection)
            else f"sum of {each.source}"
            if isinstance(each, Sum)
            else ""
        )
        yield (
            each.name,
            each.pre,
            f"{each.post}.{each.variable}",
            each.wiring,
            _value(each.weight, each.unit),
            delay,
            kind,
        )


def _probe_row(probe: Probe, dt: float) -> tuple[Any, ...]:
    what = "spikes"
    if isinstance(probe, TraceProbe):
        what = f"{'the mean of ' * probe.mean}{probe.text}"
    elif isinstance(probe, CountProbe):
        what = f"{'pooled ' * probe.pooled}counts"
    is_regular = what != "spikes" and len(probe.steps) > 1
    return what, probe.neurons, f"{probe.steps.step * dt:g} ms" if is_regular else ""


def network_html(network: Network) -> str:
    dt = network.clock.dt
    populations, inputs = network.populations.values(), network.inputs.values()
    edges = len(network.projections) + len(network.sums) + len(network.couplings)
    return page(
        f"Network of {sum(map(len, populations)):,} neurons, dt = {dt:g} ms",
        table(
            ("Population", "Size", "Model"),
            ((x.name, f"{x.size:,}", x.model if isinstance(x, Cells) else type(x).__name__) for x in populations),
            len(populations),
        ),
        table(("Connection", "From", "To", "Wiring", "Weight", "Delay", "Model"), _edge_rows(network), edges),
        table(
            ("Input", "Kind", "To"),
            ((x.name, type(x).__name__, f"{x.target}.{x.variable}") for x in inputs),
            len(inputs),
        ),
        table(("Recording", "Of", "Every"), (_probe_row(x, dt) for x in network.probes), len(network.probes)),
    )
