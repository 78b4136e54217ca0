"""PyNN scripts that run on any back end. `peers/pynn_nest.py` stores what they give on NEST's."""

import numpy as np
from pyNN.parameters import Sequence
from pyNN.random import NumpyRNG, RandomDistribution

DURATION = 80.0
EXCITATION, INHIBITION = [5.0, 11.3, 12.04, 30.0, 31.0, 32.0, 55.5], [20.0, 45.0, 46.2]


def _setup(sim):
    sim.setup(timestep=0.1, min_delay=0.1, max_delay=10.0, spike_precision="on_grid")


def _gathered(populations):
    found = {}
    for name, population in populations.items():
        segment = population.get_data().segments[0]
        found |= {f"{name} {signal.name}": signal.magnitude for signal in segment.analogsignals}
        found |= {f"{name} spikes {k}": train.magnitude for k, train in enumerate(segment.spiketrains)}
    return found


def cells(sim):
    """Each cell type, with a steady current and with spikes on each receptor."""
    _setup(sim)
    leaky = {"i_offset": 1.3, "tau_refrac": 2.03, "v_reset": -68.0, "cm": 0.8}
    synaptic = leaky | {"tau_syn_E": 2.0, "tau_syn_I": 6.0}
    adaptive = {"i_offset": 0.9, "tau_refrac": 1.0}
    sure = {"delta_v": 1e-6, "lambda0": 1000.0, "i_offset": 2.5, "a_eta": [0.3, 0.1, 0.02], "a_gamma": [5.0, 2.0, 1.0]}

    def composed(neuron, fast, slow):
        return sim.PointNeuron(neuron, AMPA=fast, GABA=slow)

    currents = [sim.CurrExpPostSynapticResponse(tau_syn=tau) for tau in (1.0, 8.0)]
    alphas = sim.AlphaPSR(tau_syn=1.0, e_syn=0.0), sim.AlphaPSR(tau_syn=4.0, e_syn=-75.0)
    betas = sim.BetaPSR(tau_rise=0.5, tau_decay=3.0, e_syn=0.0), sim.BetaPSR(tau_rise=2.0, tau_decay=2.0, e_syn=-75.0)
    kinds = {
        "IF_curr_exp": (sim.IF_curr_exp(**synaptic), 1.0, []),
        "IF_curr_alpha": (sim.IF_curr_alpha(**synaptic), 0.5, []),
        "IF_curr_delta": (sim.IF_curr_delta(**leaky), 3.0, []),
        "IF_cond_exp": (sim.IF_cond_exp(**synaptic), 0.03, ["gsyn_exc"]),
        "IF_cond_alpha": (sim.IF_cond_alpha(**synaptic), 0.02, ["gsyn_inh"]),
        "IF_cond_exp_gsfa_grr": (sim.IF_cond_exp_gsfa_grr(**synaptic), 0.05, []),
        "IF_facets_hardware1": (sim.IF_facets_hardware1(), 0.005, []),
        "EIF_cond_exp_isfa_ista": (sim.EIF_cond_exp_isfa_ista(**adaptive), 0.01, ["w"]),
        "EIF_cond_alpha_isfa_ista": (sim.EIF_cond_alpha_isfa_ista(delta_T=0.0, **adaptive), 0.005, []),
        "HH_cond_exp": (sim.HH_cond_exp(i_offset=0.2), 0.02, []),
        "Izhikevich": (sim.Izhikevich(i_offset=0.008), 4.0, ["u"]),
        "GIF_cond_exp": (sim.GIF_cond_exp(**sure), 0.02, ["i_eta", "v_t"]),
        "LIF with currents": (composed(sim.LIF(**leaky), *currents), 1.0, ["GABA.isyn"]),
        "AdExp with alphas": (composed(sim.AdExp(**adaptive), *alphas), 0.01, ["AMPA.gsyn"]),
        "AdExp with betas": (composed(sim.AdExp(**adaptive), *betas), 0.01, ["AMPA.gsyn", "GABA.gsyn"]),
    }
    inputs = sim.Population(2, sim.SpikeSourceArray(spike_times=[Sequence(EXCITATION), Sequence(INHIBITION)]))
    populations = {}
    for name, (celltype, weight, variables) in kinds.items():
        populations[name] = population = sim.Population(1, celltype)
        population.record(["spikes", "v", *variables], sampling_interval=0.5)
        for k, receptor in enumerate(celltype.receptor_types[:2]):
            sign = -1 if k and not celltype.conductance_based else 1
            synapse = sim.StaticSynapse(weight=sign * weight, delay=1.0 + 0.5 * k)
            sim.Projection(inputs[k : k + 1], population, sim.AllToAllConnector(), synapse, receptor_type=receptor)
    sim.run(DURATION)
    return _gathered(populations)


