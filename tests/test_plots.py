"""Each plot shows the right numbers on labelled axes."""

import pickle

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from samples import coupled, plastic

import spikenet as sn
from spikenet import plot
from spikenet.networks import coba
from spikenet.plot import rasters
from spikenet.units import Hz, ms, nS, pA

NAME = r"$\cells_$"  # not a formula


@pytest.fixture
def ax():
    """Whatever is drawn into it must also render."""
    figure = FigureCanvasAgg(Figure(layout="constrained")).figure
    yield figure.subplots()
    figure.canvas.draw()


@pytest.fixture(scope="module")
def sim():
    net = sn.Network()
    net.record_spikes(net.spike_source(NAME, 3, [0, 0, 0, 2, 2], [1, 3, 5, 4, 9] * ms))
    cells = net.population("cells", 60, sn.models.LIFExp(), i_ext=np.arange(60) * pA)
    net.connect(NAME, cells, "i_e", sn.Edges([0, 0, 2], [5, 5, 7]), weight=[1, 2, 6] * pA, name="edges")
    net.record(cells, "v")
    net.record(cells, "i_e", mean=True)
    return sn.Simulation(net, [7, 3], device="reference")


@pytest.fixture(scope="module")
def result(sim):
    return sim.run(10 * ms)


def labels(ax):
    return [ax.get_xlabel(), ax.get_ylabel(), *(each.colorbar.ax.get_ylabel() for each in ax.images)]


def test_the_rate_lies_beneath_the_raster(result, ax):
    assert plot.raster(result, ax=ax, stop=6 * ms) is ax
    (below,) = ax.child_axes
    assert (labels(ax), below.get_ylabel(), ax.get_xlim()) == (["Time (ms)", "Neuron"], "Rate (Hz)", (0, 6))
    assert below.lines[0].get_ydata().mean() == pytest.approx(4 / 3 / 0.006)


