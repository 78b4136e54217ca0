"""Checkpoints, result files and streaming."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pint
import pytest
import scipy.sparse
from samples import COUNTER, alone, changed_on_the_way, coupled, mixed, source_into, state_of, swept
from stored_samples import assert_close, recorded_in

import spikenet as sn
from spikenet.cli.loading import built_in_names, load_network
from spikenet.io.hdf5.container import read_packed, write_packed
from spikenet.io.schema.network import fingerprint, network_from, network_record
from spikenet.io.schema.packing import pack, unpack
from spikenet.recordings.digest import parts
from spikenet.units import Hz, ms, mV, second, um

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "my file é.h5"


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_checkpoint_holds_everything_and_resumes_anywhere(simulate, reference, path, precision):
    sim = changed_on_the_way(simulate(mixed(), 3, seed=2**100, precision=precision))
    sim.save(path)
    expected = sim.run(12 * ms)
    for options in ({"device": "reference", "division_size": 2}, simulate.keywords):
        resumed = sn.Simulation.load(path, **options)
        result = resumed.run(12 * ms)
        assert result.digest() == expected.digest() and state_of(resumed) == state_of(sim)
        assert result.swept("a->b.x_e", "weight").tolist() == [10, 71.25, 132.5]
    assert (
        sn.Simulation.load(path, [2, 0], device="reference").run(12 * ms).digest() == expected.select([2, 0]).digest()
    )


@pytest.mark.parametrize("network", [coupled, lambda: swept(shared=False)])
@pytest.mark.parametrize("time", [0, 4.075])
def test_checkpoints_of_junctions_and_sweeps(simulate, path, network, time):
    sim = simulate(network(), 3, division_size=2)
    sim.run(time * ms)
    sim.save(path)
    assert sn.Simulation.load(path, device="reference").run(3 * ms).digest() == sim.run(3 * ms).digest()


def test_spikes_in_flight_arrive_once(simulate, path):
    net, cells, _ = source_into(
        sn.Neuron("n : 1 \n dx/dt = xi/sqrt(ms) : 1"), "n", times=1 * ms, weight=1, delay=5 * ms
    )
    net.record(cells, "n")
    net.record(cells, "x")
    sim = simulate(net)
    sim.run(3.1 * ms)
    sim.save(path)
    unbroken = sim.run(6 * ms)
    trace = unbroken.trace(cells, "n")
    assert trace.values[0, :, 0].tolist() == (trace.times >= 6).tolist()
    for _ in range(2):
        assert sn.Simulation.load(path, **simulate.keywords).run(6 * ms).digest() == unbroken.digest()
    code = "import sys, spikenet as sn; sim = sn.Simulation.load(sys.argv[1], device='reference')\n"
    code += "print(sim.run(6 * sn.units.ms).digest())"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == unbroken.digest()


def test_branches_start_alike_and_go_their_own_ways(simulate, path):
    settled = changed_on_the_way(simulate(mixed(), 3))
    settled.save(path)
    branches = sn.Simulation.load(path, 5, branch_from=1, **simulate.keywords)
    for name in ("v", "tau", "sigma"):
        assert (branches.get("a", name) == settled.get("a", name)[1]).all()
    branches.save(path)
    result = branches.run(8 * ms)
    assert len({result.select(k).digest() for k in range(5)}) == 5
    assert result.select(1).digest() == settled.run(8 * ms).select(1).digest()
    assert sn.Simulation.load(path, [4], device="reference").run(8 * ms).digest() == result.select(4).digest()


@pytest.mark.parametrize("name", built_in_names())
def test_every_shipped_network_can_be_stored(name):
    network = load_network(name, [])
    assert fingerprint(network_from(unpack(pack(network_record(network))))) == fingerprint(network)


def test_a_checkpoint_holds_the_values_as_they_were_given(reference, path):
    starts, other = np.arange(4.0), pint.UnitRegistry()
    net = sn.Network(1 * other.millisecond)
    cells = net.population(
        "a/b \" '", 4, sn.Neuron("n : 1 \n v : mV", threshold="n > 2", reset="n = 0"), n=starts, v=3 * other.decivolt
    )
    net.place(cells, box=[9, 9] * um)
    net.connect(cells, cells, "n", scipy.sparse.eye(4, k=-1), weight=[1, 2, 3])
    net.connect(cells, cells, "v", sn.ByDistance("exp(-d/s)", parameters={"s": 9 * um}), weight="d*mV/um")
    starts[:] = 0
    sim = reference(net)
    sim.save(path)
    resumed = sn.Simulation.load(path, device="reference")
    resumed.reset()
    for each in (sim, resumed):
        each.run(5 * ms)
    assert state_of(sim) == state_of(resumed) and sim.get(cells, "v").max() > 300


def test_a_result_comes_back_whole_with_its_provenance(reference, path):
    sim = reference(swept(), [3, 0, 2], seed=7)
    sim.run(4 * ms)
    sim.inject("given", 0, 4 * ms)
    result = sim.run(9 * ms)
    result.save(path)
    loaded = sn.Result.load(path)
    loaded.save(path, overwrite=True)  # over the very file that it reads from
    for each in (loaded, sn.Result.load(path)):
        assert each.digest() == result.digest() and each.provenance == result.provenance
        assert (each.rates("cells") == result.rates("cells")).all()
        assert each.counts("given").edges.tolist() == [0, 4, 8, 12, 13]
        assert each.trace(sim.network["cells"][[3, 1]]).unit == "mV" and each.catalog.seed == 7
        assert each.swept("cells", "i_ext").tolist() == [450, 390, 500]
        assert "ds/dt" in each.catalog.equations["cells"]["equations"]
    with h5py.File(path) as file:
        assert (file.attrs["version"], file["traces/0"].attrs["unit"]) == (sn.__version__, "mV")


def test_a_part_equals_a_run_of_that_part(reference, path):
    reference(mixed(), 4, division_size=3).run(20 * ms, to=path)
    sim = reference(mixed(), [3, 1])
    sim.run(5 * ms)
    expected, part = sim.run(10 * ms), sn.Result.load(path, [3, 1], 5 * ms, 15 * ms)
    for (label, _, ours), (_, _, theirs) in zip(parts(part), parts(expected), strict=True):
        if label != "the spike counts of 'noise'":
            np.testing.assert_equal(list(ours), list(theirs))
    assert part.counts("noise").edges.tolist() == [7, 11, 15]
    assert (part.counts("noise").values == expected.counts("noise").values[:, 1:]).all()
    with pytest.raises(sn.InputError, match="not within"):
        part.select(stop=16 * ms)


@pytest.mark.parametrize("size", [None, 2])
def test_streaming_to_a_file_or_a_callback(simulate, path, monkeypatch, size):
    for module in ("reference.engine", "opencl.runtime.engine"):
        monkeypatch.setattr(f"spikenet.backends.{module}.longest_chunk", lambda plan: 17)
    sim, chunks = simulate(swept(), 4, division_size=size), []
    expected = sim.run(10 * ms)
    sim.reset()
    assert sim.run(10 * ms, to=path).digest() == expected.digest()
    sim.reset()
    sim.stream(10 * ms, chunks.append)
    for numbers in sim.divisions:
        own = [each for each in chunks if each.realizations[0] == numbers[0]]
        assert len(own) > 5 and sn.Result.concatenate(own).digest() == expected.select(numbers).digest()


def test_a_callback_that_fails_stops_the_run_where_it_can_go_on(simulate, monkeypatch):
    for module in ("reference.engine", "opencl.runtime.engine"):
        monkeypatch.setattr(f"spikenet.backends.{module}.longest_chunk", lambda plan: 17)
    sim, chunks = simulate(mixed()), []

    def meddle(chunk):
        chunks.append(chunk)
        sim.get("a", "v")

    with pytest.raises(sn.InputError, match="is running"):
        sim.stream(10 * ms, meddle)
    stretches = [*chunks, *filter(None, [sim.partial_result]), sim.run(10 * ms - sim.t)]
    assert sn.Result.concatenate(stretches).digest() == simulate(mixed()).run(10 * ms).digest()


def test_streaming_and_loading_take_little_memory(fast, path):
    net, cells = alone(sn.Neuron("dx/dt = 1/second : 1"), 1000)
    net.record(cells, "x")
    net.record_spikes(net.poisson_source("in", 1000, 100 * Hz))
    sim = fast(net, 4)
    tracemalloc.start()
    part = sim.run(2 * second, to=path, progress=False).select(2, 1500 * ms, 1510 * ms)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2.5
    assert part.trace(cells).values[0, 0] == pytest.approx(1.5, rel=1e-3) and 800 < len(part.spikes("in")) < 1200


def test_a_recording_too_large_for_memory_points_to_streaming(reference):
    net, cells = alone(COUNTER, 4000)
    net.record(cells, "n")
    with pytest.raises(sn.CapacityError, match=r"run\(\.\.\., to=path\)"):
        reference(net, 64).run(1e4 * second)


def edited(path, change):
    with h5py.File(path, "r+") as file:
        change(file)


def replace_document(file, old, new):
    """With a good checksum."""
    name = "network" if "network" in file else "catalog"
    packed = read_packed(file[name])
    assert old in packed.document
    del file[name]
    write_packed(file.create_group(name), packed._replace(document=packed.document.replace(old, new)))


@pytest.mark.parametrize("kind", [sn.Result, sn.Simulation])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "truncated"),
        (lambda path: path.write_text("time,id"), "not an HDF5 file"),
        (lambda path: path.write_bytes(b""), "not an HDF5 file"),
        (lambda path: h5py.File(path, "w").close(), "another program"),
        (lambda path: edited(path, lambda file: file.attrs.update(format_version=4)), "version 4.*Upgrade"),
        (lambda path: edited(path, lambda file: replace_document(file, '"populations"', '"others"')), "damaged"),
        (Path.unlink, "no file"),
    ],
)
def test_bad_files(reference, path, kind, damage, message):
    sim = reference(mixed())
    (sim if kind is sn.Simulation else sim.run(1 * ms)).save(path)
    damage(path)
    with pytest.raises(sn.FileError, match=message):
        kind.load(path)


def test_mistaken_calls(reference, path):
    sim = reference(mixed(), 2)
    sim.save(path)
    with pytest.raises(sn.FileError, match=r"checkpoint, which Simulation\.load opens"):
        sn.Result.load(path)
    with pytest.raises(sn.InputError, match=r"no realization 2.*branch_from"):
        sn.Simulation.load(path, 3)
    with pytest.raises(sn.FileError, match="no folder"):
        sim.run(1 * ms, to=path.parent / "missing" / "x.h5")
    with pytest.raises(sn.FileError, match="is a folder"):
        sim.run(1 * ms, to=path.parent)
    assert sim.t == 0 * ms
    path.write_bytes((STORED / "checkpoint-2.h5").read_bytes())
    edited(path, lambda file: replace_document(file, '"record_spikes"', '"__init__"'))
    with pytest.raises(sn.FileError, match="unknown call"):
        sn.Simulation.load(path)


def test_files_of_format_version_1(simulate):
    result = sn.Result.load(STORED / "result-1.h5")
    assert result.digest() == "1e8388f538458866036b6289002a763129f383536adc9a3e9f101cd1317a244f"
    with pytest.warns(sn.NumericsWarning):
        sim = sn.Simulation.load(STORED / "checkpoint-1.h5", **simulate.keywords)
    again = sim.run(5 * ms)  # under today's arithmetic, which rounds its rates otherwise
    assert again.digest() == "69398a70a42a25adfa6bbcc51d8df6f8c284fc83b61195a22ec21f6d44eef4af"
    assert_close(recorded_in(again), recorded_in(result), 1e-6)
    assert result.trace("a", "v").unit == f"{mV:~}"


def test_files_of_format_version_2(simulate):
    result = sn.Result.load(STORED / "result-2.h5")
    assert result.digest() == "a81189a1c4b4d640096e59a97d9afeba66dbf7609f014c164deffa7d6185104d"
    with pytest.warns(sn.NumericsWarning):
        sim = sn.Simulation.load(STORED / "checkpoint-2.h5", **simulate.keywords)
    assert sim.run(5 * ms).digest() == result.digest()


def test_a_bin_that_was_left_out_never_comes_back(reference, path):
    whole = reference(mixed(), 2).run(12 * ms)
    for window in ({"start": 5 * ms, "stop": 9 * ms}, {"stop": 1 * ms}, {"start": 1 * ms}):
        part = whole.select(**window)
        part.save(path, overwrite=True)
        for each in (part.select([0, 1]), sn.Result.load(path), sn.Result.load(path, [0, 1])):
            assert each.digest() == part.digest()
    with pytest.raises(sn.InputError, match="left out a bin"):
        sn.Result.concatenate(whole.select(stop=6 * ms), whole.select(start=6 * ms))


def test_a_callback_can_stop_the_run_with_any_exception(reference):
    sim = reference(mixed())
    with pytest.raises(SystemExit):
        sim.stream(1 * ms, sys.exit)
    assert sim.run(1 * ms).stop == sim.t.m
