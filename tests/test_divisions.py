"""More realizations than a device holds, Ctrl-C among them, and giving memory back."""

import gc
import signal
import threading
import weakref
from contextlib import contextmanager
from unittest.mock import patch

import pytest
from samples import changed_on_the_way, coupled, mixed, state_of, swept

import spikenet as sn
from spikenet.backends.opencl.device.devices import Device
from spikenet.networks import coba
from spikenet.running import divisions
from spikenet.running.run_segment import RunSegment
from spikenet.units import ms, mV, pA

needs_signals = pytest.mark.skipif(threading.current_thread() is not threading.main_thread(), reason="needs signals")


@pytest.mark.parametrize(("network", "rows"), [(mixed, 5), (coupled, 3), (lambda: swept(shared=False), 4)])
def test_divisions_give_the_same_bits_and_go_on(simulate, network, rows):
    whole, divided = (simulate(network(), rows, division_size=size) for size in (None, 2))
    assert (len(whole.divisions), len(divided.divisions)) == (1, -(-rows // 2))
    for duration in (4 * ms, 3.3 * ms):
        assert whole.run(duration).digest() == divided.run(duration).digest()
    assert state_of(whole) == state_of(divided)


def test_waiting_divisions_are_lowered_once_as_far_as_memory_allows(reference, monkeypatch):
    def lowerings():
        with patch.object(divisions, "build", wraps=divisions.build) as build:
            sim = reference(coba.build(20), 3, division_size=1)
            return sim.run(1 * ms).digest(), sim.get("cells", "v").tobytes(), build.call_count

    *outcome, count = lowerings()
    monkeypatch.setattr(divisions, "_KEPT_BYTES", 1.5 * 2**20)
    assert count == 3 and lowerings() == (*outcome, 5)


def test_changes_reach_every_division(simulate):
    whole, divided = (changed_on_the_way(simulate(mixed(), 3, division_size=size)) for size in (None, 2))
    assert whole.run(10 * ms).digest() == divided.run(10 * ms).digest()


def test_a_change_that_one_division_refuses_is_made_in_none(reference):
    sim = reference(mixed(), 4, division_size=2)
    before = state_of(sim)
    with pytest.raises(sn.InputError, match="too large"):
        sim.set("a", "v", sn.PerRealization([1, 1, 1, 1e300] * mV))
    assert state_of(sim) == before


def test_divisions_are_sized_to_the_device(fast, monkeypatch):
    whole = fast(coba.build(500, 20), 40)
    room, require_capacity = (
        sum(whole.summary().memory.values()) - whole.summary().memory["spike log"],
        Device.require_capacity,
    )

    def small(device, size, what):
        require_capacity(device, size, what)
        if size > room / 2:
            raise sn.CapacityError("no room")

    monkeypatch.setattr("spikenet.backends.opencl.runtime.recorder._LOG_EVENTS", 1)
    monkeypatch.setattr(Device, "require_capacity", small)
    divided = fast(coba.build(500, 20), 40)
    assert 1 < len(divided.divisions) < 20 and "divisions" in repr(divided.summary())
    assert divided.run(20 * ms).digest() == whole.run(20 * ms).digest()
    room = 1000
    with pytest.raises(sn.CapacityError, match="no room"):
        fast(coba.build(500, 20), 40)


@contextmanager
def ctrl_c_in(row):
    """Presses it when the division that starts at this row hands over its first chunk, which is one step long."""
    deliver, pressed = RunSegment.deliver, []

    def pressing(segment, recorded):
        deliver(segment, recorded)
        if recorded.rows.start == row and not pressed:
            pressed.append(signal.raise_signal(signal.SIGINT))

    with (
        patch.object(RunSegment, "deliver", pressing),
        patch("spikenet.backends.reference.engine._CHUNK_SECONDS", 0),
        patch("spikenet.backends.opencl.runtime.engine.longest_chunk", lambda plan: 3),
        pytest.raises(KeyboardInterrupt),
    ):
        yield


@needs_signals
@pytest.mark.parametrize("row", [0, 2, 3])
def test_after_ctrl_c_each_division_goes_on_from_its_own_step(simulate, tmp_path, row):
    unbroken, sim = simulate(swept(), 4), simulate(swept(), 4, division_size=1)
    for each in (unbroken, sim):
        each.run(3 * ms)
        each.inject("given", 1, 3 * ms)
    expected = unbroken.run(9 * ms)
    with ctrl_c_in(row):
        sim.run(6 * ms)
    partial = sim.partial_result
    assert sim.t == 3 * ms and partial.realizations.tolist() == list(range(max(row, 1)))
    assert (
        partial.trace("cells").values.tobytes()
        == expected.select(partial.realizations, stop=partial.stop * ms).trace("cells").values.tobytes()
    )
    with pytest.raises(sn.InputError, match="run on before changing"):
        sim.set("cells", "i_ext", 0 * pA)
    with pytest.raises(sn.InputError, match="must last at least"):
        sim.run(0 * ms)
    sim.save(tmp_path / "stopped.h5")
    assert sim.run(9 * ms).digest() == expected.digest()
    resumed = sn.Simulation.load(tmp_path / "stopped.h5", device="reference")
    assert resumed.run(9 * ms, to=tmp_path / "result.h5").digest() == expected.digest()


@needs_signals
@pytest.mark.parametrize("row", [0, 2])
def test_a_streamed_run_keeps_what_each_division_had_reached(reference, tmp_path, row):
    unbroken, sim = reference(swept(), 4).run(6 * ms), reference(swept(), 4, division_size=2)
    with ctrl_c_in(row):
        sim.run(6 * ms, to=tmp_path / "first.h5")
    with pytest.raises(sn.InputError, match="stream on"):
        sim.run(6 * ms)
    sim.run(6 * ms - sim.t, to=tmp_path / "second.h5")
    for numbers in sim.divisions:
        joined = sn.Result.concatenate(sn.Result.load(tmp_path / name, numbers) for name in ("first.h5", "second.h5"))
        assert joined.digest() == unbroken.select(numbers).digest()


@needs_signals
def test_a_full_disk_does_not_take_what_a_stopped_run_had_in_memory(reference, tmp_path):
    sim = reference(swept(), 4, division_size=2)
    with ctrl_c_in(2):
        sim.run(6 * ms)
    with patch("spikenet.io.hdf5.container.AtomicFile.check", side_effect=sn.FileError), pytest.raises(sn.FileError):
        sim.run(6 * ms, to=tmp_path / "full.h5")
    assert sim.partial_result.stop == 6
    assert sim.run(6 * ms).digest() == reference(swept(), 4).run(6 * ms).digest()


@pytest.mark.parametrize("ending", ["dropped", "with"])
def test_device_memory_is_freed_at_once(fast, ending):
    gc.disable()
    try:
        sim = fast(mixed(), 2)
        result, engine = sim.run(1 * ms), sim._loaded.engine
        holders = [weakref.ref(each) for each in (engine.buffers, engine.buffers._wiring, engine._recorder)]
        del engine
        if ending == "dropped":
            del sim
        else:
            with sim:
                pass
            with pytest.raises(sn.InputError, match="closed"):
                sim.run(1 * ms)
        assert not any(each() for each in holders) and len(result.spikes("noise"))
    finally:
        gc.enable()


@needs_signals
def test_ctrl_c_in_a_with_block_loses_nothing(reference):
    with ctrl_c_in(0), reference(mixed()) as sim:
        sim.run(5 * ms)
    assert sim.partial_result.digest() == reference(mixed()).run(0.1 * ms).digest()