def test_a_dense_raster_keeps_bands_stripes_and_lone_spikes(ax, monkeypatch):
    monkeypatch.setattr(rasters, "_MOST_MARKERS", 0)
    net = sn.Network()
    net.record_spikes(net.poisson_source("busy", 1000, sn.Sampled([5000, 0] * Hz, every=10 * ms)))
    net.record_spikes(net.spike_source("lone", 1000, 500, 15 * ms))
    plot.raster(sn.Simulation(net, device="reference").run(20 * ms), ax=ax)
    ax.figure.canvas.draw()
    shade = ax.images[0].get_array()[..., 3]
    (rows, columns), lower = shade.shape, shade[: len(shade) // 2 - 1]
    assert lower[:, 1 : columns // 2].mean() > 0.3
    assert not lower[:, columns // 2 + 1 :].any()
    assert np.count_nonzero(shade[rows // 2 + 1 :]) == 1
    ax.set(xlim=(14, 16), ylim=(1490, 1510))
    ax.figure.canvas.draw()
    assert np.argwhere(ax.images[0].get_array()[..., 3]).tolist() == [[10, 10]]


def test_traces_as_lines_or_an_image(sim, result, ax):
    some = result.trace(sim.network["cells"][[9, 5]], "v")
    assert plot.traces(some, ax=ax, lw=2) is ax
    assert labels(ax) == ["Time (ms)", "v (mV)"]
    assert [each.get_text() for each in ax.get_legend().texts] == ["9", "5"]
    assert np.array_equal(ax.lines[1].get_ydata(), some.values[0, :, 1])
    ax.clear()
    plot.traces(result.trace("cells", "i_e"), ax=ax)
    assert (ax.get_legend().get_title().get_text(), len(ax.lines)) == ("Realization", 2)
    plot.traces(result.trace("cells", "v"), realization=3, ax=ax)
    assert labels(ax) == ["Time (ms)", "Neuron", "v (mV)"]


def test_a_long_trace_keeps_its_peaks(fast, ax):
    net = sn.Network()
    net.record(net.population("cell", 1, sn.Neuron("x = (t == 3333.3*ms) - (t == 7777.7*ms) : 1")), "x")
    heights = plot.traces(fast(net).run(10_000 * ms).trace("cell"), ax=ax).lines[0].get_ydata()
    assert (len(heights) < 5000, heights.max(), heights.min()) == (True, 1, -1)


def test_intervals(result, ax):
    assert plot.intervals(result, bin=1 * ms, ax=ax) is ax
    assert labels(ax) == ["Interval between spikes (ms)", "Count"]
    assert ax.patches[0].get_data().values.tolist() == [0, 0, 4, 0, 0, 2]


def test_spectrum(result, ax):
    assert plot.spectrum(result, highest=300 * Hz, ax=ax) is ax
    assert labels(ax) == ["Frequency (Hz)", "Power (Hz²/Hz)"]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), [100, 200, 300])


def test_realizations(result, ax):
    assert plot.realizations(result, bin=5 * ms, ax=ax) is ax
    assert labels(ax)[:2] == ["Time (ms)", "Realization"]
    np.testing.assert_allclose(ax.images[0].get_array(), [[4000 / 15, 1000 / 15]] * 2)
    assert ax.yaxis.get_major_formatter()(1) == "3"


def test_a_sweep(ax):
    grid = sn.Grid(g=[1, 10, 100] * nS, k=[4, 5], trial=[0, 1])
    assert plot.sweep(grid, np.arange(12) * Hz, "Rate", ax=ax) is ax
    assert labels(ax) == ["g (nS)", "k", "Rate (Hz)"]
    assert ax.images[0].get_array().tolist() == [[0.5, 4.5, 8.5], [2.5, 6.5, 10.5]]
    assert [each.get_text() for each in ax.get_xticklabels()] == ["1", "10", "100"]
    line = plot.sweep(sn.Grid(g=[1, 2] * nS), [[1, np.nan], [2, 4]], ax=ax.figure.add_subplot(212)).lines[0]
    assert line.get_ydata().tolist() == [1, 3]


def test_connectivity_and_weights(sim, ax):
    assert plot.connectivity(sim, "edges", ax=ax) is ax
    plot.connectivity(sim, "edges", weighted=True, ax=ax)
    counts, weights = (each.get_array() for each in ax.images)
    assert (counts[5, 0], counts[7, 2], counts.count(), weights[5, 0]) == (2, 1, 2, 1.5)
    assert labels(ax)[2:] == ["Synapses for each pair", "Weight (pA)"]
    plot.connectivity(sim, ax=ax)
    assert ax.images[2].get_array().tolist() == [[None, None], [3 / 60, None]]
    assert plot.weights(sim, "edges", bins=5, ax=ax).patches[0].get_data().values.tolist() == [1, 1, 0, 0, 1]


@pytest.mark.parametrize("make", [coupled, plastic])
def test_every_kind_of_edge_can_be_drawn(reference, make, ax):
    sim = reference(net := make())
    for name in (*net.projections, *net.sums, *net.couplings):
        assert plot.weights(sim, name, ax=ax).patches[-1].get_data().values.sum() == sim.count(name)
        assert plot.connectivity(sim, name, ax=Figure().subplots()).images[0].get_array().count()


def test_silence(reference, ax):
    net = sn.Network()
    net.record_spikes(net.poisson_source("none", 2, 0 * Hz))
    result = reference(net).run(5 * ms)
    for draw in (plot.raster, plot.intervals, plot.spectrum, plot.realizations):
        assert draw(result, ax=ax) is ax


def test_wrong_arguments_are_named(result):
    for call, message in [
        (lambda: plot.traces(result), "result.trace"),
        (lambda: plot.raster(result, ax=[1]), "Axes"),
        (lambda: plot.sweep(sn.Grid(a=[1, 2]), [1, 2, 3]), "2 realizations"),
    ]:
        with pytest.raises(sn.InputError, match=message):
            call()


def test_the_rate_beneath_counts_only_neurons_while_they_are_recorded(reference):
    net = sn.Network()
    cells = net.spike_source("cells", 2, ids=[0, 1] * 100, times=np.repeat(np.arange(100) + 0.5, 2) * ms)
    net.record_spikes(cells[:1], stop=20 * ms)
    net.record_spikes(cells, start=80 * ms)
    ax = sn.plot.raster(reference(net).run(100 * ms), c="k")
    times, rates = ax.child_axes[0].lines[0].get_data()
    assert np.allclose(rates, np.where(abs(times - 50) < 30, np.nan, 1000), equal_nan=True)
    assert ax.lines[0].get_color() == "k"


def test_a_dense_raster_survives_pickling(reference, monkeypatch):
    monkeypatch.setattr(rasters, "_MOST_MARKERS", 0)
    ax = sn.plot.raster(reference(coba.build(100)).run(5 * ms))
    twin = pickle.loads(pickle.dumps(ax))
    twin.figure.canvas.draw()
    assert type(twin.images[0]) is type(ax.images[0]) and list(twin.get_yticks()) == list(ax.get_yticks())
