"""Short forms for the tests of the PyNN back end. Importing it skips a test file if PyNN is missing."""

from importlib import import_module

import numpy as np
import pytest

pytest.importorskip("pyNN")
sim = import_module("spikenet.pynn")


def begin(**options):
    sim.setup(**{"device": "reference", "progress": False} | options)


def signal(population, name="v", segment=-1, **options):
    return population.get_data(**options).segments[segment].filter(name=name)[0]


def trains(population, segment=-1):
    return [train.magnitude for train in population.get_data().segments[segment].spiketrains]


def static(pre, post, connector=None, receptor_type=None, **values):
    connector = connector or sim.AllToAllConnector()
    return sim.Projection(pre, post, connector, sim.StaticSynapse(**values), receptor_type=receptor_type)


def stdp(**values):
    rule, bounds = sim.SpikePairRule(A_plus=0.05, A_minus=0.06), sim.AdditiveWeightDependence(w_max=0.05)
    return sim.STDPMechanism(rule, bounds, **values)


def native(name, *parameters):
    return sim.RandomDistribution(name, parameters, rng=sim.NativeRNG(seed=3))


def busy_network():
    cells = sim.Population(10, sim.IF_cond_exp(i_offset=np.linspace(2, 5, 10), tau_refrac=2.0), label="cells")
    noise = sim.Population(10, sim.SpikeSourcePoisson(rate=800.0, start=2.0, duration=15.0))
    cue = sim.Population(1, sim.SpikeSourceArray(spike_times=[3.0, 9.5, 10.0, 14.0]))
    static(noise, cells, sim.OneToOneConnector(), weight=0.01, delay=1.0)
    static(cue, cells, weight=0.02, delay=2.0)
    wiring = sim.FixedProbabilityConnector(0.3, rng=sim.NativeRNG())
    static(cells, cells, wiring, "inhibitory", weight=native("uniform", 0.01, 0.05), delay=native("uniform", 0.5, 3))
    plastic = sim.Projection(cells, cells, sim.FixedNumberPreConnector(3), stdp(weight=0.02, delay=1.5))
    sim.NoisyCurrentSource(stdev=0.3, dt=0.5).inject_into(cells[:4])
    sim.StepCurrentSource(times=[4.0, 13.0], amplitudes=[0.5, -0.5]).inject_into(cells[2:6])
    cells.record(["spikes", "v"])
    return cells, plastic
