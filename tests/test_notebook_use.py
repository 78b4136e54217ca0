"""Objects show themselves, and running a cell twice is harmless."""

import gc
import sys
import weakref
from html import escape

import numpy as np
import pytest
from samples import coupled, mixed, plastic, swept

import spikenet as sn
from spikenet.units import Hz, ms

START = (
    "start",
    """
import spikenet as sn
from spikenet.units import *
net = sn.Network()
""",
)
CELLS = (
    "cells",
    """
cells = net.population("cells", 30, sn.models.LIFExp(), i_ext=900*pA, v=sn.Uniform(-65*mV, -50*mV))
net.place(cells, box=[1, 1]*mm)
""",
)
WIRING = """
exc = net.connect(cells, cells, "i_e", sn.FixedProbability(0.3), weight={}*pA)
net.poisson_input(cells, "i_e", rate=900*Hz, weight=9*pA)
net.record_spikes(cells)
"""


def wiring(weight):
    return "wiring", WIRING.format(weight)


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython takes it over.
    shells = pytest.importorskip("IPython.core.interactiveshell").InteractiveShell
    config = pytest.importorskip("traitlets.config").Config({"HistoryManager": {"enabled": False}})
    yield shells.instance(config=config)
    shells.instance().reset()
    shells.clear_instance()


def run(shell, *cells):
    """Each is its text, or an id and its text."""
    for cell in cells:
        identity, text = (None, cell) if isinstance(cell, str) else cell
        shell.run_cell(text, cell_id=identity).raise_error()
    return shell.user_ns["net"]


def digest(net):
    return sn.Simulation(net, device="reference").run(9 * ms).digest()


def test_a_cell_that_is_run_again_replaces_what_it_declared(shell, tmp_path):
    expected = digest(run(shell, START, CELLS, wiring(70)))
    assert digest(run(shell, START, CELLS, CELLS, wiring(70), wiring(70))) == expected
    net = run(shell, START, CELLS, wiring(5), "net.record_spikes(cells)")
    earlier, before = sn.Simulation(net, device="reference"), digest(net)
    assert digest(run(shell, wiring(70))) == expected != before
    assert earlier.run(9 * ms).digest() == before
    sn.Simulation(net, device="reference").save(tmp_path / "a.h5")
    assert sn.Simulation.load(tmp_path / "a.h5", device="reference").run(9 * ms).digest() == expected


def test_a_cell_that_reuses_wiring_must_follow_the_one_that_made_it(shell):
    reusing = ("reusing", 'net.connect(cells, cells, "i_i", exc, weight=-90*pA)')
    expected = digest(run(shell, START, CELLS, wiring(70), reusing))
    with pytest.raises(sn.InputError, match=r"until the cell that calls connect\(\) has run"):
        digest(run(shell, wiring(70)))
    assert digest(run(shell, reusing, reusing)) == expected


def test_cells_that_build_on_it_must_follow(shell):
    expected = digest(run(shell, START, CELLS, wiring(70)))
    with pytest.raises(sn.InputError, match=r"until the cell that calls connect\(\) has run"):
        digest(run(shell, CELLS))
    assert digest(run(shell, wiring(70))) == expected


def test_equal_calls_in_one_cell_or_in_two_still_add_up(shell):
    net = run(shell, START, CELLS, ("a", WIRING.format(1) * 2), ("b", WIRING.format(1)))
    assert list(net.projections) == ["cells->cells.i_e", "cells->cells.i_e#2", "cells->cells.i_e#3"]


def test_a_simulation_that_is_replaced_frees_its_device_at_once(fast):
    gc.collect()
    gc.disable()
    try:
        sim = fast(plastic(), 2)
        result, buffers = sim.run(2 * ms), weakref.ref(sim._loaded.engine.buffers)
        sim.set("pairs", "weight", sim.get("pairs", "weight", units=True))
        sim._repr_html_()
        del sim
        assert buffers() is None
        assert len(result.steps) == 20
    finally:
        gc.enable()


@pytest.mark.parametrize("make", [mixed, coupled, plastic, swept])
def test_everything_shows_its_parts(reference, make):
    sim = reference(net := make(), 2)
    for name in (*net.populations, *net.couplings):
        assert escape(name) in net._repr_html_()
    assert "2 ms" in sim.run(2 * ms)._repr_html_()
    assert "Simulation at 2.0 ms" in sim._repr_html_()
    sim.close()
    assert "closed" in sim._repr_html_()


def test_models_show_their_equations_and_values():
    assert "v &gt;= v_th" in sn.models.LIFExp()._repr_html_()
    assert "tau_m = 10 ms" in sn.models.LIFExp()._repr_html_()
    assert "output += w * u * x" in sn.synapses.TsodyksMarkram()._repr_html_()
    assert "g = 1 nS" in sn.junctions.Ohmic(1 * sn.units.nS)._repr_html_()


