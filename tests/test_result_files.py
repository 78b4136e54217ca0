"""Results on disk: checksums, versions, closing, pickling and joining."""

import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from samples import alone, mixed, swept

import spikenet as sn
from spikenet.base.version import NUMERICS_VERSION
from spikenet.units import Hz, ms, mV, pA

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.h5"


def small(current=600 * pA):
    net, cells = alone(sn.models.LIFExp(), 3, i_ext=current, v=sn.PerRealization([-50.5, -50.1] * mV))
    net.record_spikes(cells)
    net.record(cells, "v")
    net.record_counts(cells, 1 * ms)
    return net


def everything_in(result):
    catalog = result.catalog
    about = catalog.identity, catalog.equations, catalog.network_fingerprint, result.numerics_version
    return result.digest(), result.provenance, about, result.swept("cells", "v").tolist()


def test_a_flipped_bit_is_an_error_or_changes_nothing(reference, path):
    with reference(small()).run(3 * ms, to=path) as result:
        expected = everything_in(result)
        assert len(result.spikes("cells"))
    sound, random = np.fromfile(path, np.uint8), np.random.default_rng(0)
    with h5py.File(path) as file:
        names = ("traces/0", "counts/0", "spikes/codes", "spikes/bounds", "spikes/blocks", "began", "reached")
        fatal = [file[name].id.get_chunk_info(0).byte_offset for name in names]
        fatal += [file[name].id.get_offset() + 1 for name in ("catalog/document", "catalog/arrays/0")]
    fatal.append(sound.tobytes().index(b'"wall_seconds": ') + 18)
    # The sizes in HDF5's heap of texts have no checksum, and a wrong one hangs whoever reads it.
    heap = sound.tobytes().index(b"GCOL")
    for place in [*fatal, *range(heap + 16, heap + 64), *random.choice(np.flatnonzero(sound), 150)]:
        damaged = sound.copy()
        damaged[place] ^= 1 << int(random.integers(8))
        damaged.tofile(path)
        try:
            with sn.Result.load(path) as result:
                assert everything_in(result) == expected and place not in fatal
        except sn.FileError as error:
            assert "damaged" in str(error) or "not an HDF5 file" in str(error)


def test_results_know_their_numerics_version(reference, path):
    assert reference(small()).run(1 * ms, to=path).numerics_version == NUMERICS_VERSION == 2
    with h5py.File(path) as file:
        assert (file.attrs["numerics_version"], file.attrs["format_version"]) == (2, 3)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_result_is_saved_anew_and_joined_to_its_continuation(path, version):
    old = sn.Result.load(STORED / f"result-{version}.h5")
    old.save(path)
    again = sn.Result.load(path)
    assert (old.numerics_version, again.numerics_version, again.digest()) == (1, 1, old.digest())
    with pytest.warns(sn.NumericsWarning):
        sim = sn.Simulation.load(STORED / f"checkpoint-{version}.h5", device="reference")
    sim.run(5 * ms)
    joined = sn.Result.concatenate(old, sim.run(1 * ms))
    assert (joined.stop, joined.numerics_version) == (old.stop + 1, 0)


def test_a_closed_result_lets_go_of_its_file_and_says_so(reference, path):
    sim = reference(small())
    with sim.run(3 * ms, to=path) as result:
        part, trace, spikes = result.select(1), result.trace("cells"), len(result.spikes("cells"))
        result.rates("cells")
        joined, other = sn.Result.concatenate(result, sim.run(1 * ms)), sn.Result.load(path)
    for read in (result.spikes, result.rates, result.trace, result.counts):
        with pytest.raises(sn.InputError, match="was closed"):
            read("cells")
    for use in (result.digest, result.select, lambda: pickle.dumps(result), lambda: result.save(path, overwrite=True)):
        with pytest.raises(sn.InputError, match="was closed"):
            use()
    assert "closed" in repr(result) and "closed" in result._repr_html_() and result.stop == 3
    assert len(other.spikes("cells")) == spikes
    for each in (result, other):
        each.close()
    kept = sn.Result.load(path, [1])
    h5py.File(path, "r+").close()  # HDF5 refuses this while anything still reads the file.
    assert kept.digest() == part.digest() and (part.trace("cells").values == trace.values[1:]).all()
    assert joined.digest() == reference(small()).run(4 * ms).digest()


def test_a_result_is_pickled_whole_or_as_the_name_of_its_file(reference, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    in_memory, on_disk = (reference(mixed(), 9).run(10 * ms, to=to) for to in (None, path.name))
    expected = in_memory.digest()
    whole, by_name = map(pickle.dumps, (in_memory, on_disk))
    on_disk.close()
    monkeypatch.chdir(STORED)
    assert pickle.loads(whole).digest() == pickle.loads(by_name).digest() == expected
    assert len(by_name) < len(whole) / 2
    in_memory.select([1, 0, *range(2, 9)]).save(path, overwrite=True)
    with pytest.raises(sn.FileError, match="was replaced"):
        pickle.loads(by_name).digest()


def test_realizations_mean_the_same_in_every_load(reference, path, tmp_path):
    sim = reference(swept())
    result = sim.run(1 * ms, to=path)
    sim.save(tmp_path / "checkpoint.h5")
    for given, numbers in ((2, [0, 1]), (1, [0]), ([2], [2]), (range(1, 3), [1, 2])):
        assert sn.Result.load(path, realizations=given).realizations.tolist() == numbers
        resumed = sn.Simulation.load(tmp_path / "checkpoint.h5", realizations=given, device="reference")
        assert resumed.realizations.tolist() == numbers
    assert result.select(0).realizations.tolist() == [0] and result.select(2).realizations.tolist() == [2]
    with pytest.raises(sn.InputError, match=r"write \[0\]"):
        sn.Result.load(path, 0)


def with_input():
    net = small()
    net.poisson_input("cells", "i_e", rate=1 * Hz, weight=1 * pA)
    return net


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (lambda: small(601 * pA), {}, "different networks"),
        (with_input, {}, "different networks"),
        (small, {"seed": 1}, "seed"),
        (small, {"precision": "float64"}, "precision"),
    ],
)
def test_only_stretches_of_one_network_are_joined(reference, path, network, options, message):
    first, same, other = reference(small()).run(1 * ms, to=path), reference(small()), reference(network(), **options)
    for sim in (same, other):
        sim.run(1 * ms)
    same.set("cells", "i_ext", 0 * pA)
    assert sn.Result.concatenate(first, same.run(1 * ms)).stop == 2
    with pytest.raises(sn.InputError, match=message):
        sn.Result.concatenate(first, other.run(1 * ms))


def test_a_count_beyond_the_file_names_the_first_missing_realization(reference, path):
    reference(small(), 2).run(0.1 * ms, to=path)
    with pytest.raises(sn.InputError, match="no realization 2;"):
        sn.Result.load(path, 5)
