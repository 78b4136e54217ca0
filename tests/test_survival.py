"""Killed processes, full disks and lost workers."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from conftest import DEVICES
from samples import changed_on_the_way, mixed, state_of

import spikenet as sn
from spikenet.cli import main
from spikenet.networks import coba
from spikenet.units import ms, second

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")

WRITER = """
import os, resource, signal, sys
import spikenet as sn
from spikenet.io.hdf5 import container
from spikenet.networks import coba
from spikenet.units import ms

path, what, mishap = sys.argv[1:]
net = coba.build(1000, 20)
net.record("cells", "v")
sim = sn.Simulation(net, 8, device="reference")
result = sim.run(2 * ms)
if mishap == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
else:
    write = container._DeferredErrorStream.write
    def fatal(stream, data):
        write(stream, data)
        if stream.tell() > 60_000:
            os.kill(os.getpid(), signal.SIGKILL)
    container._DeferredErrorStream.write = fatal
try:
    stream = lambda path, overwrite: sim.run(2 * ms, to=path, overwrite=overwrite)
    {"checkpoint": sim.save, "result": result.save, "stream": stream}[what](path, overwrite=True)
except sn.FileError as error:
    print(error, sim.run(1 * ms))
"""


@pytest.mark.parametrize("mishap", ["full", "killed"])
@pytest.mark.parametrize("what", ["checkpoint", "result", "stream"])
def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, what, mishap):
    path = tmp_path / "precious.h5"
    path.write_bytes(b"earlier")
    ended = subprocess.run([sys.executable, "-c", WRITER, path, what, mishap], capture_output=True, text=True)
    assert path.read_bytes() == b"earlier" and not ended.stderr
    assert ended.returncode == (0 if mishap == "full" else -signal.SIGKILL)
    if mishap == "full":
        assert "File too large" in ended.stdout and list(tmp_path.iterdir()) == [path]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_batch_job_that_is_killed_twice_gives_the_unbroken_run(fast, tmp_path, capsys):
    out, folder = tmp_path / "out.h5", tmp_path / "out.h5.unfinished"
    words = [
        "run",
        "coba",
        "--duration",
        "2.01s",
        "--realizations",
        "2",
        "--out",
        str(out),
        "--checkpoint-every",
        "40ms",
    ]
    for stretches in (2, 9):
        with subprocess.Popen([sys.executable, "-m", "spikenet", *words, "--resume"]) as job:
            wait_until(lambda least=stretches: len(list(folder.glob("from-*.h5"))) >= least)
            job.kill()
    assert not out.exists()
    assert (
        main(words) == main([*words, "--resume", "--seed", "1"]) == main([*words, "--resume", "--set", "w_e=5nS"]) == 2
    )
    errors = capsys.readouterr().err
    assert all(each in errors for each in ("go on with --resume", "another --seed", "another network"))
    assert main([*words[:-1], "1s", "--resume"]) == 0 and list(tmp_path.iterdir()) == [out]
    assert sn.Result.load(out).digest() == fast(coba.build(), 2).run(2.01 * second, progress=False).digest()


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed") if not os.environ.get("CI") else __import__("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_bits_of_one_device(reference, client, tmp_path, capsys):
    device = DEVICES[0].name if DEVICES else "reference"
    one, many = map(
        changed_on_the_way, (reference(mixed(), 5), sn.Simulation(mixed(), 5, client=client, device=device))
    )
    result = many.run(5 * ms, progress=True)
    assert result.digest() == one.run(5 * ms).digest() and device in result.device and "100%" in capsys.readouterr().err
    assert many.run(5 * ms, to=tmp_path / "result.h5").digest() == one.run(5 * ms).digest()
    assert state_of(one) == state_of(many)


def test_a_killed_worker_costs_only_its_own_division(fast, client):
    sim, chunks = sn.Simulation(coba.build(), 16, client=client, device=DEVICES[0].name), []
    victim = next(iter(client.run(os.getpid).values()))
    killer = threading.Timer(0.05, os.kill, (victim, signal.SIGKILL))

    def take(chunk):
        chunks.append(chunk)
        if len(chunks) == 1:
            killer.start()

    sim.stream(0.5 * second, take, progress=False)
    killer.join()
    expected = fast(coba.build(), 16).run(0.5 * second)
    for numbers in sim.divisions:
        own = [each for each in chunks if each.realizations[0] == numbers[0]]
        assert sn.Result.concatenate(own).digest() == expected.select(numbers).digest()
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
