"""Measures and pictures of cardiac and other excitable tissue."""

from .measures import activation_map, activation_times, apd, beat_map, conduction_velocity
from .pacing import plot_restitution, restitution
from .paraview import to_paraview
from .pictures import animate, plot_map, plot_snapshots
from .tips import spiral_tips

__all__ = [
    "activation_map",
    "activation_times",
    "animate",
    "apd",
    "beat_map",
    "conduction_velocity",
    "plot_map",
    "plot_restitution",
    "plot_snapshots",
    "restitution",
    "spiral_tips",
    "to_paraview",
]
