"""Who a flow is between, and the `flow` event."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from features.addresses import address_text
from features.community_id import community_ids
from features.flow import END_REASONS, STILL_OPEN, FlowBatch
from features.jit import Integers, Records
from features.protocols import ICMP, ICMP6, SCTP, TCP, UDP, has_ports
from models.tiers import Tier
from sensor.events.envelope import Envelopes, Event, timestamp

_TRANSPORTS = {ICMP: "icmp", TCP: "tcp", UDP: "udp", ICMP6: "ipv6-icmp", SCTP: "sctp"}
_TIERS = [tier.name for tier in Tier]
_NETWORK, _ENDED = ["network"], ["connection", "end"]


class Identity(NamedTuple):
    source: str
    source_port: int
    destination: str
    destination_port: int
    protocol: int
    community_id: str


def identity_columns(batch: FlowBatch, chosen: Integers) -> list[list[Any]]:
    """A list for each field of Identity."""
    # Indexing whole records would copy them field by field.
    highs, lows, ports = (batch.sides[name][chosen] for name in ("address_high", "address_low", "port"))
    protocols, columns = batch.flows["protocol"][chosen], []
    for side in range(2):
        columns.append(list(map(address_text, highs[:, side].tolist(), lows[:, side].tolist())))
        columns.append(ports[:, side].tolist())
    return [*columns, protocols.tolist(), community_ids(protocols, highs, lows, ports)]


def identities(batch: FlowBatch, chosen: Integers) -> Iterator[Identity]:
    return map(Identity, *identity_columns(batch, chosen)) if len(chosen) else iter(())


def network_fields(identity: Identity, vlan: int) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "community_id": identity.community_id,
        "type": "ipv6" if ":" in identity.source else "ipv4",
        "iana_number": str(identity.protocol),
    }
    if identity.protocol in _TRANSPORTS:
        fields["transport"] = _TRANSPORTS[identity.protocol]
    if vlan:
        fields["vlan"] = {"id": str(vlan)}
    return fields


def flow_events(
    envelopes: Envelopes, batch: FlowBatch, standings: Records, first: int, end: int, has_srs: bool
) -> Iterator[Event]:
    """One for each flow that finishes in records `first` to `end`."""
    chosen = first + np.flatnonzero(batch.flows["end_reason"][first:end] != STILL_OPEN)
    columns = [
        batch.flows[name] for name in ("time_us", "start_us", "last_us", "skew_us", "vlan", "end_reason")
    ]
    columns += [batch.sides["packets"], batch.sides["ip_bytes"], standings["tier"], standings["srs"]]
    rows = zip(identities(batch, chosen), *(column[chosen].tolist() for column in columns), strict=True)
    for identity, now, start, last, skew, vlan, ending, packets, sizes, tier, srs in rows:
        event = envelopes.event(
            "flow", "event", now + skew, f"{identity.source} to {identity.destination}", category=_NETWORK,
            type=_ENDED, start=timestamp(start + skew), end=timestamp(last + skew),
            duration=1000 * (last - start),
        )  # fmt: skip
        if has_srs:
            event["event"]["risk_score_norm"] = round(srs, 1)
        event["source"] = {"ip": identity.source, "packets": packets[0], "bytes": sizes[0]}
        event["destination"] = {"ip": identity.destination, "packets": packets[1], "bytes": sizes[1]}
        if has_ports(identity.protocol):
            event["source"]["port"], event["destination"]["port"] = (
                identity.source_port,
                identity.destination_port,
            )
        network = event["network"] = network_fields(identity, vlan)
        network["packets"], network["bytes"] = packets[0] + packets[1], sizes[0] + sizes[1]
        event["sensor"] = {"tier": _TIERS[tier], "end_reason": END_REASONS[ending]}
        yield event
