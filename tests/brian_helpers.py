"""What the tests of the Brian device share. A file that imports `on_spikenet` runs its tests on that device."""

import brian2 as b
import numpy as np
import pytest
from brian2 import ms

import spikenet.brian  # noqa: F401


@pytest.fixture(autouse=True)
def on_spikenet():
    b.prefs.codegen.target = "numpy"
    b.set_device("spikenet", on="reference")
    yield
    b.all_devices["spikenet"].release()
    b.prefs.core.default_float_dtype = np.float64
    b.defaultclock.dt = 0.1 * ms


def copies(**variables):
    """Brian 2.10 frees an array with its owner."""
    return {name: np.array(values[:]) for name, values in variables.items()}


def agrees_with_brian(script, on="reference", tolerance=1e-9):
    b.set_device("runtime")
    expected = script()
    b.set_device("spikenet", on=on)
    found = script()
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=tolerance, atol=tolerance / 100, err_msg=name)
    return found


def recurrent_network():
    random = np.random.default_rng(1)
    cells = b.NeuronGroup(
        200,
        "dv/dt = (drive + g - v) / (10*ms) : 1 (unless refractory) \n dg/dt = -g / (5*ms) : 1 \n drive : 1",
        threshold="v > 1",
        reset="v = 0",
        refractory=2 * ms,
        method="euler",
        name="cells",
    )
    cells.v, cells.drive = random.random(200), 1 + random.random(200)
    traces = "w : 1 \n dx/dt = -x / (20*ms) : 1 (event-driven) \n dy/dt = -y / (20*ms) : 1 (event-driven)"
    rule = {"on_pre": "g += w; x += 0.01; w = clip(w - y, 0, 0.2)", "on_post": "y += 0.01; w = clip(w + x, 0, 0.2)"}
    excitatory = b.Synapses(cells[:160], cells, traces, **rule, name="excitatory")
    inhibitory = b.Synapses(cells[160:], cells, "w : 1", on_pre="v -= w", name="inhibitory")
    for synapses in (excitatory, inhibitory):
        synapses.connect(i=random.integers(len(synapses.source), size=2000), j=random.integers(200, size=2000))
        synapses.w, synapses.delay = 0.1 * random.random(2000), 3 * random.random(2000) * ms
    monitors = b.SpikeMonitor(cells, name="spikes"), b.StateMonitor(cells, "v", [0, 7], name="probe")
    return b.Network(cells, excitatory, inhibitory, *monitors)


def noisy_cells():
    cells = b.NeuronGroup(20, "dv/dt = -v/(5*ms) + xi/sqrt(5*ms) : 1", method="euler")
    return cells, b.Network(cells)


def regular_cells(size=2):
    equations = "dv/dt = 1/ms : 1 \n dr/dt = 5000/ms : 1 \n x : 1"
    cells = b.NeuronGroup(size, equations, threshold="v > 0.45", reset="v = 0", method="euler", name="cells")
    cells.v = np.arange(size) * 0.2
    return cells


def connected(cells, equations, on_pre, p=1, **options):
    synapses = b.Synapses(cells, cells, equations, on_pre=on_pre, method="euler", **options)
    synapses.connect(p=p)
    synapses.w = 1
    return synapses