def electrodes(sim):
    _setup(sim)
    population = sim.Population(3, sim.IF_curr_exp())
    sources = {
        "dc": sim.DCSource(amplitude=0.5, start=5.0, stop=40.0),
        "ac": sim.ACSource(amplitude=0.6, offset=0.1, frequency=70.0, phase=40.0, start=12.0, stop=60.0),
        "steps": sim.StepCurrentSource(times=[3.0, 20.5, 50.0], amplitudes=[0.4, -0.3, 0.2]),
    }
    for k, source in enumerate(sources.values()):
        source.inject_into(population[k : k + 1])
        source.record()
    population.record("v", sampling_interval=0.5)
    sim.run(DURATION)
    return _gathered({"cells": population}) | {name: x.get_data().magnitude[::5] for name, x in sources.items()}


def synapses(sim):
    """Each is seen in a target that also gets a teacher's spikes."""
    _setup(sim)
    times = Sequence([4.0, 9.0, 13.1, 22.0, 23.0, 41.0, 44.2, 52.0, 75.0])
    source = sim.Population(1, sim.SpikeSourceArray(spike_times=times))
    teacher = sim.Population(1, sim.SpikeSourceArray(spike_times=[10.0, 20.0, 42.0, 50.0]))
    timing = {"tau_plus": 15.0, "tau_minus": 25.0, "A_plus": 0.1, "A_minus": 0.12}

    gutig = sim.GutigWeightDependence(w_max=0.5)
    gutig.parameter_space.update(mu_plus=0.4, mu_minus=0.7)  # NEST's back end drops these as arguments.

    def stdp(dependence, weight=0.2):
        return sim.STDPMechanism(sim.SpikePairRule(**timing), dependence, weight=weight, delay=2.0)

    kinds = {
        "depressing": sim.TsodyksMarkramSynapse(weight=1.0, delay=1.0, U=0.5, tau_rec=30.0),
        "facilitating": sim.TsodyksMarkramSynapse(weight=1.0, delay=1.0, U=0.1, tau_rec=10.0, tau_facil=50.0),
        "additive": stdp(sim.AdditiveWeightDependence(w_max=0.5)),
        "at the bound": stdp(sim.AdditiveWeightDependence(w_max=0.21)),
        "multiplicative": stdp(sim.MultiplicativeWeightDependence(w_max=0.5)),
        "mixed": stdp(sim.AdditivePotentiationMultiplicativeDepression(w_max=0.5)),
        "Gutig": stdp(gutig),
        "negative": stdp(sim.MultiplicativeWeightDependence(w_max=-0.5), weight=-0.2),
    }
    targets, projections = sim.Population(len(kinds), sim.IF_curr_exp(tau_syn_E=2.0, cm=0.5, tau_refrac=5.0)), {}
    for k, (name, synapse) in enumerate(kinds.items()):
        receptor = "inhibitory" if name == "negative" else "excitatory"
        ends = source, targets[k : k + 1]
        projections[name] = sim.Projection(*ends, sim.AllToAllConnector(), synapse, receptor_type=receptor)
    sim.Projection(teacher, targets, sim.AllToAllConnector(), sim.StaticSynapse(weight=9.0, delay=0.5))
    targets.record(["spikes", "v"], sampling_interval=0.5)
    sim.run(DURATION)
    weights = {f"{name} weight": x.get("weight", format="array") for name, x in projections.items()}
    return _gathered({"targets": targets}) | weights


def network(sim):
    """A recurrent network whose every number comes from one NumPy generator."""
    _setup(sim)
    rng = NumpyRNG(seed=7)

    def uniform(low, high):
        return RandomDistribution("uniform", (low, high), rng=rng)

    exc = sim.Population(40, sim.IF_curr_exp(i_offset=uniform(0.8, 1.6), tau_refrac=2.0))
    inh = sim.Population(10, sim.IF_curr_alpha(i_offset=0.9, tau_syn_E=1.0), initial_values={"v": uniform(-65, -55)})
    excitation = sim.StaticSynapse(weight=uniform(0.1, 0.4), delay=uniform(0.5, 3.0))
    inhibition = sim.StaticSynapse(weight=-0.5, delay="0.3 + 0.1*d")
    sparse = sim.FixedProbabilityConnector(0.1, allow_self_connections=False, rng=rng)
    loop = sim.Projection(exc, exc, sparse, excitation)
    loop.set(weight=uniform(0.2, 0.3))
    synapses = np.array(sorted(loop.get(["weight", "delay"], format="list")))
    sim.Projection(exc[5:35], inh, sim.FixedNumberPreConnector(6, rng=rng), excitation)
    sim.Projection(inh, exc, sim.FixedNumberPostConnector(8, rng=rng), inhibition, receptor_type="inhibitory")
    sim.Projection(exc[:10], inh, sim.OneToOneConnector(), excitation)
    (exc + inh).record("spikes")
    sim.run(DURATION)
    trains = [train.magnitude for each in (exc, inh) for train in each.get_data().segments[0].spiketrains]
    return {"counts": np.array([len(x) for x in trains]), "spikes": np.concatenate(trains), "synapses": synapses}


SCRIPTS = (cells, electrodes, synapses, network)
