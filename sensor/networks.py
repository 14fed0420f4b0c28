"""IP networks in the form that kernels match addresses against."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network

import numpy as np

from features.addresses import unpacked
from features.jit import Integers, Record, helper

Network = IPv4Network | IPv6Network
EVERYWHERE = (0, 0, 0, 0)
PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
# Neither private nor on the Internet: loopback, link-local, unspecified and reserved addresses.
_LOCAL = ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "240.0.0.0/4", "::/127", "fe80::/10")


def network_words(network: Network) -> tuple[int, int, int, int]:
    """The address's two words, then the mask's."""
    prefix = network.prefixlen + 128 - network.max_prefixlen
    mask = ((1 << 128) - (1 << (128 - prefix))).to_bytes(16)
    return (*unpacked(network.network_address.packed), *unpacked(mask))


def inside_table(home: Iterable[Network]) -> Integers:
    """Everything that is not the Internet. Private addresses never are, whatever the home networks."""
    return np.array([network_words(net) for net in (*home, *map(ip_network, PRIVATE + _LOCAL))], np.int64)


def direction(inside: Integers, source: str, destination: str) -> str:
    """In Elastic Common Schema's words for a sensor at the perimeter."""
    ends = []
    for address in (source, destination):
        high, low = unpacked(ip_address(address).packed)
        ends.append(is_inside(inside, {"address_high": high, "address_low": low}))
    return (("external", "inbound"), ("outbound", "internal"))[bool(ends[0])][bool(ends[1])]


@helper
def is_within(network: Integers, side: Record) -> bool:
    return side["address_high"] & network[2] == network[0] and side["address_low"] & network[3] == network[1]


@helper
def is_inside(networks: Integers, side: Record) -> bool:
    found = False
    for row in range(len(networks)):
        found |= is_within(networks[row], side)
    return found
