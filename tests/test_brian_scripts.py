"""What whole Brian scripts do, beside Brian's own runtime."""

import sys

import numpy as np
import pytest

b = pytest.importorskip("brian2")

from brian2 import ms  # noqa: E402
from brian_helpers import agrees_with_brian, copies, on_spikenet  # noqa: E402, F401
from conformance import brian_examples  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_each_synapse_reads_what_those_before_it_wrote_to_their_neuron(device):
    """The plain assignments keep Brian's NumPy target to the order of its others."""

    def script():
        cells = b.NeuronGroup(
            3, "du/dt = -u / ms : 1 \n v : 1 \n x : 1", threshold="t_in_timesteps % (i + 2) == 0", method="euler"
        )
        synapses = b.Synapses(
            cells,
            cells,
            "w : 1 \n seen : 1 \n last : 1",
            on_pre="seen += 1; seen *= 0.5 + v; v = 0.5*v + 0.1*w; last = v; last = seen; kept = v; kept = w; x = kept",
            on_post="u += 0.25; gain = u * int(u > 0.5); w = clip(w + 0.01*gain, 0, 0.9); x = cos(x)",
        )
        synapses.connect()
        synapses.w = "0.1*i"
        b.Network(cells, synapses).run(2 * ms)
        return copies(u=cells.u, v=cells.v, x=cells.x, w=synapses.w, seen=synapses.seen, last=synapses.last)

    agrees_with_brian(script)
    agrees_with_brian(script, on=device.name)


POOLED = """
import multiprocessing
from brian2 import *
set_device("cpp_standalone")

def rate(drive):
    cells = NeuronGroup(1, "dv/dt = (drive - v) / ms : 1", threshold="v > 1", reset="v = 0", method="exact")
    spikes = SpikeMonitor(cells)
    run(10 * ms)
    return spikes.num_spikes

with multiprocessing.get_context("fork").Pool(1) as pool:
    plot(pool.map(rate, [0.5, 2.0]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_script_that_forks_workers_draws_brians_figure(tmp_path, monkeypatch, capsys, device):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts" / "pooled.py").write_text(POOLED)
    monkeypatch.setattr(brian_examples, "FOLDER", tmp_path / "scripts")
    assert brian_examples.main(["--out", str(tmp_path), "--target", "numpy", "--on", device.name]) == 0
    assert capsys.readouterr().out.split()[-1] == "0.0e+00"
    assert np.load(tmp_path / "pooled" / "spikenet" / "plotted.npz")["arr_1"].tolist() == [0, 14]
    assert (tmp_path / "pooled.png").exists()


def test_the_comparison_of_figures_finds_what_differs():
    line = np.array([0, np.nan, 4.0])
    assert brian_examples.difference([line], [line]) == 0
    assert brian_examples.difference([line, line], [line, line - [1, 0, 0]]) == 0.25
    assert brian_examples.difference([line], [np.nan_to_num(line)]) > 1
    assert brian_examples.difference([line], [line[:2]]) is None


def test_absent_example_scripts_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(brian_examples, "FOLDER", tmp_path / "absent")
    with pytest.raises(SystemExit, match=r"no scripts in .*absent"):
        brian_examples.main(["--out", str(tmp_path)])
