"""Runs Brian 2 scripts on spikenet: import this, and call `set_device("spikenet")`. It needs the extra `brian`."""

from importlib.util import find_spec

from ..base.errors import MissingExtraError

if find_spec("brian2") is None:
    raise MissingExtraError("spikenet.brian needs Brian 2. Install spikenet with its extra 'brian'.")

from brian2.devices.device import all_devices

from .device import SpikenetDevice
from .export import to_network

__all__ = ["to_network"]

all_devices["spikenet"] = SpikenetDevice()
