import os
import re
import shutil
import sys

import numpy as np
import pytest
from samples import COUNTER, alone
from variants import python

import spikenet as sn
from spikenet.backends.opencl.device import devices, disk_cache
from spikenet.base.arrays import F32
from spikenet.running import choice, trial
from spikenet.units import ms


def test_with_no_device_auto_warns_once_and_runs_the_reference(monkeypatch):
    monkeypatch.setattr(devices, "_handles", list)
    choice._warn_once.cache_clear()
    with pytest.warns(sn.NoDeviceWarning, match=r"pip install '\.\[cpu\]'") as warned:
        sims = [sn.Simulation(alone(COUNTER)[0]) for _ in range(2)]
    assert len(warned) == 1 and warned[0].filename == __file__
    assert sims[0].run(1 * ms).device == "NumPy reference"
    with pytest.raises(sn.DeviceError, match="matches 'cpu'"):
        sn.Simulation(alone(COUNTER)[0], device="cpu")


def test_auto_passes_over_a_device_that_cannot_build(device, monkeypatch, tmp_path):
    broken = devices.Device(device.handle)
    monkeypatch.setattr(disk_cache, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(broken, "_build", lambda *_: devices.Device._compiled(broken, "not OpenCL C", ()))
    broken.name = "broken"
    monkeypatch.setattr(devices, "devices", lambda: [broken, device])
    assert sn.Simulation(alone(COUNTER)[0]).device == device.name
    assert "could not build a kernel, saved as" in trial.status(broken)
    assert next(tmp_path.glob("spikenet-*.cl")).read_text() == "not OpenCL C"


def test_a_device_that_cuts_corners_is_found_out(device, monkeypatch):
    sloppy = devices.Device(device.handle)
    monkeypatch.setattr(devices, "_OPTIONS", ["-w", "-cl-fast-relaxed-math"])
    monkeypatch.setattr(devices, "devices", lambda: [sloppy])
    assert not sloppy.rounds_exactly(F32)
    assert not sn.Simulation(alone(COUNTER)[0]).run(1 * ms).bit_exact


FORKING = """
import multiprocessing, spikenet as sn
from spikenet.networks import coba

def simulate(seed):
    try:
        return sn.Simulation(coba.build(100), seed=seed).run(5 * sn.units.ms).digest()
    except sn.DeviceError as error:
        return str(error)

def in_workers():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return pool.map_async(simulate, [0, 1]).get(120)

before, own, after = in_workers(), simulate(0), in_workers()
assert before[0] == own != before[1], before
assert all("spawn" in message for message in after), after
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_fork_works_before_opencl_and_is_refused_after(fast):
    assert python(FORKING).returncode == 0


UNDER_OCLGRIND = """
from dataclasses import replace
import spikenet as sn
from samples import coupled, mixed, plastic
from spikenet.backends.opencl.memory import calendar
from spikenet.backends.opencl.runtime import note_log, pacing, recorder, tuning
from spikenet.backends.opencl.shape import KernelShape, Shape
from spikenet.backends import sampling
from spikenet.networks import brunel, coba
from spikenet.running import trial

trial.passes_trial = lambda *_: False  # It would only repeat what follows.
recorder._LOG_EVENTS = 1  # so that realizations halt on a full log, and on a spent budget
note_log.NOTES_AT_ONCE = note_log.LEAST_NOTES = 9
pacing.LEAST_BUDGET = pacing.MOST_BUDGET = 2**13
sampling.FEWEST_ON_DEVICE, sampling.LEAST_WORTH_COMPILING = 400, 0
sampling._LAUNCHES_OF_A_LIST = 1 if {sorts} else 100
calendar.SPARE_ENTRIES = 2  # so that some of their lists overflow


def choose_shape(plan, device, _):
    shape = {shape}
    return replace(shape, kernel=replace(shape.kernel, has_calendars=bool(plan.plastic)))


tuning.choose_shape = choose_shape
learning = plastic(shared=not {sorts})
beating = coba.build(70, 10)
beating.record_beats(next(iter(beating.populations)), threshold=-55 * sn.units.mV, repolarized=-56 * sn.units.mV)
nets = (mixed(), 18), (coupled(), 5), (beating, 40), (brunel.build("B", 5), 70), (learning, 16)
for net, steps in nets:
    verdict = sn.verify(net, steps * net.dt, {learners} if net.plastic else 2, device="Oclgrind")
    assert verdict, verdict
print("checked")
"""


@pytest.mark.oclgrind
@pytest.mark.parametrize(
    "shape",
    [
        "Shape(KernelShape(True, 8, in_stages=True))",
        "Shape(KernelShape(False, 8, owns_targets=True), 3, plan.shortest_lag)",
        "tuning.gpu_shape(plan, device, 'resident')",
        "Shape(KernelShape(True, 2, 64, 32, one_round=False))",
        "Shape(KernelShape(False, 1, 64, 32), window=plan.shortest_lag)",
        "Shape(KernelShape(False, 2, 128, 4, owns_targets=True), 3, plan.shortest_lag)",
        "Shape(KernelShape(False, 2, 384, 32, can_persist=True), 1, plan.shortest_lag, is_persistent=True)",
    ],
)
def test_kernels_have_no_race_and_stay_in_bounds(shape):
    if not shutil.which("oclgrind") and not os.environ.get("CI"):
        pytest.skip("needs Oclgrind")
    # Wide groups are slow to interpret, so it is the narrow ones that check learning in several realizations.
    learners = 1 if re.search("128|384|gpu_shape", shape) else 2
    # One shape also has the device list and sort plastic synapses, which differ between the realizations.
    script = UNDER_OCLGRIND.format(shape=shape, learners=learners, sorts="(False, 8," in shape)
    done = python(script, "oclgrind", "--data-races", "--uniform-writes")
    # Oclgrind reports on stderr, and exits 0 regardless. Its compiler counts its hints about loops there too.
    reports = [line for line in done.stderr.splitlines() if not re.fullmatch(r"\d+ warnings? generated\.", line)]
    assert (done.stdout, reports) == ("checked\n", [])


def test_a_pyopencl_device_or_part_of_a_name_can_be_given(device):
    for wanted in (device.handle, device.handle.platform.name.lower()):
        sim = sn.Simulation(alone(COUNTER, n=4)[0], device=wanted)
        assert sim.device == device.name
        assert np.array_equal(sim.get("cells", "n"), [[4]])
