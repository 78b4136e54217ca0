"""Launching kernels, and fetching what they record."""
