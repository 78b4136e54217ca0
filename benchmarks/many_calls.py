"""Networks with hundreds of inputs or recordings on one population, beside the same network with one."""

from collections.abc import Callable, Iterator
from typing import Any

import spikenet as sn
from spikenet.units import Hz, ms, mV, pA, second

from .harness import Peers, Row, best_run, case, timed

SIZE = 4000
#: For each kind of call: how many are made, and what makes call k on some cells.
CALLS: dict[str, tuple[int, Callable[[sn.Network, Any, int], object]]] = {
    "pulses": (500, lambda net, x, k: net.pulses(x, "i_ext", amplitude=99 * pA, start=2 * k * ms, width=3 * ms)),
    "sine": (
        500,
        lambda net, x, k: net.sine(
            x, "i_ext", amplitude=99 * pA, frequency=(k + 1) * Hz, start=2 * k * ms, stop=(2 * k + 3) * ms
        ),
    ),
    "clamp": (500, lambda net, x, k: net.clamp(x, "v", -60 * mV, start=2 * k * ms, stop=(2 * k + 1) * ms)),
    "poisson_input": (100, lambda net, x, k: net.poisson_input(x, "i_e", rate=(k + 1) * Hz, weight=1 * pA)),
    "record": (100, lambda net, x, k: net.record(x[:8], "v", start=10 * k * ms, stop=10 * (k + 1) * ms)),
    "record_counts": (100, lambda net, x, k: net.record_counts(x, start=k * ms, pooled=True)),
}


def prepared(kind: str, calls: int, are_apart: bool, device: str) -> sn.Simulation:
    net = sn.Network()
    cells = net.population("cells", SIZE, sn.models.LIFExp(), i_ext=sn.Uniform(300 * pA, 450 * pA))
    for k in range(calls):
        CALLS[kind][1](net, cells[SIZE // calls * k : SIZE // calls * (k + 1)] if are_apart else cells, k)
    return sn.Simulation(net, seed=1, device=device)


def many_calls(device: str) -> Iterator[Row]:
    """A kernel that was compiled before is not compiled again, so the first figures of a machine count."""
    for calls in (0, 9):  # The runtime and the trials, which a device has only once, are not to be timed.
        prepared("clamp", calls, False, device)
    for kind, (calls, _) in CALLS.items():
        alone, simulation = timed(prepared, kind, 1, False, device)
        running = best_run(simulation, 1 * second, afresh=True)[0]
        for are_apart in (False, True):
            seconds, simulation = timed(prepared, kind, calls, are_apart, device)
            note = f"the run takes {best_run(simulation, 1 * second, afresh=True)[0] / running:.1f} times as long"
            label = f"{calls} calls of {kind} on {'other' if are_apart else 'the same'} cells, over one"
            yield Row(label, seconds - alone, "s more", 1, note=note)


@case
def cpu_many_calls(peers: Peers) -> Iterator[Row]:
    yield from many_calls("cpu")


@case
def gpu_many_calls(peers: Peers) -> Iterator[Row]:
    yield from many_calls("gpu")
