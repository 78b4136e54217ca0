"""The forms in which a device keeps synapses and input on its way: matrices, instalments and local rings."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import spikenet as sn
from spikenet.backends import sampling
from spikenet.backends.opencl.memory import synapse_tables
from spikenet.backends.opencl.memory.layout import with_local_ring
from spikenet.backends.opencl.runtime import tuning
from spikenet.backends.opencl.shape import KernelShape, Shape
from spikenet.running import trial
from spikenet.units import Hz, ms, pA


def _network():
    net, rng = sn.Network(), np.random.default_rng(1)
    noise = net.poisson_source("noise", 70, 3000 * Hz)
    first = net.population("first", 53, sn.models.LIFExp(), i_ext=sn.Uniform(3000 * pA, 9000 * pA))
    cells = net.population("cells", 203, sn.models.LIFExp(), i_ext=sn.Uniform(3000 * pA, 9000 * pA))
    spread, delay = sn.Normal(2 * pA, 9 * pA), 0.2 * ms
    net.connect(noise, cells[21:190], "i_e", sn.AllToAll(), weight=spread, delay=delay)
    net.connect(cells[5:90], cells, "i_i", sn.FixedInDegree(60), weight=spread, delay=0.5 * ms)
    net.connect(
        cells, first, "i_e", sn.Edges(*rng.integers(3, 53, (2, 2000))), weight=rng.random(2000) * pA, delay=delay
    )
    swept = {"weight": sn.PerRealization([1, -2, 3] * pA), "delay": sn.PerRealization([0.2, 1.5, 0.7] * ms)}
    net.connect(first, first, "i_i", sn.AllToAll(), **swept)
    net.connect(first, cells, "i_e", sn.FixedProbability(0.6), weight=spread, delay=delay, shared=False)
    net.connect(cells, cells, "i_e", sn.FixedProbability(0.2), weight=spread, delay=sn.Uniform(delay, 2 * ms))
    net.connect(cells, first, "i_i", sn.FixedOutDegree(3), weight=-5 * pA, delay=1.7 * ms)
    net.connect(noise, first, "i_i", sn.FixedOutDegree(2), **swept)
    for population in (first, cells):
        net.record_spikes(population)
        net.record(population, "v")
    return net


def _outcome(simulation):
    """Setting a weight takes the input on its way to the host and back."""
    legs = [simulation.run(steps * 0.1 * ms) for steps in (1, 37)]
    simulation.set(list(simulation.network.projections)[6], "weight", -4 * pA)
    return sn.Result.concatenate([*legs, simulation.run(3 * ms)]).digest()


@cache
def _expected(precision):
    return _outcome(sn.Simulation(_network(), 3, device="reference", precision=precision))


def _in_instalments(kernel):
    return replace(kernel, instalments=4, instalment_steps=3, most_put_off=5)


SHAPES = {
    "CPU, resident": lambda plan: Shape(KernelShape(True, 8)),
    "CPU, stepped": lambda plan: Shape(KernelShape(False, 8, owns_targets=True), 3, plan.shortest_lag),
    "GPU, resident": lambda plan: Shape(_in_instalments(KernelShape(True, 2, 256, 32))),
    "GPU, stepped": lambda plan: Shape(_in_instalments(KernelShape(False, 1, 64, 32)), 1, plan.shortest_lag),
    "GPU, taking turns": lambda plan: Shape(
        _in_instalments(KernelShape(False, 2, 256, 32, can_persist=True)), 1, plan.shortest_lag, True, turn=2
    ),
    "GPU, own rings": lambda plan: with_local_ring(
        plan, Shape(KernelShape(False, 1, 128, 4, owns_targets=True), 4, plan.shortest_lag)
    ),
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_form_of_storage_equals_the_reference(fast, monkeypatch, name):
    monkeypatch.setattr(tuning, "choose_shape", lambda plan, *_: SHAPES[name](plan))
    monkeypatch.setattr(trial, "passes_trial", lambda *_: True)
    listed = fast(_network(), 3)
    assert ("7 matrices" in str(listed.summary())) == (name != "GPU, own rings")
    assert _outcome(listed) == _expected("float32")
    monkeypatch.setattr(sampling.Sampling, "_repays", lambda *_: True)
    assert _outcome(fast(_network(), 3)) == _expected("float32")


@pytest.mark.parametrize("name", ["CPU, stepped", "GPU, resident"])
def test_a_matrix_of_wide_entries_can_span_several_banks(fast, monkeypatch, name):
    monkeypatch.setattr(tuning, "choose_shape", lambda plan, *_: SHAPES[name](plan))
    monkeypatch.setattr(trial, "passes_trial", lambda *_: True)
    monkeypatch.setattr(synapse_tables, "MOST_IN_A_BANK", 15_000)
    assert _outcome(fast(_network(), 3, precision="float64")) == _expected("float64")


def _sparse():
    """Its spikes come in volleys, with quiet steps between them."""
    net = sn.Network()
    cells = net.population("cells", 150, sn.models.LIFExp(), i_ext=sn.Uniform(3000 * pA, 9000 * pA))
    net.connect(
        cells,
        cells,
        "i_e",
        sn.FixedOutDegree(9),
        weight=sn.Normal(0 * pA, 900 * pA),
        delay=sn.Uniform(0.6 * ms, 1 * ms),
    )
    net.poisson_input(cells[[3, 17]], "i_e", rate=2000 * Hz, weight=500 * pA)
    net.record_spikes(cells)
    return net


@pytest.mark.parametrize(
    "shape",
    [
        Shape(KernelShape(True, 2, 128, 32, list_steps=4), window=4),
        Shape(KernelShape(False, 1, 64, 32, list_steps=3), window=7),
        Shape(KernelShape(False, 2, 128, 4, owns_targets=True, can_persist=True, has_boxes=True), 1, 2, True),
        Shape(_in_instalments(KernelShape(True, 1, 224, 32))),  # A device can limit a group to any number of warps.
    ],
    ids=["resident, a long list", "stepped, a long list", "boxes", "instalments among seven warps"],
)
def test_every_way_of_passing_spikes_on_equals_the_reference(fast, reference, monkeypatch, shape):
    monkeypatch.setattr(tuning, "choose_shape", lambda *_: shape)
    monkeypatch.setattr(trial, "passes_trial", lambda *_: True)
    simulations = fast(_sparse(), 2), reference(_sparse(), 2)
    for duration in (0.3, 9.5, 6.2):
        assert len({simulation.run(duration * ms).digest() for simulation in simulations}) == 1
