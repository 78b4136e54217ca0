"""What whole Brian scripts do, beside Brian's own runtime."""

import pytest

b = pytest.importorskip("brian2")

from brian2 import ms  # noqa: E402
from test_brian import agrees_with_brian, copies, on_spikenet  # noqa: E402, F401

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
