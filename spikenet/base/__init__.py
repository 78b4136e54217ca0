"""What every other folder builds on: errors, array types, quantities, the clock and memory limits."""
