"""A device is called exact only after its kernels have equalled the reference, and `auto` takes one that works."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest
from conftest import DEVICES
from samples import COUNTER, alone
from variants import Variant, python

import spikenet as sn
from spikenet.backends import sampling
from spikenet.backends.opencl.codegen import source, templates
from spikenet.backends.opencl.device import devices, disk_cache
from spikenet.backends.opencl.memory import sampler as drawer
from spikenet.networks import coba
from spikenet.running import choice, trial
from spikenet.units import Hz, ms, mV, nS

pytestmark = pytest.mark.skipif(not DEVICES, reason="needs an OpenCL device")


@pytest.fixture
def untried(monkeypatch, tmp_path):
    """The only device there is, with no verdict in memory or on disk."""
    device = devices.Device(DEVICES[0].handle)
    device.context, device._programs = DEVICES[0].context, dict(DEVICES[0]._programs)
    monkeypatch.setattr(disk_cache, "user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(devices, "devices", lambda: [device])
    return device


@pytest.fixture
def spoil(monkeypatch):
    """Changes a kernel's text, as a faulty compiler would change its meaning."""

    def forget():
        source.step_source.cache_clear()
        drawer._source.cache_clear()

    def change(file, right, wrong):
        text = templates._text
        assert right in text(file)
        monkeypatch.setattr(
            templates, "_text", lambda name: text(name).replace(right, wrong if name == file else right)
        )
        forget()

    yield change
    forget()


def small(feature=None):
    net, cells = alone(sn.models.LIFDelta(), 3)
    net.connect(cells, cells, "v", sn.AllToAll(), weight=1 * mV, delay=1 * ms)
    if feature == "plastic":
        rule = sn.synapses.STDP(a_plus=0.1 * mV, a_minus=0.1 * mV, w_max=2 * mV)
        net.connect(cells, cells, "v", sn.AllToAll(), weight=1 * mV, synapse=rule, name="plastic")
    if feature == "coupled":
        net.sum(cells, "v", cells, "i_ext", sn.AllToAll(), weight=1 * nS)
    if feature == "counts":
        net.poisson_source("noise", 2, 10 * Hz)
    return net


