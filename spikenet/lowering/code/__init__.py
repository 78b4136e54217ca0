"""Writes the blocks of code that neurons, sources and synapses run."""
