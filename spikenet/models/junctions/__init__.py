"""The gap junctions that `spikenet.junctions` offers."""
