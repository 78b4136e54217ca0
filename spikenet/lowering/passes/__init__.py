"""Analyses and rewrites that are applied to a network on its way to the Plan."""
