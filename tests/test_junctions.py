import itertools

import numpy as np
import pytest
from samples import alone
from scipy import sparse
from scipy.linalg import expm
from test_cells import VALUES

import spikenet as sn
from spikenet.junctions import CX43, CX43_CX45, CX43EGFP_CX45, FourState, Gate, Ohmic, SixteenState, markov_chain
from spikenet.units import cm, ms, mV, nS, pF, pS, second, uA

PASSIVE = sn.Neuron("dv/dt = i_gap / c_m : mV \n i_gap : pA", {"c_m": 100 * pF}, method="euler")


def sixteen(v0, g_open, g_closed, rectification=None, **options):
    gate = Gate(0.005 / ms, 0.15 / mV, v0 * mV, -1, g_open * pS, g_closed * pS, rectification)
    return SixteenState(1 * nS, gate, gate, **options)


GATED = {
    "cx43": lambda: FourState(1 * nS, CX43),
    "cx43_cx45": lambda: FourState(1 * nS, CX43_CX45),
    "cx43egfp_cx45": lambda: FourState(1 * nS, CX43EGFP_CX45),
    "demo_weak": lambda: sixteen(40, 24, 3),
    "demo_strong": lambda: sixteen(10, 120, 10),
}


def clamped(junction, vj, size=1, dt=0.1 * ms, **values):
    net, one = alone(PASSIVE, size, dt=dt)
    other = net.population("other", size, PASSIVE)
    net.clamp(one, "v", vj, name="command")
    net.clamp(other, "v", 0 * mV)
    return net, net.couple((one, other), sn.OneToOne(), junction, **values)


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("conductances", [[10], [5, 5]])
def test_no_coupling_is_lost(simulate, precision, conductances):
    net, cells = alone(PASSIVE, 2, v=[-60, -40] * mV)
    for g in conductances:
        net.couple(cells, sn.Edges([0], [1]), Ohmic(g * nS), voltage="v", current="i_gap")
    sim = simulate(net, precision=precision)
    assert sim.get(cells, "i_gap").tolist() == [[200, -200]]
    sim.run(5 * ms)
    assert sim.get(cells, "v")[0] == pytest.approx([-53.642, -46.358], abs=5e-4)


def neighbour_pairs(lattice):
    """Found from the geometry alone."""
    places, pairs = lattice.positions.reshape(len(lattice.shape), -1).T, set()
    extent = np.array(lattice.shape) * ([1, np.sqrt(3) / 2] if lattice.hexagonal else 1)
    alive = np.ones(len(places), bool) if lattice.mask is None else lattice.mask.ravel()
    for one, other in itertools.combinations(np.flatnonzero(alive).tolist(), 2):
        gap = abs(places[one] - places[other])
        if np.isclose(np.linalg.norm(np.where(lattice.periodic, np.minimum(gap, extent - gap), gap)), 1):
            pairs.add((one, other))
    return pairs


@pytest.mark.parametrize(
    "lattice",
    [
        sn.Lattice(37),
        sn.Lattice(5, periodic=True),
        sn.Lattice((9, 5), periodic=(False, True), mask=np.arange(45).reshape(9, 5) % 7 > 0),
        sn.Lattice((5, 7), hexagonal=True),
        sn.Lattice((4, 6), hexagonal=True, periodic=True),
        sn.Lattice((3, 4, 5), periodic=True),
        sn.Lattice((4, 1, 3)),
    ],
    ids=repr,
)
def test_a_lattice_joins_nearest_neighbours_with_each_junctions_own_conductance(simulate, lattice):
    pairs, rng = neighbour_pairs(lattice), np.random.default_rng(1)
    v, g = rng.integers(-80, 40, len(lattice)), rng.integers(1, 9, len(pairs))
    net, cells = alone(PASSIVE, len(lattice), v=v * mV)
    coupling = net.couple(cells, lattice, Ohmic(g * nS))
    net.record(cells, "i_gap")
    net.record(coupling, "vj")
    sim = simulate(net)
    edges, result = sim.connections(coupling), sim.run(0.1 * ms)
    assert {tuple(sorted(pair)) for pair in zip(edges.pre.tolist(), edges.post.tolist(), strict=True)} == pairs
    assert edges.weight.tolist() == g.tolist()
    flow = g * (v[edges.pre] - v[edges.post])
    expected = np.bincount(edges.post, flow, len(v)) - np.bincount(edges.pre, flow, len(v))
    assert result.trace(cells, "i_gap").values[0, 0].tolist() == expected.tolist()
    assert result.trace(coupling, "vj").values[0, 0].tolist() == (v[edges.pre] - v[edges.post]).tolist()


