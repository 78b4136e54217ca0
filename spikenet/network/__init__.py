"""What users build: populations, projections, inputs and probes. These objects check and describe; they never run."""
