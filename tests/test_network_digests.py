"""The bits of every shipped network, which may change only with the numerics version."""

import pkgutil
from importlib import import_module

import pytest

import spikenet.networks
from spikenet.network.population import Cells
from spikenet.units import mm, ms

#: For each: what makes it small, how many ms it takes to get going, and its digest.
PINNED = {
    "brunel": ({"size": 1250}, 50, "924edbaab989e6aa"),
    "brunel_stdp": ({"size": 1250}, 50, "604135e75b8d502f"),
    "clopath": ({"size": 3}, 150, "25d051dbd6bda1a8"),
    "coba": ({"size": 1000}, 50, "0b53a447f0b3eeb7"),
    "cobahh": ({"size": 400}, 50, "31d4ad7a55064b6e"),
    "cuba": ({"size": 1000}, 50, "fc2098199678a724"),
    "gated_block": ({}, 60, "19a78aa395d57bd8"),
    "gated_sheet": ({"side": 4}, 110, "e4fe2dd24093f234"),
    "graupner_brunel": ({"repeats": 3}, 250, "81fd0be36bb9efc0"),
    "izhikevich": ({}, 200, "b50d98e1b1b90dc3"),
    "liquid": ({"trials": 2}, 300, "e9f48aa2d3ba5335"),
    "microcircuit": ({"scale": 0.02}, 30, "e70cbc66deeda9b2"),
    "noble_reentry": ({}, 210, "63a56df0b5a272b6"),
    "pacemaker": ({}, 250, "0b2c1b21a3261de7"),
    "reverberation": ({}, 25, "4d44a1632b326633"),
    "song_stdp": ({}, 200, "da3b9252af805f51"),
    "spatial_sheet": ({"side": 0.7 * mm}, 50, "015c82f177526434"),
    "wang2002": ({"trials": 2}, 50, "547d1ca366627627"),
    "wang_buzsaki": ({"size": 30}, 40, "b13189b195af8135"),
}


def digest_of(simulate, name):
    """With samples of the state, so that a last bit shows even before it has moved a spike."""
    arguments, duration, _ = PINNED[name]
    net = import_module(f"spikenet.networks.{name}").build(**arguments)
    for cells in net.populations.values():
        if isinstance(cells, Cells):
            net.record(cells, cells.model.equations.variables[0], every=duration / 10 * ms)
    return simulate(net, 2, seed=1).run(duration * ms, progress=False).digest()[:16]


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(spikenet.networks.__path__)])
def test_a_shipped_network_keeps_its_bits(fast, name):
    assert digest_of(fast, name) == PINNED[name][2]
