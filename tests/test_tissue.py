import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet import tissue
from spikenet.units import ms, um

# A triangle from -80 up to 20 mV in 1 ms and back in 10 ms, every 30 ms from `onset` on.
WAVE = sn.Neuron(
    """
    onset : ms
    age = (t - onset) % (30*ms) / ms : 1
    v = (-80 + 100*clip(min(age, 1.1 - age/10), 0, 1) * (t > onset)) * mV : volt
    """,
    threshold="v > -20*mV",
)


def plane_wave(lattice, slowness, duration=75 * ms):
    onsets = 1 + np.tensordot(slowness, lattice.positions, 1)
    net, cells = alone(WAVE, len(lattice), onset=onsets.ravel() * ms)
    net.record(cells, "v")
    net.record_spikes(cells)
    result = sn.Simulation(net, device="reference").run(duration)
    return onsets, result.trace(cells, "v"), result.spikes(cells)


@pytest.mark.parametrize(
    ("shape", "hexagonal", "slowness"),
    [(9, False, [0.5]), ((6, 5), False, [0.3, 0.4]), ((6, 5), True, [0.4, 0.3]), ((3, 4, 3), False, [0, 0.3, 0.4])],
)
def test_activation_and_velocity_of_a_plane_wave(shape, hexagonal, slowness):
    lattice = sn.Lattice(shape, hexagonal=hexagonal, spacing=100 * um)
    onsets, trace, spikes = plane_wave(lattice, slowness)
    second_beat = tissue.activation_map(trace, lattice, after=20 * ms)[0]
    np.testing.assert_allclose(second_beat, onsets + 30.6, atol=1e-4)
    np.testing.assert_allclose(tissue.activation_map(spikes, lattice), onsets + 0.65, atol=0.051)
    np.testing.assert_allclose(tissue.conduction_velocity(second_beat, lattice), 20, rtol=1e-3)


def test_durations_of_whole_beats_only():
    _, trace, _ = plane_wave(sn.Lattice(3), [40])
    for percent, duration in [(90, 9.4), (50, 5.4)]:
        expected = [[duration, duration, np.nan], [duration, np.nan, np.nan], [duration, np.nan, np.nan]]
        np.testing.assert_allclose(tissue.apd(trace, percent)[0], expected, atol=1e-3)


def test_pictures(tmp_path):
    sheet = sn.Lattice((6, 4), hexagonal=True, spacing=500 * um, mask=np.arange(24).reshape(6, 4) > 0)
    _, trace, spikes = plane_wave(sheet, [1, 0], 8 * ms)
    ax = tissue.plot_map(tissue.activation_map(spikes, sheet), sheet)
    assert (ax.get_xlabel(), ax.images[0].get_array().shape, ax.images[0].get_array().count()) == (
        "x (mm)",
        (4, 13),
        46,
    )
    figure = tissue.plot_snapshots(trace, sheet, [2, 4.04] * ms)
    assert [each.get_title() or each.get_ylabel() for each in figure.axes] == ["2 ms", "4 ms", "v (volt)"]
    movie = tissue.animate(trace, sheet, frames=4)
    assert movie._repr_html_().count("data:image/png") == 4
    movie.save(tmp_path / "wave.gif")
    assert (tmp_path / "wave.gif").read_bytes().startswith(b"GIF")
