"""No file is replaced unasked, and no two jobs write one."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest
from samples import mixed

import spikenet as sn
from spikenet.cli import main
from spikenet.running.run_segment import RunSegment
from spikenet.units import ms

SOURCE = """
import spikenet as sn
from spikenet.units import Hz

def build(rate=900 * Hz):
    net = sn.Network()
    net.record_spikes(net.poisson_source("in", 20, rate))
    return net
"""
JOB = ("run", "mine.py", "--device", "reference", "--duration", "5ms")
# The same job in a process of its own, which waits in its first stretch.
WAITING_JOB = """
import sys
from spikenet.cli import main
from spikenet.running.run_segment import RunSegment

def wait(stretch, divisions):
    print("running", flush=True)
    sys.stdin.read()

RunSegment.run = wait
main(sys.argv[1:])
"""
WRITERS = {
    "run": lambda sim, path, **options: sim.run(1 * ms, to=path, **options),
    "result": lambda sim, path, **options: sim.run(0 * ms).save(path, **options),
    "checkpoint": lambda sim, path, **options: sim.save(path, **options),
}


def contents(folder):
    return {each.name: each.is_file() and each.read_bytes() for each in folder.iterdir()}


@pytest.mark.parametrize("there", [*WRITERS, "text"])
@pytest.mark.parametrize("writer", WRITERS)
def test_only_a_checkpoint_replaces_a_checkpoint_unasked(reference, tmp_path, writer, there):
    sim, path = reference(mixed(record=False)), tmp_path / "a.h5"
    path.write_text("notes") if there == "text" else WRITERS[there](sim, path)
    sim.run(0.1 * ms)
    before, time = contents(tmp_path), sim.t
    if writer == there == "checkpoint":
        sim.save(path)
    else:
        with pytest.raises(sn.FileError, match=r"already exists.*overwrite=True"):
            WRITERS[writer](sim, path)
        with pytest.raises(sn.InputError, match="True or False"):
            WRITERS[writer](sim, path, overwrite="no")
        assert contents(tmp_path) == before and sim.t == time
        WRITERS[writer](sim, path, overwrite=True)
    assert list(contents(tmp_path)) == ["a.h5"] and contents(tmp_path) != before


@pytest.mark.parametrize("has_links", [True, False])
def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_run(reference, tmp_path, monkeypatch, has_links):
    path, run = tmp_path / "a.h5", RunSegment.run
    expected = reference(mixed()).run(1 * ms).digest()

    def no_links(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if not has_links:
        monkeypatch.setattr(Path, "hardlink_to", no_links)
    assert reference(mixed()).run(1 * ms, to=path).digest() == expected
    path.unlink()
    monkeypatch.setattr(RunSegment, "run", lambda *given: (path.write_text("theirs"), run(*given)))
    with pytest.raises(sn.FileError, match="appeared meanwhile") as caught:
        reference(mixed()).run(1 * ms, to=path)
    (ours,) = set(tmp_path.iterdir()) - {path}
    assert path.read_text() == "theirs" and str(ours) in str(caught.value)
    assert sn.Result.load(ours).digest() == expected


@pytest.fixture
def job(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(SOURCE)

    def call(words):
        return main([*JOB, *words.split()]), "".join(capsys.readouterr())

    return call


def test_the_command_refuses_existing_files_before_any_work(job, tmp_path, monkeypatch):
    whole = "--out a.h5 --plot a.png --resume"
    assert job(whole)[0] == 0
    before = contents(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(sn.Simulation, "__init__", None)
        for words, message in {
            "--out a.h5": "already exists",
            "--plot a.png": "--overwrite",
            "--out b.h5 --plot a.png": "already exists",
            "--out a.png --resume": "already exists",
            "--out mine.py": "network's source",
            "--out ./mine.py --overwrite": "network's source",
            "--out b.png --plot b.png": "same file",
            f"{whole} --seed 1": "another --seed",
            f"{whole} --noise-seed 1": "another --noise-seed",
            f"{whole} --duration 6ms": "another --duration",
            f"{whole} --realizations 2": "another --realizations",
            f"{whole} --set rate=1Hz": "another network",
        }.items():
            status, text = job(words)
            assert status == 2 and message in text, words
        assert job(whole) == (0, "result  a.h5 is finished already\n")
    assert contents(tmp_path) == before
    assert job(f"{whole} --seed 1 --noise-seed 2 --overwrite")[0] == 0
    with sn.Result.load("a.h5") as result:
        assert (result.seed, result.noise_seed) == (1, 2)
    assert [name for name, each in contents(tmp_path).items() if each == before[name]] == ["mine.py"]


@pytest.mark.parametrize("more", ["", "--checkpoint-every 1ms --resume"])
def test_a_second_job_is_refused_until_the_first_is_killed(job, tmp_path, more):
    command = [sys.executable, "-c", WAITING_JOB, *JOB, "--out", "a.h5", *more.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline() == "running\n"
        before = contents(tmp_path / "a.h5.unfinished")
        for words in (more, "--overwrite"):
            status, text = job(f"--out a.h5 --seed 1 {words}")
            assert status == 2 and "another job is writing" in text
        assert contents(tmp_path / "a.h5.unfinished") == before
        first.kill()
    assert job(f"--out a.h5 --seed 1 {more}")[0] == 0
    assert sn.Result.load("a.h5").catalog.seed == 1 and sorted(contents(tmp_path)) == ["a.h5", "mine.py"]


@pytest.mark.parametrize(("writer", "kind"), [("run", sn.Result), ("checkpoint", sn.Simulation)])
def test_a_locked_file_is_not_called_damaged(reference, tmp_path, writer, kind):
    WRITERS[writer](reference(mixed()), path := tmp_path / "a.h5")
    code = "import h5py, sys; file = h5py.File(sys.argv[1], 'r+'); print(flush=True); sys.stdin.read(); file.close()"
    with subprocess.Popen([sys.executable, "-c", code, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(sn.FileError, match=r"a\.h5 is locked"):
            kind.load(path)
    kind.load(path, **({"device": "reference"} if kind is sn.Simulation else {})).close()
