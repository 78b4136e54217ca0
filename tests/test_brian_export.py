"""Brian networks that are turned into spikenet's own."""

import numpy as np
import pytest

import spikenet as sn

b = pytest.importorskip("brian2")

from brian2 import ms  # noqa: E402
from brian_helpers import (  # noqa: E402
    connected,
    noisy_cells,
    on_spikenet,  # noqa: F401
    recurrent_network,
    regular_cells,
)

import spikenet.brian  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_an_exported_network_sweeps_and_resumes_with_brians_spikes(tmp_path):
    network = recurrent_network()
    sim = sn.Simulation(spikenet.brian.to_network(network), 2, precision="float64", device="reference")
    weights = sim.get("inhibitory_pre", "weight")[0]
    sim.set("inhibitory_pre", "weight", sn.PerRealization([weights, 5 * weights]))
    first = sim.run(10 * sn.units.ms)
    sim.save(tmp_path / "half.h5")
    result = sn.Result.concatenate(
        [first, sn.Simulation.load(tmp_path / "half.h5", device="reference").run(10 * sn.units.ms)]
    )
    network.run(20 * ms)
    spikes = result.spikes("cells", realization=0)
    assert np.array_equal(spikes.ids, network["spikes"].i[:])
    np.testing.assert_allclose(spikes.times - 0.1, network["spikes"].t / ms, atol=1e-9)
    np.testing.assert_allclose(result.trace("cells", "probe_v").values[0].T, network["probe"].v[:, :-1], atol=1e-12)
    assert len(result.spikes("cells", realization=1)) < len(spikes)


def test_an_export_repeats_periodic_spikes_for_its_duration():
    source = b.SpikeGeneratorGroup(1, [0], [1] * ms, period=4 * ms, name="source")
    network = b.Network(source, b.SpikeMonitor(source))
    with pytest.raises(sn.InputError, match="duration"):
        spikenet.brian.to_network(network)
    result = sn.Simulation(spikenet.brian.to_network(network, 10 * ms), device="reference").run(10 * sn.units.ms)
    assert result.spikes("source").times.tolist() == [1.1, 5.1, 9.1]


def test_an_export_refuses_what_it_would_lose():
    network = noisy_cells()[1]
    network.add(operation := b.NetworkOperation(lambda: None, name="culprit"))
    with pytest.raises(NotImplementedError, match="culprit"):
        spikenet.brian.to_network(network)
    network.remove(operation)
    network.run(1 * ms)
    with pytest.raises(sn.InputError, match="already run"):
        spikenet.brian.to_network(network)


def test_an_exported_plastic_weight_keeps_its_name():
    cells = regular_cells(1)
    synapses = connected(cells, "w : 1", "x += w; w += 1", name="learner")
    sim = sn.Simulation(spikenet.brian.to_network(b.Network(cells, synapses)), precision="float64", device="reference")
    sim.set("learner", "w", 5)
    sim.run(0.7 * sn.units.ms)
    assert (sim.get("cells", "x").item(), sim.get("learner", "w").item()) == (5, 6)
