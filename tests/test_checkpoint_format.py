"""A checkpoint gives back the network and state that were running, or an error."""

import json
import re
from unittest.mock import patch

import h5py
import numpy as np
import pytest
from samples import COUNTER, alone, changed_on_the_way, coupled, mixed, plastic, state_of

import spikenet as sn
from spikenet.io.hdf5.container import read_packed, write_packed
from spikenet.io.schema.network import fingerprint, network_record
from spikenet.io.schema.packing import pack, unpack
from spikenet.networks import coba
from spikenet.plan.recipes import WiringRecipe
from spikenet.units import Hz, ms, mV, nS, pA, second, um

SPIKING = sn.Neuron("n : 1", threshold="rand() < 0.3", reset="n += 0")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checkpoint.h5"


def load(path, *chosen, **options):
    return sn.Simulation.load(path, *chosen, device="reference", **options)


def stored(path, name):
    with h5py.File(path) as file:
        return unpack(read_packed(file[name]))


def rewrite(path, name, change):
    """With good checksums."""
    change(record := stored(path, name))
    with h5py.File(path, "r+") as file:
        del file[name]
        write_packed(file.create_group(name), pack(record))


@pytest.mark.parametrize("make", [mixed, coupled, plastic])
def test_the_schema_names_no_class_or_call(make):
    document = pack(network_record(make())).document
    classes = [name for name in sn.__all__ if name[0].isupper()]
    assert not set(re.findall(r"\w+", document)) & {*classes, "connect", "couple", "record_spikes", "s1_s2"}


def test_defaults_are_written_out():
    record = network_record(alone(sn.Neuron("dv/dt = -v/ms : mV", threshold="v > 1*mV"))[0])
    (cells,) = json.loads(pack(record).document)["populations"]
    assert cells["model"]["method"]["values"] == {"v": "exact"} and cells["model"]["spikes"] == "on_crossing"
    assert cells["values"] == {"v": {"kind": "numbers", "values": 0, "unit": "millivolt"}}


def test_values_keep_their_bits_and_units_whatever_their_names(reference, path):
    parameters = {
        "kind": [0.1 * second, 7 * ms],
        "values": sn.PerRealization([0.0003, 0.007] * second),
        "name": sn.Sampled([0.3, 0.7] * Hz, every=0.2 * ms),
        "size": (1, True),
    }
    net, cells = alone(sn.Neuron("n : 1", parameters, threshold="n > 1"), 2)
    net.population("$array", 1, sn.Neuron("darray/dt = 1/ms : 1"))
    synapse = sn.Synapse(parameters={"delay": 1 * second, "shared": 2}, on_pre="output += w*shared*delay/second")
    net.connect(cells, cells, "n", sn.AllToAll(), weight=1, synapse=synapse, name="synapses")
    sim = reference(net, 2)
    sim.save(path)
    resumed = load(path)
    resumed.reset()
    assert state_of(resumed) == state_of(sim) and resumed.get(cells.name, "kind").tolist() == [[0.1, 0.007]] * 2
    assert resumed.get("synapses", "delay").max() == 0 and fingerprint(resumed.network) == fingerprint(net)


def test_every_choice_of_a_model_is_kept(simulate, path):
    net = sn.Network()
    model = sn.Neuron(
        "dv/dt = (drive - v)/ms : mV \n do2/dt = -o2*o2/ms : 1",
        {"drive": sn.Uniform(20 * mV, 40 * mV)},
        threshold="v > 10*mV",
        reset="v = 0*mV; o2 += 1",
        spikes="on_crossing",
        method={"o2": "rk4"},
        max_step=0.05 * ms,
        ranges={"drive": (0 * mV, None)},
    )
    cells = net.population("cells", 5, model)
    unbounded = sn.Synapse(on_post="w += o2_post*mV", reads="before_reset")
    net.record(net.connect(cells, cells, "v", sn.AllToAll(), weight=0.1 * mV, synapse=unbounded), "w")
    sim = simulate(net)
    sim.run(0.8 * ms)
    sim.save(path)
    resumed = load(path)
    assert resumed.run(2 * ms).digest() == sim.run(2 * ms).digest() and state_of(resumed) == state_of(sim)
    with pytest.raises(sn.InputError, match="must not be below 0"):
        resumed.set("cells", "drive", -1 * mV)


