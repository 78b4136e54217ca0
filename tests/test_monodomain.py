"""Monodomain tissue: its operator against analytic answers, and its cells as users reach them."""

import pickle

import numpy as np
import pytest

import spikenet as sn
from spikenet.lowering.wiring.diffusion import Medium, padded, shifted, weights_of
from spikenet.networks import niederer
from spikenet.units import cm, meter, mm, ms, mV, nS, pF, siemens, uA, uF, um

S_M, MM2_MS = siemens / meter, mm**2 / ms
MEMBRANE = "dv/dt = (j_ext + i_gap/area) / c_m : mV \n i_gap : pA"


def passive(area=1000, c_m=1):
    values = {"area": area * um**2, "c_m": c_m * uF / cm**2, "j_ext": 0 * uA / cm**2}
    return sn.Neuron(MEMBRANE, values, method="euler")


def exact(net, **options):
    return sn.Simulation(net, device="reference", precision="float64", **options)


def arranged(sim, tissue, name):
    return tissue.arrange(*(sim.get(cells, name) for cells in tissue.populations))


@pytest.mark.parametrize("shape", [(9,), (7, 6), (5, 4, 4), (4, 1, 5), (2, 6)])
def test_any_fibres_and_mask_conserve_charge_and_let_no_mode_grow(shape):
    rng, places = np.random.default_rng(1), np.arange(np.prod(shape)).reshape(shape)
    for trial in range(12):
        alive, periodic = rng.random(shape) < rng.choice([0.7, 1]), rng.random(len(shape)) < 0.3
        fibres = rng.normal(size=(len(shape), *(shape if trial % 2 else [1] * len(shape))))
        along, across = alive * rng.uniform(0.1, 1, shape) ** (trial % 3), alive * rng.choice([0, 0.01, 0.2, 3])
        medium = Medium(along, across, list(fibres / np.linalg.norm(fibres, axis=0)))
        matrix = np.zeros((places.size,) * 2)
        for offset, weights in weights_of(medium, shape, rng.uniform(0.5, 2, len(shape)), periodic).items():
            np.add.at(matrix, (places, shifted(padded(places, periodic), offset)), weights)
        assert np.allclose(matrix, matrix.T, rtol=0, atol=1e-14)
        assert not matrix[~alive.ravel()].any()
        assert np.linalg.eigvalsh(np.diag(matrix.sum(axis=1)) - matrix).min() > -1e-10


@pytest.mark.parametrize("fibre", [(1,), (0, 1), (2, -1), (1, 0, 3), (1, 2, 3), (-3, 2, 1), (1, -3, -2)])
def test_a_quadratic_voltage_gets_its_exact_current(fibre):
    axes, rng = len(fibre), np.random.default_rng(2)
    net, lattice = sn.Network(0.001 * ms), sn.Lattice((5,) * axes, spacing=[100, 200, 150][:axes] * um)
    x, curvature = np.moveaxis(lattice.positions, 0, -1) * lattice.spacings / 1000, rng.normal(size=(axes, axes))
    v = np.einsum("...a,ab,...b", x, curvature, x) * mV
    sigmas = {"conductivity": [0.17, 0.019] * S_M, "extracellular": [0.62, 0.24] * S_M}
    along, across = 0.17 * 0.62 / 0.79, 0.019 * 0.24 / 0.259
    # 1 S/m over 1000/cm and 2 uF/cm**2 is 0.5 mm**2/ms.
    one = net.tissue("one", lattice, passive(300, 2), **sigmas, fibres=fibre, surface_to_volume=1000 / cm, v=v)
    two = net.tissue("two", lattice, passive(7000, 3), diffusivity=[along / 2, across / 2] * MM2_MS, fibres=fibre, v=v)
    sim = exact(net)
    sim.run(0.001 * ms)
    tensor = across * np.eye(axes) + (along - across) * np.outer(fibre, fibre) / np.dot(fibre, fibre)
    for tissue in (one, two):
        rate = (arranged(sim, tissue, "v")[0] - v.magnitude) / 0.001
        assert rate[(slice(1, -1),) * axes] == pytest.approx((tensor * curvature).sum(), rel=1e-8)


