"""The accuracy of monodomain tissue: the Niederer benchmark, and plane waves at an angle to the grid."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

import spikenet as sn
from spikenet.networks import niederer
from spikenet.units import cm, mm, ms, mV, uA

from .harness import Peers, Row, case


def niederer_rows(device: str, runs: dict[float, int]) -> Iterator[Row]:
    """`runs` has the duration in ms for each spacing in mm."""
    for spacing, duration in runs.items():
        began = perf_counter()
        sim = sn.Simulation(niederer.build(spacing * mm, 0.01 * ms), device=device)
        times = niederer.activation(sim, sim.run(duration * ms, progress=False))
        note = f"end of the long edge {times[-1, 0, 0]:.1f} ms; built and run in {perf_counter() - began:.1f} s"
        yield Row(f"Niederer at {spacing} mm, far corner", times[-1, -1, -1], "ms", note=note)


@case
def cpu_niederer(peers: Peers) -> Iterator[Row]:
    return niederer_rows("cpu", {0.5: 140, 0.2: 60, 0.1: 46})


@case
def gpu_niederer(peers: Peers) -> Iterator[Row]:
    return niederer_rows("gpu", {0.5: 140, 0.2: 60, 0.1: 46})


def plane_wave_speed(shape: tuple[int, int], spacing: float, is_along: bool) -> float:
    """In cm/s, on a periodic sheet. The wave fronts run parallel to its diagonal, or to a side of length 1."""
    net, sheet = sn.Network(0.005 * ms), sn.Lattice(shape, spacing=spacing * mm, periodic=True)
    normal = np.array([(side > 1) / side for side in shape])
    distance = abs((np.tensordot(normal, sheet.positions, 1) + 0.5) % 1 - 0.5) / np.linalg.norm(normal) * spacing
    fibres, model = normal if is_along else (-normal[1], normal[0]), sn.models.TenTusscher2006()
    tissue = net.tissue("sheet", sheet, model, diffusivity=[0.0953, 0.0126] * mm**2 / ms, fibres=fibres)
    share = distance / distance.max()
    net.pulses(tissue[share < 0.2], "j_ext", amplitude=50 * uA / cm**2, start=0 * ms, width=1.5 * ms)
    net.record_beats(tissue, threshold=0 * mV)
    duration = round(3 + distance.max() / (0.5 if is_along else 0.14)) * ms
    beats = sn.Simulation(net, device="cpu").run(duration, progress=False).beats(tissue)
    times, steady = tissue.arrange(beats.activation[0, 0]), (share > 0.5) & (share < 0.8)
    return float(100 / np.polyfit(distance[steady], times[steady], 1)[0])


@case
def cpu_wave_speeds(peers: Peers) -> Iterator[Row]:
    for spacing, scale in ((0.2, 1), (0.1, 2), (0.05, 4)):
        for way in ("along", "across"):
            # 97/56 is the root of 3. A slower wave needs less room.
            size = scale if way == "along" else max(scale // 2, 1)
            shapes = (round(48.5 * size), 1), (56 * size, 97 * size)
            on_axis, oblique = (plane_wave_speed(shape, spacing, way == "along") for shape in shapes)
            note = f"{oblique:.1f} and {on_axis:.1f} cm/s"
            label = f"Wave {way} the fibres at {spacing} mm, at 30 degrees to an axis"
            yield Row(label, 100 * (oblique / on_axis - 1), "% faster", note=note)
