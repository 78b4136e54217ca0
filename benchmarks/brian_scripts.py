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
#: By the name of each script: its label, any native twin, the seconds that a CPU simulates, and its other settings.
_SCRIPTS: dict[str, tuple[str, Any, float, dict[str, Any]]] = {
    "cuba": ("CUBA 4,000", cuba, 2, {}),
    "coba": ("COBA 4,000", coba, 2, {}),
    "cobahh": ("COBAHH 4,000", cobahh, 0.5, {}),
    "brunel": ("Brunel C 12,500", brunel, 0.2, _BRUNEL),
    "brunel_stdp": ("Brunel C with STDP", brunel_stdp, 0.1, _BRUNEL),
    "cuba_stdp": ("CUBA with STDP", None, 1, {}),
    "dendritic_delay": ("CUBA with STDP, on_post delayed", None, 1, {"restores": True}),
    "reversal": ("v += w*(E - v)", None, 1, {}),
    "nmda": ("A million NMDA synapses", None, 0.05, {"is_diverse": False}),
    "weight_decay": ("CUBA with STDP and run_regularly", None, 1, {}),
}
_WITH_TWINS = [name for name, script in _SCRIPTS.items() if script[1]]
_MAIN = [*((name, "float64") for name in _WITH_TWINS), ("cuba", "float32"), ("coba", "float32")]
_MORE = [(name, "float32" if name in _WITH_TWINS else "float64") for name in _SCRIPTS if (name, "float32") not in _MAIN]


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
    natives = []
    with TemporaryDirectory() as cache, ExitStack() as stack:
        cold, ours = timed(
            stack.enter_context, peers.started("brian", empty_caches(cache), spikenet=device, **settings)
        )
        whole, standalone = timed(stack.enter_context, peers.started("brian", **settings))
        simulation = module and sn.Simulation(module.build(), seed=1, device=device, precision=precision)
        for _ in range(ROUNDS):
            natives += [timed(_native_run, simulation, seconds)] if module else []
            own, rival = ours.run(), standalone.run()
    scale, note = 100 / seconds, f"{own['check']:.1f} Hz, standalone {rival['check']:.1f} Hz"
    yield Row(f"{label}: loop", ours.best * scale, "us/step", 3, standalone.best * scale, note)
    if natives:
        native, rate = min(natives)
        note = f"native {native * scale:.3g} us/step at {rate:.1f} Hz"
        yield Row(f"{label}: loop over the native one", ours.best / native, "x", 1.25, note=note)
    yield Row(f"{label}: whole process for {seconds:g} s, cold", cold, "s", peer=whole)


@case
def cpu_brian(peers: Peers) -> Iterator[Row]:
    for name, precision in _MAIN:
        yield from _compared(peers, "cpu", name, precision)


@case
def cpu_more_brian(peers: Peers) -> Iterator[Row]:
    for name, precision in _MORE:
        yield from _compared(peers, "cpu", name, precision)


@case
def gpu_brian(peers: Peers) -> Iterator[Row]:
    for name, precision in _MAIN:
        yield from _compared(peers, "gpu", name, precision, longer=5)
