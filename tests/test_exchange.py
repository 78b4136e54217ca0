"""Each export, read back by the library that it is for."""

import sys

import numpy as np
import pytest
from samples import coupled, mixed, plastic, swept

import spikenet as sn
from spikenet.units import Gohm, Hz, cm, ms, uA


@pytest.fixture(scope="module")
def result():
    return sn.Simulation(mixed(), [5, 2], device="reference").run(12 * ms)


@pytest.fixture(scope="module")
def sweep():
    return sn.Simulation(swept(), 4, device="reference").run(6 * ms)


def silent():
    net = sn.Network()
    net.record_spikes(net.poisson_source("a/b", 3, 0 * Hz))
    odd = net.population("odd", 2, sn.Neuron("r : Gohm \n j : uA/cm**2"), r=2 * Gohm, j=3 * uA / cm**2)
    for expression in ("r", "j", "j/2"):
        net.record(odd, expression)
    net.record(odd, "r", start=9 * ms)
    return sn.Simulation(net, device="reference").run(1 * ms)


def test_pandas(result, sweep):
    pytest.importorskip("pandas")
    frame = result.to_pandas()
    assert list(frame) == ["realization", "population", "neuron", "time"]
    for number in (5, 2):
        for name in result.spiking:
            own, spikes = frame[(frame.realization == number) & (frame.population == name)], result.spikes(name, number)
            assert (own.neuron.tolist(), own.time.tolist()) == (spikes.ids.tolist(), spikes.times.tolist())
    voltage = result.to_pandas("signals").query("name == 'a.v' and realization == 2 and neuron == 9")
    assert voltage.value.tolist() == result.trace("a", "v").values[1, :, 0].tolist()
    assert set(voltage.unit) == {"mV"}
    assert sweep.to_pandas("sweep")["cells.i_ext"].tolist() == [390, 420, 500, 450]
    with pytest.raises(sn.UnknownNameError, match="'signals'"):
        result.to_pandas("traces")


def test_xarray(result, sweep, tmp_path):
    xarray = pytest.importorskip("xarray")
    data = result.to_xarray()
    assert data["a.v"].sel(realization=2, neuron=2, time=0.3) == result.trace("a", "v").values[1, 3, 1]
    for each in (data, sweep.to_xarray(), silent().to_xarray().drop_dims("spike")):
        each.to_netcdf(tmp_path / "a.nc")
        xarray.testing.assert_equal(xarray.load_dataset(tmp_path / "a.nc"), each)
    assert data["a.v"].attrs["units"] == "mV"
    assert np.array_equal(data["noise.spike count (pooled)"], result.counts("noise").values)
    assert np.array_equal(data["b.firing rate"], result.rates("b")[:, 1:])
    assert data.sizes["spike"] == sum(len(result.spikes(x, k)) for x in result.spiking for k in (5, 2))
    assert sweep.to_xarray()["swept_cells.i_ext"].values.tolist() == [390, 420, 500, 450]


def test_neo(result, tmp_path):
    neo = pytest.importorskip("neo")
    block = result.to_neo()
    neo.io.PickleIO(tmp_path / "block.pkl").write_block(block)
    segment = neo.io.PickleIO(tmp_path / "block.pkl").read_block().segments[1]
    assert (segment.annotations["realization"], len(segment.spiketrains)) == (2, 75 + 32 + 130 + 5 + 19)
    spikes = result.spikes("noise", 2)
    train = segment.spiketrains[-1]
    assert (train.annotations, float(train.t_stop)) == ({"population": "noise", "neuron": 18}, 12)
    assert train.rescale("ms").magnitude.tolist() == spikes.times[spikes.ids == 18].tolist()
    voltage = segment.analogsignals[0]
    assert (voltage.dimensionality.string, float(voltage.sampling_period)) == ("mV", 0.1)
    assert np.array_equal(voltage.magnitude, result.trace("a", "v").values[1])
    resistance, density, _ = silent().to_neo().segments[0].analogsignals
    assert float(resistance.rescale("ohm")[0, 0]) == pytest.approx(2e9)
    assert float(density.rescale("A/m**2")[0, 0]) == pytest.approx(0.03)


