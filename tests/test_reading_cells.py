"""What links, sums and synapses read of their cells, and what they say where they cannot."""

import pytest
from numpy.testing import assert_allclose

import spikenet as sn
from spikenet.units import Hz, ms

CELL = sn.Neuron(
    "dv/dt = 1/ms : 1 \n drive : 1 \n g : 1 \n total : 1 \n rate = 2*drive + v : 1 \n wave = sin(t/ms) : 1",
    {"gain": 1},
    threshold="v > 1",
)
READER = sn.Neuron("x : 1 (linked)")
ALL = sn.AllToAll()


def connect(net, wiring=ALL, **model):
    return net.connect("cells", "cells", "g", wiring, weight=1, synapse=sn.Synapse(**model))


def link(net, name):
    return net.link(net.population("readers", 2, READER), "x", "cells", name)


def total(net, source="v", **options):
    return net.sum("cells", source, "cells", "total", ALL, weight=1, **options)


@pytest.fixture
def net():
    net = sn.Network()
    net.population("cells", 2, CELL, drive=[1, 3])
    return net


def test_a_link_reads_a_formula(net, reference, tmp_path):
    link(net, "rate")
    net.record("readers", "x")
    sim = reference(net)
    assert_allclose(sim.run(0.2 * ms).trace("readers").values[0], [[2, 6], [2.1, 6.1]], 1e-6)
    sim.save(tmp_path / "state.h5")
    assert_allclose(
        sn.Simulation.load(tmp_path / "state.h5", device="reference").get("readers", "x"), [[2.2, 6.2]], 1e-6
    )


@pytest.mark.parametrize(
    "read",
    [
        lambda net: link(net, "drive"),
        lambda net: total(net, "drive"),
        lambda net: total(net, "rate"),
        lambda net: connect(net, on_pre="g += w * drive_post"),
    ],
)
def test_edges_do_not_overlook_a_waveform(net, reference, read):
    read(net)
    net.sine(net["cells"][:1], "drive", amplitude=1, frequency=10 * Hz)
    with pytest.raises(sn.InputError, match=r"would not see .* in update="):
        reference(net)


def test_a_checkpoint_whose_edges_overlook_a_pulse_still_opens(net, reference, monkeypatch, tmp_path):
    """0.1.0 let such a network run."""
    total(net, "drive")
    net.pulses("cells", "drive", start=0 * ms, width=1 * ms, amplitude=10)
    with monkeypatch.context() as patch:
        patch.setattr("spikenet.simulation.require_waveforms_unread", lambda *parts: None)
        reference(net).save(tmp_path / "state.h5")
    assert sn.Simulation.load(tmp_path / "state.h5", device="reference").get("cells", "total").tolist() == [[4, 4]]


def test_edges_read_the_cells_that_a_waveform_leaves_alone(net, reference):
    cells = net["cells"]
    net.sum(cells[1:], "rate", cells, "total", ALL, weight=1)
    net.sine(cells[:1], "drive", amplitude=1, frequency=10 * Hz)
    assert reference(net).get(cells, "total").tolist() == [[6, 6]]


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda net: total(net, "wave", delay=1 * ms), "reads t, so .* cannot delay it"),
        (lambda net: connect(net, equations="total_pre = w : 1 (summed)", on_pre="total_post += 1"), "of its own"),
        (lambda net: link(net, "gain"), "declare it as 'gain : 1'"),
        (lambda net: (total(net), link(net, "total")), "itself a sum .* in update="),
        (lambda net: net.sum(connect(net), "w", "cells", "total", ALL, weight=1), "third="),
        (lambda net: net.connect("cells", "cells", "g", ALL, weight=1, delay={"pre": 1 * ms}), "pathways of a synapse"),
        (lambda net: connect(net, on_pre="g += j"), "target='j'"),
        (lambda net: connect(net, on_pre="g += w / N_incoming"), "bincount"),
        (lambda net: connect(net, equations="x : 1 (linked)"), "as x_post"),
        (lambda net: connect(net, "j = i"), "write =="),
        (lambda net: connect(net, "i if i < 1"), "j == i and"),
        (lambda net: connect(net, "k for k in range(i)"), "write a condition"),
    ],
)
def test_refusals_say_what_to_write(net, reference, declare, message):
    with pytest.raises(sn.InputError, match=message):
        declare(net)
        reference(net)


@pytest.mark.parametrize(("reads", "seen"), [("before_reset", 0.3), ("after_reset", -1), (None, None)])
@pytest.mark.parametrize("reset", [{"reset": "v = -1"}, {"events": {"top": "v > 0.25"}, "on_event": {"top": "v = -1"}}])
def test_an_assignment_to_a_neuron_reads_it_as_asked(reference, reads, seen, reset):
    net = sn.Network()
    net.population("cells", 1, sn.Neuron("dv/dt = 1/ms : 1 \n g : 1", threshold="v > 0.25", **reset))
    if reads is None:
        with pytest.raises(sn.EquationError, match="before_reset"):
            connect(net, on_post="g = v_post")
        return
    connect(net, on_post="g = v_post", reads=reads)
    sim = reference(net)
    sim.run(0.5 * ms)
    assert sim.get("cells", "g").item() == pytest.approx(seen)


def test_a_clamp_and_a_set_leave_the_last_steps_sums_alone(net, reference):
    cells = net["cells"]
    total(net, "rate")
    net.connect(cells, cells, "g", sn.OneToOne(), weight=1, synapse=sn.Synapse("g_post = total_pre : 1 (summed)"))
    net.clamp(cells[:1], "drive", 1)
    net.record(cells[1], "g")
    sim = reference(net)
    first = sim.run(0.2 * ms)
    sim.set(cells, "v", sim.get(cells, "v"))
    whole = sn.Result.concatenate([first, sim.run(0.2 * ms)])
    assert_allclose(whole.trace(cells[1]).values.ravel(), [0, 8, 8.2, 8.4], 1e-6)
