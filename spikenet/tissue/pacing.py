"""Restitution: pairs each stimulus with the beat that it caused, if any."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import MILLISECOND, magnitude, scalar, whole_number
from ..network.inputs import Input, Pulses
from ..recordings.records import Beats
from ..values.aliases import Time, Times
from ..values.per_realization import PerRealization, rows_for

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Restitution:
    """How cells answered each stimulus, as `restitution` returns it.

    The arrays are indexed [realization, stimulus, neuron], with the stimuli in the order of time. Times are in ms, and
    NaN where there is none.

    Attributes
    ----------
    times : ndarray
        When the stimulus began.
    intervals : ndarray
        The time since the stimulus before: the cycle length, or the coupling interval of an S2.
    ratios : ndarray
        How many stimuli it took to cause this beat: 1 for 1:1 capture, 2 in 2:1 block. It is 0 if the stimulus was not
        captured.
    latency : ndarray
        The time from the stimulus to the activation.
    diastolic_interval : ndarray
        The time to the activation from the repolarization of the beat before.
    apd : ndarray
        The duration of the beat.
    ids : ndarray
        The neurons, as in `Beats`.
    percent : float
        The percentage of repolarization at which a beat ends.
    """

    times: Array
    intervals: Array
    ratios: Array
    latency: Array
    diastolic_interval: Array
    apd: Array
    ids: Array
    percent: float

    @property
    def captured(self) -> Array:
        """Whether each stimulus caused a beat."""
        return self.ratios > 0


def _value(pulses: Pulses, name: str, beats: Beats, time: float) -> Array:
    """A value of some pulses at that time, indexed [realization, 1, neuron] with axes of length 1 where it is equal."""
    changes = {at: x for (*key, at), x in beats._timings.items() if key == [pulses.name, name] and at <= time}
    value = changes[max(changes)] if changes else pulses.values[name]
    if isinstance(value, PerRealization):
        value = rows_for(value.values, beats.realizations, pulses.describe(name))
        value = value.reshape(len(value), -1)
    if isinstance(value, np.ndarray):
        value = np.atleast_2d(value)
        if not (np.abs(value - value[:, :1]) > 0).any():
            return value[:, None, :1]
        if pulses.target.population.name == beats._population and np.isin(beats.ids, pulses.target.ids).all():
            return value[:, None, pulses.target.positions()[beats.ids]]
    raise InputError(f"{pulses.describe(name)} is not known for each of these cells; give the times of the stimuli")


def _onsets(pulses: Pulses, beats: Beats) -> Iterator[Array]:
    """Yields those of each span of time between two changes by `Simulation.set`."""
    first, end = beats._span
    changes = {at for part, _, at in beats._timings if part == pulses.name and first < at < end}
    for since, until in pairwise(sorted({first, end, *changes})):
        times = _train({x: _value(pulses, x, beats, since) for x in pulses._timing if x in pulses.values}, until)
        yield np.where((times >= since) & (times < until), times, np.nan)


def _train(given: dict[str, Array], end: float) -> Array:
    start, period = given["start"], given.get("period", 0)
    if "interval" in given:
        return start + (given.get("count", 1) - 1) * period + given["interval"]
    if "period" not in given:
        return start
    count = np.minimum(given.get("count", np.inf), np.ceil((end - start) / period))
    numbers = np.arange(np.fmax.reduce(count, axis=None, initial=0))[:, None]
    return np.where(numbers < count, start + numbers * period, np.nan)


def _flattened(stimuli: Any) -> Iterator[Any]:
    if isinstance(stimuli, list | tuple):
        for each in stimuli:
            yield from _flattened(each)
    else:
        yield stimuli


def _stimulus_times(stimuli: Any, beats: Beats) -> Array:
    """Those within the beats' time, indexed [realization, stimulus, neuron]: sorted, each once, and then NaN."""
    rows, _, cells = beats.activation.shape
    parts = [np.empty((rows, 0, 1))]
    for each in _flattened(stimuli):
        if isinstance(each, Pulses):
            parts += _onsets(each, beats)
        elif (given := np.atleast_2d(magnitude(each, MILLISECOND, "stimuli"))).ndim == 2 and len(given) in (1, rows):
            parts.append(given[:, :, None])
        else:
            raise InputError(
                f"stimuli must be indexed [stimulus] or [{rows} realizations, stimulus], not {given.shape}"
            )
    columns = max(part.shape[2] for part in parts)
    times = np.sort(np.concatenate([np.broadcast_to(x, (rows, x.shape[1], columns)) for x in parts], axis=1), axis=1)
    is_repeated = np.diff(times, axis=1, prepend=np.nan) == 0
    times = np.sort(np.where((times < beats._span[0]) | (times >= beats._span[1]) | is_repeated, np.nan, times), axis=1)
    times = times[:, np.isfinite(times).any(axis=(0, 2))]
    return np.broadcast_to(times, (rows, times.shape[1], cells))