def test_no_current_crosses_an_edge_that_the_fibres_meet_at_an_angle():
    """Between sealed edges the current runs along the strip, which then conducts as K_xx - K_xy**2 / K_yy."""
    net, (xx, xy, yy) = sn.Network(0.01 * ms), (0.0775, 0.09 * np.sqrt(3) / 4, 0.0325)
    x, y = np.indices((7, 6))
    options = {"diffusivity": [0.1, 0.01] * MM2_MS, "fibre_degrees": 30}
    wide = sn.Lattice((7, 6), spacing=1 * mm, mask=y < 4)
    strip = net.tissue("strip", wide, passive(), v=(x - xy / yy * y) * mV, **options)
    strand = net.tissue("strand", sn.Lattice((7, 1), spacing=1 * mm), passive(), v=x[:, :1] ** 2 * mV, **options)
    sim = exact(net)
    assert arranged(sim, strip, "i_gap")[0, 1:-1, :4] == pytest.approx(0, abs=1e-12)
    assert sim.get(strand, "i_gap")[0, 1:-1] == pytest.approx(10 * 2 * (xx - xy**2 / yy))  # 10 pF


def test_conductivities_meet_in_series_and_zero_insulates():
    net, cable = sn.Network(0.01 * ms), sn.Lattice(4, spacing=1 * mm)
    tissue = net.tissue("t", cable, passive(), diffusivity=[1, 3, 0, 1] * MM2_MS, v=[0, 1, 5, 9] * mV)
    assert exact(net).get(tissue, "i_gap")[0] == pytest.approx([15, -15, 0, 0])


def test_a_stimulus_for_each_volume_is_spread_over_the_membrane():
    net, cable, labels = sn.Network(0.1 * ms), sn.Lattice(4, spacing=1 * mm), ["a", "b", "a", "b"]
    models = {"a": passive(50), "b": passive(900, 2)}
    tissue = net.tissue("t", cable, models, labels=labels, conductivity=0 * S_M, surface_to_volume=500 / cm)
    times = {"start": 0 * ms, "width": 1 * ms}
    net.pulses(tissue[:2], "j_ext", amplitude=[1000 * uA / cm**3, 4000 * uA / cm**3], **times)
    net.s1_s2(tissue[2], "j_ext", amplitude=500 * uA / cm**3, interval=1 * ms, s2_target=tissue[2:], **times)
    sim = exact(net)
    sim.run(3 * ms)
    assert arranged(sim, tissue, "v")[0] == pytest.approx([2, 4, 2, 0.5])


def assorted(degrees=None):
    """Between them, these tissues have every form of tables."""
    net, rng = sn.Network(0.02 * ms), np.random.default_rng(3)
    options = {"conductivity": [0.2, 0.03] * S_M, "v": sn.Uniform(-80 * mV, 20 * mV)}
    degrees = sn.PerRealization([0, 30, -70]) if degrees is None else degrees
    net.tissue("plain", sn.Lattice((9, 5), spacing=0.2 * mm, periodic=[True, False]), passive(), **options)
    net.tissue("swept", sn.Lattice((9, 7), spacing=[0.2, 0.3] * mm), passive(), fibre_degrees=degrees, **options)
    block = sn.Lattice((5, 4, 3), spacing=0.2 * mm, mask=rng.random((5, 4, 3)) < 0.8)
    fibres = np.where(block.mask[..., None], rng.normal(size=(5, 4, 3, 3)), np.nan)
    labels = rng.integers(2, size=block.shape)
    net.tissue("mixed", block, {0: passive(), 1: passive(40)}, labels=labels, fibres=fibres, **options)
    return net


def voltages(sim):
    return np.hstack([sim.get(name, "v") for name in sim.network.populations])


def test_devices_have_the_bits_of_the_reference(simulate):
    sim, other = simulate(assorted()), sn.Simulation(assorted(), device="reference")
    before = arranged(sim, sim.network["mixed"], "v")
    for each in (sim, other):
        each.run(1 * ms)
    assert np.array_equal(voltages(sim), voltages(other))
    after = arranged(sim, sim.network["mixed"], "v")
    assert np.nanmean(after) == pytest.approx(np.nanmean(before), abs=1e-4)
    assert np.nanstd(after) < np.nanstd(before) / 2


