from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import EVERYTHING
from numpy.testing import assert_allclose, assert_array_equal

import spikenet as sn
from spikenet import tissue
from spikenet.base.quantities import unit_named
from spikenet.recordings.records import Beats, Trace
from spikenet.units import cm, mm, ms, mV, pA, uA, um

NAN = np.nan


def beats_at(activation, durations=10.0, stop=400.0):
    activation = np.asarray(activation, float)
    measures = (activation, activation + durations, *[0 * activation] * 3)
    return Beats(*measures, np.arange(activation.shape[2]), np.arange(len(activation)), 90.0, (0.0, stop), "cells")


def trace_of(times, values):
    return Trace(times, values[None], np.arange(values.shape[1]), np.arange(1), "v", unit_named("mV"))


def turning(angles):
    """Beats and a trace of a wave that passes each cell at its angle, once in 80 ms."""
    delays, times = angles.ravel() / (2 * np.pi) % 1 * 80, np.arange(0, 200, 5.0)
    voltages = -40 + 45 * np.sin(2 * np.pi * (times[:, None] - delays) / 80)
    return beats_at([delays + 80 * np.arange(3)[:, None]], 60, stop=240), trace_of(times, voltages)


def places(lattice):
    return lattice.positions[0] + 1j * lattice.positions[1]


@pytest.mark.parametrize("hexagonal", [False, True])
def test_free_and_anchored_tips_with_their_signs(hexagonal):
    mask = np.ones((30, 20), bool)
    mask[19:24, 8:12] = mask[:3, :4] = mask[12:14, 15:17] = False
    sheet = sn.Lattice(mask.shape, hexagonal=hexagonal, mask=mask, spacing=0.5 * mm)
    z = places(sheet)
    centres = z[6:8, 9:11].mean(), z[19:24, 8:12].mean()
    for recorded in turning(np.angle(z - centres[0]) - np.angle(z - centres[1])):
        tips = tissue.spiral_tips(recorded, sheet, [100, 190] * ms)
        assert tips.signs.tolist() == [1, -1] * 2 and tips.is_anchored.tolist() == [False, True] * 2
        assert tips.counts.tolist() == [2, 2] and tips.times.tolist() == [100, 100, 190, 190]
        assert_allclose(tips.positions @ [1, 1j], np.array(centres * 2) / 2, atol=1e-9)


def test_tips_on_a_torus_and_none_in_a_wave_that_runs_round_it():
    mask = np.ones((16, 12), bool)
    mask[np.ix_([15, 0], [11, 0])] = False
    sheet = sn.Lattice(mask.shape, periodic=True, mask=mask)
    x, y = (2 * np.pi * (along + 0.5) / side for along, side in zip(sheet.positions, sheet.shape, strict=True))
    for recorded in turning(np.arctan2(np.sin(y), np.sin(x))):
        tips = tissue.spiral_tips(recorded, sheet, 120 * ms)
        found = {(*place, sign) for place, sign in zip(tips.positions.tolist(), tips.signs, strict=True)}
        assert found == {(15.5, 11.5, 1), (7.5, 5.5, 1), (7.5, 11.5, -1), (15.5, 5.5, -1)}
    for lattice in (sheet, sn.Lattice(mask.shape, periodic=(True, False))):
        assert not any(len(tissue.spiral_tips(recorded, lattice, 120 * ms)) for recorded in turning(x))


def test_two_cells_half_a_cycle_apart_are_no_tips():
    angles = np.zeros((6, 5))
    angles[2:4, 2] = 2, -2
    assert not len(tissue.spiral_tips(turning(angles)[1], sn.Lattice(angles.shape)))


def test_a_filament_is_a_tip_in_each_layer():
    block = sn.Lattice((3, 8, 8), spacing=[1, 2, 3] * mm)
    beats, _ = turning(np.arctan2(block.positions[2] - 4.5, block.positions[1] - 2.5))
    assert tissue.spiral_tips(beats, block, 100 * ms, axis=0).positions.tolist() == [[k, 5, 13.5] for k in range(3)]
    with pytest.raises(sn.InputError, match="within the 0 to 240 ms"):
        tissue.spiral_tips(beats, block, 300 * ms)