def test_nwb(result, sweep, tmp_path):
    pynwb, path = pytest.importorskip("pynwb"), tmp_path / "run é.nwb"
    for each in (silent(), sweep, result):
        each.to_nwb(path, overwrite=True, lab="ours")
        assert pynwb.validate(path=str(path)) == []
    with pynwb.NWBHDF5IO(path) as reader:
        file, spikes = reader.read(), result.spikes("noise", 2)
        last = file.units.to_dataframe().iloc[-1]
        assert (last.realization, last.population, last.neuron, file.lab) == (2, "noise", 18, "ours")
        np.testing.assert_allclose(last.spike_times, spikes.times[spikes.ids == 18] / 1000)
        voltage = file.acquisition["a.v (realization 2)"]
        assert (voltage.unit, voltage.rate) == ("volts", 10_000)
        np.testing.assert_allclose(voltage.get_data_in_units(), result.trace("a", "v").values[1] / 1000, rtol=1e-6)


def test_sonata(result, tmp_path):
    libsonata, path = pytest.importorskip("libsonata"), tmp_path / "spikes.h5"
    result.to_sonata(path, realization=2)
    reader = libsonata.SpikeReader(str(path))
    assert sorted(reader.get_population_names()) == sorted(result.spiking)
    spikes = result.spikes("c", 2)
    assert reader["c"].get() == list(zip(spikes.ids.tolist(), spikes.times.tolist(), strict=True))
    assert (reader["c"].sorting, reader["c"].time_units) == ("by_time", "ms")
    for refused, message in ((result, "say which"), (silent(), "named 'a/b'")):
        with pytest.raises(sn.InputError, match=message):
            refused.to_sonata(path)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "make", [coupled, plastic, lambda: mixed(record=False)], ids=["junctions", "synapses", "nothing"]
)
@pytest.mark.parametrize("duration", [0, 2])
def test_every_kind_of_result_can_be_exported(make, duration, tmp_path):
    pynwb = pytest.importorskip("pynwb")
    result = sn.Simulation(make(), 2, device="reference").run(duration * ms)
    values = sum(each.values.size for each in (*result.all_traces(), *result.all_counts()))
    assert len(result.to_pandas("signals")) == values
    assert len(result.to_pandas()) == result.to_xarray().sizes.get("spike", 0)
    assert len(result.to_neo().segments) == 2
    result.to_nwb(tmp_path / "a.nwb")
    assert pynwb.validate(path=str(tmp_path / "a.nwb")) == []


@pytest.mark.parametrize("export", ["to_nwb", "to_sonata"])
def test_a_file_is_replaced_only_when_asked(result, tmp_path, export):
    pytest.importorskip("pynwb")
    write, path = getattr(result.select([2]), export), tmp_path / "a.nwb"
    path.write_text("a day's work")
    with pytest.raises(sn.FileError, match="overwrite=True"):
        write(path)
    assert path.read_text() == "a day's work"
    write(path, overwrite=True)
    assert path.read_bytes().startswith(b"\x89HDF")
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_library_names_its_extra(result, monkeypatch):
    monkeypatch.setitem(sys.modules, "pynwb", None)
    with pytest.raises(sn.MissingExtraError, match="extra 'nwb'"):
        result.to_nwb("never.nwb")


def test_each_neuron_is_exported_with_the_times_in_which_it_was_recorded(reference, tmp_path):
    pynwb, _ = pytest.importorskip("pynwb"), pytest.importorskip("neo")
    net = sn.Network()
    cells = net.spike_source("cells", 4, ids=[0, 0, 0, 1, 1, 2], times=[0, 3, 9, 1, 8.5, 5] * ms)
    net.record_spikes(cells[:1], stop=1 * ms)
    net.record_spikes(cells[:1], start=1 * ms, stop=2 * ms)
    net.record_spikes(cells[:2], start=8 * ms)
    net.record_spikes(cells[2:3], start=20 * ms)
    result = reference(net, 2).run(10 * ms)
    trains = result.to_neo().segments[1].spiketrains
    found = [(x.annotations["neuron"], float(x.t_start), float(x.t_stop), x.magnitude.tolist()) for x in trains]
    assert found == [(0, 0, 2, [0]), (0, 8, 10, [9]), (1, 8, 10, [8.5])]
    result.to_nwb(path := tmp_path / "a.nwb")
    with pynwb.NWBHDF5IO(path) as file:
        spans = [(each * 1000).tolist() for each in file.read().units["obs_intervals"][:]]
    assert spans == [[[0, 2]], [[8, 10]], [[8, 10]]] * 2


def test_a_spike_injected_just_as_its_recording_ends_is_exported(reference):
    pytest.importorskip("neo")
    net = sn.Network()
    net.record_spikes(source := net.spike_source("source", 2), stop=10 * ms)
    sim = reference(net)
    sim.run(10 * ms)
    sim.inject(source, [1], [10] * ms)
    assert [each.magnitude.tolist() for each in sim.run(1 * ms).to_neo().segments[0].spiketrains] == [[10]]
