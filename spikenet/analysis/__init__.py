"""Statistics of spikes, over all realizations at once.

Each takes a result, the neurons (needed only if several populations were recorded), and a window `start < t <= stop`.
Bins hold the spikes at `edge < t <= next edge`. What is undefined, such as a silent neuron's CV, is NaN.
"""

from .binned import correlations, fano, synchrony, trial_fano
from .courses import Course, Spectrum, correlogram, psth, spectrum
from .intervals import cv, intervals, rates
from .smoothing import smooth_rate

__all__ = [
    "Course",
    "Spectrum",
    "correlations",
    "correlogram",
    "cv",
    "fano",
    "intervals",
    "psth",
    "rates",
    "smooth_rate",
    "spectrum",
    "synchrony",
    "trial_fano",
]