def test_a_run_survives_files_pickles_divisions_and_reset(tmp_path):
    whole, parted = (sn.Simulation(assorted(), device="reference", division_size=size) for size in (3, 1))
    for sim in (whole, parted):
        sim.run(0.1 * ms)
        sim.set("mixed", "conductivity_across", np.linspace(0.01, 0.05, 5).reshape(5, 1, 1) * S_M)
    parted.save(tmp_path / "saved.h5")
    loaded = sn.Simulation.load(tmp_path / "saved.h5", device="reference")
    assert whole.run(0.1 * ms).swept("swept", "fibre_degrees").tolist() == [0, 30, -70]
    for sim in (parted, loaded):
        sim.run(0.1 * ms)
        assert np.array_equal(voltages(sim), voltages(whole))
    unset = sn.Simulation(pickle.loads(pickle.dumps(assorted())), device="reference")
    unset.run(0.2 * ms)
    assert not np.array_equal(voltages(unset), voltages(whole))
    parted.reset()
    parted.run(0.2 * ms)
    assert np.array_equal(voltages(unset), voltages(parted))


def test_several_models_are_coupled_as_one_is():
    rng, net = np.random.default_rng(4), sn.Network(0.02 * ms)
    sheet = sn.Lattice((6, 5), spacing=0.2 * mm, mask=rng.random((6, 5)) < 0.8, periodic=True)
    options = {"conductivity": [0.2, 0.03] * S_M, "fibre_degrees": 60, "v": rng.normal(size=(6, 5)) * mV}
    one = net.tissue("one", sheet, passive(), **options)
    models = {1: passive(10), 2: passive(5000), 3: passive()}
    three = net.tissue("three", sheet, models, labels=rng.integers(1, 4, (6, 5)) * sheet.mask, **options)
    net.record(one, "v")
    assert len(net.record(three, "v")) == 3
    result = exact(net).run(1 * ms)
    apart = three.arrange(*(result.trace(cells, "v").values for cells in three.populations))
    assert np.allclose(apart, one.arrange(result.trace(one, "v").values), atol=1e-12, equal_nan=True)
    assert np.array_equal(np.isnan(apart[0, -1]), ~sheet.mask)
    assert len(one) == len(net["one.cells"]) == sheet.mask.sum()


def test_the_time_step_is_limited_by_the_diffusivity_and_by_what_is_set():
    def cable(dt):
        net = sn.Network(dt * ms)
        net.tissue("t", sn.Lattice(5, spacing=0.1 * mm), passive(33), diffusivity=0.1 * MM2_MS)
        return exact(net)

    with pytest.raises(sn.InputError, match=r"a dt that works is 0\.015 ms"):
        cable(0.06)
    with pytest.raises(sn.InputError, match="too large"):
        cable(0.04).set("t", "diffusivity", 1 * MM2_MS)


def test_the_niederer_benchmark_at_its_coarsest_spacing(fast):
    """Myokit has 132.65 ms on the same grid."""
    sim = fast(niederer.build(dt=0.02 * ms))
    times = niederer.activation(sim, sim.run(135 * ms, progress=False))
    assert times[-1, -1, -1] == times.max() == pytest.approx(132.65, rel=0.01)


def test_ten_tusschers_cells_take_any_practical_step():
    def slab(spacing, dt):
        net, block = sn.Network(dt * ms), sn.Lattice((3, 3, 3), spacing=spacing * mm)
        net.tissue("t", block, model, diffusivity=[0.0953, 0.0126] * MM2_MS)
        return exact(net)

    model = sn.models.TenTusscher2006()
    slab(0.1, 0.025)
    slab(0.2, 0.1)
    with pytest.raises(sn.InputError, match=r"a dt that works is 0\.025 ms"):
        slab(0.1, 0.05)  # The explicit step is unstable from 0.0415 ms on.
    with pytest.raises(sn.InputError, match=r"a dt that works is 0\.0625 ms"):
        slab(0.5, 0.25)


