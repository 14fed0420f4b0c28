"""Which interfaces to watch, as they come and go."""

import fcntl
import re
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_network
from pathlib import Path
from typing import NamedTuple

import ifaddr

from sensor.errors import UsageError
from sensor.networks import Network

ANY, AUTO = "any", "auto"
_GET_FLAGS, _UP = 0x8913, 1
# A machine that runs containers or guests forwards too, but what matters there is its own interface.
_GUEST_BRIDGE = re.compile(r"docker|br-[0-9a-f]{12}$|virbr|lx[cd]br|podman|cni|veth[0-9a-f]{7}")


class Watched(NamedTuple):
    names: dict[int, str]  # by the kernel's index
    networks: tuple[Network, ...]
    absent: tuple[str, ...]  # asked for, but down or not there


def _networks() -> dict[str, list[Network]]:
    found: dict[str, list[Network]] = {}
    for adapter in ifaddr.get_adapters():
        for ip in adapter.ips:
            network = ip_network((ip.ip if isinstance(ip.ip, str) else ip.ip[0], ip.network_prefix), False)
            if not (network.is_link_local or network.is_loopback):
                found.setdefault(adapter.name.partition(":")[0], []).append(network)
    return found


def _rows(path: str) -> list[list[str]]:
    with suppress(OSError):  # IPv6 may be switched off
        return [line.split() for line in Path(path).read_text(errors="replace").splitlines()]
    return []


def _default_routes() -> set[str]:
    version4 = {row[0] for row in _rows("/proc/net/route") if row[7] == "00000000"}
    return version4 | {row[-1] for row in _rows("/proc/net/ipv6_route") if row[1] == "00"}


def _is_forwarding() -> bool:
    switches = ("/proc/sys/net/ipv4/ip_forward", "/proc/sys/net/ipv6/conf/all/forwarding")
    return [["1"]] in map(_rows, switches)


def _is_up(name: str) -> bool:
    with suppress(OSError), socket.socket(socket.AF_UNIX) as handle:
        answer = fcntl.ioctl(handle, _GET_FLAGS, struct.pack("40s", name.encode()))
        return bool(struct.unpack_from("H", answer, 16)[0] & _UP)
    return False


def require_present(wanted: Sequence[str]) -> None:
    present = [name for _, name in socket.if_nameindex()]
    for name in wanted:
        if name not in (*present, ANY, AUTO):
            raise UsageError(f"there is no interface '{name}'; this machine has {', '.join(present)}")


class Survey:
    def __init__(self) -> None:
        # Remembered, so that an outage does not make the uplink look like an inside network.
        self._uplinks: set[str] = set()

    def _automatic(self, addressed: Sequence[str]) -> list[str]:
        """A gateway's inside interfaces, where hosts still have their own addresses; or a host's own."""
        self._uplinks |= _default_routes()
        own = [name for name in addressed if not _GUEST_BRIDGE.match(name)]
        inside = [name for name in own if name not in self._uplinks]
        return inside if inside and _is_forwarding() else own

    def watched(self, wanted: Sequence[str]) -> Watched:
        present, networks = dict(socket.if_nameindex()), _networks()
        named = [name for name in wanted if name not in (ANY, AUTO)]
        chosen = {*named, *(self._automatic(list(networks)) if AUTO in wanted else ())}
        names = {index: name for index, name in present.items() if name in chosen or ANY in wanted}
        return Watched(
            names,
            tuple(network for name in names.values() for network in networks.get(name, ())),
            tuple(name for name in named if not _is_up(name)),
        )