def test_names_stay_text_and_long_lists_are_cut(reference):
    net = sn.Network()
    for k in range(30):
        net.record_spikes(net.poisson_source(f"<script>{k}", 1, np.float64(1000) * Hz))
    sim = reference(net)
    for html in (net._repr_html_(), sim._repr_html_(), sim.run(1 * ms)._repr_html_()):
        assert "<script>" not in html
        assert "&lt;script&gt;19" in html
        assert "and 10 more" in html


def connecting(weight, variable="i_e"):
    return f'net.connect(cells, cells, "{variable}", sn.FixedProbability(0.3), weight={weight}*pA, delay={weight}*ms)'


def test_numbered_names_are_those_of_a_fresh_run_and_of_a_checkpoint(shell, tmp_path):
    first, second, third = ("a", connecting(1)), ("b", connecting(2, "i_i")), ("c", connecting(3))
    expected = digest(run(shell, START, CELLS, "net.record(cells, 'v')", first, second, third))
    net = run(shell, START, CELLS, "net.record(cells, 'v')", first, ("b", connecting(2)), third, second)
    with pytest.raises(sn.InputError, match="lacks parts"):
        digest(net)
    sn.Simulation(run(shell, third), device="reference").save(tmp_path / "a.h5")
    assert sn.Simulation.load(tmp_path / "a.h5", device="reference").run(9 * ms).digest() == digest(net) == expected
    assert len(run(shell, first, third).frozen().projections) == 3


DRIVE = 'net.poisson_input(cells, "i_e", rate=900*Hz, weight=9*pA)'
PROJECTION, INPUT = "cells->cells.i_e", "poisson->cells.i_e"


def said(capsys):
    """What spikenet has printed since the last call, which is never more than a line."""
    lines = [each for each in capsys.readouterr().out.splitlines() if each.startswith("spikenet: ")]
    assert len(lines) <= 1
    return "".join(lines)


def test_without_ids_cells_mean_what_a_script_does(shell, capsys):
    texts = [START[1], CELLS[1], DRIVE, DRIVE, "net.record_spikes(cells)"]
    exec("\n".join(texts), script := {})
    net = run(shell, *texts)
    assert (len(net.inputs), digest(net), said(capsys)) == (2, digest(script["net"]), "")
    with pytest.raises(sn.InputError, match="already has something named 'cells'"):
        run(shell, CELLS[1])


def test_a_real_kernel_goes_by_the_ids_that_it_is_sent():
    manager, client = pytest.importorskip("jupyter_client.manager").start_new_kernel()

    def printed(text, **metadata):
        request = client.session.msg("execute_request", {"code": text, "silent": False}, metadata=metadata)
        client.shell_channel.send(request)
        output = ""
        while True:
            message = client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
                if message["content"].get("execution_state") == "idle":
                    return output
                output += message["content"].get("text", "")

    try:
        count = DRIVE + "\nprint(len(net.inputs))"
        printed(START[1] + CELLS[1])
        assert [printed(count), printed(count), printed(count, cellId="a")] == ["1\n", "2\n", "3\n"]
        assert printed(count, cellId="a") == f"3\nspikenet: this cell was run again, and replaced '{INPUT}#3'.\n"
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.parametrize(
    ("again", "says"),
    [
        (connecting(1) + " )", ""),
        ("1/0\n" + connecting(2), ""),
        (connecting(2).replace("pA", "mV"), ""),
        ("%%capture\n1/0\n" + connecting(2), ""),
        (f"if not net.projections: {connecting(2)}", "kept"),
        (f"if not net.projections: {connecting(2)}\nnet.record_spikes(cells)", "kept"),
        (f"{DRIVE}\nif not net.projections: {connecting(2)}", "kept"),
        ("# " + connecting(1), "kept"),
    ],
    ids=["syntax", "error first", "refused call", "captured", "guard", "guard first", "guard last", "comment"],
)
def test_a_rerun_that_does_not_connect_leaves_the_projection(shell, capsys, again, says):
    net = run(shell, START, CELLS, ("a", connecting(1)))
    before = dict(net.projections)
    shell.run_cell(again, cell_id="a")
    assert net.frozen().projections == before != {}
    assert f"kept '{PROJECTION}'" in said(capsys) if says else not said(capsys)
    assert len(run(shell, ("a", connecting(3))).projections) == 1


