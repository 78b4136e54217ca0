"""The benchmark of Niederer and others (2011): a wave crosses a slab of ten Tusscher's cells. Run it for 160 ms.

The slab measures 20 by 7 by 3 mm, with fibres along its long side, and is stimulated in a cube of 1.5 mm at one corner.
As the spacing shrinks, the far corner's activation time falls towards about 43 ms.
"""

from functools import reduce
from typing import Any

import numpy as np

import spikenet as sn
from spikenet.units import cm, meter, mm, ms, mV, siemens, uA

SIDES, CUBE = np.array([20, 7, 3]) * mm, 1.5 * mm


def build(spacing: Any = 0.5 * mm, dt: Any = 0.02 * ms) -> sn.Network:
    # Each cell is the centre of a voxel, and the voxels fill the slab.
    shape = np.rint((SIDES / spacing).m_as("")).astype(int)
    net, slab = sn.Network(dt), sn.Lattice(shape, spacing=SIDES / shape)
    tissue = net.tissue(
        "slab",
        slab,
        sn.models.TenTusscher2006("epi", v_th=0 * mV),
        conductivity=[0.17, 0.019] * siemens / meter,
        extracellular=[0.62, 0.24] * siemens / meter,
        surface_to_volume=1400 / cm,
    )
    # A voxel that the cube cuts gets its share of the stimulus.
    lengths = np.round((CUBE / SIDES).m_as("") * shape, 9)
    shares = reduce(np.multiply.outer, (np.minimum(length - np.arange(length), 1) for length in lengths))
    corner = tissue[tuple(map(slice, shares.shape))]
    net.pulses(corner, "j_ext", amplitude=shares.ravel() * 50_000 * uA / cm**3, start=0 * ms, width=2 * ms)
    net.record_spikes(tissue)
    net.record_beats(tissue, threshold=0 * mV)
    return net


def activation(sim: sn.Simulation, result: sn.Result) -> Any:
    """Returns when each cell rose through 0 mV, in ms and in the slab's shape."""
    slab = sim.network.tissues["slab"]
    return slab.arrange(result.beats(slab).activation[0, 0])
