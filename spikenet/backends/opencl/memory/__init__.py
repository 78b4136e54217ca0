"""Where state, tables and synapses lie on a device, and how they get there."""
