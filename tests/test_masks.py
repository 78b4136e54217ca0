"""Lattices with a spacing for each axis, and masks as people have them."""

import numpy as np
import pytest
from PIL import Image

import spikenet as sn
from spikenet.units import mm, um

#: An L, as it is seen.
PIXELS = np.array([[1, 0, 0], [1, 1, 1]], np.uint8)
MASK = [[True, True], [True, False], [True, False]]


@pytest.mark.parametrize("full", [True, 1, 1.0, 255, np.uint8(255)])
def test_a_mask_may_hold_ones_or_bytes(full):
    assert sn.Lattice((3, 2), mask=np.array(MASK) * full).mask.tolist() == MASK


def test_an_image_lies_as_it_is_seen(tmp_path):
    rgb, clear = np.dstack([PIXELS * 255] * 3), np.dstack([np.ones((2, 3, 3)), PIXELS])
    files = {"rgb.png": Image.fromarray(rgb), "deep.png": Image.fromarray(PIXELS.astype(np.uint16) * 65535)}
    files |= {"bits.bmp": files["rgb.png"].convert("1"), "palette.gif": files["rgb.png"].convert("P")}
    for name, image in files.items():
        image.save(tmp_path / name)
    for image in (PIXELS, PIXELS > 0, rgb, clear, files["palette.gif"], *(tmp_path / name for name in files)):
        assert sn.Lattice.from_image(image).mask.tolist() == MASK
    assert sn.Lattice.from_image(PIXELS * 100 + 90, threshold=0.5).mask.tolist() == MASK


@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda: sn.Lattice(3, mask=[0, 1, 2]), "values > 0"),
        (lambda: sn.Lattice(3, mask=[0, 1, 255]), "values > 0"),
        (lambda: sn.Lattice(2, mask=[1, np.nan]), "values > 0"),
        (lambda: sn.Lattice((3, 2), mask=PIXELS), "from_image"),
        (lambda: sn.Lattice((3, 2), mask="heart.png"), "from_image"),
        (lambda: sn.Lattice.from_image(PIXELS * 100), "threshold="),
        (lambda: sn.Lattice.from_image(PIXELS * 100, threshold=128), "from 0 for black"),
        (lambda: sn.Lattice.from_image(PIXELS * 0), "no bright pixel"),
        (lambda: sn.Lattice.from_image(np.ones((5, 5, 5))), "channel"),
        (lambda: sn.Lattice((3, 2), spacing=[1, 2, 3] * um), "one length or 2"),
        (lambda: sn.Lattice((3, 2), spacing=[1, 0] * um), "positive"),
        (lambda: sn.Lattice((3, 2), hexagonal=True, spacing=[1, 2] * um), "one spacing"),
    ],
)
def test_what_is_ambiguous_is_refused(make, advice):
    with pytest.raises(sn.InputError, match=advice):
        make()


def test_each_axis_has_its_spacing():
    net, sheet = sn.Network(), sn.Lattice((2, 2), spacing=[0.1, 0.3] * mm)
    net.place(net.population("cells", 4, sn.models.LIFExp()), sheet)
    places = np.squeeze(sn.Simulation(net, device="reference").positions("cells"))
    assert places.tolist() == [[0, 0], [0, 300], [100, 0], [100, 300]]
    assert sn.tissue.conduction_velocity([[0, 1], [0, 1]], sheet) == pytest.approx(30)
