"""The generalized Rush-Larsen step and ten Tusscher's cell, against exact answers and CVODES."""

import json
from pathlib import Path

import numpy as np
import pytest
from samples import alone

import spikenet as sn
from spikenet.networks import drug_block
from spikenet.units import cm, ms, uA

BEATS = json.loads((Path(__file__).parent / "peers" / "myokit_cells.json").read_text())
METHOD = "generalized_rush_larsen"
CHAIN = """
da/dt = (back*b - forth*a) / ms : 1
db/dt = (forth*a + 3*c - (back + 7)*b) / ms : 1
dc/dt = (7*b - 3*c) / ms : 1
"""


def time_above(v, level, every):
    """How long the first whole beat stays above the level."""
    ups, downs = (np.flatnonzero(np.diff((v > level).astype(int)) == sign) for sign in (1, -1))
    up, down = (k + (level - v[k]) / (v[k + 1] - v[k]) for k in (ups[0], downs[downs > ups[0]][0]))
    return (down - up) * every


def test_gates_stay_exponential():
    methods = sn.models.NobleLike(method=METHOD).method()
    assert methods == {"v": METHOD, "m": "rush_larsen", "h": "rush_larsen", "n": "rush_larsen"}


def test_a_stiff_buffer_fills_at_the_right_pace_and_a_slow_one_loses_nothing(simulate):
    equations = """
    binding = (k*free*(1000 - bound) - 0.5*bound) / ms : 1/ms
    dbound/dt = binding : 1
    dfree/dt = 1/ms - binding : 1
    """
    net, cells = alone(sn.Neuron(equations, {"k": 1}, method=METHOD), 2, dt=0.01 * ms, k=[0.01, 10])
    sim = simulate(net)
    sim.run(5 * ms)
    free, bound = (sim.get(cells, name)[0] for name in ("free", "bound"))
    assert free[0] + bound[0] == pytest.approx(5, rel=1e-5)
    assert [bound[1], free[1]] == pytest.approx([5, 3.5 / 9950], rel=0.01)  # Its step is 100 time constants.


def test_a_markov_chain_keeps_its_total_however_quick_it_is(fast):
    forth = np.array([2, 1e3, 1e6])
    model = sn.Neuron(CHAIN + "back = forth * (2 + swing*sin(t/ms)) : 1", {"forth": 1, "swing": 1}, method=METHOD)
    net, cells = alone(model, 3, dt=0.01 * ms, forth=forth, a=1)
    sim = fast(net)
    sim.run(1000 * ms)
    sim.set(cells, "swing", 0)
    sim.run(20 * ms)
    states = np.array([sim.get(cells, name)[0] for name in "abc"])
    np.testing.assert_allclose(states.sum(axis=0), 1, atol=2e-5)
    np.testing.assert_allclose(states.T, [np.array([6, 3, 7]) / 16] * 3, atol=1e-4)


def test_a_markov_chain_follows_its_exact_course(reference):
    from scipy.linalg import expm

    net, cells = alone(sn.Neuron(CHAIN, {"forth": 2, "back": 1}, method=METHOD), dt=0.002 * ms, a=1)
    sim = reference(net)
    sim.run(0.4 * ms)
    exact = expm(0.4 * np.array([[-2, 1, 0], [2, -8, 3], [0, 7, -3]]))[:, 0]
    np.testing.assert_allclose([sim.get(cells, name).item() for name in "abc"], exact, atol=1.5e-3)


@pytest.mark.parametrize("dt", [0.02, 0.1])
def test_ten_tusscher_beats_as_its_file_does(fast, dt):
    expected = BEATS["ten_tusscher_model_2006_epi"]
    net, cells = alone(sn.models.TenTusscher2006(), dt=dt * ms)
    net.pulses(cells, "j_ext", amplitude=52 * uA / cm**2, start=10 * ms, width=1 * ms)
    net.record(cells, "v")
    sim = fast(net)
    v = sim.run(1000 * ms).trace(cells, "v").values.ravel()
    assert time_above(v, expected["level"], dt) == pytest.approx(expected["apd90"], rel=2e-3)
    assert sim.get(cells, "k_i").item() == pytest.approx(expected["potassium"][0], abs=1e-3)


def test_ten_tusschers_types_differ_as_in_the_paper(reference):
    epi, mid, endo = (sn.models.TenTusscher2006(x).definition for x in ("epi", "mid", "endo"))
    values = [[each["parameters"][name].magnitude for name in ("g_to", "g_ks")] for each in (epi, mid, endo)]
    assert values == [[0.294, 0.392], [0.294, 0.098], [0.073, 0.392]]
    sim = reference(alone(sn.models.TenTusscher2006("endo"), 2, v=[-67, -28] * sn.units.mV)[0])
    assert [sim.get("cells", "tau_s")[0, 0], sim.get("cells", "s_inf")[0, 1]] == pytest.approx([1008, 0.5])
    with pytest.raises(sn.UnknownNameError, match="Did you mean 'endo'"):
        sn.models.TenTusscher2006("Endo")


def test_a_drug_prolongs_every_model_and_most_those_that_rely_on_its_channel(fast):
    sim = fast(drug_block.build(models=32), len(drug_block.DOSES))
    longer = drug_block.prolongations(sim.run(600 * ms, progress=False))
    assert (np.diff(longer, axis=0) > 1).all()
    reliance = sim.get("cells", "g_kr_unblocked")[0] / sim.get("cells", "g_ks")[0]
    assert np.corrcoef(longer[-1], reliance)[0, 1] > 0.8
