"""Writes a Plan's code as OpenCL C."""
