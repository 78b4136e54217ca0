import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet import tissue
from spikenet.base.quantities import unit_named
from spikenet.recordings.records import Trace
from spikenet.units import ms, mV, second, um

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
    with pytest.raises(sn.FileError, match="overwrite=True"):
        movie.save(tmp_path / "wave.gif")
    movie.save(tmp_path / "wave.gif", overwrite=True)


def through(*courses, start=0, stop=600):
    """A trace with a cell for each course, which runs straight from each of its times and voltages to the next."""
    times = np.arange(start, stop, 0.25)
    values = np.stack([np.interp(times, list(each), list(each.values())) for each in courses], axis=-1)
    return Trace(times, values[None].astype(np.float32), np.arange(len(courses)), np.arange(1), "v", unit_named("mV"))


# Each rises through -20 mV at 16 ms, and falls by 1 mV a ms at its end.
PLAIN = {10: -80, 20: 20, 120: -80}
DIPPING = {10: -80, 20: 20, 85: -45, 120: 0, 200: -80}
AGAIN = {300: -80, 310: 20, 410: -80}


@pytest.mark.parametrize(
    ("course", "percent", "starts", "durations"),
    [
        (DIPPING, 90, [16], [174]),
        (DIPPING, 50, [16], [134]),
        (DIPPING | AGAIN, 90, [16, 306], [174, 94]),
        ({10: -80, 20: 20, 60: -30, 70: -10, 80: -50, 90: -5, 100: -25, 120: 0, 200: -80}, 90, [16], [174]),
        ({10: -80, 20: 20, 70: -30, 100: 40, 220: -80}, 90, [16], [192]),
        ({10: -80, 20: 20, 30: -15, 60: 10, 150: -80}, 30, [16], [64]),
        ({10: -80, 16: -20, 17: -19, 18: -21, 20: 20, 120: -80}, 90, [16], [94]),
        (PLAIN | {150: -80, 160: -50, 170: -80}, 90, [16], [94]),
        ({10: -80, 20: 20, 105: -65, 122: 20, 222: -80}, 90, [16, 114], [np.nan, 84.5]),
        ({0: -140, 16: 20, 116: -80} | AGAIN, 50, [12, 306], [84, 54]),
    ],
    ids=[
        *("a dip", "a dip below the level", "a beat after a dip", "three dips", "a higher second peak", "a notch"),
        *("a ragged upstroke", "a late bump", "a premature beat", "a start from below rest"),
    ],
)
def test_a_beat_lasts_until_the_cell_has_repolarized(course, percent, starts, durations):
    trace = through({0: 0}, course, {0: -80})
    for found, expected in ((tissue.activation_times(trace), starts), (tissue.apd(trace, percent), durations)):
        np.testing.assert_allclose(found[0, :, 1], expected, atol=1e-3)
        assert np.isnan(found[0, :, ::2]).all()


@pytest.mark.parametrize(
    ("start", "stop", "starts", "durations"),
    [
        (30, 600, [306], [94]),
        (15, 600, [16, 306], [np.nan, 94]),
        (0, 90, [16], [np.nan]),
        (0, 140, [16], [np.nan]),
        (0, 0, [], []),
        (30, 30.25, [], []),
    ],
    ids=["on the plateau", "on the upstroke", "until the dip", "until after the dip", "no sample", "one sample"],
)
def test_a_beat_that_the_trace_cuts_has_no_duration(start, stop, starts, durations):
    trace = through(DIPPING | AGAIN, start=start, stop=stop)
    np.testing.assert_allclose(tissue.activation_times(trace)[0, :, 0], starts, atol=1e-3)
    np.testing.assert_allclose(tissue.apd(trace)[0, :, 0], durations, atol=1e-3)
    assert np.isnan(tissue.apd(trace, 50)[0, :, 0]).tolist() == np.isnan(durations).tolist()


def test_the_level_of_repolarization_can_be_given():
    trace, chain = through(DIPPING | AGAIN), sn.Lattice(1)
    assert tissue.activation_map(trace, chain, after=50 * ms).item() == pytest.approx(306)
    assert tissue.activation_map(trace, chain, after=50 * ms, repolarized=-40 * mV).item() == pytest.approx(104.4444)


def test_a_map_can_have_a_unit_and_masked_cells():
    chain, times = sn.Lattice(5, spacing=100 * um), np.ma.array([0, 1, 2, 3, 99], mask=[0, 0, 0, 0, 1])
    for each in (times, second * (times / 1000)):
        np.testing.assert_allclose(tissue.conduction_velocity(each, chain), [10, 10, 10, 10, np.nan])
    assert tissue.plot_map(times, chain).images[0].get_array().max() == 3


def test_an_afterdepolarization_in_a_run_is_one_beat(simulate):
    course = sn.Sampled(through(DIPPING, stop=210).values.ravel()[::4] * mV, every=1 * ms)
    net = sn.Network(1 * ms)
    net.record(net.population("cell", 1, sn.Neuron("v : mV"), v=course), "v")
    assert tissue.apd(simulate(net).run(210 * ms).trace("cell", "v")).ravel() == pytest.approx([174])