def test_conductance_by_axis_or_as_a_map(reference):
    sheet = sn.Lattice((3, 3))
    for g in ([2, 5] * nS, np.stack([np.full((3, 3), 2), np.full((3, 3), 5)]) * nS):
        net, cells = alone(PASSIVE, 9, v=(np.arange(9) == 4) * mV)
        net.couple(cells, sheet, Ohmic(g))
        assert reference(net).get(cells, "i_gap").reshape(3, 3).tolist() == [[0, 2, 0], [5, -14, 5], [0, 2, 0]]


def test_a_lattice_takes_a_byte_a_cell(reference):
    net, cells = alone(PASSIVE, 10_000)
    net.couple(cells, sn.Lattice((100, 100)), Ohmic([2, 5] * nS))
    assert (
        sum(table.nbytes for each in reference(net)._loaded.engine.plan.populations for table in each.tables) < 10_200
    )


@pytest.mark.parametrize(
    ("rule", "count"),
    [
        (sn.AllToAll(), 435),
        (sn.FixedProbability(0.5), pytest.approx(217, abs=35)),
        (sn.FixedTotal(400), 400),
        (sn.FixedOutDegree(3), pytest.approx(85, abs=5)),
    ],
    ids=repr,
)
def test_random_rules_draw_each_pair_once(reference, rule, count):
    net, cells = alone(PASSIVE, 30)
    coupling = net.couple(cells, rule, Ohmic(1 * nS))
    edges = reference(net).connections(coupling)
    assert len({frozenset(pair) for pair in zip(edges.pre, edges.post, strict=True)}) == len(edges) == count
    assert (edges.pre != edges.post).all()


def test_the_order_of_edges_changes_no_bit(reference):
    rng = np.random.default_rng(3)
    pre, post, g = rng.integers(0, 4, 60), rng.integers(4, 9, 60), rng.uniform(0, 3, 60)

    def voltages(order):
        net, cells = alone(PASSIVE, 9, v=sn.Uniform(-80 * mV, 0 * mV))
        coupling = net.couple(cells, sn.Edges(pre[order], post[order]), FourState(g[order] * nS, CX43_CX45))
        sim = reference(net)
        sim.run(1 * ms)
        assert sim.get(coupling, "g_open")[0].tolist() == g[order].tolist()
        return sim.get(cells, "v").tobytes()

    assert voltages(rng.permutation(60)) == voltages(np.arange(60))


def test_no_junctions(simulate):
    net, cells = alone(PASSIVE, 3, v=[1, 2, 3] * mV)
    coupling = net.couple(cells, sn.FixedProbability(0), FourState(1 * nS))
    net.couple(cells, sn.Lattice(3, mask=[1, 0, 1]), Ohmic(1 * nS))
    net.sum(cells, "v", cells, "i_gap", sn.Edges([], []), weight=1 * nS)
    net.record(coupling, "g")
    sim = simulate(net)
    assert sim.run(1 * ms).trace(coupling, "g").values.shape == (1, 10, 0)
    assert (sim.get(cells, "v").tolist(), len(sim.connections(coupling))) == ([[1, 2, 3]], 0)


@pytest.mark.parametrize("name", GATED)
def test_junctions_start_stationary(reference, name):
    table = VALUES["clamp"]
    net, coupling = clamped(GATED[name](), 0 * mV, len(table["vj"]), resting_vj=table["vj"] * mV)
    sim = reference(net, precision="float64")
    np.testing.assert_allclose(sim.get(coupling, "g")[0], table[name]["steady"], rtol=1e-7)
    states = itertools.product("OC", repeat=2 if name.startswith("cx") else 4)
    at_rest = [sim.get(coupling[5], f"p_{''.join(state)}").item() for state in states]
    np.testing.assert_allclose(at_rest, table[name]["p_rest"], rtol=1e-6, atol=1e-15)