def test_the_fingerprint_tells_networks_apart():
    def made(p=0.1, weight=1.0, tau=10.0, first=0, method=None):
        net, cells = alone(sn.models.LIFExp(tau_m=tau * ms, method=method), 4)
        net.connect(cells[[first, 3, 2]], cells, "i_e", sn.FixedProbability(p), weight=weight * pA, name="a")
        return fingerprint(net)

    others = {made(p=0.2), made(weight=np.nextafter(1, 2)), made(tau=11), made(first=1), made(method="euler")}
    assert made() == made(weight=1, method="exact") and len(others | {made()}) == 6


@pytest.mark.parametrize(("weight", "fingerprints"), [("d/um", 2), ("rand()", 1)])
def test_positions_count_where_they_are_read(weight, fingerprints):
    def made(side):
        net, cells = alone(SPIKING, 4)
        net.place(cells, box=[side] * um)
        net.connect(cells, cells, "n", sn.AllToAll(), weight=weight)
        return fingerprint(net)

    assert len({made(1), made(2)}) == fingerprints


def test_cells_that_were_placed_during_a_simulation_are_still_the_same_network(reference, path):
    net, cells = alone(SPIKING, 4)
    sim = reference(net)
    first = sim.run(1 * ms)
    net.place(cells, box=[9] * um)
    sim.save(path)
    resumed = load(path)
    assert sn.Result.concatenate(first, resumed.run(1 * ms)).stop == 2
    assert (resumed.positions("cells") == sim.positions(cells)).all()


@pytest.mark.parametrize("stride", [2, -1])
def test_a_strided_slice_of_one_neuron_is_still_the_same_network(reference, path, stride):
    net = sn.Network()
    net.record(net.population("cell", 1, sn.Neuron("x : 1"))[::stride], "x")
    sim = reference(net)
    first = sim.run(1 * ms)
    sim.save(path)
    later = sn.Simulation.load(path, device="reference").run(1 * ms)
    assert sn.Result.concatenate(first, later).digest() == reference(net).run(2 * ms).digest()


def test_what_is_left_of_a_step_is_kept(reference, path):
    sim = reference(alone(COUNTER)[0], 2)
    sim.run(0.25 * ms)
    sim.save(path)
    for resumed in (load(path), load(path, [1]), load(path, 3, branch_from=0)):
        assert resumed.run(0.25 * ms).stop == 0.5


def test_a_flipped_bit_is_noticed_or_harmless(reference, path, tmp_path):
    net, cells = alone(sn.models.LIFExp(), 3, i_ext=20 * pA, v=sn.Uniform(-65 * mV, -50 * mV))
    net.connect(cells, cells, "i_e", sn.Edges([0, 1], [1, 2]), weight=[5, 6] * pA)
    sim = reference(net, seed=123456789)
    sim.run(0.2 * ms)
    sim.save(path)
    whole, rng, noticed = path.read_bytes(), np.random.default_rng(0), 0
    texts = [found.start() for found in re.finditer(rb"20\.0|123456789|float32", whole)]
    for place in [*texts, *rng.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 300)]:
        damaged = bytearray(whole)
        damaged[place] ^= 1 << int(rng.integers(8))
        (copy := tmp_path / f"{place}.h5").write_bytes(damaged)
        try:
            resumed = load(copy)
        except sn.FileError:
            noticed += 1
            continue
        assert (fingerprint(resumed.network), resumed.seed, resumed.t) == (fingerprint(net), sim.seed, sim.t)
        assert state_of(resumed) == state_of(sim)
    assert noticed > 250 and len(texts) > 3


