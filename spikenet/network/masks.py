"""Reads which places of a lattice hold cells, from arrays and from images."""

from os import PathLike
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.quantities import NUMBER, magnitude, require_unmasked, scalar, shown

_FROM_IMAGE = "For an image, call Lattice.from_image."


def mask_of(given: Any, shape: tuple[int, ...]) -> Array:
    """Truth values, from an array in the lattice's shape that holds them, or 0 and 1, or 0 and 255."""
    if isinstance(given, str | PathLike):
        raise InputError(f"mask needs an array, not {shown(given)}. {_FROM_IMAGE}")
    require_unmasked(given, "mask of Lattice")
    values = np.asarray(given)
    if values.shape != shape:
        raise InputError(f"mask needs truth values of shape {shape}, but has shape {values.shape}. {_FROM_IMAGE}")
    mask = values != 0
    if values.dtype != bool and not any((values[mask] == full).all() for full in (1, 255)):
        raise InputError(
            f"mask needs truth values, 0 and 1, or 0 and 255, but holds {shown(np.unique(values).tolist())}; "
            "say which are cells with a comparison, such as values > 0"
        )
    return mask


def _pixels_of(image: Any) -> Array:
    """Indexed [row, column], and perhaps by channel."""
    if not isinstance(image, str | PathLike) and not hasattr(image, "convert"):
        require_unmasked(image, "an image")
        return np.asarray(image)
    from PIL import Image, ImageOps

    if isinstance(image, str | PathLike):
        with Image.open(image) as opened:
            return _pixels_of(opened)
    if getattr(image, "n_frames", 1) > 1:
        raise InputError("the image has several frames; stack them in an array indexed [x, y, z], and give it as mask=")
    upright = ImageOps.exif_transpose(image)
    is_deep = upright.mode[0] in "IF"  # Converting would clip these to 8 bits.
    return np.asarray(upright if is_deep else upright.convert("RGBA"))


def _brightness(pixels: Array) -> Array:
    """From 0 to 1, indexed [row, column]. What is transparent counts as black."""
    levels = np.atleast_3d(magnitude(pixels, NUMBER, "an image"))
    if pixels.ndim not in (2, 3) or levels.shape[2] > 4 or not levels.size:
        raise InputError(f"an image is indexed [row, column] or [row, column, channel], but has shape {pixels.shape}")
    largest = levels.max()
    white = 1 if largest <= 1 else 65535 if pixels.dtype.kind == "u" and pixels.itemsize == 2 and largest > 255 else 255
    if levels.min() < 0 or largest > white:
        raise InputError(f"an image's values run from 0 to 1 or to 255, not from {levels.min():g} to {largest:g}")
    levels /= white
    has_alpha = levels.shape[2] % 2 == 0
    return levels[..., :-1].mean(axis=2) * levels[..., -1] if has_alpha else levels.mean(axis=2)


def mask_of_image(image: Any, threshold: float | None) -> Array:
    """Where it is bright, indexed [x, y]: x runs to the right, and y upwards."""
    brightness = _brightness(_pixels_of(image))
    if threshold is None and (grey := np.count_nonzero(brightness % 1)):
        raise InputError(
            f"{grey:,} pixels of the image are neither black nor white; say with threshold=, such as 0.5, above which "
            "brightness a pixel is a cell"
        )
    level = 0.5 if threshold is None else scalar(threshold, NUMBER, "threshold")
    if not 0 <= level < 1:
        raise InputError(f"threshold is a brightness from 0 for black to below 1 for white, not {shown(threshold)}")
    if not (mask := brightness > level).any():
        raise InputError("the image has no bright pixel, and so no cell; cells are white, on black or transparent")
    return mask[::-1].T
