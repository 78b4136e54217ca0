"""NWB files as Neo and nwbinspector see them."""

import numpy as np
import pytest
from samples import alone, mixed, plastic, swept

import spikenet as sn
from spikenet.io.exports import nwb
from spikenet.units import cm, ms, registry, uA

neo, nwbinspector = pytest.importorskip("neo"), pytest.importorskip("nwbinspector")


def paused():
    net = sn.Network()
    cells = net.spike_source("a/b\\c", 4, ids=[0, 0, 0, 1, 1, 2], times=[0, 2, 4.5, 1, 6, 5] * ms)
    net.record_spikes(cells[:1], stop=2 * ms)
    net.record_spikes(cells[:2], start=4 * ms)
    net.record_spikes(cells[2:], start=20 * ms)
    net.record_counts(cells[:2], 1 * ms)
    return net


def through_neo(result, path):
    result.to_nwb(path)
    reader = neo.io.NWBIO(str(path))
    (block,) = reader.read_all_blocks()
    reader.close()
    return block


def in_ms(times):
    return times.rescale("ms").magnitude


@pytest.mark.parametrize(("make", "realizations"), [(mixed, [10]), (paused, [10, 2]), (swept, 2)])
def test_neo_reads_what_to_neo_gives(reference, tmp_path, make, realizations):
    result = reference(make(), realizations).run(6 * ms)
    found = {each.name: each for each in through_neo(result, tmp_path / "a.nwb").segments}
    assert len(found) == len(result.realizations)
    for expected in result.to_neo().segments:
        segment = found[expected.name]
        assert sum(map(len, segment.spiketrains)) > 0
        for train, own in zip(segment.spiketrains, expected.spiketrains, strict=True):
            assert train.name == "{population}[{neuron}]".format(**own.annotations)
            for part in ("times", "t_start", "t_stop"):
                np.testing.assert_allclose(in_ms(getattr(train, part)), in_ms(getattr(own, part)))
        signals, own_signals = (
            {x.name.split(" (realization")[0]: x for x in (*each.analogsignals, *each.irregularlysampledsignals)}
            for each in (segment, expected)
        )
        assert signals.keys() == own_signals.keys() != set()
        for name, own in own_signals.items():
            np.testing.assert_allclose(signals[name].rescale(own.units).magnitude, own.magnitude, rtol=1e-6)
            np.testing.assert_allclose(in_ms(signals[name].times), in_ms(own.times))
            assert signals[name].annotations["notes"]["neurons"] == own.array_annotations["neuron"].tolist()


def test_neo_reads_each_unit(reference, tmp_path):
    in_si = {
        "volt": (1, "V"), "mV": (1e-3, "V"), "uV": (1e-6, "V"), "nV": (1e-9, "V"), "nS": (1e-9, "S"),
        "mA": (1e-3, "A"), "uA": (1e-6, "A"), "nA": (1e-9, "A"), "pA": (1e-12, "A"), "fA": (1e-15, "A"),
        "ms": (1e-3, "s"), "minute": (60, "s"), "kHz": (1e3, "Hz"), "um": (1e-6, "m"), "pF": (1e-12, "F"),
        "Mohm": (1e6, "ohm"), "fC": (1e-15, "C"), "uM": (1e-3, "mol/m**3"), "kelvin": (1, "K"),
    }  # fmt: skip
    model = sn.Neuron("\n".join([*(f"x_{name} : {name}" for name in in_si), "j : uA/cm**2"]))
    net, cells = alone(model, 1, j=3 * uA / cm**2, **{f"x_{name}": 3 * registry.Unit(name) for name in in_si})
    for name in model.equations.variables:
        net.record(cells, name)
    (segment,) = through_neo(reference(net).run(0.2 * ms), tmp_path / "a.nwb").segments
    signals = {each.annotations["notes"]["expression"]: each for each in segment.analogsignals}
    for name, (factor, unit) in in_si.items():
        np.testing.assert_allclose(signals[f"x_{name}"].rescale(unit).magnitude, 3 * factor, rtol=1e-6)
    np.testing.assert_allclose(signals["j"].magnitude, 0.03, rtol=1e-6)  # Neo reads no compound unit.


@pytest.mark.parametrize("make", [mixed, swept, plastic, paused])
def test_the_inspector_misses_only_what_the_user_knows(reference, tmp_path, make):
    result = reference(make(), 4 if make is swept else 2).run(12 * ms)
    result.to_nwb(tmp_path / "a.nwb", experimenter="Name, A.", institution="Here", keywords=["cortex"])
    # It takes more neurons than samples for a transposed array.
    wide = {x.name for x in nwb.signals(result) if x.values.shape[2] > x.values.shape[1]}
    assert [
        each
        for each in nwbinspector.inspect_nwbfile(tmp_path / "a.nwb")
        if each.check_function_name != "check_data_orientation" or each.object_name.split(" (real")[0] not in wide
    ] == []


def test_large_arrays_are_compressed(reference, tmp_path, monkeypatch):
    h5py, result = pytest.importorskip("h5py"), reference(mixed()).run(6 * ms)
    monkeypatch.setattr(nwb, "_UNCOMPRESSED_BYTES", 100)
    result.to_nwb(tmp_path / "a.nwb")
    with h5py.File(tmp_path / "a.nwb") as file:
        assert file["acquisition/a.v/data"].compression == file["units/spike_times"].compression == "gzip"
        assert np.array_equal(file["acquisition/a.v/data"], result.trace("a", "v").values[0])
