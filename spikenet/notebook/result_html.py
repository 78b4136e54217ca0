"""A result as a notebook shows it."""

import numpy as np

from ..base.markup import page, seeds_text, table
from ..recordings.recordings import Recordings

_MOST_SPIKES_READ = 20_000_000  # Beyond this, counting them would keep the user waiting.


def result_html(result: Recordings) -> str:
    catalog, rows = result.catalog, len(result.realizations)
    is_quick = sum(len(block.codes) for block in result._stored_spikes.events) <= _MOST_SPIKES_READ

    def spikes(name: str) -> tuple[str, ...]:
        ids = result._recorded_ids(name)[1]
        is_counted = is_quick and len(ids) and rows * catalog.first_ids[-1] <= _MOST_SPIKES_READ and result.steps
        rates = result.rates(name)[np.isinf(catalog.failed_at)][:, ids] if is_counted else np.empty(0)
        return name, f"{len(ids):,}", f"{rates.mean():.3g} Hz" if rates.size else ""

    signals = [
        (x, text, unit.name, "mean") for x, (text, unit) in zip(catalog.traces, catalog.expressions, strict=True)
    ]
    signals += [(x, "spike count", "", "pooled") for x in catalog.counts]
    signals += [(x, f"beats, with APD{criteria.percent:g}", "", "") for x, criteria in catalog.beats]
    exactness = "bit-exact" if result.bit_exact else "not bit-exact"
    return page(
        f"Result: {result.start:g} to {result.stop:g} ms, {rows:,} realization(s)",
        table(
            (),
            [
                (
                    f"{result.device}, {exactness}",
                    f"{catalog.precision}, {seeds_text(catalog.seed, catalog.noise_seed)}",
                    f"{result.wall_seconds:.3g} s",
                )
            ],
        ),
        table(
            ("Failed, and in no mean rate", "Why"),
            ((str(failure.realization), failure.message) for failure in result.failures),
            len(result.failures),
        ),
        table(("Spikes of", "Neurons", "Mean rate"), map(spikes, result.spiking), len(result.spiking)),
        table(
            ("Recording", "Of", "Unit", "Columns"),
            (
                (text, catalog.names[x.population], unit, pooled if x.pooled else f"{x.columns:,}")
                for x, text, unit, pooled in signals
            ),
            len(signals),
        ),
        table(
            ("Swept", "Of", "Unit"),
            ((name, owner, x.name) for (owner, name), (_, x) in catalog.sweep.items()),
            len(catalog.sweep),
        ),
    )
