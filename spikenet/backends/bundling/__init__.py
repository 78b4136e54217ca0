"""Runs many realizations of a small network as a few of a larger one, so that they fill a device's vectors or warps."""
