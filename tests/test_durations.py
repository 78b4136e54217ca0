"""Durations that are no whole number of steps."""

import pytest
from samples import COUNTER, alone, swept

import spikenet as sn
from spikenet.units import ms, us


def test_rounding_does_not_add_up(simulate):
    sim = simulate(swept(), 2)
    joined = sn.Result.concatenate(sim.run(0.25 * ms) for _ in range(100))
    assert sim.t == 25 * ms
    sim.reset()
    assert joined.digest() == sim.run(25 * ms).digest()


@pytest.mark.parametrize("microseconds", [50, 70, 130, 149, 250, 300])
def test_each_run_ends_at_the_step_nearest_to_the_sum(reference, tmp_path, microseconds):
    sim, duration = reference(alone(COUNTER)[0]), microseconds * us
    for calls in range(1, 31):
        if calls % 3:
            sim.run(duration, to=tmp_path / f"{calls}.h5" if calls % 3 == 1 else None)
        else:
            sim.stream(duration, repr)
        assert round(sim.t.m * 10) == (calls * microseconds + 50) // 100


def test_the_leftover_outlasts_whole_steps_and_checkpoints_but_no_reset(reference, tmp_path):
    sim = reference(alone(COUNTER)[0], 2)
    assert [len(sim.run(each * ms).steps) for each in (0.25, 0.3, 0)] == [3, 3, 0]
    sim.save(path := tmp_path / "a.h5")
    for options in ({}, {"realizations": [1]}, {"realizations": 3, "branch_from": 0}):
        assert sn.Simulation.load(path, device="reference", **options).run(0.25 * ms).stop == 0.8
    for seed in (None, 1):
        sim.reset(seed=seed)
        assert sim.run(0.25 * ms).stop == 0.3


@pytest.mark.parametrize("end", [0.1 + 0.2, 0.7 - 0.4])
def test_what_rounding_leaves_of_a_remainder_is_no_time(reference, end):
    sim = reference(alone(COUNTER)[0])
    sim.run(0.3 * ms)
    assert end * ms != sim.t and sim.run(end * ms - sim.t).stop == 0.3


def test_a_run_that_is_refused_or_stopped_leaves_nothing_over(reference, monkeypatch):
    sim = reference(alone(COUNTER)[0])
    with pytest.raises(sn.InputError, match="less than half a step"):
        sim.run(0.04 * ms)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("spikenet.backends.reference.engine._CHUNK_SECONDS", 0)
        sim.stream(1.04 * ms, lambda chunk: 1 / 0)
    assert sim.t == 0.1 * ms and sim.run(1.04 * ms - sim.t).stop == 1
    assert sim.run(0.12 * ms).stop == 1.2