def test_each_part_that_draws_has_a_hash_that_follows_the_seed_alone(reference, path):
    net, cells = alone(SPIKING, 30, n="rand()")
    other = net.population("placed", 30, sn.Neuron("dv/dt = i_gap/pF : mV \n i_gap : pA"))
    net.population("plain", 2, COUNTER)
    net.place(other, box=[90, 90] * um)
    net.connect(cells, cells, "n", sn.FixedTotal(50), weight=1, name="wiring")
    net.connect(cells, cells, "n", sn.OneToOne(), weight=sn.Normal(0, 1), name="weights")
    net.connect(cells, cells, "n", sn.AllToAll(), weight=1, delay="rand()*ms", name="delays")
    net.connect(cells, cells, "n", sn.OneToOne(), weight=1, name="given")
    net.connect(cells, cells, "n", sn.OneToOne(), weight=1, name="set")
    net.connect(cells, cells, "n", sn.OneToOne(), weight=1, synapse=sn.synapses.TsodyksMarkram(), U="rand()", name="U")
    net.couple(other, sn.ByDistance(0.5, 30 * um), sn.junctions.Ohmic(0.001 * nS), name="junctions")
    net.poisson_input(cells, "n", rate=sn.Uniform(0 * Hz, 9 * Hz), weight=1, name="input")

    def hashes(**options):
        sim = reference(net, 3, **options)
        sim.set("set", "weight", sn.Uniform(0, 1))
        sim.save(path)
        return {each["part"]: each["sha256"] for each in stored(path, "run")["draws"]}

    first, reseeded = hashes(), hashes(seed=1)
    assert first.keys() == {"cells", "placed", "wiring", "weights", "delays", "set", "U", "junctions", "input"}
    assert hashes(division_size=1, precision="float64") == first and not first.items() & reseeded.items()


@pytest.mark.parametrize(
    ("changed", "part"),
    [
        ("spikenet.algebra.random.below", "a->b.x_e"),
        ("spikenet.algebra.random.uniform", "a"),
        ("spikenet.lowering.wiring.rules.log", r"a\[0:60\]->a.v"),
    ],
)
def test_a_release_that_draws_otherwise_refuses_the_checkpoint(reference, path, changed, part):
    reference(mixed()).save(path)
    module, _, name = changed.rpartition(".")
    old = getattr(__import__(module, fromlist=[name]), name)
    new = {"below": lambda n, a, b: old(n, b, a), "uniform": lambda a, b, t: old(b, a, t), "log": lambda x: old(1 - x)}
    with patch(changed, new[name]), pytest.raises(sn.FileError, match=f"draws '{part}' differently"):
        load(path)


def test_saving_and_loading_leave_a_large_network_to_the_device(fast, path):
    sim, drawn, walk = fast(coba.build(20_000, 200)), [], WiringRecipe.draw_rows

    def counted(*arguments):
        drawn.append(len((found := walk(*arguments))[0]))
        return found

    with patch.object(WiringRecipe, "draw_rows", counted):
        sim.save(path)
        resumed = sn.Simulation.load(path, **fast.keywords)
    assert 0 < sum(drawn) < 20_000 and sum(map(resumed.count, resumed.network.projections)) > 3_900_000


def first_state(run):
    return run["divisions"][0]["state"][0]["values"]