@pytest.mark.parametrize("name", GATED)
def test_clamp_tables(fast, name):
    table = VALUES["clamp"]
    net, coupling = clamped(GATED[name](), sn.Sampled([[60, -60], [0, 0]] * mV, every=5 * second), 2)
    net.record(coupling, "g", every=10 * ms)
    g = fast(net).run(10.01 * second, progress=False).trace(coupling, "g").values[0]
    samples = np.array(table["times"]) // 10
    np.testing.assert_allclose(g[samples].T, [table[name]["step_+60"], table[name]["step_-60"]], rtol=1e-3)
    for key in table[name].keys() - {"step_+60", "step_-60", "steady", "p_rest"}:
        np.testing.assert_allclose(g[500 + samples, 0], table[name][key], rtol=1e-3)


@pytest.mark.parametrize("every", [0.1, 0.01])
def test_slow_gating_is_right_in_float32(fast, every):
    net, coupling = clamped(FourState(1 * nS, CX43_CX45, every=every * ms), 0 * mV, dt=0.01 * ms, resting_vj=60 * mV)
    sim = fast(net, schedule="resident")
    sim.run((60 if every == 0.1 else 6) * second, progress=False)
    p = np.array([sim.get(coupling, f"p_{state}").item() for state in ("OO", "OC", "CO", "CC")])
    assert p.sum() == pytest.approx(1, abs=2e-7)
    if every == 0.1:
        assert sim.get(coupling, "g").item() == pytest.approx(0.671981379, abs=2e-6)
    else:
        exact = fast(clamped(FourState(1 * nS, CX43_CX45), 0 * mV, resting_vj=60 * mV)[0], precision="float64")
        exact.run(6 * second)
        assert sim.get(coupling, "g").item() == pytest.approx(exact.get(coupling.name, "g").item(), abs=3e-6)


def test_any_table_is_a_chain_whose_probabilities_stay_in_bounds(simulate):
    rates = {("a", "b"): "exp(vj/(5*mV))/ms", ("b", "a"): "0.3/ms", ("b", "c"): "k", ("c", "a"): "exp(-vj/(5*mV))/ms"}
    chain = markov_chain({"a": "2*nS", "b": "1*nS", "c": "0"}, rates, {"k": 0.2 / ms}, every=0.01 * ms)
    net, coupling = clamped(chain, sn.Sampled([[5, 150], [5, -150]] * mV, every=1 * ms), 2, dt=0.01 * ms)
    for state in "abc":
        net.record(coupling, f"p_{state}")
    result = simulate(net).run(2.01 * ms)
    p = np.array([result.trace(coupling, f"p_{state}").values[0] for state in "abc"])
    assert p.min() >= 0 and p.max() <= 1 and abs(p.sum(axis=0) - 1).max() < 2e-7
    q = np.array([[-np.e, np.e, 0], [0.3, -0.5, 0.2], [1 / np.e, 0, -1 / np.e]])
    np.testing.assert_allclose(p[:, -1, 0], p[:, 0, 0] @ expm(2 * q), atol=2e-3)


def test_rectifying_gates_agree_with_the_fixed_point(reference):
    net, coupling = clamped(sixteen(40, 24, 3, rectification=300 * mV), 60 * mV)
    voltages, rest = np.zeros(4), np.array([3.0, 24, 24, 24])
    for _ in range(50):
        g = rest * np.exp(voltages / 300)
        voltages = np.array([1, 1, -1, -1]) * 60 / g / (1 / g).sum()
    assert reference(net).get(coupling, "g_in_COOO").item() == pytest.approx(4 / 24 / (1 / g).sum(), rel=1e-5)


def test_a_users_own_junction_with_state(simulate):
    junction = sn.Junction(
        "dx/dt = (1/(1 + exp((abs(vj) - 30*mV)/(5*mV))) - x)/(2*ms) : 1 \n g = g_max*x : nS", {"g_max": 3 * nS}
    )
    net, coupling = clamped(junction, 40 * mV)
    sim = simulate(net)
    sim.run(3 * ms)
    start, end = 1 / (1 + np.exp([-6, 2]))
    assert sim.get("other", "i_gap").item() == pytest.approx(120 * (end + (start - end) * np.exp(-1.5)), rel=1e-5)
    sim.set(coupling, "x", 0.5)
    sim.set(coupling, "g_max", 1 * nS)
    sim.set("command", "value", 10 * mV)
    assert sim.get("other", "i_gap").item() == 5


