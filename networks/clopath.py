"""Receptive fields that form under the voltage-based plasticity of Clopath and others (2010).

Inputs lie on a ring, and every 100 ms a bump of activity moves to one of ten places on it. Within some tens of seconds,
each cell keeps strong synapses from only a few of those places. The cells also excite each other through plastic
synapses, and share inhibition. The weights, the set point and the faster learning are chosen here, and not the paper's.
"""

import spikenet as sn
from spikenet.units import ms, mV

INPUTS, PLACES = 500, 10
W_MAX = 9 * mV


def build(size: int = 10, speed: float = 10) -> sn.Network:
    """`size` is the number of excitatory cells, and `speed` multiplies NEST's default learning rates."""
    net = sn.Network(dt=0.1 * ms)
    bump = sn.models.Poisson().extended(
        """
        centre : 1 (shared)
        offset = (i - centre + 1.5*N) % N - N/2 : 1
        rate : Hz
        """
    )
    inputs = net.population("inputs", INPUTS, bump)
    move = f"centre = (floor(rand() * {PLACES}) + 0.5) * N / {PLACES}; rate = 30*Hz * exp(-offset**2 / (2 * 10**2))"
    net.run_regularly(inputs, move, every=100 * ms)
    cells = net.population("cells", size, sn.models.AdExClopath(u_ref_squared=140 * mV**2, tau_slow=1000 * ms))
    inhibitory = net.population("inhibitory", max(3 * size // 10, 1), sn.models.AdEx())
    rule = sn.synapses.Clopath(a_ltp=speed * 8e-5 * mV, a_ltd=speed * 14e-5 * mV, w_max=W_MAX)
    everyone, delay = sn.AllToAll(), 1 * ms
    net.connect(inputs, cells, "v", everyone, weight=sn.Uniform(W_MAX / 6, W_MAX * 2 / 3), synapse=rule, name="plastic")
    net.connect(
        cells,
        cells,
        "v",
        everyone,
        weight=7.5 * mV / size,
        delay=delay,
        self_connections=False,
        synapse=rule,
        w_max=22.5 * mV / size,
        name="recurrent",
    )
    net.connect(inputs, inhibitory, "v", everyone, weight=sn.Uniform(0 * mV, W_MAX / 6))
    net.connect(cells, inhibitory, "v", sn.FixedInDegree(8), weight=3 * mV, delay=delay)
    net.connect(inhibitory, cells, "v", sn.FixedInDegree(2), weight=-3 * mV, delay=delay)
    net.record_spikes(cells)
    return net
