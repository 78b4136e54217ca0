"""A network as a JSON document and arrays, for a checkpoint or for another process."""

from ...network.network import Network
from .network import network_from, network_record
from .packing import Packed, pack, unpack


def packed_network(network: Network) -> Packed:
    return pack(network_record(network))


def unpacked_network(packed: Packed) -> Network:
    return network_from(unpack(packed))
