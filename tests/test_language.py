"""The words of Brian's language, each with Brian's meaning."""

import pytest

import spikenet as sn
from spikenet.units import ms, mV


def after(reference, model, duration=0.1 * ms, size=1, **values):
    """A function that gives the plain numbers of a variable at the end of a run."""
    net = sn.Network()
    cells = net.population("cells", size, model, **values)
    sim = reference(net)
    sim.run(duration)
    return lambda name: sim.get(cells, name).ravel().tolist()


def test_a_temporary_keeps_its_value_when_what_it_read_changes(reference):
    statements = "old = a; big = a > b; a = b; b = old; old *= 2; a += 1*mV; c = old + a if big else 0*mV"
    get = after(reference, sn.Neuron("a : mV\nb : mV\nc : mV", update=statements), a=5 * mV, b=3 * mV)
    assert [get(name) for name in "abc"] == [[4], [5], [14]]


def test_a_random_temporary_is_drawn_once(reference):
    get = after(reference, sn.Neuron("a : 1\nb : 1", update="r = rand(); a = r; b = r"), size=3)
    assert get("a") == get("b")
    assert len(set(get("a"))) == 3


def test_a_synapse_delivers_a_temporary(reference):
    net = sn.Network()
    source = net.spike_source("source", 1, ids=[0, 0], times=[1, 2] * ms)
    counter = net.population("counter", 1, sn.Neuron("n : 1"))
    model = sn.Synapse("x : 1", on_pre="used = x/2; x -= used; output += w*used", start={"x": 1})
    net.connect(source, counter, "n", sn.OneToOne(), weight=1, synapse=model)
    sim = reference(net)
    sim.run(3 * ms)
    assert sim.get(counter, "n").item() == 0.75


@pytest.mark.parametrize("reset", ["vv = 0*mV", "vv += 1*mV; v = vv"])
def test_a_slip_is_not_taken_for_a_temporary(reset):
    with pytest.raises(sn.InputError, match=r"'vv' is not a variable.*'v'"):
        sn.Neuron("v : mV", threshold="v > 1*mV", reset=reset)
