"""Realizations that turn NaN while the others go on."""

import pickle

import numpy as np
import pytest

import spikenet as sn
from spikenet.cli import main
from spikenet.units import Hz, ms, mV

#: Realization 1 fails early, 3 late, 4 in the first step, and 5 together with 1.
GAINS = [0, 4, 0, 0.125, 3e38, 4, 0]
FAILING, SURVIVING = [1, 3, 4, 5], [0, 2, 6]
CELL = sn.Neuron(
    """
    dv/dt = (12*mV - v)/(2*ms) + 2*mV*xi/sqrt(ms) : mV
    dx/dt = gain * x**2 / ms : 1
    gain : 1
    """,
    threshold="v > 10*mV",
    reset="v = 5*mV",
    method="euler",
)


def build(gains=GAINS):
    net = sn.Network()
    cells = net.population("cells", 70, CELL, v=sn.Uniform(5 * mV, 10 * mV), x="1 + i/8", gain=sn.PerRealization(gains))
    source = net.spike_source("source", 2, [0, 1, 0], [0, 2, 3] * ms)
    net.connect(cells, cells, "v", sn.FixedProbability(0.1), weight=0.2 * mV, delay=0.5 * ms)
    rule = sn.synapses.STDP(a_plus=0.1 * mV, a_minus=0.1 * mV, w_max=2 * mV)
    net.connect(source, cells, "v", sn.AllToAll(), weight=1 * mV, delay=0.5 * ms, synapse=rule, name="plastic")
    net.record_spikes(cells)
    net.record_spikes(source)
    net.record_counts(cells, every=0.7 * ms, pooled=True)
    net.record(cells[:3], "v")
    net.record(cells, "v", every=0.3 * ms, mean=True)
    return net


def changed_between_runs(sim):
    """Realization 3 fails in the second run, and the others before the changes."""
    first = sim.run(1.2 * ms)
    sim.set("cells", "v", "v - 1*mV")
    sim.set("plastic", "weight", 1.5 * mV)
    sim.normalize("plastic", 2 * mV)
    sim.inject("source", 1, sim.t)
    return sn.Result.concatenate(first, sim.run(1 * ms), sim.run(2 * ms))


@pytest.fixture(scope="module")
def expected():
    return changed_between_runs(sn.Simulation(build(), device="reference", on_failure="continue"))


@pytest.fixture(scope="module")
def unbroken():
    return sn.Simulation(build(), device="reference", on_failure="continue").run(4 * ms)


def test_the_result_says_which_failed_and_when(reference, unbroken):
    assert [x.realization for x in unbroken.failures] == FAILING and unbroken.survivors.tolist() == SURVIVING
    for failure in unbroken.failures:
        with pytest.raises(sn.NumericalError) as alone:
            reference(build(), [failure.realization]).run(4 * ms)
        assert str(alone.value) == failure.message and f"at {failure.time:g} ms" in failure.message
    assert "7 realization(s) of which 4 failed" in repr(unbroken) and "realization 3, at" in unbroken._repr_html_()
    with pytest.raises(sn.NumericalError, match='on_failure="continue"'):
        reference(build()).run(4 * ms)
    with pytest.raises(sn.InputError, match="Did you mean 'continue'"):
        reference(build(), on_failure="continu")


def test_the_others_keep_their_bits(reference, expected):
    assert 1.2 < expected.failures[1].time < 2.2 and expected.failures[0].time < 1.2
    assert changed_between_runs(reference(build(), SURVIVING)).digest() == expected.select(SURVIVING).digest()


def test_a_failed_one_has_what_it_recorded_until_then(reference, unbroken):
    healthy, failure = reference(build([0] * 7)).run(4 * ms), unbroken.failures[1]
    ours, whole = unbroken.spikes("cells", 3), healthy.spikes("cells", 3)  # Nothing reads x.
    assert 0 < len(ours) < len(whole) and np.array_equal(ours.ids, whole.ids[whole.steps <= failure.step])
    for ours, whole in zip(unbroken.all_traces(), healthy.all_traces(), strict=True):
        taken = ours.times < failure.time
        assert np.array_equal(ours.values[3, taken], whole.values[3, taken]) and np.isnan(ours.values[3, ~taken]).all()
    counts = unbroken.counts("cells")
    finished = np.where(counts.edges[1:] <= failure.time, healthy.counts("cells").values[3], np.nan)
    assert np.array_equal(counts.values[3], finished, equal_nan=True) and np.isnan(counts.rates[4]).all()


def test_every_kernel_records_the_same(kernel, expected):
    result = changed_between_runs(sn.Simulation(build(), on_failure="continue", **kernel))
    assert result.failures == expected.failures and result.digest() == expected.digest()


def test_divisions_change_nothing_even_if_all_of_one_fails(simulate, expected):
    result = changed_between_runs(simulate(build(), [4, 5, 3, 0], on_failure="continue", division_size=2))
    assert result.digest() == expected.select([4, 5, 3, 0]).digest()


