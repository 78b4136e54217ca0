"""What can stand in place of a plain value: distributions, time series and sweeps."""
