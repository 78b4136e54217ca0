"""Correlated Poisson trains: all neurons draw the same hidden spikes, and each keeps its own share of them."""

from collections.abc import Mapping

import numpy as np

from ... import plan
from ...algebra import random
from ...algebra.expr import Expr, cast, literal, select
from ...base.arrays import BOOL, I32, U32
from ...base.errors import InputError
from ...base.streams import Stream
from ..values.fields import Field, aligned
from .binder import ERA, Binder
from .poisson import poisson_count

_MOST_HIDDEN = 1000  # spikes in a step, on average. Each costs every neuron a random number.


def correlated_count(values: Mapping[str, Field], binder: Binder, name: str) -> tuple[Expr, int]:
    """The number of spikes in this step, and the most that it can be."""
    (rates, correlations), on_grid = aligned([values["rate"], values["correlation"]])
    # With no correlation, each neuron has a hidden train of its own, and copies all of it.
    shares = np.where(correlations == 0, 1, correlations)
    if (most := (rates / shares).max() * binder.context.clock.dt) > _MOST_HIDDEN:
        raise InputError(
            f"rate / correlation of {name!r} gives {most:g} hidden spikes a step; the limit is {_MOST_HIDDEN:,}. "
            "For independent trains, give a correlation of 0"
        )
    train = select(binder.read(on_grid(correlations == 0), BOOL), plan.NEURON + 1, literal(0, U32))
    word = binder.words_of(train, ERA, name, Stream.POISSON)[0]
    hidden, largest = poisson_count(on_grid(rates / shares), binder, name, word)
    luck = binder.words_of(plan.NEURON, ERA | cast(plan.TERM, U32) << 11, name, Stream.COPIES)
    is_copied = random.uniform(*luck[:2], binder.real) < binder.read(on_grid(shares), binder.real)
    return cast(plan.ordered_sum(hidden, cast(is_copied, binder.real)), I32), largest
