"""Times spikenet beside its peers. `python -m benchmarks --help` lists the cases."""
