"""What the Brian device cannot run is refused by name."""

import numpy as np
import pytest

b = pytest.importorskip("brian2")

from brian2 import Hz, ms  # noqa: E402
from brian_helpers import (  # noqa: E402
    connected,
    on_spikenet,  # noqa: F401
    regular_cells,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.mark.parametrize("action", ["run", "restore", "table", "spikes"])
def test_what_an_operation_cannot_do_is_an_error_that_leaves_the_device_usable(action):
    table = b.TimedArray(np.ones(2), dt=1 * ms)
    cells = b.NeuronGroup(1, "dv/dt = table(t)/ms : 1", method="euler", namespace={"table": table})
    inner, source = b.Network(regular_cells()), b.SpikeGeneratorGroup(1, [0], [0] * ms)
    actions = {
        "run": lambda: inner.run(1 * ms),
        "restore": lambda: network.restore(),
        "table": lambda: table.values.fill(2),
        "spikes": lambda: source.set_spikes([0], [0.7] * ms),
    }
    operation = b.NetworkOperation(lambda t: actions[action]() if t > 0.45 * ms else None)
    network = b.Network(cells, source, operation)
    network.store()
    with pytest.raises(ValueError if action == "table" else NotImplementedError):
        network.run(1 * ms)
    operation.active = False
    network.restore()
    network.run(1 * ms)
    assert cells.v[0] == pytest.approx(1)


def with_delay_past_the_limit():
    return (cells := regular_cells()), connected(cells, "w : 1", "x += w", delay=7 * b.second, name="culprit")


def with_infinite_weight():
    synapses = connected(cells := regular_cells(), "w : 1", "x += w", name="culprit")
    synapses.w[0] = np.inf
    return cells, synapses


def with_python_function():
    function = b.check_units(x=1, result=1)(lambda x: x)
    return b.NeuronGroup(1, "dv/dt = f(v)/ms : 1", method="euler", namespace={"f": function}, name="culprit")


def with_link_to_monitor():
    spikes = b.SpikeMonitor(source := b.PoissonGroup(2, 0 * Hz))
    cells = b.NeuronGroup(2, "seen : integer (linked) \n dv/dt = seen/ms : 1", method="euler", name="culprit")
    cells.seen = b.linked_var(spikes, "count")
    return source, spikes, cells


def with_outcome_that_follows_the_order():
    cells = b.NeuronGroup(2, "v : 1 \n u : 1", threshold="True")
    synapses = b.Synapses(cells, cells, on_pre="v += 1; u_pre += v", name="culprit")
    synapses.connect()
    return cells, synapses


@pytest.mark.parametrize(
    "objects",
    [
        lambda: b.SpatialNeuron(b.Soma(10 * b.um), "Im = 0*amp/meter**2 : amp/meter**2", name="culprit"),
        lambda: b.NeuronGroup(1, "dv/dt = -v/ms : 1", method="gsl", name="culprit"),
        lambda: [b.NeuronGroup(1, "v : 1"), b.NeuronGroup(1, "v : 1", dt=np.pi * ms, name="culprit")],
        with_delay_past_the_limit,
        with_infinite_weight,
        with_python_function,
        with_link_to_monitor,
        with_outcome_that_follows_the_order,
    ],
)
def test_what_cannot_run_is_named_before_the_first_step(objects):
    network = b.Network(objects())
    with pytest.raises(NotImplementedError, match="culprit"):
        network.run(1 * ms)
    assert network.t == 0 * ms


def test_objects_of_another_device_are_refused():
    b.set_device("runtime")
    cells = b.NeuronGroup(1, "dv/dt = -v/ms : 1", method="euler")
    b.set_device("spikenet", on="reference")
    with pytest.raises(NotImplementedError, match="before making any object"):
        b.Network(cells).run(1 * ms)