@pytest.mark.skipif(not EVERYTHING, reason="takes seconds")
def test_a_simulated_spiral_has_one_tip(fast):
    equations = """
    u = (v + 85*mV)/(110*mV) : 1
    dv/dt = 110*mV*(h*u*(u - 0.05)*(1 - u)/(0.3*ms) - (1 - h)*u/(6*ms)) + (i_gap/area + j_ext)/(uF/cm**2) : mV
    dh/dt = ((u < 0.13) - h)/(40*ms) : 1
    i_gap : pA
    j_ext : uA/cm**2
    """
    net, model = sn.Network(dt=0.1 * ms), sn.Neuron(equations, {"area": 1000 * um**2}, method="euler")
    lattice = sn.Lattice((100, 100), spacing=0.5 * mm)
    sheet = net.tissue("sheet", lattice, model, diffusivity=0.1 * mm**2 / ms, v=-85 * mV, h=1)
    for cells, start in ((sheet[:3], 0), (sheet[:50, :50], 135)):
        net.pulses(cells, "j_ext", amplitude=30 * uA / cm**2, start=start * ms, width=2 * ms)
    net.record_beats(sheet)
    net.record(sheet, "v", every=5 * ms)
    result, times = fast(net).run(700 * ms), [50, 110, *range(200, 700, 30)] * ms
    one, other = (tissue.spiral_tips(each, sheet, times) for each in (result.beats(sheet), result.trace(sheet)))
    assert one.counts.tolist() == other.counts.tolist() == [0, 0] + [1] * 17
    assert {*one.signs, *other.signs} == {-1} and np.linalg.norm(one.positions - other.positions, axis=1).max() < 5


def test_two_to_one_block_is_shown_as_such():
    beats = beats_at([[[1, 101], [101, 151], [201, NAN], [301, NAN]]], durations=60)
    answers = tissue.restitution(beats, [[0, 100] * ms, [150, 200, 250, 300, 900] * ms])
    assert answers.ratios[0].T.tolist() == [[1, 1, 0, 2, 0, 2], [0, 2, 1, 0, 0, 0]]
    assert_array_equal(answers.diastolic_interval[0, :, 0], [NAN, 40, NAN, 40, NAN, 40])
    assert_array_equal(answers.intervals[0, :, 0], [NAN, 100, 50, 50, 50, 50])
    late = tissue.restitution(beats, [0, 50] * ms, least_latency=90 * ms)
    assert late.latency[0, :, 1].tolist() == [101, 101]
    _, right = tissue.plot_restitution(answers).axes
    assert [(line.get_label(), len(line.get_xdata())) for line in right.lines] == [
        ("1:1", 2),
        ("2:1", 3),
        ("not captured", 5),
    ]


@pytest.mark.parametrize("intervals", [sn.PerRealization([4, 14, 30] * ms), [4, 14, 30] * ms])
def test_s1_s2_with_an_interval_for_each_realization_or_cell(intervals, reference):
    net = sn.Network(dt=0.5 * ms)
    model = sn.Neuron("dv/dt = (-85*mV - v)/(3*ms) + i/pF : mV \n i : pA")
    cells = net.population("cells", 1 if isinstance(intervals, sn.PerRealization) else 3, model, v=-85 * mV)
    timing = {"start": 5 * ms, "width": 2 * ms, "period": 25 * ms, "count": 2, "interval": intervals}
    stimuli = net.s1_s2(cells, "i", amplitude=80 * pA, **timing)
    net.record_beats(cells)
    answers = tissue.restitution(reference(net).run(80 * ms).beats(cells), stimuli)
    assert answers.intervals[:, -1].ravel().tolist() == [4, 14, 30] and answers.captured[:, :2].all()
    assert answers.captured[:, -1].ravel().tolist() == [False, True, True]
    expected = answers.intervals[:, 2] + np.diff(answers.latency, axis=1)[:, 1] - answers.apd[:, 1]
    assert_allclose(answers.diastolic_interval[:, 2], expected)


@pytest.mark.parametrize(("hexagonal", "spacing"), [(False, [0.1, 0.3]), (True, [0.2, 0.2])])
def test_velocity_beside_a_mask(hexagonal, spacing):
    mask = np.ones((9, 8), bool)
    mask[3:6, 2:5] = False
    sheet = sn.Lattice(mask.shape, hexagonal=hexagonal, mask=mask, spacing=spacing * mm)
    times = np.tensordot(np.multiply([3, 4], spacing), sheet.positions, 1)
    speeds = tissue.conduction_velocity(np.where(mask, times, 0), sheet)
    assert_allclose(speeds, np.where(mask, 20, NAN))