def restitution(
    beats: Beats, stimuli: Times | Input | Sequence[Any], *, least_latency: Time | None = None
) -> Restitution:
    """Pair each stimulus with the beat that it caused, for restitution curves and capture.

    A stimulus is captured if the cell activates before the next one. For an S1-S2 curve take the last stimulus of each
    realization, and for a dynamic one the last few of each train.

    Parameters
    ----------
    beats : Beats
        From `Result.beats`.
    stimuli : Times or Input or Sequence[Any]
        What `Network.pulses` or `Network.s1_s2` returned, also if `Simulation.set` has changed it; or the times
        of the stimuli, indexed [stimulus] or [realization, stimulus]; or a list of those.
    least_latency : Time, optional
        For cells so far from the stimulus that a wave arrives only after the next one: a time that no wave beats.

    Returns
    -------
    Restitution
        For each stimulus within the result, whether it was `captured`, and its `diastolic_interval` and `apd`.

    Examples
    --------
    >>> net = sn.Network(dt=0.1 * ms)
    >>> cell = net.population("cell", 1, sn.models.NobleLike())
    >>> train = net.pulses(cell, "i_ext", amplitude=10 * nA, start=0 * ms, width=2 * ms, period=20 * ms)
    >>> probe = net.record_beats(cell)
    >>> sn.tissue.restitution(sn.Simulation(net).run(25 * ms).beats(cell), train).captured.ravel().tolist()
    [True, False]
    """
    if not isinstance(beats, Beats):
        raise InputError("restitution needs the beats from result.beats(cells); call record_beats for them")
    times = _stimulus_times(stimuli, beats)
    opens = times + (0 if least_latency is None else scalar(least_latency, MILLISECOND, "least_latency"))
    closes = np.full(times.shape, np.inf)
    closes[:, :-1] = np.nan_to_num(opens[:, 1:], nan=np.inf)
    following = np.zeros(times.shape, int)
    for activation in beats.activation.swapaxes(0, 1):
        following += activation[:, None] < opens

    def of_next_beat(values: Array) -> Array:
        return np.take_along_axis(np.pad(values, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan), following, axis=1)

    captured = np.isfinite(times) & (of_next_beat(beats.activation) < closes)
    numbers = np.arange(times.shape[1])[:, None]
    last_captured = np.maximum.accumulate(np.where(captured, numbers, -1), axis=1)
    ratios = np.diff(last_captured, axis=1, prepend=-1)
    measures = (beats.activation, beats.diastolic_interval, beats.apd)
    activation, rest, apd = (np.where(captured, of_next_beat(each), np.nan) for each in measures)
    intervals = np.diff(times, axis=1, prepend=np.nan)
    return Restitution(times, intervals, ratios, activation - times, rest, apd, beats.ids, beats.percent)


def plot_restitution(answers: Restitution, *, last: int | None = None) -> Figure:
    """Draw the APD against the diastolic interval and against the interval between stimuli.

    Each ratio of capture has its own colour, and crosses along the bottom mark the stimuli that were not captured.

    Parameters
    ----------
    answers : Restitution
        From `restitution`. All its realizations and cells are drawn.
    last : int, optional
        Draw only so many of the last stimuli: 1 for an S1-S2 curve, and 2 or more to see alternans and block.

    Returns
    -------
    Figure
        A new Matplotlib figure.
    """
    from matplotlib import pyplot

    chosen = np.isfinite(answers.intervals)
    if last is not None:
        chosen &= chosen[:, ::-1].cumsum(axis=1)[:, ::-1] <= whole_number(last, "last", 1, 2**31)
    figure, (left, right) = pyplot.subplots(1, 2, sharey=True, figsize=(8, 3.2), layout="constrained")
    for ratio in np.unique(answers.ratios[chosen & answers.captured]):
        own = chosen & (answers.ratios == ratio)
        for ax, across in ((left, answers.diastolic_interval), (right, answers.intervals)):
            ax.plot(across[own], answers.apd[own], "o", markersize=4, color=f"C{ratio - 1}", label=f"{ratio}:1")
    if len(lost := answers.intervals[chosen & ~answers.captured]):
        bottom = np.full(len(lost), 0.03)
        right.plot(lost, bottom, "kx", transform=right.get_xaxis_transform(), label="not captured")
        for ax in (left, right):  # They share the axis, and the crosses need room.
            ax.margins(y=0.12)
    left.set(xlabel="Diastolic interval (ms)", ylabel=f"APD{answers.percent:g} (ms)")
    right.set(xlabel="Interval between stimuli (ms)")
    if chosen.any():
        right.legend()
    return figure