FAULTS = {
    "delivery": ("resident", None, "step", "(receiver)route.amount * spikes", "0"),
    "several spikes": ("resident", "counts", "step", "(receiver)route.amount * spikes", "(receiver)route.amount"),
    "delays": ("stepped", None, "step", "ring_head + route.offset", "ring_head"),
    "spike log": ("stepped", None, "step", "launch.log_ids + neuron;", "launch.log_ids + neuron / 2;"),
    "means": ("resident", None, "recording", "sums[0] / (real)width", "sums[0]"),
    "plasticity": ("resident", "plastic", "spike_history", "own_size + own_at] = neuron", "own_size + own_at] = 0"),
    "totals": ("resident", "coupled", "totals", "column = 1; column < 16", "column = 2; column < 16"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_kernel_is_not_called_exact(untried, spoil, fault):
    schedule, feature, *change = FAULTS[fault]
    spoil(*change)
    assert not sn.Simulation(small(feature), schedule=schedule).run(1 * ms).bit_exact
    assert sorted(untried._verdicts.values()) == [False, True]  # It rounds well, and the trial came to an end.


@pytest.mark.parametrize("gpu_kernel", [False, True])
def test_a_wrong_loop_over_substeps_is_not_called_exact(untried, monkeypatch, gpu_kernel):
    net, _ = alone(sn.Neuron("dv/dt = (1 + v - v**3/3) / ms : 1"), 3)
    with Variant(untried, gpu_kernel=gpu_kernel).in_force():
        assert sn.Simulation(net).run(1 * ms).bit_exact
        untried._verdicts.clear()
        monkeypatch.setattr(disk_cache, "fetch", lambda _: None)
        build = untried._build
        untried._programs.clear()
        at_most_two = "IN_ORDER for (int round = 0; round < 2; round++)"
        untried._build = lambda text, options: build(text.replace("IN_ORDER for (;;)", at_most_two), options)
        assert not sn.Simulation(net).run(1 * ms).bit_exact


def test_each_family_of_kernels_has_its_own_verdict(untried, spoil):
    spoil("gpu_resident", "finish_step(ctx)", "ctx->now++")
    with Variant(untried, gpu_kernel=True).in_force():
        verdicts = [sn.Simulation(small(), schedule=each).run(1 * ms).bit_exact for each in ("resident", "stepped")]
    assert verdicts == [False, True]


def test_wiring_that_a_device_draws_wrongly_is_drawn_by_the_host(untried, spoil, monkeypatch, reference):
    if not untried.can_draw():
        pytest.skip("needs float64")
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)
    spoil("wiring", "? partner_ids[partner] : row_ids[row]", "? partner_ids[partner] : row_ids[row] / 2")
    result = sn.Simulation(coba.build(200)).run(10 * ms)
    assert result.bit_exact and result.device == untried.name
    assert result.digest() == reference(coba.build(200)).run(10 * ms).digest()


def test_auto_prefers_an_exact_device_to_a_better_one(untried, monkeypatch):
    good, untried.name = DEVICES[0], "wrong"
    monkeypatch.setattr(trial, "_equals_reference", lambda device, _: device is not untried)
    monkeypatch.setattr(good, "_verdicts", dict(good._verdicts))
    assert trial.status(untried) == "runs, but its kernels differ from the reference"
    monkeypatch.setattr(devices, "devices", lambda: [untried, good])
    assert sn.Simulation(small()).device == good.name


COUNTING_TRIALS = """
import spikenet as sn
from spikenet.networks import coba
from spikenet.running import trial
held, hold = [], trial._equals_reference
trial._equals_reference = lambda *args: held.append(1) or hold(*args)
print(sn.Simulation(coba.build(50), device={!r}, schedule="resident").run(sn.units.ms).bit_exact, len(held))
"""


def test_a_verdict_is_kept_until_the_kernels_change(tmp_path):
    root = Path(sn.__file__).parents[1]
    for folder in ("spikenet", "networks"):
        shutil.copytree(root / folder, tmp_path / folder)
    (tmp_path / "pyproject.toml").touch()
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n{COUNTING_TRIALS.format(DEVICES[0].name)}"

    def start():
        return python(code, XDG_CACHE_HOME=tmp_path / "cache").stdout.split()

    assert [start(), start()] == [["True", "1"], ["True", "0"]]
    kernel = tmp_path / "spikenet" / "kernels" / "step.cl"
    kernel.write_text(kernel.read_text().replace("route.amount * spikes", "route.amount / 2"))
    assert start() == ["False", "1"]


@pytest.mark.parametrize("has_another", [True, False])
def test_auto_moves_on_when_the_networks_own_kernel_does_not_build(untried, monkeypatch, reference, has_another):
    def build(text, options):
        return devices.Device._build(untried, "not OpenCL C" if "void advance" in text else text, options)

    untried._programs, untried.name = {k: x for k, x in untried._programs.items() if "advance" not in k[0]}, "picky"
    monkeypatch.setattr(untried, "_build", build)
    monkeypatch.setattr(devices, "devices", lambda: [untried, DEVICES[0]][: 1 + has_another])
    monkeypatch.setattr(sampling, "LEAST_WORTH_COMPILING", 0)  # What it has drawn by then is of no use to the next.
    choice._warn_once.cache_clear()
    if has_another:
        sim = sn.Simulation(coba.build(200))
    else:
        with pytest.warns(sn.NoDeviceWarning, match="picky could not build a kernel"):
            sim = sn.Simulation(coba.build(200))
    assert sim.device == (DEVICES[0].name if has_another else "NumPy reference")
    assert sim.run(10 * ms).digest() == reference(coba.build(200)).run(10 * ms).digest()
    with pytest.raises(sn.DeviceError, match=r"(?s)picky could not build a kernel.*error"):
        sn.Simulation(alone(COUNTER)[0], device="picky")


def test_discrete_gpus_come_first_then_integrated_ones_then_cpus_by_their_runtime(monkeypatch):
    def described(name, platform, units, gigabytes, is_gpu=False, is_unified=True):
        return SimpleNamespace(
            name=name,
            platform=SimpleNamespace(name=platform),
            type=cl.device_type.GPU if is_gpu else cl.device_type.CPU,
            max_compute_units=units,
            global_mem_size=gigabytes * 2**30,
            host_unified_memory=is_unified,
        )

    ranked = [
        described("GeForce RTX 4080", "NVIDIA CUDA", 76, 16, True, False),
        described("Intel(R) Arc(TM) A380", "Intel(R) OpenCL Graphics", 128, 6, True, False),
        described("Intel(R) Iris(R) Xe", "Intel(R) OpenCL Graphics", 96, 26, True),
        described("Intel(R) Core(TM) i7", "Intel(R) OpenCL", 4, 32),
        described("cpu-Intel(R) Core(TM) i7", "Portable Computing Language", 6, 32),
        described("llvmpipe", "rusticl", 8, 32),
    ]
    monkeypatch.setattr(devices, "_wrapped", devices.Device)
    monkeypatch.setattr(devices, "_handles", lambda: [ranked[k] for k in np.random.default_rng(0).permutation(6)])
    assert [each.handle for each in devices.devices()] == ranked
