"""IP networks in the form that kernels match addresses against."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network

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


def interface_networks(names: Iterable[str]) -> list[Network]:
    import ifaddr

    wanted = set(names)
    return [
        ip_network((ip.ip if isinstance(ip.ip, str) else ip.ip[0], ip.network_prefix), strict=False)
        for adapter in ifaddr.get_adapters()
        if adapter.name in wanted or "any" in wanted
        for ip in adapter.ips
    ]


@helper
def is_within(network: Integers, side: Record) -> bool:
    return side["address_high"] & network[2] == network[0] and side["address_low"] & network[3] == network[1]


@helper
def is_inside(networks: Integers, side: Record) -> bool:
    found = False
    for row in range(len(networks)):
        found |= is_within(networks[row], side)
    return found