def test_nothing_averages_a_failed_one_in(unbroken):
    assert np.isnan(unbroken.rates("cells")).all(axis=1).tolist() == [k in FAILING for k in range(7)]
    for analyse in (sn.analysis.rates, sn.analysis.trial_fano, sn.analysis.cv):
        with pytest.raises(sn.InputError, match=r"4 of these .* number 4 at 0.1 ms.*result.survivors"):
            analyse(unbroken, "cells")
    assert np.isfinite(sn.analysis.rates(unbroken.select(SURVIVING), "cells")).all()
    assert np.isfinite(sn.analysis.rates(unbroken.select([0, 3]), "cells", stop=1 * ms)).all()
    assert [x.realization for x in unbroken.select(stop=0.2 * ms).failures] == [4]
    assert unbroken.select(start=3 * ms).failures == unbroken.failures
    assert unbroken.plot_raster(realization=3).has_data()


def test_failures_pass_through_files_streams_and_checkpoints(reference, unbroken, tmp_path):
    sim = reference(build(), on_failure="continue", division_size=3)
    with sim.run(1.2 * ms, to=tmp_path / "first.h5") as first:
        assert first.failures == sim.failures == unbroken.select(stop=1.2 * ms).failures
        assert np.isnan(sim.get("plastic", "w")).all(axis=1).tolist() == [k in (1, 4, 5) for k in range(7)]
        sim.save(tmp_path / "state.h5")
        loaded, chunks = sn.Simulation.load(tmp_path / "state.h5", device="reference"), []
        loaded.stream(2.8 * ms, chunks.append)
        for k in range(7):
            own = [chunk.select(k) for chunk in chunks if k in chunk.realizations]
            assert sn.Result.concatenate(first.select(k), *own).digest() == unbroken.select(k).digest()
    pickle.loads(pickle.dumps(unbroken)).save(tmp_path / "whole.h5")
    assert sn.Result.load(tmp_path / "whole.h5", [3, 0]).failures == unbroken.failures[1:2]
    strict = sn.Simulation.load(tmp_path / "state.h5", [1, 3], on_failure="stop", device="reference")
    with pytest.raises(sn.NumericalError, match="realization 3"):
        strict.run(2 * ms)
    with pytest.raises(sn.InputError, match=r"realization 4 failed at 0\.1 ms"):
        sn.Simulation.load(tmp_path / "state.h5", 2, branch_from=4, device="reference")
    assert not sn.Simulation.load(tmp_path / "state.h5", 2, branch_from=0, device="reference").failures
    sim.reset()
    assert not sim.failures and sim.run(4 * ms).digest() == unbroken.digest()


def test_a_stop_condition_does_not_wait_for_a_failed_one(reference):
    sim = reference(build(), on_failure="continue")
    result = sim.run(4 * ms, until=lambda so_far: np.isin(so_far.realizations, SURVIVING))
    assert result.stop == 2 and result.survivors.tolist() == SURVIVING


def test_exports_end_a_failed_one_where_it_failed(unbroken, tmp_path):
    part, time = unbroken.select([0, 3]), unbroken.failures[1].time
    for found in (part.to_pandas("sweep")["failed_at"], part.to_xarray()["failed_at"]):
        assert np.array_equal(found, [np.nan, time], equal_nan=True)
    assert [float(segment.spiketrains[0].t_stop) for segment in part.to_neo().segments] == [4, time]
    part.to_nwb(tmp_path / "part.nwb")
    with pytest.importorskip("h5py").File(tmp_path / "part.nwb") as file:
        assert file["units/obs_intervals"][[0, 72], 1].tolist() == [0.004, time / 1000]


def test_a_cluster_goes_on_too(reference):
    distributed = pytest.importorskip("distributed")
    local = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local |= {"processes": False, "protocol": "tcp://"}
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        net, results = build(), []
        net.record_spikes(net.spike_source("own", 1, 0, sn.PerRealization([[0] * (k + 1) * ms for k in range(7)])))
        net.record_spikes(net.poisson_source("noise", 1, 900 * Hz))
        for sim in (reference(net, on_failure="continue", client=x) for x in (client, None)):
            sim.run(0.1 * ms)
            sim.reset(noise_seed=5)
            results.append(sn.Result.concatenate(sim.run(1 * ms), sim.run(2 * ms)))
    assert results[0].digest() == results[1].digest() and results[0].survivors.tolist() == SURVIVING


def test_a_job_that_a_failure_stopped_goes_on_from_the_command_line(tmp_path, capsys):
    out = tmp_path / "job.h5"
    script = tmp_path / "net.py"
    script.write_text("import test_failures\ndef build():\n    return test_failures.build([0, 0.125])\n")
    job = ["run", str(script), "--duration", "3ms", "--device", "reference", "--out", str(out)]
    job += ["--checkpoint-every", "1ms", "--resume"]
    assert main(job) == 2 and "realization 1" in capsys.readouterr().err
    assert main([*job, "--on-failure", "continue"]) == 0
    printed = capsys.readouterr().out
    with sn.Result.load(out) as result:
        assert result.survivors.tolist() == [0] and result.failures[0].message in printed
        assert f"cells: {result.rates('cells')[0].mean():.2f} Hz\n" in printed and "failed  1 of 2" in printed
