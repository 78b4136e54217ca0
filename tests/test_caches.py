"""No trouble with a cache stops a run, or holds it up."""

import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from variants import python

import spikenet as sn
from spikenet.backends.opencl.device import devices, disk_cache
from spikenet.networks import coba

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the caches by Linux's variables")

RUN = """
import pyopencl, spikenet as sn
from spikenet.networks import coba
result = sn.Simulation(coba.build(50), device={!r}).run(5 * sn.units.ms)
print(result.bit_exact, result.digest())
"""
#: Permissions do not stop root, so these mount a file system that only the one process sees.
DISKS = {
    "read-only": 'mount -t tmpfs -o ro none "$XDG_CACHE_HOME"',
    "full": 'mount -t tmpfs -o size=4k none "$XDG_CACHE_HOME" && echo > "$XDG_CACHE_HOME/filler"',
    "full for temporary files": 'mkdir "$XDG_CACHE_HOME/tmp" && export TMPDIR="$XDG_CACHE_HOME/tmp" && '
    'mount -t tmpfs -o size=4k none "$TMPDIR"',
    "not executable for temporary files": 'mkdir "$XDG_CACHE_HOME/tmp" && export TMPDIR="$XDG_CACHE_HOME/tmp" && '
    'mount -t tmpfs -o noexec none "$TMPDIR"',
}


def assert_runs(device, cache, *before):
    expected = sn.Simulation(coba.build(50), device="reference").run(5 * sn.units.ms).digest()
    done = python(RUN.format(device.name), *before, XDG_CACHE_HOME=cache, timeout=50)
    assert (done.stdout.split(), done.stderr) == (["True", expected], "")


@pytest.fixture
def caching(device):
    """Each device whose runtime leaves the caching to spikenet."""
    return pytest.skip("this runtime keeps its own cache") if device.caches_by_itself else device


@pytest.mark.parametrize("disk", DISKS)
def test_with_a_disk_that_takes_nothing(device, tmp_path, disk):
    if (
        not shutil.which("unshare")
        or subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path]).returncode
    ):
        pytest.skip("needs a mount namespace")
    assert_runs(device, tmp_path, "unshare", "-rm", "sh", "-c", f'{DISKS[disk]} && exec "$@"', "sh")


def test_an_entry_that_cannot_be_stored_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "user_cache_path", lambda _: tmp_path)
    disk_cache._path("key").mkdir()
    disk_cache.store("key", b"content")
    assert disk_cache.fetch("key") is None and len(list(tmp_path.iterdir())) == 1


def test_with_truncated_entries_and_stale_locks(caching, tmp_path):
    assert_runs(caching, tmp_path)
    entries = {each: each.stat().st_size for each in tmp_path.rglob("*") if each.is_file()}
    assert max(entries.values()) > 1000
    for entry, size in entries.items():
        os.truncate(entry, size // 2)
    version = ".".join(map(str, sys.version_info))
    lock = Path(tmp_path, "pyopencl", f"pyopencl-compiler-cache-v2-py{version}", "lock")
    database = Path(tmp_path, "pytools", f"pdict-v5-pyopencl-invoker-cache-v42-nano-{version}.sqlite")
    for each in (lock, database):
        each.parent.mkdir(parents=True)  # PyOpenCL has not made them, so it has used neither cache.
        each.touch()
    holder = sqlite3.connect(database, isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    assert_runs(caching, tmp_path)
    holder.close()
    assert all(entry.stat().st_size > size // 2 for entry, size in entries.items() if "spikenet" in entry.parts[-2])


WORKERS = """
import multiprocessing, spikenet as sn
from spikenet.networks import coba
def work():
    print(sn.Simulation(coba.build(50), device={!r}).run(5 * sn.units.ms).digest() + " ", end="", flush=True)
workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
for each in workers:
    each.start()
for each in workers:
    each.join()
"""


def test_workers_that_start_cold_at_once_agree_and_leave_no_temporary_files(device, reference, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    done = python(WORKERS.format(device.name), XDG_CACHE_HOME=tmp_path, TMPDIR=temporary)
    assert done.stdout.split() == [reference(coba.build(50)).run(5 * sn.units.ms).digest()] * 3
    assert not list(temporary.iterdir())


def test_a_binary_is_used_again_unless_the_driver_refuses_it(caching, tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "user_cache_path", lambda _: tmp_path)
    compiled, compile = [], devices.Device._compiled
    monkeypatch.setattr(devices.Device, "_compiled", lambda *args: compiled.append(1) or compile(*args))

    def compilings():
        assert devices.Device(caching.handle).kernel("__kernel void f(__global int *x) { *x = 1; }", "f").num_args == 1
        return len(compiled)

    assert [compilings(), compilings()] == [1, 1]
    monkeypatch.setattr(disk_cache, "fetch", lambda _: b"what another driver made")
    assert compilings() == 2
