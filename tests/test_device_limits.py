"""Devices with less to offer: no 64-bit atomics, small groups, little local memory, and a watchdog."""

from functools import cache
from itertools import pairwise

import numpy as np
import pyopencl as cl
import pytest
from conftest import DEVICES
from samples import alone
from variants import Variant

import spikenet as sn
from spikenet.backends import sampling
from spikenet.backends.opencl import structs
from spikenet.backends.opencl.device import devices, limits
from spikenet.backends.opencl.device.limits import Limits
from spikenet.backends.opencl.runtime import launcher, pacing, tuning
from spikenet.backends.opencl.shape import PLASTIC_COST, KernelShape, Shape
from spikenet.networks import brunel, coba
from spikenet.units import ms

pytestmark = pytest.mark.skipif(not DEVICES, reason="needs an OpenCL device")


@pytest.fixture
def without_long_atomics(monkeypatch):
    device = devices.Device(DEVICES[0].handle)
    device.has_long_atomics = False
    monkeypatch.setattr(devices, "devices", lambda: [device])
    return device


@pytest.mark.parametrize("schedule", ["resident", "stepped"])
def test_wide_sums_are_exact_without_64_bit_atomics(without_long_atomics, reference, schedule):
    net, cells = alone(sn.Neuron("n : 1", threshold="n > -1e30", reset="n = 0"), 200)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0, 1, (200, 200)) * rng.choice([-1, 1], 200)
    weights[0, 0] = 1e-8  # Every large matrix of uniform weights has such a one, which sets the resolution.
    net.connect(cells, cells, "n", sn.AllToAll(), weight=weights, delay=0.3 * ms)
    with Variant(without_long_atomics, gpu_kernel=True).in_force():
        sims = sn.Simulation(net, schedule=schedule), reference(net)
    assert all(each.run(1 * ms).bit_exact for each in sims)
    (found,), (expected,) = (each._loaded.engine.pending().values() for each in sims)
    assert expected.min() < -(2**33) and expected.max() > 2**33
    assert np.array_equal(found, expected)


def test_wiring_is_drawn_without_64_bit_atomics(without_long_atomics, reference, monkeypatch):
    if not without_long_atomics.can_draw():
        pytest.skip("needs float64")
    net, cells = alone(sn.Neuron("n : 1", threshold="n > -1e30", reset="n = 0"), 100)
    net.connect(cells, cells, "n", sn.AllToAll(), weight=sn.Uniform(-1, 2), delay=0.2 * ms)
    net.record(cells, "n")
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)
    sim = sn.Simulation(net, precision="float64")
    assert type(sim._loaded.engine.plan.fanouts[0]).__name__ == "DrawnFanout"
    assert sim.run(1 * ms).digest() == reference(net, precision="float64").run(1 * ms).digest()


@pytest.fixture
def launches(monkeypatch):
    """The name, group size and local memory of each kernel that is launched."""
    seen, enqueue = set(), cl.enqueue_nd_range_kernel

    def watched(queue, kernel, items, group, *rest):
        local = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, queue.device)
        seen.add((kernel.function_name, group[0], local))
        return enqueue(queue, kernel, items, group, *rest)

    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", watched)
    return seen


def reporting(monkeypatch, what, change):
    honest = cl.Kernel.get_work_group_info
    monkeypatch.setattr(limits, "takes_register_cap", lambda _: False)
    monkeypatch.setattr(
        cl.Kernel,
        "get_work_group_info",
        lambda kernel, asked, device: (change if asked == what else int)(honest(kernel, asked, device)),
    )


@pytest.mark.parametrize("schedule", ["resident", "stepped"])
def test_groups_keep_to_each_kernels_own_limit(fast, reference, monkeypatch, launches, schedule):
    reporting(monkeypatch, cl.kernel_work_group_info.WORK_GROUP_SIZE, lambda _: 100)
    monkeypatch.setattr(DEVICES[0], "is_gpu", True)
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)
    with Variant(DEVICES[0], gpu_kernel=True).in_force():
        result = fast(coba.build(300), 2, schedule=schedule).run(5 * ms)
    assert result.bit_exact and result.digest() == reference(coba.build(300), 2).run(5 * ms).digest()
    assert {"advance", "pack_log"} <= {name for name, *_ in launches}
    assert max(group for _, group, _ in launches) <= 100


def test_receivers_leave_local_memory_if_the_kernel_needs_more_than_was_reckoned(fast, reference, monkeypatch):
    def layout():
        with Variant(DEVICES[0], gpu_kernel=True).in_force():
            sim = fast(coba.build(1000), schedule="resident")
        assert sim.run(5 * ms).digest() == reference(coba.build(1000)).run(5 * ms).digest()
        return sim.summary().layout

    assert "receivers in local memory" in layout()
    hidden = Limits(DEVICES[0].handle).local_mem_size - 6000
    reporting(monkeypatch, cl.kernel_work_group_info.LOCAL_MEM_SIZE, lambda size: size + hidden)
    assert "receivers in local memory" not in layout()


