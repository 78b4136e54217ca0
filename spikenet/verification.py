"""Runs a device beside the reference, and finds where they first differ."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .base.arrays import Array
from .base.errors import CapacityError, DeviceError, NumericalError
from .base.quantities import MILLISECOND
from .network.network import Network
from .plan import Snapshot
from .recordings.digest import parts
from .simulation import Simulation
from .values.aliases import Realizations, Time

if TYPE_CHECKING:
    import pyopencl

_STEPS_BETWEEN_COMPARISONS = 256


@dataclass(frozen=True)
class Verdict:
    """The outcome of `verify`. It is true if nothing differed, and prints as a sentence.

    Attributes
    ----------
    device : str
        The device and the schedule that were tested.
    steps : int
        The number of steps that were to be compared.
    step : int or None
        The first step after which something differed.
    difference : str or None
        What differed there.
    """

    device: str
    steps: int
    step: int | None = None
    difference: str | None = None

    def __bool__(self) -> bool:
        return self.step is None

    def __str__(self) -> str:
        if self:
            return f"{self.device} equals the reference, bit for bit, over {self.steps:,} steps"
        return f"{self.device} first differs from the reference in step {self.step}: {self.difference}"


def verify(
    network: Network,
    duration: Time,
    realizations: Realizations | None = None,
    *,
    device: str | pyopencl.Device = "auto",
    **options: Any,
) -> Verdict:
    """Run a network on a device and on the NumPy reference, and find where they first differ.

    All state, the input on its way and all recordings are compared, bit for bit.

    Parameters
    ----------
    network : Network
        The network to run.
    duration : Time
        The simulated time to compare.
    realizations : Realizations, optional
        As for `Simulation`, but all must fit on the device at once.
    device : str or pyopencl.Device, default "auto"
        The OpenCL device to test, as for `Simulation`.
    **options : Any
        Further keywords of `Simulation`, such as `seed` and `precision`.

    Returns
    -------
    Verdict
        True if the two agree; otherwise it names the first step and value that differ.
    """
    tested = Simulation(network, realizations, device=device, **options)
    if len(tested.divisions) > 1:
        raise CapacityError("verify takes only as many realizations as fit the device at once")
    if tested.schedule == "reference":
        raise DeviceError("there is no OpenCL device to verify")
    pair = (tested, Simulation(network, realizations, device="reference", **options))
    total, name = network.clock.step_at(duration, "the duration"), f"{tested.device}, {tested.schedule},"
    for sim in pair:
        sim._loaded.send_opening_spikes()
    for first in range(0, total, _STEPS_BETWEEN_COMPARISONS):
        agreed = pair[1]._loaded.engine.snapshot()
        good, bad = 0, min(_STEPS_BETWEEN_COMPARISONS, total - first)
        if difference := _difference(pair, None, bad):
            # Each trial is one run from the agreed state, since a fault may need several steps in one launch.
            while bad - good > 1:
                middle = (good + bad) // 2
                found = _difference(pair, agreed, middle)
                good, bad, difference = (good, middle, found) if found else (middle, bad, difference)
            return Verdict(name, total, first + bad - 1, difference)
    return Verdict(name, total)


def _difference(pair: tuple[Simulation, Simulation], start: Snapshot | None, steps: int) -> str | None:
    if start is not None:
        for sim in pair:
            sim._loaded.engine.load(sim._loaded.lowered.plan, start)
            sim._idle.failure = None
    duration = MILLISECOND.attach(pair[0].network.clock.time(steps))
    expected = pair[1].run(duration, progress=False)
    try:
        got = pair[0].run(duration, progress=False)
    except NumericalError as error:
        return f"on the device alone, {error}"
    mine, theirs = (sim._loaded.engine.snapshot() for sim in pair)
    names = [population.name for population in pair[0]._loaded.lowered.plan.populations]
    for population, state, wanted in zip(names, mine.state, theirs.state, strict=True):
        for variable, values in state.items():
            if place := _first_unequal(values, wanted[variable]):
                where = f"neuron {place[1]}, realization {pair[0].realizations[place[0]]}"
                both = f"{values[place]}, not {wanted[variable][place]}"
                return f"{variable!r} of population {population!r}, {where}, is {both}"
    for receiver, sums in mine.pending.items():
        if place := _first_unequal(sums, theirs.pending[receiver]):
            variable, where = pair[0]._loaded.static_receivers()[receiver][1], f"neuron {place[2]}"
            return f"the input on its way to {variable!r} of population {names[receiver.population]!r}, {where}"
    for number, spikes in mine.spike_history.items():
        if place := _first_unequal(spikes, theirs.spike_history[number]):
            return f"the recent spikes of population {names[number]!r}, neuron {place[2]}"
    for (label, _, arrays), (_, _, wanted_arrays) in zip(parts(got), parts(expected), strict=True):
        if any(a.tobytes() != b.tobytes() for a, b in zip(arrays, wanted_arrays, strict=True)):
            return label
    return None


def _first_unequal(a: Array, b: Array) -> tuple[int, ...]:
    """The bits of a NaN differ between devices."""
    unequal = np.argwhere((a.view(f"u{a.itemsize}") != b.view(f"u{b.itemsize}")) & ((a == a) | (b == b)))
    return tuple(unequal[0].tolist()) if len(unequal) else ()
