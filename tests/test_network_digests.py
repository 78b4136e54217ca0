"""The bits of every shipped network, which may change only with the numerics version."""

import pkgutil
from importlib import import_module

import pytest

import spikenet.networks
from spikenet.network.population import Cells
from spikenet.units import mm, ms

#: For each: what makes it small, how many ms it takes to get going, and its digest.
PINNED = {
    "brunel": ({"size": 1250}, 50, "eaea3ee3e95e22be"),
    "brunel_stdp": ({"size": 1250}, 50, "6188ee6947982d08"),
    "clopath": ({"size": 3}, 150, "50de01332991d47d"),
    "coba": ({"size": 1000}, 50, "23eba23a76711457"),
    "cobahh": ({"size": 400}, 50, "0376115e50a02b76"),
    "cuba": ({"size": 1000}, 50, "ea2a8a0b4fc1a211"),
    "drug_block": ({"models": 4, "doses": (0, 1)}, 20, "56a80d1a3d8d0e80"),
    "gated_block": ({}, 60, "2fe46655573cf06a"),
    "gated_sheet": ({"side": 4}, 110, "6addb0e89cc3177f"),
    "graupner_brunel": ({"repeats": 3}, 250, "c9accaf29e00e924"),
    "izhikevich": ({}, 200, "278d961f8e017357"),
    "liquid": ({"trials": 2}, 300, "4ce935bc4fb2416a"),
    "microcircuit": ({"scale": 0.02}, 30, "86387d73b01567b7"),
    "niederer": ({}, 5, "c97a4df89a41e005"),
    "noble_reentry": ({}, 210, "26af2ea9860c1a1a"),
    "pacemaker": ({}, 250, "0a05c631f500bb97"),
    "reverberation": ({}, 25, "7e3b22629e2bf15e"),
    "song_stdp": ({}, 200, "2ce477c19e85c40d"),
    "spatial_sheet": ({"side": 0.7 * mm}, 50, "a8ea0d2a099721c4"),
    "spiral_breakup": ({"side": 9 * mm, "spacing": 0.75 * mm, "dt": 0.1 * ms}, 20, "116566297dedb11a"),
    "wang2002": ({"trials": 2}, 50, "ff7e7a0c0e71b77e"),
    "wang_buzsaki": ({"size": 30}, 40, "82695b677434ad1a"),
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
