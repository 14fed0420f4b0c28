"""Who a flow is between."""

from typing import Any, NamedTuple

import numpy as np

from features.addresses import address_text
from features.community_id import community_digests, community_ids
from features.flow import FlowBatch
from features.jit import Bytes, Integers, Records
from features.protocols import ICMP, ICMP6, SCTP, TCP, UDP

TRANSPORTS = {ICMP: "icmp", TCP: "tcp", UDP: "udp", ICMP6: "ipv6-icmp", SCTP: "sctp"}


class Ends(NamedTuple):
    """A row for each of some flows; where there are two columns, the originator's comes first."""

    protocols: Records
    highs: Integers
    lows: Integers
    ports: Records
    digests: Bytes  # of the Community ID


class Identity(NamedTuple):
    source: str
    source_port: int
    destination: str
    destination_port: int
    protocol: int
    community_id: str


def ends_of(batch: FlowBatch, chosen: Integers) -> Ends:
    # Indexing whole records would copy them field by field.
    highs, lows, ports = (batch.sides[name][chosen] for name in ("address_high", "address_low", "port"))
    protocols = batch.flows["protocol"][chosen]
    return Ends(protocols, highs, lows, ports, community_digests(protocols, highs, lows, ports))


def identity_of(batch: FlowBatch, record: int) -> Identity:
    ends = ends_of(batch, np.array([record]))
    source, destination = map(address_text, ends.highs[0].tolist(), ends.lows[0].tolist())
    ports, community_id = ends.ports[0].tolist(), community_ids(ends.digests).tobytes().decode()
    return Identity(source, ports[0], destination, ports[1], int(ends.protocols[0]), community_id)


def network_fields(identity: Identity, vlan: int) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "community_id": identity.community_id,
        "type": "ipv6" if ":" in identity.source else "ipv4",
        "iana_number": str(identity.protocol),
    }
    if identity.protocol in TRANSPORTS:
        fields["transport"] = TRANSPORTS[identity.protocol]
    if vlan:
        fields["vlan"] = {"id": str(vlan)}
    return fields
