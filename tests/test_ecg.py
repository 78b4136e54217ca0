import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import spikenet as sn
from spikenet.units import cm, meter, mm, ms, mV, nS, siemens, um

PASSIVE = "dv/dt = i_gap / (area * uF/cm**2) : mV \n i_gap : pA"
ELECTRODES = np.array([[3.0, 0.5, 1.0], [-2.0, 1.0, 0.3]])
MASK = np.random.default_rng(0).random((7, 5, 3)) > 0.2
SPACING, SIGMA = np.array([0.3, 0.2, 0.25]), np.array([0.17, 0.02, 0.02])


def passive(area=1000):
    return sn.Neuron(PASSIVE, {"area": area * um**2})


def wall(records=True):
    net, lattice = sn.Network(dt=0.05 * ms), sn.Lattice(MASK.shape, spacing=SPACING * mm, mask=MASK)
    tissue = net.tissue(
        "wall",
        lattice,
        {0: passive(), 1: passive(3000)},
        labels=np.indices(MASK.shape)[0] // 4,
        conductivity=SIGMA[:2] * siemens / meter,
        surface_to_volume=1400 / cm,
        v=np.random.default_rng(1).uniform(-85, 20, MASK.shape) * mV,
    )
    net.record(tissue, "v", every=0.2 * ms)
    if records:
        net.record_ecg(tissue, ELECTRODES * mm, every=0.2 * ms, conductivity=0.5 * siemens / meter)
        net.record_beats(tissue, threshold=-40 * mV)
    return net


@cache
def whole():
    net = wall()
    return net.tissues["wall"], sn.Simulation(net, realizations=2, device="reference").run(1 * ms)


def test_it_is_the_integral_of_the_gradient_against_that_of_the_inverse_distance(reference):
    tissue, result = whole()
    v = tissue.arrange(*(result.trace(cells).values for cells in tissue.populations))[0].astype(float)
    places, expected = np.moveaxis(np.indices(MASK.shape), 0, -1) * SPACING, np.zeros((5, 2))
    for k, electrode in enumerate(ELECTRODES):
        inverse = 1 / np.linalg.norm(places - electrode, axis=-1)
        for axis in range(3):
            products = np.diff(v, axis=axis + 1) * np.diff(inverse, axis=axis) / SPACING[axis] ** 2
            expected[:, k] -= SIGMA[axis] / (4 * np.pi * 0.5) * np.nansum(products, axis=(1, 2, 3)) * SPACING.prod()
    ecg = result.ecg(tissue)
    assert_allclose(ecg.values[0], expected, rtol=1e-3)
    assert (ecg.label, ecg.times.tolist()) == ("ECG (mV)", [0, 0.2, 0.4, 0.6, 0.8])
    plain = reference(wall(records=False)).run(1 * ms)
    assert_array_equal(plain.trace("wall.1").values[0], result.trace("wall.1").values[0])


def test_a_front_in_a_cable_is_a_dipole(reference):
    """Its moment is the conductivity times the cross-section times the step in voltage."""
    net, cable = sn.Network(dt=0.01 * ms), sn.Lattice(40, spacing=0.1 * mm)
    v = np.where(np.arange(40) < 20, 15, -85) * mV
    tissue = net.tissue("cable", cable, passive(), conductivity=0.1 * siemens / meter, v=v)
    net.record_ecg(tissue, [[21.95, 0], [-18.05, 0], [1.95, 20]] * mm, every=1 * ms, thickness=0.5 * mm)
    cells = net.population("cells", 40, passive(), v=v)
    net.place(cells, cable)
    net.couple(cells, cable, sn.junctions.Ohmic(50 * nS))
    net.record_ecg(cells, [21.95] * mm, every=1 * ms)
    result = reference(net).run(0.01 * ms)
    ahead = 0.1 * 0.5**2 * 100 / (4 * np.pi * 0.2 * 20**2)
    assert_allclose(result.ecg(tissue).values[0, 0], [ahead, -ahead, 0], atol=1e-3 * ahead)
    assert_allclose(result.ecg(cells).values.item(), 50e-9 * 100 * 1e-4 / (4 * np.pi * 0.2 * 0.02**2), rtol=1e-3)


def test_equal_bits_and_checkpoints(simulate, tmp_path):
    sim = simulate(pickle.loads(pickle.dumps(wall())), realizations=2)
    first = sim.run(0.3 * ms)
    sim.save(tmp_path / "state.h5")
    rest = sn.Simulation.load(tmp_path / "state.h5", device="reference").run(0.7 * ms)
    assert sn.Result.concatenate([first, rest]).digest() == whole()[1].digest()


def test_the_beats_of_a_tissue_lie_on_its_lattice():
    tissue, result = whole()
    activation = sn.tissue.activation_map(result.beats(tissue), tissue)
    assert activation.shape == (2, *MASK.shape) and np.isnan(activation[:, ~MASK]).all()
    for cells in tissue.populations:
        own = sn.tissue.activation_map(result.beats(cells), tissue)
        assert np.isfinite(own).any()
        assert_array_equal(own[np.isfinite(own)], activation[np.isfinite(own)])
    sampled = sn.tissue.activation_map(
        [result.trace(cells) for cells in tissue.populations], tissue, threshold=-40 * mV
    )
    assert_array_equal(np.isfinite(sampled), activation <= 0.8)
    assert np.nanmax(abs(sampled - activation)) < 0.05


def test_bad_requests():
    net = wall(records=False)
    tissue, loose = net.tissues["wall"], net.population("loose", 2, passive())
    for cells, electrodes, message in (
        (tissue, np.argwhere(MASK)[-1] * SPACING, "within a cell"),
        (tissue, [1, 2, 3, 4], "must be positions"),
        (tissue[:2], ELECTRODES, "whole tissue"),
        (loose, ELECTRODES, "call couple"),
    ):
        with pytest.raises(sn.InputError, match=message):
            net.record_ecg(cells, electrodes * mm, 1 * ms)
    with pytest.raises(sn.InputError, match="call record_ecg"):
        sn.Simulation(net, device="reference").run(0 * ms).ecg(tissue)
