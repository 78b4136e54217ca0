"""Reads and writes spikenet's own HDF5 files: results and checkpoints."""