def test_a_wave_at_30_degrees_to_the_grid_is_as_fast_as_one_along_an_axis(fast):
    """Each realization has plane waves on a periodic sheet, whose diagonal makes that angle."""
    net, sheet = sn.Network(0.02 * ms), sn.Lattice((84, 145), spacing=0.1 * mm, periodic=True)
    model, degrees = sn.models.TenTusscher2006(), sn.PerRealization([0, 30])
    tissue = net.tissue("t", sheet, model, diffusivity=[0.0953, 0.0126] * MM2_MS, fibre_degrees=degrees)
    normals = np.array([[1 / 84, 0], [1 / 84, 1 / 145]])
    phases = normals @ sheet.positions.reshape(2, -1)
    distances = abs((phases + 0.5) % 1 - 0.5) / np.linalg.norm(normals, axis=1, keepdims=True) * 0.1
    net.pulses(
        tissue, "j_ext", amplitude=sn.PerRealization((distances < 0.8) * 50 * uA / cm**2), start=0 * ms, width=1.5 * ms
    )
    net.record_spikes(tissue)
    result, speeds = fast(net).run(7 * ms), []
    for realization, distance in enumerate(distances):
        spikes = result.spikes(tissue, realization)
        steady = abs(distance[spikes.ids] - 2.4) < 0.6
        speeds.append(1 / np.polyfit(distance[spikes.ids][steady], spikes.times[steady], 1)[0])
    assert speeds[0] == pytest.approx(0.6, rel=0.03)
    assert speeds[1] == pytest.approx(speeds[0], rel=0.03)


SHEET, D = sn.Lattice((3, 4), spacing=1 * mm), {"diffusivity": 0.1 * MM2_MS}
POINT = sn.Neuron("dv/dt = i_gap / c : mV \n i_gap : pA", {"c": 100 * pF})


@pytest.mark.parametrize(
    ("lattice", "model", "options", "advice"),
    [
        (sn.Lattice(3), POINT, D, "has a spacing"),
        (sn.Lattice(2, spacing=1 * mm, mask=[0, 0]), POINT, D, "no cells"),
        (sn.Lattice(2, spacing=1 * mm), POINT, {"diffusivity": [1, 2] * MM2_MS}, "ambiguous"),
        (SHEET, POINT, {}, "either conductivity= or diffusivity="),
        (SHEET, POINT, {"conductivity": 1 * S_M}, "needs 'area'"),
        (SHEET, POINT, {"diffusivity": 1 * nS}, "a unit like"),
        (SHEET, POINT, {"diffusivity": -1 * MM2_MS}, "negative"),
        (SHEET, POINT, {"diffusivity": np.ones((4, 3)) * MM2_MS}, r"the shape \(3, 4\)"),
        (SHEET, POINT, D | {"fibres": 30}, "fibre_degrees="),
        (SHEET, POINT, D | {"fibres": np.ones((3, 4, 2)) * mm}, "takes no unit"),
        (SHEET, POINT, D | {"extracellular": 1 * S_M}, "goes with conductivity="),
        (SHEET, POINT, D | {"g_typo": 1}, "g_typo"),
        (SHEET, {1: POINT}, D, "needs labels="),
        (SHEET, {1: POINT}, D | {"labels": np.eye(3, 4)}, "no model for the label 0"),
        (SHEET, {1: POINT, 2: POINT}, D | {"labels": np.ones((3, 4))}, "no cell has the label 2"),
        (SHEET, sn.models.LIFExp(), D, "i_gap"),
    ],
)
def test_a_bad_tissue_is_refused_and_leaves_nothing(lattice, model, options, advice):
    net = sn.Network()
    with pytest.raises(sn.SpikenetError, match=advice):
        net.tissue("t", lattice, model, **options)
    assert not net.populations


def test_a_call_that_one_population_refuses_adds_nothing_and_a_tissue_goes_with_its_cells():
    net = sn.Network()
    tissue = net.tissue("t", SHEET, {0: passive(), 1: POINT}, labels=np.eye(3, 4, dtype=int), **D)
    with pytest.raises(sn.UnknownNameError):
        net.pulses(tissue, "j_ext", amplitude=1 * uA / cm**2, start=0 * ms, width=1 * ms)
    assert not net.inputs
    with pytest.raises(sn.InputError, match="unravel_index"):
        tissue[SHEET[0, :2]]
    with pytest.raises(sn.InputError, match="go through their"):
        net.select(tissue)
    with pytest.raises(sn.InputError, match="only together with 't'"):
        net.remove("t.0")
    net.remove(tissue)
    assert not net.populations
