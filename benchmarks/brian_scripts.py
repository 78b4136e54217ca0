"""The same Brian script on spikenet's device and as standalone C++, beside the native network."""

from collections.abc import Iterator
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any

import spikenet as sn
from spikenet.networks import brunel, brunel_stdp, coba, cobahh, cuba
from spikenet.units import second

from .harness import ROUNDS, Peers, Row, case, timed
from .small_networks import empty_caches

_BRUNEL = {"size": 12_500, "has_poisson_input": True}
#: By the name of each script: its label, its native twin, the seconds that a CPU simulates, and its other settings.
_SCRIPTS: dict[str, tuple[str, Any, float, dict[str, Any]]] = {
    "cuba": ("CUBA 4,000", cuba, 2, {}),
    "coba": ("COBA 4,000", coba, 2, {}),
    "cobahh": ("COBAHH 4,000", cobahh, 0.5, {}),
    "brunel": ("Brunel C 12,500", brunel, 0.2, _BRUNEL),
    "brunel_stdp": ("Brunel C with STDP", brunel_stdp, 0.1, _BRUNEL),
}


def _native_run(simulation: sn.Simulation, seconds: float) -> float:
    """Returns the rate, from the decoded spikes."""
    spikes = simulation.run(seconds * second, progress=False).spikes("cells")
    assert len(spikes.ids) == len(spikes.times)
    return len(spikes.ids) / len(simulation.network["cells"]) / seconds


def _compared(peers: Peers, device: str, name: str, precision: str, longer: float = 1) -> Iterator[Row]:
    """A whole process is one that has built its network and made its first run, with nothing compiled before."""
    label, module, seconds, settings = _SCRIPTS[name]
    label, seconds = f"{label}, {precision}", seconds * longer
    settings = settings | {"network": name, "precision": precision, "seconds": seconds}
    simulation = sn.Simulation(module.build(), seed=1, device=device, precision=precision)
    with TemporaryDirectory() as cache, ExitStack() as stack:
        cold, ours = timed(
            stack.enter_context, peers.started("brian", empty_caches(cache), spikenet=device, **settings)
        )
        whole, standalone = timed(stack.enter_context, peers.started("brian", **settings))
        rounds = [(timed(_native_run, simulation, seconds), ours.run(), standalone.run()) for _ in range(ROUNDS)]
    simulation.close()
    native, native_rate = min(each[0] for each in rounds)
    scale, (_, own, rival) = 100 / seconds, rounds[-1]
    note = f"{own['check']:.1f} Hz, standalone {rival['check']:.1f} Hz"
    yield Row(f"{label}: loop", ours.best * scale, "us/step", 3, standalone.best * scale, note)
    note = f"native {native * scale:.3g} us/step at {native_rate:.1f} Hz"
    yield Row(f"{label}: loop over the native one", ours.best / native, "x", 1.25, note=note)
    yield Row(f"{label}: whole process for {seconds:g} s, cold", cold, "s", peer=whole)


@case
def cpu_brian(peers: Peers) -> Iterator[Row]:
    for name in _SCRIPTS:
        for precision in ("float64", "float32"):
            yield from _compared(peers, "cpu", name, precision)


@case
def gpu_brian(peers: Peers) -> Iterator[Row]:
    for name in _SCRIPTS:
        for precision in ("float64", "float32"):
            yield from _compared(peers, "gpu", name, precision, longer=5)
