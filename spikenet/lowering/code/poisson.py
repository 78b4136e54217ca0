"""Poisson and binomial counts, from one random word and integer thresholds: right at any rate, and on any device."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ... import plan
from ...algebra.expr import Expr, cast
from ...base.arrays import I32, U8, U32, Array
from ...base.errors import InputError
from ...base.streams import Stream
from ...network.inputs import PoissonInput
from ..values.fields import Field
from .binder import Binder
from .stacks import InputFields, Stack

MOST_EVENTS_A_STEP = 100_000
_CELLS_AT_ONCE = 2**20
_RUN = 32  # neurons that take the same branches


def _likely_counts(means: Array) -> tuple[Array, Array]:
    """The least and the most. Beyond them lies less than 2**-40 of the probability, and less yet of a binomial one."""
    return np.maximum(np.floor(means - 7.5 * np.sqrt(means)), 0), np.ceil(means + 7.5 * np.sqrt(means) + 9)


def _rows(means: Array, sources: int | None) -> tuple[Array, Array, int]:
    """Rows of [least count, falling thresholds..., 0], run together; their lengths; and the largest count."""
    least, most = _likely_counts(means := means[:, None])
    if sources:  # The sources that stay silent are binomial too.
        fewest_silent, most_silent = _likely_counts(sources - means)
        least = np.where(means == sources, sources, np.maximum(least, sources - most_silent))
        most = np.minimum(most, sources - fewest_silent)
    counts = least + np.arange(1, max((most - least).max(), 1) + 1)
    ratios = means / counts
    if sources:
        ratios *= (sources - counts + 1) / np.where(means < sources, sources - means, 1)
    # Relative to that of the least count, each probability is a plain product.
    relative = np.cumprod(np.where(counts <= most, ratios, 0), axis=1)
    at_least = np.cumsum(relative[:, ::-1], axis=1)[:, ::-1]
    thresholds = np.minimum(np.rint(at_least / (at_least[:, :1] + 1) * 2.0**32), 2**32 - 1)
    steps = np.count_nonzero(thresholds, axis=1)
    rows = np.hstack([least, thresholds, np.zeros_like(least)])
    return rows[np.arange(rows.shape[1]) < steps[:, None] + 2].astype(U32), steps + 2, int((least[:, 0] + steps).max())


def _busy_share(has_events: Array) -> float:
    """The share of the runs of neighbouring neurons in which any has events."""
    return float(np.logical_or.reduceat(has_events, np.arange(0, len(has_events), _RUN)).mean())


def _thresholds(rate: Field, binder: Binder, name: str, sources: int | None) -> tuple[Array, Field, int]:
    """The rows for all of these rates, where that of each rate starts, and the largest count."""
    means, which = np.unique(rate.values * binder.context.clock.dt, return_inverse=True)
    if sources:
        if means[-1] > 1 + 1e-9:
            raise InputError(f"each source of {name!r} fires at most once a step, but its rate asks for {means[-1]:g}")
        means = np.minimum(means, 1) * sources
    if means[-1] > MOST_EVENTS_A_STEP:
        raise InputError(f"the rate of {name!r} gives {means[-1]:g} events a step; the limit is {MOST_EVENTS_A_STEP:,}")
    at_once = int(_CELLS_AT_ONCE / (15 * np.sqrt(means[-1]) + 10))
    entries, lengths, most = zip(
        *(_rows(means[k : k + at_once], sources) for k in range(0, len(means), at_once)), strict=True
    )
    offsets = np.cumsum(np.concatenate([[0], *lengths]))
    rows = rate.map(lambda values: offsets[which].reshape(values.shape))
    return np.concatenate([*entries, np.zeros(3, U32)]), rows, max(most)


def poisson_count(
    rate: Field,
    binder: Binder,
    name: str,
    word: Expr | None = None,
    weight: Field | None = None,
    sources: int | None = None,
) -> tuple[Expr, int]:
    """The number of events in this step, and the most that it can be. By default each neuron has its own `word`.

    Where the events' `weight` is zero, the number may be zero too. With a number of `sources`, each of them has
    this rate, and at most one event.
    """
    entries, rows, most = _thresholds(rate, binder, name, sources)
    table = binder.table(entries, U32)
    has_events = (rate.values.max(axis=(0, 1)) > 0) & (weight is None or abs(weight.values).max(axis=(0, 1)) > 0)

    def count(offset: Expr, word: Expr) -> Expr:
        return cast(plan.lookup(table, U32, offset), I32) + plan.rank(table, offset + 1, word)

    if word is not None or len(has_events) <= _RUN or _busy_share(has_events) >= 1 / 4:
        offset = binder.read(rows, I32)
        return count(offset, binder.random_word(name, Stream.POISSON) if word is None else word), most
    # Few neurons have events, so the others skip the draw, which is most of a simple neuron's step. With an offset that
    # is data, a GPU does not spend registers on saying which they are.
    draws = plan.own_entry(binder.table(has_events, U8), U8, binder.number(0, I32))
    offset = binder.read(rows, I32, cast(plan.NEURON, I32) + plan.TERM)
    return plan.ordered_sum(cast(draws, I32), count(offset, binder.word_in_sum(name, Stream.POISSON))), most


def poisson_fields(
    inputs: Sequence[tuple[PoissonInput, Mapping[str, Field]]], binder: Binder
) -> tuple[list[InputFields], Array]:
    """The fields of some Poisson inputs for a Stack, and the thresholds of them all."""
    made, entries, length = [], [], 0
    for source, values in inputs:
        own, offsets, _ = _thresholds(values["rate"], binder, source.name, source.sources)
        low, high = map(Field.fixed, binder.context.noise.key(source.name, Stream.POISSON))
        offsets = replace(offsets, values=offsets.values + length)
        made.append(
            InputFields(source.target, {"weight": values["weight"], "offset": offsets, "low": low, "high": high})
        )
        entries.append(own)
        length += len(own)
    return made, np.concatenate(entries)


def poisson_amount(stack: Stack, thresholds: Array, binder: Binder) -> Expr:
    """What a layer of those adds in this step."""
    table, offset = binder.table(thresholds, U32), stack.read("offset", I32)
    key = stack.read("low", U32), stack.read("high", U32)
    word = binder.word_of_key(key) if stack.shares_layers else binder.word_of_common_key(key)
    events = cast(plan.lookup(table, U32, offset), I32) + plan.rank(table, offset + 1, word)
    return cast(events, binder.real) * stack.read("weight", binder.real)
