"""Declared values as numbers: fields, fixed-point weights and spike times."""