@pytest.fixture(scope="module")
def running():
    return changed_on_the_way(sn.Simulation(mixed(), 2, device="reference"))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("run", lambda run: first_state(run).pop("v"), "lacks 'v' among the state of 'a'"),
        ("run", lambda run: first_state(run).pop("steps held"), "lacks 'steps held'"),
        ("run", lambda run: first_state(run).pop("theta carry"), "lacks 'theta carry'"),
        ("run", lambda run: first_state(run).update(u=np.zeros((2, 75))), "holds 'u' among the state of 'a'"),
        ("run", lambda run: first_state(run).update(v=np.zeros((2, 1))), r"'v' of 'a' has shape \(2, 1\)"),
        ("run", lambda run: run["divisions"][0]["state"].pop(), "lacks 'noise' among the populations"),
        ("run", lambda run: run["divisions"][0].update(state=None), "lacks its state"),
        ("run", lambda run: run["divisions"][0]["on_the_way"].pop(), "lacks .* among the inputs on their way"),
        ("run", lambda run: run["divisions"][0]["sources"].pop(), "lacks 'given'"),
        ("run", lambda run: run["divisions"][0]["set_values"][0].update(name="x"), "holds .'a', 'x'. among"),
        ("run", lambda run: run["divisions"][0].pop("set_weights"), "'set_weights' is missing"),
        ("run", lambda run: run.update(later=1), "'later' is unknown"),
        ("network", lambda net: net["populations"][0]["model"].pop("method"), "'method' is missing"),
        ("network", lambda net: net["populations"][0]["values"].pop("theta"), "'theta' is missing"),
        ("network", lambda net: net["projections"][0]["wiring"].update(kind="os.system"), "unknown kind of wiring"),
        ("network", lambda net: net["projections"][0]["wiring"].update(p=2), "refuses: p of FixedProbability"),
    ],
)
def test_what_is_unknown_or_missing_is_an_error(running, path, name, change, message):
    running.save(path)
    rewrite(path, name, change)
    with pytest.raises(sn.FileError, match=message):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda division: division["state"][0]["values"].pop("v"), "lacks 'v of a' among the state of realization 1"),
        (lambda division: division["state"][0]["values"].update(u=np.zeros((1, 75))), "holds 'u of a'"),
        (lambda division: division["on_the_way"].pop(), "lacks 'input to"),
        (lambda division: division["sources"].pop(), "lacks 'spikes of given'"),
    ],
)
def test_a_division_that_waits_is_checked_at_once(reference, path, change, message):
    sim = reference(mixed(), 2, division_size=1)
    sim.run(0.2 * ms)
    sim.save(path)
    rewrite(path, "run", lambda run: change(run["divisions"][1]))
    with pytest.raises(sn.FileError, match=message):
        load(path)


def test_spikes_that_plastic_synapses_have_yet_to_see_cannot_be_missing(reference, path):
    reference(plastic(record=False), 2).save(path)
    rewrite(path, "run", lambda run: run["divisions"][0]["recent"].pop())
    with pytest.raises(sn.FileError, match="among the recent spikes"):
        load(path)


def test_a_realization_that_needs_no_carry_goes_on_without_the_others(simulate, path):
    net, cells = alone(sn.Neuron("dv/dt = (9*mV - v)/tau : mV", {"tau": sn.PerRealization([2, 9000] * ms)}))
    sim = simulate(net, 2)
    sim.run(1 * ms)
    sim.save(path)
    assert "v carry" in first_state(stored(path, "run"))
    quick = sn.Simulation.load(path, [0], **simulate.keywords)
    for each in (sim, quick):
        each.run(1 * ms)
    assert quick.get("cells", "v") == sim.get(cells, "v")[0]


def test_under_other_numerics_a_new_carry_starts_at_zero_but_no_variable_does(running, path):
    def age(run):
        run["divisions"][0]["numerics_version"] = 1
        first_state(run).pop("theta carry")

    running.save(path)
    rewrite(path, "run", age)
    with pytest.warns(sn.NumericsWarning, match="numerics version 1"):
        assert state_of(load(path)) == state_of(running)
    rewrite(path, "run", lambda run: first_state(run).pop("theta"))
    with pytest.warns(sn.NumericsWarning), pytest.raises(sn.FileError, match="lacks 'theta'"):
        load(path)