def test_a_kernel_that_takes_no_group_is_refused(fast, monkeypatch):
    reporting(monkeypatch, cl.kernel_work_group_info.WORK_GROUP_SIZE, lambda _: 16)
    with Variant(DEVICES[0], gpu_kernel=True).in_force(), pytest.raises(sn.DeviceError, match="takes groups of 16"):
        fast(coba.build(300), schedule="resident")


QUIET, SIZE = 300, 96  # steps; neurons


def waking(plastic):
    """From step QUIET on, every neuron spikes on every step."""
    net, cells = alone(sn.Neuron("n : 1 \n age : 1 \n dx/dt = 1/ms : 1", threshold="x > 29.95", reset="age += 1"), SIZE)
    rule = {"synapse": sn.Synapse("count : 1", on_pre="output += w; count += 1", w_max=1)} if plastic else {}
    net.connect(cells, cells, "n", sn.AllToAll(), weight=2**-10, delay=(3 if plastic else 0.3) * ms, **rule)
    net.record_spikes(cells[:3])
    net.record(cells[:2], "n", every=0.3 * ms)
    net.record(cells, "age", every=0.7 * ms, mean=True)
    net.record_counts(cells[:2], 1.1 * ms)
    return net


@cache
def expected_of_waking(plastic):
    return sn.Simulation(waking(plastic), 2, device="reference").run(60 * ms).digest()


SHAPES = {
    "CPU, resident": Shape(KernelShape(True, 8)),
    "CPU, stepped": Shape(KernelShape(False, 8, owns_targets=True), 2, 3),
    "GPU, resident": Shape(KernelShape(True, 1, 128, 32)),
    "GPU, stepped": Shape(KernelShape(False, 1, 64, 32), 2),
    "GPU, persistent": Shape(KernelShape(False, 1, 128, 32, can_persist=True), 1, 3, is_persistent=True),
    "GPU, persistent and owning": Shape(KernelShape(False, 1, 128, 4, owns_targets=True, can_persist=True), 1, 3, True),
}


@pytest.mark.parametrize("plastic", [False, True], ids=["static", "plastic"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_launch_halts_soon_after_a_quiet_network_wakes(fast, monkeypatch, shape, plastic):
    """The budget lasts a unit ten busy steps, and the chunk that meets the change would take 300 of them."""
    budget = 10 * SIZE**2 * (PLASTIC_COST if plastic else 1)
    monkeypatch.setattr(pacing, "LEAST_BUDGET", budget)
    monkeypatch.setattr(pacing, "MOST_BUDGET", budget)
    monkeypatch.setattr(tuning, "choose_shape", lambda *_: SHAPES[shape])
    monkeypatch.setattr("spikenet.running.trial.passes_trial", lambda *_: False)  # Its groups might not run at once.
    sim, reached, report = fast(waking(plastic), 2), [0], launcher.Launcher.report

    def watched(self):
        progress = report(self)
        clocks = np.minimum(progress["stop"].min(axis=1), progress["until"])
        reached.append(int(self.launch["first_step"] + clocks.max()))
        return progress

    monkeypatch.setattr(launcher.Launcher, "report", watched)
    sim._loaded.engine._pacer.steps, chunks = 1000, []
    sim.stream(60 * ms, chunks.append)
    busy_from = QUIET + (30 if plastic else 0)
    assert reached[1] > busy_from
    assert max(end - max(start, busy_from) for start, end in pairwise(reached)) <= 40
    assert chunks[0].steps.stop == reached[1]  # Ctrl-C and the progress bar do not wait for the rest either.
    assert sn.Result.concatenate(chunks).digest() == expected_of_waking(plastic)


def test_the_busiest_window_is_short_on_a_small_gpu(reference):
    plan, small = reference(brunel.build("B", 300))._loaded.engine.plan, limits.Limits(DEVICES[0].handle)
    small.max_compute_units = 4
    assert tuning.gpu_shape(plan, small, "stepped").window == 15
    plan.__dict__["static_synapses"] = 10**8
    assert tuning.gpu_shape(plan, small, "stepped").window == 1


def test_a_slow_caller_does_not_let_a_gpus_launches_grow(reference, monkeypatch):
    monkeypatch.setattr(DEVICES[0], "is_gpu", True)
    pacer = pacing.Pacer(DEVICES[0], reference(coba.build(50))._loaded.engine.plan, SHAPES["GPU, resident"], 1)
    launches = []
    for chunk in range(30):  # A step takes the device 10 µs, and the caller three times as long.
        launches.append(pacer.steps * 1e-5)
        away = 3 * launches[-1] if chunk else 0
        pacer.follow(pacer.steps, max(launches[-1], away), away, 0)
    assert 0.1 <= max(launches) <= 0.5


def test_the_structs_that_share_a_buffer_stay_aligned():
    """A CPU would not notice, but a GPU faults."""
    control = structs.LAUNCH, structs.PROGRESS, structs.PROBE
    assert [each.itemsize % max(x.alignment for x in control) for each in control] == [0, 0, 0]