@pytest.mark.parametrize("paced", [0, 1])
def test_delays_through_a_gated_junction(fast, paced):
    expected = VALUES[f"pair_40nS_pace_cell{paced}"]
    net, cells = alone(sn.models.NobleLike(), 2, dt=0.025 * ms)
    coupling = net.couple(cells, sn.Edges([0], [1]), FourState(40 * nS, CX43_CX45))
    net.pulses(cells[paced], "j_ext", amplitude=500 * uA / cm**2, start=10 * ms, width=2 * ms, period=500 * ms)
    net.record(cells, "v")
    sim = fast(net)
    times = sn.tissue.activation_times(sim.run(5 * second, progress=False).trace(cells, "v"))[0]
    np.testing.assert_allclose(times[:, 1 - paced] - times[:, paced], expected["delays"], rtol=0.005)
    assert sim.get(coupling, "g").item() / 40 == pytest.approx(expected["gj_over_g_open_end"], rel=0.002)


def test_a_dt_too_large_for_the_coupling_is_refused_with_one_that_works(reference):
    def sheet(dt):
        net, cells = alone(PASSIVE, 25, dt=dt * ms)
        net.couple(cells, sn.Lattice((5, 5)), Ohmic([300, 60] * nS), name="junctions")
        return net

    with pytest.raises(
        sn.InputError, match=r"dt = 0\.2 ms is too large .* 'cells', cell 6; a dt that works is 0\.05 ms"
    ):
        reference(sheet(0.2))
    reference(sheet(0.05))
    sim = reference(sheet(0.138))  # Whoever names a method may go to the edge of stability.
    for part, name, value in [("junctions", "g", 400 * nS), ("cells", "c_m", 50 * pF)]:
        with pytest.raises(sn.InputError, match="too large"):
            sim.set(part, name, value)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda net, c: net.couple(c, sn.AllToAll(), Ohmic(1)), "'g' of Ohmic needs a unit like nS"),
        (lambda net, c: net.couple(c, sn.AllToAll(), 1 * nS), "needs a Junction"),
        (lambda net, c: net.couple(c, sn.AllToAll(), Ohmic(-1 * nS)), "must not be negative"),
        (lambda net, c: net.couple(c, sn.AllToAll(), Ohmic(1 * nS), current="igap"), "Did you mean 'i_gap'"),
        (lambda net, c: net.couple(c, sn.AllToAll(), Ohmic(1 * nS), current="v"), "changes by other means"),
        (lambda net, c: net.couple(c, sn.Lattice((2, 3)), Ohmic(1 * nS)), "6 places, but there are 4 cells"),
        (lambda net, c: net.couple(c, sn.Lattice((2, 2)), Ohmic([1, 2, 3] * nS)), "4 values, but has shape"),
        (lambda net, c: net.couple(c, sn.Edges([1], [1]), Ohmic(1 * nS)), "joins cell 1 to itself"),
        (lambda net, c: net.couple(c, sparse.csr_array(1 - np.eye(4)), Ohmic(1 * nS)), "triu"),
        (lambda net, c: sn.Junction("dx/dt = -x/ms : 1"), "must define its conductance"),
        (lambda net, c: sn.Junction("g = vj : mV"), "needs a unit like nS"),
        (lambda net, c: net.couple(c, sn.AllToAll(), sn.Junction("dg/dt = -g*g/nS/ms : nS")), "give it a start value"),
        (lambda net, c: markov_chain({"a": "0", "b": "0"}, {("a", "c"): "1/ms"}), "unknown state 'c'"),
        (lambda net, c: sn.Lattice((4, 5), hexagonal=True, periodic=True), "even number of rows"),
        (lambda net, c: sn.Lattice((4, 5))[2:9], "reaches past a side of 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes(mistake, message):
    net, cells = alone(PASSIVE, 4)
    with pytest.raises(sn.InputError, match=message):
        mistake(net, cells)
    assert not net.couplings
