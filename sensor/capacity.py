"""The size of every table and queue, all derived from the one memory setting."""

from typing import NamedTuple

from features import extractor
from features.context import BYTES_PER_SUBJECT
from features.payload.session import BYTES_PER_SESSION
from features.windows import BYTES_PER_MEMBER
from sensor.flows import table

_BYTES_PER_VERDICT = 24
_BYTES_PER_DATAGRAM = 67_000
_BYTES_PER_INCIDENT = 4096


class Capacity(NamedTuple):
    flows: int
    sessions: int
    datagrams: int
    subjects: int
    window_flows: int
    incidents: int
    ring_bytes: int
    batch_records: int = 2048
    queued_batches: int = 4


def capacity_for(memory_mb: int) -> Capacity:
    percent = (memory_mb << 20) // 100
    return Capacity(
        flows=50 * percent // (table.BYTES_PER_FLOW + extractor.BYTES_PER_FLOW + _BYTES_PER_VERDICT),
        subjects=15 * percent // BYTES_PER_SUBJECT,
        sessions=10 * percent // BYTES_PER_SESSION,
        datagrams=5 * percent // _BYTES_PER_DATAGRAM,
        incidents=5 * percent // _BYTES_PER_INCIDENT,
        window_flows=percent // BYTES_PER_MEMBER,
        ring_bytes=12 * percent,
        queued_batches=max(2, memory_mb // 64),
    )
