"""STDP on one neuron's inputs and on ten million recurrent synapses, and hundreds of decisions at once."""

from collections.abc import Iterator

import spikenet as sn
from spikenet.networks import brunel, brunel_stdp, song_stdp, wang2002
from spikenet.units import second

from .harness import Peers, Row, best_run, case, race, timed


@case
def cpu_stdp_song(peers: Peers) -> Iterator[Row]:
    for drawn, each_step in (("intervals", False), ("counts on each step", True)):
        simulation = sn.Simulation(song_stdp.build(draw_each_step=each_step), seed=1, device="cpu")
        settings = {"network": "song", "seconds": 100, "draw_each_step": each_step}
        with (
            peers.started("brian", precision="float32", **settings) as single,
            peers.started("brian", precision="float64", **settings) as double,
        ):
            seconds, result, rival = race(simulation, 100 * second, single, double, afresh=True)
        note = f"{result.rates('neuron').mean():.1f} Hz, Brian2 {rival['check']:.1f} Hz"
        yield Row(f"Song STDP, 100 s; both sides draw {drawn}", seconds, "us/step", 3, rival["seconds"], note)


@case
def cpu_stdp_brunel(peers: Peers) -> Iterator[Row]:
    built, simulation = timed(sn.Simulation, brunel_stdp.build(), seed=1, device="cpu")
    settings = {"network": "brunel_stdp", "size": 12_500, "seconds": 0.5, "precision": "float32"}
    with peers.started("brian", **settings) as one, peers.started("brian", threads=2, **settings) as two:
        seconds, result, rival = race(simulation, 0.5 * second, one, two, afresh=True)
    note = f"{result.rates('cells').mean():.1f} Hz, Brian2 {rival['check']:.1f} Hz; {built:.1f} s to build"
    yield Row("Brunel C with STDP, 0.5 s", seconds * 200, "us/step", 3, rival["seconds"] * 200, note)


@case
def gpu_stdp(peers: Peers) -> Iterator[Row]:
    (static, plain), (plastic, learned) = (
        best_run(sn.Simulation(module.build(), seed=1, device="gpu"), 1 * second, afresh=True)
        for module in (brunel, brunel_stdp)
    )
    note = f"{plastic * 100:.2f} us/step at {learned.rates('cells').mean():.1f} Hz"
    note += f", static {static * 100:.2f} at {plain.rates('cells').mean():.1f} Hz"
    yield Row("Brunel C with STDP, over the static network", plastic / static, "x", 5, note=note)
    seconds, _ = best_run(sn.Simulation(song_stdp.build(), 512, seed=1, device="gpu"), 10 * second)
    yield Row("Song STDP x 512", seconds * 10, "us/step")


@case
def gpu_decisions(peers: Peers) -> Iterator[Row]:
    net = wang2002.build()
    seconds, result = timed(sn.Simulation(net, 600, seed=1, device="gpu").run, wang2002.DURATION, progress=False)
    curve = ", ".join(f"{level:g}%: {share:.2f}" for level, share in wang2002.psychometric(net, result).items())
    yield Row("Wang 2002, 600 trials of 3 s", seconds, "s", note=curve)
