"""What spikenet does in a notebook: it shows objects as HTML, and lets a cell be run again."""

from ..base.markup import as_html
from ..network.network import Network
from .journal import Journal
from .network_html import network_html


def install() -> None:
    """Fills the two hooks of `Network`, which cannot import this folder."""
    Network._observer_class = Journal
    as_html.register(Network, network_html)
