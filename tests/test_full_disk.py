"""Streaming onto a disk that has too little room."""

import shutil
import sys
from contextlib import contextmanager

import pytest
from samples import COUNTER, alone

import spikenet as sn
from spikenet.cli import main
from spikenet.cli.loading import load_network
from spikenet.io.hdf5.result_writer import FileCollector
from spikenet.units import ms

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX limits")

# About 20 kB of spikes a step and realization.
BUSY = """
import spikenet as sn
from spikenet.units import Hz, ms

def build():
    net = sn.Network()
    cells = net.population("cells", 2, sn.Neuron("dx/dt = xi/sqrt(ms) : 1"))
    given = net.spike_source("given", 2, ids=[0, 1], times=[0, 1] * ms)
    noise = net.poisson_source("noise", 1000, 50_000 * Hz)
    for each in (given, noise):
        net.record_spikes(each)
        net.record_counts(each, 0.7 * ms, pooled=True)
    net.record(cells, "x", every=0.3 * ms)
    return net
"""


@pytest.fixture
def source(tmp_path, monkeypatch):
    for module in ("reference.engine", "opencl.runtime.engine"):
        monkeypatch.setattr(f"spikenet.backends.{module}.longest_chunk", lambda plan: 3)
    (path := tmp_path / "busy.py").write_text(BUSY)
    return str(path)


@contextmanager
def files_limited_to(size):
    """The operating system then fails a write as it does on a full disk."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_known_size_is_refused_beforehand(reference, tmp_path, monkeypatch):
    net, cells = alone(COUNTER, 1000)
    net.record(cells, "n")
    sim, usage = reference(net), shutil.disk_usage(tmp_path)
    with files_limited_to(20_000_000), pytest.raises(sn.FileError, match=r"22\.0 MB, but files are limited to 20\.0"):
        sim.run(550 * ms, to=tmp_path / "a.h5")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=20_000_000))
    with pytest.raises(sn.FileError, match=r"22\.0 MB of disk, but 20\.0 MB is free"):
        sim.run(550 * ms, to=tmp_path / "a.h5")
    assert sim.t == 0 * ms and not list(tmp_path.iterdir())


def test_the_file_ends_where_the_simulation_does(simulate, source, tmp_path, monkeypatch):
    monkeypatch.setattr("spikenet.io.hdf5.result_writer._MOST_AHEAD", 3)  # These pieces do not grow.
    sim, path = simulate(load_network(source, [])), tmp_path / "a.h5"
    expected = sim.run(10 * ms).digest()
    sim.reset()
    with files_limited_to(1_000_000), pytest.raises(sn.FileError, match="holds all up to"):
        sim.run(10 * ms, to=path)
    kept = sn.Result.load(path)
    assert 3 < kept.stop == sim.t.m < 5 and sim.partial_result.digest() == kept.digest()
    sim.set("cells", "x", sim.get("cells", "x"))
    assert sn.Result.concatenate(kept, sim.run(0.1 * ms), sim.run(10 * ms - sim.t)).digest() == expected


@pytest.mark.parametrize("limit", [150_000, 1_000_000])
def test_what_comes_unforeseen_waits_in_memory(simulate, source, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(FileCollector, "reserve_ahead", lambda *_: None)
    sim, path = simulate(load_network(source, []), 2), tmp_path / "a.h5"
    expected = sim.run(4 * ms).digest()
    sim.reset()
    with files_limited_to(limit), pytest.raises(sn.FileError, match="or beyond, with nothing lost"):
        sim.run(4 * ms, to=path)
    assert path.exists() == (sim.t > 0 * ms) == (limit > 150_000)
    kept = [sn.Result.load(path)] if path.exists() else []
    sim.save(tmp_path / "checkpoint.h5")
    resumed = sn.Simulation.load(tmp_path / "checkpoint.h5", device="reference")
    for each, to in ((sim, None), (resumed, tmp_path / "b.h5")):
        assert sn.Result.concatenate(*kept, each.run(4 * ms - each.t, to=to)).digest() == expected


@pytest.mark.parametrize("looks_ahead", [True, False])
def test_divisions_fill_one_disk_after_another(reference, source, tmp_path, monkeypatch, looks_ahead):
    monkeypatch.setattr("spikenet.io.hdf5.result_writer._MOST_AHEAD", 3 * looks_ahead)
    sim, paths = reference(load_network(source, []), 3, division_size=1), []
    expected = sim.run(3 * ms)
    sim.reset()
    while sim.t < 3 * ms:
        paths.append(tmp_path / f"{len(paths)}.h5")
        try:
            with files_limited_to(600_000):
                sim.run(3 * ms - sim.t, to=paths[-1])
        except sn.FileError as error:
            assert "nothing lost" in str(error) and len(paths) < 9
    assert len(paths) > 3
    for number in range(3):
        parts = [part for path in paths if (part := sn.Result.load(path, [number])).steps]
        assert sn.Result.concatenate(parts).digest() == expected.select(number).digest()


@pytest.mark.parametrize("more", [[], ["--checkpoint-every", "1ms"]])
def test_a_batch_job_goes_on_once_there_is_room(reference, source, tmp_path, capsys, monkeypatch, more):
    monkeypatch.setattr("spikenet.io.hdf5.result_writer._MOST_AHEAD", 3)
    out = tmp_path / "out.h5"
    words = ["run", source, "--device", "reference", "--duration", "6ms", "--out", str(out), *more]
    with files_limited_to(1_000_000):
        assert main(words) == 2
    assert "go on with --resume" in capsys.readouterr().err and not out.exists()
    assert sn.Simulation.load(tmp_path / "out.h5.unfinished" / "checkpoint.h5", device="reference").t > 3 * ms
    assert main([*words, "--resume"]) == 0
    assert sn.Result.load(out).digest() == reference(load_network(source, [])).run(6 * ms).digest()


def test_a_batch_job_counts_its_stretches_and_their_joining_beforehand(source, tmp_path, capsys, monkeypatch):
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=6_000_000))
    words = ["run", source, "--device", "reference", "--duration", "100s", "--checkpoint-every", "1s"]
    assert main([*words, "--out", str(tmp_path / "out.h5")]) == 2
    assert "9.9 MB of disk" in capsys.readouterr().err and [each.name for each in tmp_path.iterdir()] == ["busy.py"]
