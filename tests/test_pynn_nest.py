"""PyNN scripts against what they give on NEST's back end. peers/pynn_nest.py has its side."""

from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pyNN")
sim, pynn_scripts = import_module("spikenet.pynn"), import_module("pynn_scripts")

NEST = dict(np.load(Path(__file__).parent / "peers" / "pynn_nest.npz"))
#: NEST integrates these with an adaptive step. For the first kind that is all; the second also has a steep upswing.
CONDUCTANCES, STEEP = ("IF_cond", "IF_facets", "GIF", "EIF_cond_alpha"), ("EIF_cond_exp", "HH", "AdExp")


@pytest.mark.parametrize("script", pynn_scripts.SCRIPTS, ids=lambda script: script.__name__)
def test_a_script_gives_what_it_gives_on_nest(script, monkeypatch):
    monkeypatch.setattr(sim, "setup", partial(sim.setup, device="reference", progress=False))
    found, prefix = script(sim), f"{script.__name__}: "
    assert {prefix + name for name in found} == {name for name in NEST if name.startswith(prefix)}
    for name, ours in found.items():
        theirs = NEST[prefix + name]
        assert ours.shape == theirs.shape and ours.size, name
        error = abs(ours - theirs)
        if name.startswith(STEEP) and name.endswith(" v"):
            assert np.median(error) < 0.1, name
        elif name.startswith(STEEP) and "syn" not in name:
            assert error.max() < (0.101 if "spikes" in name else 1e-3), name
        else:
            assert error.max() < (5e-3 if name.startswith(CONDUCTANCES) and name.endswith(" v") else 1e-8), name
