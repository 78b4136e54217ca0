"""Files that spikenet 0.1.0 wrote hold the same network and state today, and go on as they did then."""

from dataclasses import replace
from pathlib import Path
from shutil import copytree
from unittest.mock import Mock

import numpy as np
import pytest
from stored_samples import RUN_ON, assert_close, held_by, recorded_in

import spikenet as sn
from spikenet.cli import main
from spikenet.io.schema.network import fingerprint, network_record
from spikenet.units import ms

STORED = Path(__file__).parent / "stored"
SAMPLES = ["wiring", "cells", "own_models", "tissue", "plasticity", "bounds", "unstarted", "branches", "unfinished"]


def loaded(sample, **options):
    with pytest.warns(sn.NumericsWarning, match="numerics version 1, and goes on from the same network and state"):
        return sn.Simulation.load(STORED / f"{sample}-checkpoint-2.h5", **{"device": "reference"} | options)


def stored_values(sample, kind):
    with np.load(STORED / f"{sample}-values-2.npz") as file:
        return {key.removeprefix(kind): file[key] for key in file if key.startswith(kind)}


@pytest.mark.filterwarnings("ignore::spikenet.NumericsWarning")  # A division that has not run since is still old.
@pytest.mark.parametrize("sample", SAMPLES)
def test_an_old_checkpoint_goes_on_as_it_did_and_is_saved_whole(sample, tmp_path):
    sim = loaded(sample)
    if sample != "plasticity":  # Its own test reads one realization at a time, which is much quicker.
        assert_close(held_by(sim), stored_values(sample, "held/"), 1e-6)
    sim.save(tmp_path / "again.h5")
    result = sim.run(RUN_ON)
    assert_close(recorded_in(result), stored_values(sample, "recorded/"), 1e-5)
    again = sn.Simulation.load(tmp_path / "again.h5", device="reference")
    assert fingerprint(again.network) == fingerprint(sim.network)
    assert again.run(RUN_ON).digest() == result.digest()


@pytest.mark.parametrize("number", [0, 1])
def test_old_plastic_synapses_hold_what_they_did(number):
    stored = stored_values("plasticity", "held/")
    own = {key: x for key, x in stored.items() if "edges in" not in key or key.endswith(f"edges in {number}")}
    own |= {key: x[[number]] for key, x in own.items() if key != "t" and "edges in" not in key}
    assert_close(held_by(loaded("plasticity", realizations=[number])), own, 1e-6)


def test_an_old_checkpoint_goes_on_as_it_did_on_every_back_end(simulate):
    result = loaded("branches", **simulate.keywords).run(RUN_ON)
    assert_close(recorded_in(result), stored_values("branches", "recorded/"), 1e-5)


@pytest.mark.parametrize("sample", SAMPLES)
def test_an_old_result_holds_what_it_did(sample):
    result = sn.Result.load(STORED / f"{sample}-result-2.h5")
    assert_close(recorded_in(result), stored_values(sample, "recorded/"), 0)
    assert result.digest() == stored_values(sample, "digest")[""]


def test_the_old_meaning_is_written_out():
    def models(sample):
        records = network_record(loaded(sample).network)["populations"]
        return {each["name"]: each["model"] for each in records if "model" in each}

    own, built_in = models("own_models"), models("cells")
    methods = {name: model["method"]["values"] for name, model in (own | built_in).items()}
    assert methods["exact"] == {"v": "exact", "u": "exact"}
    assert methods["exponential_euler"] == {"v": "exponential_euler"}
    assert methods["LIFConductance"] == {"v": "euler", "g_e": "euler", "g_i": "euler"}
    assert methods["NobleLike"] == {"v": "euler", "m": "rush_larsen", "h": "rush_larsen", "n": "rush_larsen"}
    assert methods["observed"] == {"v": "euler", "m": "euler", "h": "euler", "n": "rush_larsen", "q": "euler"}
    assert {own[name]["spikes"] for name in ("crossing", "refractory", "random", "constant")} == {"on_crossing"}
    assert own["updated"]["spikes"] == "while_true" and built_in["HodgkinHuxley"]["max_step"] is None


def test_an_old_checkpoint_keeps_its_edges_at_the_cut_off_even_when_it_starts_over():
    sim = loaded("wiring")
    sim.run(0.1 * ms)
    sim.reset()
    assert sim.count("cut-off") == sim.count("cut-off in text") == 120  # of the 144 that lie within it


def test_an_old_result_is_joined_only_to_a_run_of_its_own_models():
    old, sim = sn.Result.load(STORED / "branches-result-2.h5"), loaded("branches")
    sim.run(RUN_ON)
    later = sim.run(1 * ms)
    assert sn.Result.concatenate(old, later).stop == later.stop
    models = {"cells": later.catalog.equations["cells"] | {"threshold": "v > 0*mV"}}
    other = replace(later, catalog=replace(later.catalog, equations=models))
    with pytest.raises(sn.InputError, match="different networks"):
        sn.Result.concatenate(old, other)


@pytest.fixture
def old_job(tmp_path, capsys):
    copytree(STORED / "job-2.h5.unfinished", tmp_path / "job.h5.unfinished")
    words = ["run", str(STORED.parent / "stored_job.py"), "--out", str(tmp_path / "job.h5"), "--resume"]
    words += ["--device", "reference", "--duration", "3ms", "--checkpoint-every", "1ms"]
    return lambda *more: (main([*words, *more]), capsys.readouterr().err)


@pytest.mark.filterwarnings("ignore::spikenet.NumericsWarning")
def test_an_old_job_goes_on_as_it_did_even_if_it_is_stopped_again(old_job, tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("spikenet.cli.batch.save_results", Mock(side_effect=KeyboardInterrupt))
        assert old_job()[0] == 130
    assert old_job()[0] == 0 and [each.name for each in tmp_path.iterdir()] == ["job.h5"]
    found, expected = (recorded_in(sn.Result.load(x)) for x in (tmp_path / "job.h5", STORED / "job-result-2.h5"))
    assert_close(found, expected, 1e-5)


@pytest.mark.filterwarnings("ignore::spikenet.NumericsWarning")
@pytest.mark.parametrize(
    "more", ["--set drive=6nA", "--set seen=u", "--set spikes=2", "--set rate=mV/second", "--realizations 2"]
)
def test_an_old_job_does_not_go_on_as_another(old_job, more):
    status, errors = old_job(*more.split())
    assert status == 2 and "started with another" in errors and more.split()[0] in errors
