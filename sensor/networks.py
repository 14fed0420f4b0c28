"""IP networks in the form that kernels match addresses against."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Any

import numpy as np

from features.addresses import address_words, is_ipv4, unpacked
from features.jit import Integers, helper

Network = IPv4Network | IPv6Network
Words = tuple[int, int, int, int, int]
EVERYWHERE: Words = (0, 0, 0, 0, 0)
PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
# Neither private nor on the Internet: loopback, link-local, unspecified and reserved addresses.
_LOCAL = ("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "240.0.0.0/4", "::/127", "fe80::/10")


def network_words(network: Network) -> Words:
    """The address's two words, the mask's, and 1 for IPv6: `::/0` must not take in mapped IPv4."""
    prefix = network.prefixlen + 128 - network.max_prefixlen
    mask = ((1 << 128) - (1 << (128 - prefix))).to_bytes(16)
    address = unpacked(network.network_address.packed)
    return (*address, *unpacked(mask), int(not is_ipv4(*address)))


def inside_table(home: Iterable[Network]) -> Integers:
    """Everything that is not the Internet. Private addresses never are, whatever the home networks."""
    return np.array([network_words(net) for net in (*home, *map(ip_network, PRIVATE + _LOCAL))], np.int64)


def direction(inside: Integers, source: str, destination: str) -> str:
    """In Elastic Common Schema's words for a sensor at the perimeter."""
    ends = [is_inside(inside, *address_words(address)) for address in (source, destination)]
    return (("external", "inbound"), ("outbound", "internal"))[bool(ends[0])][bool(ends[1])]


@helper
def is_within(network: Any, high: Any, low: Any) -> Any:
    """`network` is as `network_words` gives it. Of one address, or of arrays."""
    has_prefix = (high & network[2] == network[0]) & (low & network[3] == network[1])
    return has_prefix & (network[4] * is_ipv4(high, low) == 0)


@helper
def is_inside(networks: Integers, high: int, low: int) -> bool:
    found = False
    for row in range(len(networks)):
        found |= is_within(networks[row], high, low)
    return found
