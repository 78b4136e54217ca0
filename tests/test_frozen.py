"""What was declared cannot change behind the network's back."""

import array
import copy
import pickle
from collections import deque

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import alone, coupled, mixed, plastic, state_of, swept

import spikenet as sn
from spikenet.algebra.expr import Expr
from spikenet.base.frozen import Frozen
from spikenet.io.schema.network import fingerprint
from spikenet.units import ms, mV, nS, registry, um

SPIKING = sn.Neuron("n : 1", threshold="rand() < 0.3", reset="n += 0")


@pytest.mark.parametrize("copied", [lambda x: x, copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize(
    ("made", "name"),
    [
        (sn.FixedProbability(0.1), "p"),
        (sn.FixedInDegree(3), "k"),
        (sn.ByDistance(1, 9 * um), "within"),
        (sn.Lattice(3), "periodic"),
        (sn.Normal(0, 1), "mean"),
        (sn.PerRealization([1, 2]), "values"),
        (sn.Sampled([1, 2], 1 * ms), "every"),
        (sn.Grid(a=[1, 2]), "shape"),
        (sn.models.LIFExp(), "threshold"),
        (sn.junctions.Ohmic(1 * nS), "every"),
        (sn.synapses.TsodyksMarkram(), "definition"),
        (mixed()["a"], "v"),
        (mixed()["a->b.x_e"], "weight"),
        (mixed()["pulses->c[0:40].i_ext"], "variable"),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_assignment_is_refused(made, name, copied):
    with pytest.raises(sn.InputError, match=f"'{name}' of .* cannot be changed .* Simulation.set"):
        setattr(copied(made), name, 0.5)


def changeable_in(value, path, seen):
    """The paths to all that can be reached from a value and could be changed in place."""
    if id(value) in seen or isinstance(value, Expr | str | type):
        return
    seen[id(value)] = value
    if isinstance(value, registry.Quantity):
        value = value.magnitude
    if type(value) in (dict, list, set) or (isinstance(value, np.ndarray) and value.flags.writeable):
        yield path
    branches = dict(enumerate(value)) if isinstance(value, tuple) else dict(value) if isinstance(value, dict) else {}
    if type(value).__module__.startswith("spikenet") and not isinstance(value, tuple):
        branches |= {name: x for name, x in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    for name, each in branches.items():
        yield from changeable_in(each, f"{path}.{name}", seen)


@pytest.mark.parametrize("make", [mixed, coupled, plastic, swept])
def test_nothing_in_a_part_can_be_changed_in_place(make):
    net = make()
    fingerprint(net)  # It fills the caches.
    parts = [part for register in net._registers for part in register.values()]
    assert all(isinstance(each, Frozen) for each in parts)
    assert not list(changeable_in((*parts, *net.probes, sn.Grid(a=[1, 2])), "", {}))


def test_values_cannot_be_changed_through_a_part():
    cells, grid = mixed()["a"], sn.Grid(a=[1, 2])
    for change in (
        lambda: cells.values.update(v=0),
        lambda: cells.model.definition["parameters"].pop("tau"),
        lambda: grid.__setitem__("a", 1),
    ):
        with pytest.raises(sn.InputError, match="cannot be changed"):
            change()


def memory_mapped(numbers, folder):
    mapped = np.memmap(folder / "numbers", float, "w+", shape=len(numbers))
    mapped[:] = numbers
    return mapped


@pytest.mark.parametrize(
    "container",
    [
        lambda numbers, _: np.array(numbers),
        lambda numbers, _: list(numbers),
        lambda numbers, _: deque(numbers),
        lambda numbers, _: array.array("d", numbers),
        lambda numbers, _: pd.Series(numbers),
        lambda numbers, _: registry.Quantity(np.array(numbers)),
        memory_mapped,
    ],
)
def test_a_checkpoint_holds_what_was_given_though_the_original_has_changed(reference, tmp_path, container):
    def started(given):
        model = sn.Neuron("n : 1 \n m : 1", {"a": given}, threshold="rand() < 0.3", reset="n += a", start={"m": given})
        net, cells = alone(model, 3, n=given)
        net.population("others", 3, sn.Neuron("x : 1 \n y : 1"), x=sn.PerRealization(given), y=sn.Sampled(given, ms))
        ends = getattr(given, "magnitude", given)
        net.connect(cells, cells, "n", sn.Edges(ends, ends), weight=given, name="listed")
        net.connect(cells[ends], cells, "m", sn.OneToOne(), weight=1, name="set")
        synapse = sn.Synapse(parameters={"b": given}, on_pre="output += w*b")
        made = net.connect(cells, cells, "n", sn.OneToOne(), weight=1, synapse=synapse)
        net.record(made[ends], "b")
        sim = reference(net, 2, division_size=1)
        sim.set("set", "weight", given)
        return sim

    given = container([2.0, 0.0, 1.0], tmp_path)
    sim, untouched = started(given), started([2.0, 0.0, 1.0])
    given[0], given[1] = 0, 2
    sim.save(tmp_path / "checkpoint.h5")
    resumed = sn.Simulation.load(tmp_path / "checkpoint.h5", device="reference")
    for _ in range(2):
        assert len({each.run(2 * ms).digest() for each in (sim, resumed, untouched)}) == 1
        assert state_of(sim) == state_of(resumed) == state_of(untouched)
        for each in (sim, resumed, untouched):
            each.reset()


def test_matrices_masks_and_quantities_are_copied():
    matrix, mask, size = scipy.sparse.eye(3, format="coo"), np.ones(3, bool), np.array(2.0) * mV
    net, cells = alone(sn.Neuron("n : 1", {"a": sn.Uniform(0 * mV, size), "b": size}, threshold="n > 1"), 3)
    net.connect(cells, cells, "n", matrix, weight=1)
    net.connect(cells, cells, "n", sn.Lattice(3, mask=mask), weight=1)
    before = fingerprint(net)
    matrix.row[0], mask[0] = 2, False
    size *= 2
    assert fingerprint(net) == before


def test_a_checkpoint_is_of_the_network_that_was_running(reference, tmp_path):
    net, cells = alone(SPIKING, 5)
    for name in ("gone before", "gone after"):
        net.connect(cells, cells, "n", sn.AllToAll(), weight=1, name=name)
    net.remove(["gone before"])
    sim = reference(net)
    net.remove(["gone after"])
    net.poisson_input(cells, "n", rate=1 / ms, weight=1)
    sim.save(tmp_path / "checkpoint.h5")
    resumed = sn.Simulation.load(tmp_path / "checkpoint.h5", device="reference")
    assert list(resumed.network.projections) == ["gone after"] and not resumed.network.inputs
    for each in (sim, resumed):
        each.run(2 * ms)
    assert state_of(sim) == state_of(resumed) and sim.get(cells, "n").all()
