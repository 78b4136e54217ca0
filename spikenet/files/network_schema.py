"""A network as plain data."""

from hashlib import sha256

from ..network.network import Network
from .packing import pack_network


def fingerprint(network: Network) -> str:
    """Equal for networks that were declared alike."""
    packed = pack_network(network)
    return sha256(b"".join([packed.document.encode(), *(each.tobytes() for each in packed.arrays)])).hexdigest()
