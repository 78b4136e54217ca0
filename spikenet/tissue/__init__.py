"""Measures and pictures of cardiac and other excitable tissue."""

from .measures import activation_map, activation_times, apd, conduction_velocity
from .pictures import animate, plot_map, plot_snapshots

__all__ = ["activation_map", "activation_times", "animate", "apd", "conduction_velocity", "plot_map", "plot_snapshots"]
