"""Runs a script with seeded generators, and keeps its figures: `python -m tests.conformance.figures SCRIPT FOLDER`."""

import random
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

SEED = 1


def plotted(axes):
    """The arrays that a panel shows."""
    arrays = [column for line in axes.lines for column in line.get_xydata().T]
    arrays += [each.get_array() for each in (*axes.images, *axes.collections) if each.get_array() is not None]
    arrays += [column for each in axes.collections for column in each.get_offsets().T]
    corners = [path.vertices for each in axes.collections for path in each.get_paths()]
    corners += [each.get_patch_transform().transform(each.get_path().vertices) for each in axes.patches]
    arrays += list(np.concatenate(corners).T) if corners else []
    return [np.ma.filled(np.ma.asarray(each, float), np.nan) for each in arrays]


def joined(pictures, axis):
    """One picture of several: one below another for axis 1, and side by side for 0."""
    sizes = np.array([each.size for each in pictures])
    size, corner = sizes.max(axis=0), [0, 0]
    size[axis] = sizes[:, axis].sum()
    whole = Image.new("RGB", size.tolist(), "white")
    for each in pictures:
        whole.paste(each, tuple(corner))
        corner[axis] += each.size[axis]
    return whole


def main(script, folder):
    random.seed(SEED)
    np.random.seed(SEED)
    plt.switch_backend("agg")
    plt.show = lambda *_, **__: None
    sys.argv, sys.path[0] = [script], str(Path(script).parent)
    runpy.run_path(script, run_name="__main__")
    figures = [plt.figure(number) for number in plt.get_fignums()]
    np.savez(folder / "plotted.npz", *(x for figure in figures for axes in figure.axes for x in plotted(axes)))
    for figure in figures:
        figure.canvas.draw()
    if figures:
        pictures = [Image.fromarray(np.asarray(figure.canvas.buffer_rgba())) for figure in figures]
        joined(pictures, axis=1).save(folder / "figures.png")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
