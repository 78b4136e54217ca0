"""A Dask cluster that is restarted, interrupted and enlarged."""

import signal
import threading
import time

import pytest
from samples import mixed
from test_events import everything, outcome, whole

import spikenet as sn
from spikenet.running import cluster as tasks
from spikenet.units import Hz, ms, second

distributed = pytest.importorskip("distributed")
LOOPBACK = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def client():
    """Its workers are threads, so they start at once, and the tests can see what they do."""
    threads = {"processes": False, "protocol": "tcp://"}
    # A client that a test closes early would stay Dask's default scheduler.
    restored = pytest.importorskip("dask").config.set(scheduler=None)
    with restored, distributed.LocalCluster(**threads, **LOOPBACK) as cluster, distributed.Client(cluster) as client:
        yield client


def sources():
    net = sn.Network()
    net.record_spikes(net.poisson_source("noise", 3, 500 * Hz))
    return net


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_run_works_after_a_restart_and_across_one(reference):
    alone, chunks = reference(mixed(), 4), []
    with distributed.LocalCluster(**LOOPBACK) as cluster, distributed.Client(cluster) as client:
        sim = reference(mixed(), 4, client=client)
        assert sim.run(2 * ms).digest() == alone.run(2 * ms).digest()
        client.restart()

        def restart_once(chunk):
            chunks.append(chunk)
            if len(chunks) == 1:
                client.restart()

        sim.stream(2 * ms, restart_once)
    expected = alone.run(2 * ms)
    for number in range(4):
        own = [each for each in chunks if each.realizations[0] == number]
        assert sn.Result.concatenate(own).digest() == expected.select(number).digest()


def test_building_goes_on_when_its_tasks_are_cancelled(reference, client, monkeypatch):
    gather = client.gather

    def cancelled_once(futures):
        monkeypatch.undo()
        client.cancel(futures)  # as a restart does
        return gather(futures)

    monkeypatch.setattr(client, "gather", cancelled_once)
    assert reference(sources(), 2, client=client).run(ms).digest() == reference(sources(), 2).run(ms).digest()


def test_a_closed_client_is_named_and_the_state_can_be_saved(reference, client, tmp_path):
    sim, alone = reference(sources(), 2, client=client), reference(sources(), 2)
    assert sim.run(ms).digest() == alone.run(ms).digest()
    client.close()
    for call in (lambda: sim.run(ms), lambda: reference(sources(), 2, client=client)):
        with pytest.raises(sn.DeviceError, match="client has been closed"):
            call()
    sim.save(tmp_path / "state.h5")
    assert sn.Simulation.load(tmp_path / "state.h5", device="reference").run(ms).digest() == alone.run(ms).digest()


def test_ctrl_c_stops_the_workers_and_the_simulation_goes_on(reference, client):
    sim, (worker,) = reference(sources(), 2, client=client), client.cluster.workers.values()

    def interrupt():
        wait_until(lambda: any(key.startswith("_advance") for key in set(worker.active_keys)))
        signal.raise_signal(signal.SIGINT)

    (thread := threading.Thread(target=interrupt)).start()
    with pytest.raises(KeyboardInterrupt):
        sim.run(3000 * second, progress=False)
    thread.join()
    wait_until(lambda: not worker.active_keys)
    assert sim.run(5 * ms).digest() == reference(sources(), 2).run(5 * ms).digest()


@pytest.mark.parametrize("to_file", [False, True])
def test_workers_that_join_during_a_run_get_work(reference, client, monkeypatch, tmp_path, to_file):
    """There are more of them than the divisions that the run began with, and the first is under way when they come."""
    advance, ask, busy, questions = tasks.RunSegment.run, tasks._StopRequest.__call__, set(), []

    def asking(request):
        questions.append(request)
        if len(questions) == 3:
            client.cluster.scale(6)
            wait_until(lambda: ask(request))
        return ask(request)

    def advancing(stretch, divisions):
        if len(divisions.origins()) == 1:
            busy.add(distributed.get_worker().address)
            wait_until(lambda: len(busy) == 6)
        advance(stretch, divisions)

    expected = reference(sources(), 12).run(3 * ms)
    monkeypatch.setattr("spikenet.backends.reference.engine._CHUNK_SECONDS", 0)
    monkeypatch.setattr(tasks, "_RECALL_INTERVAL", 0)
    monkeypatch.setattr(tasks._StopRequest, "__call__", asking)
    monkeypatch.setattr(tasks.RunSegment, "run", advancing)
    sim = reference(sources(), 12, client=client)
    assert sim.run(3 * ms, to=tmp_path / "run.h5" if to_file else None).digest() == expected.digest()
    assert len(busy) == 6


def test_events_normalizing_and_a_stop_condition(reference, client):
    sim = reference(everything(), client=client)
    assert outcome(sim, [sim.run(9 * ms, until=lambda so_far: so_far.stop > 5, check_every=3 * ms)]) == whole()[1]