def test_velocity_in_a_strand_and_of_a_lone_cell():
    sheet = sn.Lattice((3, 3), mask=[[1, 0, 1], [1, 0, 0], [1, 0, 0]], spacing=1 * mm)
    assert_array_equal(tissue.conduction_velocity(2 * sheet.positions[0], sheet)[:, ::2].T, [[50] * 3, [NAN] * 3])


def test_a_map_of_any_slice_with_isochrones_tells_scar_from_block():
    mask = np.ones((6, 5, 4), bool)
    mask[1, 0, :2] = False
    block = sn.Lattice(mask.shape, mask=mask, spacing=[1, 2, 0.5] * mm)
    times = 4 * block.positions[1]
    times[1, 4, 1:] = NAN
    ax = tissue.plot_map(times, block, isochrones=5 * ms, axis=0, layer=1)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.images[0].get_extent()) == ("y (mm)", "z (mm)", [-1, 9, -0.25, 1.75])
    assert [image.get_array().count() for image in ax.images] == [15, 3]
    assert [text.get_text() for text in ax.get_legend().texts] == ["scar (masked)", "block (no value)"]
    assert [set(path.vertices[:, 0]) for path in ax.collections[0].get_paths()] == [{2.5}, {5}, {7.5}]
    assert tissue.plot_map(times, block, axis=0, layer=2).get_legend() is None
    with pytest.raises(sn.InputError, match="needs 120 values"):
        tissue.plot_map(times.T, block)


def read_vtk(path):
    """The XML of a file, and its cells' arrays by name."""
    head, raw = path.read_bytes().split(b'<AppendedData encoding="raw">')
    root, raw, arrays = ElementTree.fromstring(head + b"</VTKFile>"), raw[raw.index(b"_") + 1 :], {}
    for array in root.iterfind(".//CellData/DataArray"):
        at = int(array.get("offset"))
        size = int.from_bytes(raw[at : at + 8], "little")
        arrays[array.get("Name")] = np.frombuffer(raw[at + 8 : at + 8 + size], array.get("type").lower())
    return root, arrays


def test_paraview_files_read_back(tmp_path):
    pytest.importorskip("pyevtk")
    mask, values = np.arange(24).reshape(4, 3, 2) != 5, np.arange(24.0).reshape(4, 3, 2)
    block = sn.Lattice(mask.shape, mask=mask, spacing=[1, 2, 0.5] * mm)
    tissue.to_paraview(tmp_path / "maps.vti", block, {'<APD> & "µ"': values * ms})
    root, arrays = read_vtk(tmp_path / "maps.vti")
    assert [root[0].get(name).strip() for name in ("Spacing", "Origin")] == ["1.0 2.0 0.5", "-0.5 -1.0 -0.25"]
    assert root[0].get("WholeExtent").strip() == "0 4 0 3 0 2"
    assert_array_equal(arrays['<APD> & "µ" (ms)'], np.where(mask, values, NAN).ravel("F"))
    assert_array_equal(arrays["vtkGhostType"], 32 * ~mask.ravel("F"))

    trace = trace_of(np.array([0, 2.5]), np.stack([values.ravel(), -values.ravel()]))
    tissue.to_paraview(tmp_path / "a & b.pvd", block, trace=trace)
    _, last = ElementTree.parse(tmp_path / "a & b.pvd").iter("DataSet")
    assert last.get("timestep") == "2.5" and read_vtk(tmp_path / last.get("file"))[1]["v (mV)"][1] == -6
    with pytest.raises(sn.FileError, match="overwrite=True"):
        tissue.to_paraview(tmp_path / "a & b.pvd", block, trace=trace)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a & b", "a & b.pvd", "maps.vti"]

    hexagons = sn.Lattice((6, 4), hexagonal=True)
    with pytest.raises(sn.InputError, match=r"sheet\.vtu"):
        tissue.to_paraview(tmp_path / "sheet.vti", hexagons, {"x": values.ravel()})
    tissue.to_paraview(tmp_path / "sheet.vtu", hexagons, {"x": values.ravel()})
    assert_array_equal(read_vtk(tmp_path / "sheet.vtu")[1]["x"], values.ravel())
