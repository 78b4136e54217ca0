"""Loads the bulk of spikenet with the garbage collector paused, since importing makes many objects and no garbage."""

import gc
from importlib import import_module

_was_on = gc.isenabled()
gc.disable()
try:
    import_module("spikenet.simulation")
finally:
    if _was_on:
        gc.enable()
