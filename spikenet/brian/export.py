"""Turns a Brian network into a spikenet network."""

from typing import Any

from brian2 import get_device, second
from brian2.core.namespace import get_local_namespace

from ..base.errors import InputError
from ..network.network import Network
from .device import SpikenetDevice
from .program import declared


def to_network(network: Any, duration: Any = None, namespace: dict[str, Any] | None = None) -> Network:
    """Translate a Brian network, for sweeps, checkpoints and Dask.

    Populations, variables and constants keep their names, and all values are plain numbers in SI units. The manual's
    page "Brian scripts" says how to read the results.

    Parameters
    ----------
    network : brian2.Network
        A network at time 0, made after `set_device("spikenet")`. Its present values become the start values.
    duration : brian2.Quantity, optional
        The longest that it will run. Only a `SpikeGeneratorGroup` with a period needs this.
    namespace : dict, optional
        The constants, as for Brian's `run`. By default they are the caller's variables.

    Returns
    -------
    Network
        Simulate it with `precision="float64"`, unless Brian's preference is float32.

    Raises
    ------
    NotImplementedError
        If it has a network operation, or anything else that cannot run on a device.
    """
    if not isinstance(device := get_device(), SpikenetDevice):
        raise InputError("call set_device('spikenet') before making the Brian network")
    if not hasattr(network, "sorted_objects") or not network.sorted_objects:
        raise InputError(f"expected a Brian network with objects, such as Network(collect()), not {network!r}")
    if network.t_:
        raise InputError(f"the Brian network has already run to {network.t}; translate it before its first run")
    namespace = get_local_namespace(level=1) if namespace is None else namespace
    program = device.prepared(network, 0 * second if duration is None else duration, namespace, keeps_names=True)
    assert program is not None
    for operation in program.operations:
        raise NotImplementedError(f"'{operation.runner.name}' runs Python, which a spikenet network cannot hold")
    for generator in program.generators:
        if generator.period and duration is None:
            raise InputError(f"'{generator.name}' repeats its spikes, so give to_network a duration")
        generator.declared_ticks = program.clocks.last if generator.period else 2**62
    return declared(program, program.declarations(), {}, {})
