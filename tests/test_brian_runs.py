"""What a Brian script does between its runs, and within them from Python."""

import signal

import numpy as np
import pytest

b = pytest.importorskip("brian2")

from brian2 import Hz, ms  # noqa: E402
from brian_helpers import (  # noqa: E402
    agrees_with_brian,
    connected,
    copies,
    noisy_cells,
    on_spikenet,  # noqa: F401
    recurrent_network,
    regular_cells,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_state_stays_on_the_device_until_someone_looks(monkeypatch):
    network = recurrent_network()
    network.add(b.PoissonInput(network["cells"], "g", 10, 5 * Hz, 0.1))
    network.run(2 * ms)
    simulation, calls = b.device.simulation, []
    for name in ("get", "set"):
        own = getattr(simulation, name)
        monkeypatch.setattr(simulation, name, lambda *x, own=own, name=name: calls.append((name, x[1])) or own(*x))
    network.run(2 * ms)
    assert not [call for call in calls if call[1].startswith("w")] and ("set", "v") not in calls
    network["excitatory"].w[:].sum()
    network["cells"].v[0] = 0
    network.run(2 * ms)
    assert [kind for kind, name in calls if name.startswith("w")] == ["get"]
    assert calls.count(("set", "v")) == 1
    assert b.device.simulation is simulation


def test_seed_repeats_the_noise_of_new_objects():
    kept = []
    for seed in (1, 1, 2):
        b.seed(seed)
        cells, network = noisy_cells()
        network.run(1 * ms)
        network.run(1 * ms)
        kept.append(cells)
    assert np.array_equal(kept[0].v[:], kept[1].v[:])
    assert not np.isin(kept[2].v[:], kept[0].v[:]).any()


def test_restore_repeats_the_noise_only_if_asked():
    cells, network = noisy_cells()
    network.run(1 * ms)
    network.store()
    ends = []
    for repeats in (None, True, False):
        if repeats is not None:
            network.restore(restore_random_state=repeats)
        network.run(1 * ms)
        ends.append(cells.v[:].copy())
    assert np.array_equal(ends[0], ends[1])
    assert not np.isin(ends[2], ends[0]).any()


def test_a_stored_file_passes_between_the_devices_with_its_spikes_in_flight(tmp_path):
    ends = []
    for first, second in (("runtime", "spikenet"), ("spikenet", "runtime"), ("runtime", "runtime")):
        for device in (first, second):
            b.set_device(device, on="reference")
            network = recurrent_network()
            if device is first and not (tmp_path / first).exists():
                network.run(10 * ms)
                network.store(filename=tmp_path / first)
        network.restore(filename=tmp_path / first)
        network.run(5 * ms)
        ends.append(network["cells"].v[:].copy())
    np.testing.assert_allclose(ends[:2], [ends[2]] * 2, rtol=1e-9)


def test_stop_ends_the_run_after_the_present_step():
    def script():
        network = recurrent_network()
        stop = b.NetworkOperation(lambda t: network.stop() if t > 5 * ms else None, dt=10 * ms)
        network.add(stop)
        network.run(50 * ms)
        stopped, stop.active = float(network.t), False
        network.run(3 * ms)
        return {"stopped": stopped, "v": network["cells"].v[:]}

    assert agrees_with_brian(script)["stopped"] == pytest.approx(0.0101)


def test_ctrl_c_stops_at_a_whole_step_and_the_run_can_go_on():
    whole, cut = recurrent_network(), recurrent_network()
    whole.run(30 * ms)
    b.device.release()  # A new simulation starts with a short piece.

    def press(elapsed, share, start, duration):
        if 0 < share < 1 and not b.Network._globally_stopped:
            signal.raise_signal(signal.SIGINT)

    cut.run(30 * ms, report=press, report_period=0 * ms)
    assert 0 * ms < cut.t < 30 * ms
    cut.run(30 * ms - cut.t)
    assert np.array_equal(cut["cells"].v[:], whole["cells"].v[:])
    assert np.array_equal(cut["spikes"].t_[:], whole["spikes"].t_[:])


def test_an_operation_sees_the_spikes_and_changes_the_weights_of_those_on_their_way():
    def script():
        cells, cue, seen = regular_cells(), b.SpikeGeneratorGroup(2, [0, 1], [0.2, 0.9] * ms), []
        synapses = connected(cells, "w : 1", "x += w", delay=0.3 * ms)

        def operation():
            seen.extend([*cells.spikes, *(cue.spikes + 10)])
            synapses.w += 1

        b.Network(cells, cue, synapses, b.NetworkOperation(operation, when="end")).run(2 * ms)
        return copies(x=cells.x, seen=seen, left=cells.spikes)

    assert {0, 1, 10, 11} == set(agrees_with_brian(script)["seen"])


def test_a_generator_keeps_its_place_across_new_spikes_and_devices(tmp_path):
    def made():
        cue = b.SpikeGeneratorGroup(1, [0, 0, 0], [0.1, 0.4, 0.9] * ms, when="end", name="cue")
        return b.Network(cue, b.SpikeMonitor(cue, when="start", name="spikes"))

    def script():
        network = made()
        network.run(0.5 * ms)
        network.store(filename=tmp_path / "half")
        network["cue"].set_spikes([0], [0.7] * ms)
        network.run(1 * ms)
        b.set_device("runtime")
        resumed = made()
        resumed.restore(filename=tmp_path / "half")
        resumed.run(1 * ms)
        return copies(changed=network["spikes"].t_, resumed=resumed["spikes"].t_)

    assert agrees_with_brian(script)["changed"] == pytest.approx([0.0002, 0.0005, 0.0008])


def test_a_report_sees_a_whole_step_and_its_changes_count():
    cells, seen = regular_cells(1), []
    synapses = connected(cells, "w : 1", "x += w")

    def report(elapsed, share, start, duration):
        seen.append((share, cells.v[0]))
        synapses.w = 2

    b.Network(cells, synapses).run(30 * ms, report=report, report_period=0 * ms)
    assert len(seen) > 2 and max(v for _, v in seen) < 0.45
    assert cells.x[0] == 120


def test_numpys_seed_between_runs_sets_the_noise():
    ends = []
    for first in (1, 2):
        np.random.seed(first)
        cells, network = noisy_cells()
        network.run(0.2 * ms)
        cells.v = 0
        np.random.seed(5)
        network.run(0.2 * ms)
        ends.append(cells.v[:].copy())
    assert np.array_equal(*ends)
