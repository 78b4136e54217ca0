"""Results and checkpoints as HDF5 files; docs/files.md gives the format."""
