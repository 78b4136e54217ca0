"""Fixtures that run a test on every back end.

SPIKENET_TEST_DEVICES lists parts of device names, separated by commas. Exactly those are then tested, and one that is
missing fails the run. Otherwise the GPUs that work are tested, and the best runtime for the CPU.

SPIKENET_TEST_EVERYTHING=1 tests all devices that work, and runs each test on all their schedules and kernels, with all
trials.
"""

import gc
import inspect
import os
from collections import defaultdict
from functools import partial
from itertools import islice
from unittest.mock import patch
from zlib import crc32

import pytest
from hypothesis import HealthCheck, settings
from variants import Variant

import spikenet as sn
from spikenet.backends.opencl.device.devices import Device, candidates, devices
from spikenet.backends.opencl.runtime import tuning
from spikenet.running import trial

os.environ["MPLBACKEND"] = "agg"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Each process that a test starts would compile all of spikenet again.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
EVERYTHING = os.environ.get("SPIKENET_TEST_EVERYTHING") == "1"


def _working(is_gpu):
    return (device for device in devices() if device.is_gpu == is_gpu and trial.status(device) == "bit-exact")


def _devices():
    if wanted := os.environ.get("SPIKENET_TEST_DEVICES"):
        found = {name: candidates(name) for name in wanted.split(",")}
    else:
        chosen = [*_working(is_gpu=True), *islice(_working(is_gpu=False), None if EVERYTHING else 1)]
        found = {device.name: [device] for device in chosen}
    missing = [name for name, matches in found.items() if not matches]
    if missing or (os.environ.get("CI") and not found):
        raise pytest.UsageError(f"OpenCL devices are missing: {', '.join(missing) or 'all'}")
    return [matches[0] for matches in found.values()]


DEVICES = _devices()
SCHEDULES = ("resident", "stepped")


def schedules_of(device):
    return (*SCHEDULES, "persistent") if tuning.is_tested_for_persistence(device.handle) else SCHEDULES


REFERENCE = Variant("reference")
# A CPU can run the GPU's kernel too, which is how CI tests it.
ALL_KERNELS = [
    Variant(device, schedule, gpu_kernel)
    for device in DEVICES
    for schedule in schedules_of(device)
    for gpu_kernel in ((False,) if device.is_gpu else (False, True))
]
# Users never get that, and PoCL takes seconds to compile each. So only the first runtime for the CPU always runs them.
_FIRST_CPU = next((device for device in DEVICES if not device.is_gpu), None)
KERNELS = [each for each in ALL_KERNELS if EVERYTHING or not each.gpu_kernel or each.device is _FIRST_CPU]


def pytest_generate_tests(metafunc):
    """Compiling takes most of the time, so a CPU runs a test of behaviour on one schedule, and the next on the other.

    The function's name decides which, so that its cases share kernels and other tests change nothing.
    """
    if "simulate" in metafunc.fixturenames:
        wants_all = EVERYTHING or metafunc.definition.get_closest_marker("every_schedule")
        variants = [REFERENCE] + [
            Variant(device, schedule)
            for turn, device in enumerate(DEVICES, crc32(metafunc.function.__name__.encode()))
            for schedule in (schedules_of(device) if wants_all or device.is_gpu else [SCHEDULES[turn % 2]])
        ]
        metafunc.parametrize("simulate", variants, ids=str, indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that needs float64 is skipped on a device that has none, such as Apple's GPUs."""
    try:
        return (yield)
    except sn.DeviceError as error:
        if any(f"{each.name} has no float64" in str(error) for each in DEVICES if not each.has_doubles):
            pytest.skip("needs float64")
        raise


@pytest.fixture(scope="module", autouse=True)
def _spare_the_garbage_collector():
    """It would otherwise go through all that earlier files have imported and cached, again and again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _gpu_kernels_without_vectorizer():
    """Intel's compiler spends a third to half of its time on a GPU's kernel in merging work-items into vectors.

    A kernel that says it has vectors of its own is spared that, as the CPU's kernels are."""
    build, hint = Device._build, "#define __kernel __kernel __attribute__((vec_type_hint(float4)))\n"

    def hinted(device, source, options):
        is_emulated = not device.is_gpu and "#define IS_GPU 1\n" in source
        return build(device, hint + source if is_emulated else source, options)

    with patch.object(Device, "_build", build if EVERYTHING else hinted):
        yield


_TRIED = defaultdict(set)


@pytest.fixture(autouse=True)
def _fewer_trials(request):
    """A trial costs as much as the kernel that it vouches for, and most tests never look at its verdict.

    In those, a CPU holds a trial only for a feature or a shape that it has not yet tried, and must pass it."""
    hold = trial.passes_trial

    def if_new(device, family):
        if device.is_gpu or device not in DEVICES:
            return hold(device, family)
        traits = {*family._replace(kernel=None)._asdict().items(), *vars(family.kernel).items()}
        if traits <= _TRIED[device]:
            return True
        if passed := hold(device, family):
            _TRIED[device] |= traits
        # A trial that could not be held, under a test's mocks, leaves no verdict.
        assert passed or all(device._verdicts.values()), f"{device.name} fails the trial of {family}"
        return passed

    wants_all = EVERYTHING or "bit_exact" in inspect.getsource(request.function)
    with patch.object(trial, "passes_trial", hold if wants_all else if_new):
        yield


@pytest.fixture
def simulate(request):
    """`Simulation`, on the reference and on each device."""
    with request.param.in_force():
        yield partial(sn.Simulation, **request.param.options)


@pytest.fixture(params=KERNELS, ids=str)
def kernel(request):
    """The options of `Simulation`, for the CPU's and the GPU's kernels on all schedules."""
    with request.param.in_force():
        yield request.param.options


#: In place of the `kernel` fixture's own choice, so that every runtime for the CPU runs the GPU's kernels too.
on_all_kernels = pytest.mark.parametrize("kernel", ALL_KERNELS, ids=str, indirect=True)


@pytest.fixture(params=DEVICES, ids=lambda device: device.handle.platform.name.split()[0])
def device(request):
    return request.param


@pytest.fixture
def fast():
    """`Simulation` on the best device, for runs that are too long for the reference."""
    if not DEVICES:
        pytest.skip("needs an OpenCL device")
    return partial(sn.Simulation, device=DEVICES[0].handle)


@pytest.fixture
def reference():
    return partial(sn.Simulation, device="reference")