def test_guarded_names_stay_when_the_cell_gets_another(shell, capsys):
    def guarded(*names):
        return "a", "\n".join(f'if "{x}" not in net.projections: {connecting(1)[:-1]}, name="{x}")' for x in names)

    run(shell, START, CELLS, guarded("one"), guarded("one"))
    assert not said(capsys)
    assert list(run(shell, guarded("one", "two")).projections) == ["one", "two"]


def test_what_was_replaced_and_removed_is_said_in_one_line(shell, capsys):
    net = run(shell, START, CELLS, wiring(5))
    assert not said(capsys)
    run(shell, wiring(70))
    assert said(capsys).endswith(f"replaced '{PROJECTION}', '{INPUT}', the spike recording of cells.")
    run(shell, ("wiring", f"# {DRIVE}\n{connecting(1, 'i_i')}"))
    assert (list(net.frozen().projections), net.inputs, net.probes) == (["cells->cells.i_i"], {}, [])
    assert said(capsys).endswith(f"removed '{PROJECTION}', '{INPUT}', the spike recording of cells.")
    run(shell, CELLS)
    assert "removed 'cells->cells.i_i'. Now run the cell that calls connect()" in said(capsys)


def test_a_rerun_that_fails_halfway_loses_nothing_silently(shell, capsys):
    whole = ("a", f"{connecting(1)}\n{connecting(2, 'i_i')}\n{DRIVE}")
    expected = digest(net := run(shell, START, CELLS, "net.record(cells, 'v')", whole))
    for says in ("removed 'cells->cells.i_i'", "Now run the cell that calls connect()"):
        shell.run_cell(whole[1].replace("\n", "\n1/0\n", 1), cell_id="a")
        assert says in said(capsys)
        assert list(net.inputs) == [INPUT]
        with pytest.raises(sn.InputError, match="lacks parts"):
            digest(net)
    shell.run_cell(whole[1] + "\n1/0", cell_id="a")
    assert digest(net) == expected


def test_a_simulation_within_a_rerun_is_said_to_have_earlier_parts(shell, capsys):
    simulating = "sim = sn.Simulation(net, device='reference')"
    run(shell, START, CELLS, *[("a", f"{connecting(1)}\n{DRIVE}\n{simulating}")] * 2)
    assert "Simulation" not in said(capsys)
    run(shell, ("a", f"{connecting(1)}\n{simulating}\n{DRIVE}"))
    assert f"Simulation that still has the earlier '{INPUT}'" in said(capsys)


def test_the_users_names_play_no_part(shell):
    hidden = "nets = [net]; del net; wire = lambda w: nets[0].poisson_input('cells', 'i_e', rate=9*Hz, weight=w*pA)"
    net = run(shell, START, CELLS)
    for identity, text in (("hide", hidden), ("a", "wire(1)"), ("a", "wire(2)")):
        shell.run_cell(text, cell_id=identity).raise_error()
    assert [each.values["weight"] for each in net.inputs.values()] == [2]


def test_a_recording_stays_while_any_cell_asks_for_it(shell):
    asking = [(name, "net.record_spikes(cells)") for name in "ab"]
    assert len(run(shell, START, CELLS, *asking, ("a", DRIVE)).probes) == 1
    assert not run(shell, ("b", DRIVE)).probes


def test_positions_from_another_cell_must_follow_their_population(shell):
    declaring, placing = zip("ab", CELLS[1].strip().splitlines(), strict=True)
    with pytest.raises(sn.InputError, match=r"calls place\(\)"):
        run(shell, START, declaring, placing, placing, declaring).frozen()
    assert run(shell, placing).frozen()["cells"].placement


def test_a_removed_part_is_not_missed(shell, capsys):
    net = run(shell, START, CELLS, ("a", connecting(1)), ("b", f"net.remove('{PROJECTION}')"), CELLS)
    assert not net.frozen().projections
    assert PROJECTION not in said(capsys)


def test_a_magic_does_not_hide_which_cell_it_is(shell):
    net = run(shell, START, CELLS, *(("a", "%%capture\n" + connecting(k)) for k in (1, 2)), connecting(3, "i_i"))
    assert list(net.projections) == ["cells->cells.i_e", "cells->cells.i_i"]


@pytest.mark.parametrize("again", [START, ("start", "net = sn.Network(0.05*ms)")])
def test_an_earlier_network_that_was_kept_stays_whole(shell, again):
    old = run(shell, START, CELLS, wiring(70))
    before = digest(old)
    assert run(shell, again, CELLS, wiring(70)) is not old
    assert digest(old) == before


def test_a_network_outlives_a_second_run_of_the_cell_that_made_it(shell):
    old = run(shell, whole := ("all", START[1] + CELLS[1] + WIRING.format(70)))
    assert digest(run(shell, whole)) == digest(old)
    assert old.projections
