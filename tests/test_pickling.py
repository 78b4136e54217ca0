"""Quantities, models and networks on their way to other processes."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pint
import pytest
from samples import coupled, mixed, plastic, swept

import spikenet as sn
from spikenet.units import Hz, cm, ms, mV, nS, registry, uA

COPIES = [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
each_way = pytest.mark.parametrize("copied", COPIES, ids=["copy", "deepcopy", "pickle"])


def digest(net):
    return sn.Simulation(net, 2, device="reference").run(2 * ms).digest()


@each_way
def test_quantities_and_units_stay_in_their_registry(copied):
    assert copied(5 * mV) + 1 * mV == 6 * mV
    assert 2 * copied(uA / cm**2) + 1 * uA / cm**2 == 3 * uA / cm**2
    assert copied(ms ** (1 / 3)) == ms ** (1 / 3)
    assert copied(3 * ms / ms) + 1 * mV / mV == 4
    values = copied(np.float32([1, 2]) * nS)
    assert (values.magnitude.dtype, (values + 1 * nS).magnitude.tolist()) == (np.float32, [2, 3])


def test_the_registry_pickles_as_itself():
    assert pickle.loads(pickle.dumps(registry)) is registry


def test_other_registries_are_left_alone():
    application = pint.get_application_registry()
    assert application.get() is not registry
    assert (
        pickle.loads(pickle.dumps(pint.Quantity(1, "inch"))) + application.Quantity(1, "inch") == 2 * application.inch
    )
    assert sn.Network(pickle.loads(pickle.dumps(pint.Quantity(50, "us")))).dt == 0.05 * ms


def in_worker(voltage, net):
    return f"{voltage:~}", voltage + 1 * mV, digest(net)


def test_a_spawned_worker_takes_and_returns_them():
    rare = registry.Quantity(2.0, "kilovolt")  # The worker's registry has not met this unit.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        text, total, found = pool.submit(in_worker, rare, plastic()).result(120)
    assert (text, total, found) == ("2.0 kV", rare + 1 * mV, digest(plastic()))


@each_way
@pytest.mark.parametrize("make", [mixed, coupled, plastic, swept])
def test_a_copy_of_a_network_runs_alike(copied, make):
    assert digest(copied(make())) == digest(make())


@each_way
def test_models_and_values_can_be_used_after_the_journey(copied):
    def built(passed):
        net, grid = sn.Network(0.05 * ms), passed(sn.Grid(rate=[3000, 9000] * Hz))
        start = passed(sn.Uniform(-80 * mV, -60 * mV))
        cells = net.population("cells", 4, passed(sn.models.NobleLike()).extended("dg/dt = -g/ms : nS"), v=start)
        net.couple(cells, passed(sn.Lattice(4)), passed(sn.junctions.FourState(9 * nS, sn.junctions.CX43)))
        source, synapse = net.poisson_source("source", 3, grid["rate"] * 2), passed(sn.synapses.TsodyksMarkram())
        net.connect(source, cells, "g", passed(sn.FixedProbability(0.9)), weight=1 * nS, synapse=synapse)
        net.record(cells, "g*v")
        return net

    assert digest(built(copied)) == digest(built(lambda value: value))
