"""Writes maps and time series as the VTK files that ParaView opens."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
import pint

from ..base.arrays import U8, Array
from ..base.errors import InputError
from ..io.destination import atomic_path, named_path, writable, write_errors
from ..io.exports import library
from ..network.lattice import Lattice
from ..values.aliases import FilePath, Values
from .places import Frames, Geometry, Traces, lattice_of, millimetres, whole_map

#: VTK leaves out the cells for which the array of this name has this flag.
_GHOSTS, _HIDDEN = "vtkGhostType", 32
_POLYGON = 7


def _in_xml(text: str) -> str:
    """The library puts names between quotation marks as they are."""
    return escape(text, {'"': "&quot;"})


def _suffix(lattice: Lattice) -> str:
    return ".vtu" if lattice.hexagonal else ".vti"


def _arrays(maps: Mapping[str, Any], lattice: Lattice) -> dict[str, Array]:
    if not isinstance(maps, Mapping) or not all(isinstance(x, str) and x and x.isprintable() for x in maps):
        raise InputError("maps must be a dict by name, such as {'activation (ms)': values}")
    arrays = {}
    for name, values in maps.items():
        if isinstance(values, pint.Quantity):
            name, values = f"{name} ({values.units:~})", values.magnitude
        arrays[name] = whole_map(values, lattice)
    return arrays


def _write_grid(path: Path, lattice: Lattice, arrays: Mapping[str, Array], overwrite: bool) -> None:
    """Each cell is a voxel or a hexagon round its place."""
    vtk, sides = library("pyevtk.hl", "paraview"), millimetres(lattice)
    named = {_in_xml(name): values for name, values in arrays.items()}
    if lattice.mask is not None:
        named[_GHOSTS] = np.where(lattice.mask, 0, _HIDDEN).astype(U8)
    with atomic_path(path, overwrite) as temporary, write_errors(path):
        stem = str(temporary.with_suffix(""))
        if lattice.hexagonal:
            centres = lattice.positions[0].ravel() + 1j * lattice.positions[1].ravel()
            corners = (sides[0] * (centres[:, None] + np.exp(1j * np.pi * (np.arange(6) + 0.5) / 3) / 3**0.5)).ravel()
            points = (corners.real.copy(), corners.imag.copy(), np.zeros(len(corners)))
            cells = (np.arange(len(corners)), 6 * np.arange(1, lattice.size + 1), np.full(lattice.size, _POLYGON, U8))
            vtk.unstructuredGridToVTK(stem, *points, *cells, cellData={x: each.ravel() for x, each in named.items()})
        else:
            spacing, shape = [*sides.tolist(), *[sides.item(0)] * 2][:3], (*lattice.shape, 1, 1)[:3]
            voxels = {name: np.ascontiguousarray(values).reshape(shape) for name, values in named.items()}
            vtk.imageToVTK(stem, [-side / 2 for side in spacing], spacing, cellData=voxels)


def to_paraview(
    path: FilePath,
    lattice: Geometry,
    maps: Mapping[str, Values] | None = None,
    *,
    trace: Traces | None = None,
    realization: int | None = None,
    overwrite: bool = False,
) -> None:
    """Write maps, or a trace as a time series, for ParaView. This needs the extra `paraview`.

    Lengths are in mm, or in cells if the lattice has no spacing, and times in ms. Masked cells are hidden.

    Parameters
    ----------
    path : FilePath
        For maps alone, a file that ends in `.vti`, or in `.vtu` for a hexagonal sheet. With a trace it ends in `.pvd`,
        and lists a file for each sample, in a folder of the same name beside it.
    lattice : Lattice or Tissue
        The lattice of these cells.
    maps : Mapping[str, Values], optional
        By name, one realization's values, flat or in the lattice's shape. A quantity's unit is added to its name.
    trace : Trace or Sequence[Trace], optional
        Samples of each cell, or a trace for each population of a tissue.
    realization : int, optional
        The number of the trace's realization. By default it is the first.
    overwrite : bool, default False
        Whether existing files may be replaced.
    """
    grid, path = lattice_of(lattice), named_path(path)
    arrays, suffix = _arrays({} if maps is None else maps, grid), _suffix(grid) if trace is None else ".pvd"
    if trace is None and not arrays:
        raise InputError("there is nothing to write; give maps, a trace or both")
    if path.suffix != suffix:
        raise InputError(f"ParaView knows such a file by its ending: name it {str(path.with_suffix(suffix))!r}")
    if trace is None:
        _write_grid(path, grid, arrays, overwrite)
        return
    frames, make_group = Frames(trace, lattice, realization), library("pyevtk.vtk", "paraview").VtkGroup
    if frames.label in arrays:
        raise InputError(f"the trace is called {frames.label!r}; give that map another name")
    with atomic_path(path, overwrite) as temporary, write_errors(path):
        folder = temporary.parent / path.stem
        folder.mkdir(exist_ok=True)
        files = [folder / f"{k:06}{_suffix(grid)}" for k in range(len(frames.times))]
        for file in files:  # Before any is written.
            writable(file, overwrite)
        for k, file in enumerate(files):
            _write_grid(file, grid, {frames.label: frames[k]} | arrays, overwrite)
        group = make_group(str(temporary.with_suffix("")))
        for time, file in zip(frames.times.tolist(), files, strict=True):
            group.addFile(str(temporary.parent / _in_xml(folder.name) / file.name), time)
        group.save()
