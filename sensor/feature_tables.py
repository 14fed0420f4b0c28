"""Captures as a table with one row per finished flow."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from features.columns import NAMES
from features.columns.column import Column
from features.community_id import community_ids
from features.extractor import Rows
from features.flow import END_REASONS, STILL_OPEN, FlowBatch
from features.jit import Floats, Integers
from sensor.events.identity import ends_of
from sensor.texts import addresses, texts_of

_IDENTITY = (
    ("src_ip", pa.string()), ("src_port", pa.int32()), ("dst_ip", pa.string()), ("dst_port", pa.int32()),
    ("ip_proto", pa.int32()), ("community_id", pa.string()),
)  # fmt: skip
_END_REASON = Column("end_reason", "name", "Why the flow ended.", END_REASONS)
_BLOCK_ROWS = 128
_TIME = pa.timestamp("us", tz="UTC")


def _arrow_type(column: Column) -> pa.DataType:
    return pa.string() if column.categories else pa.int64() if column.is_whole else pa.float64()


def _arrow_array(column: Column, values: np.ndarray) -> pa.Array:
    if column.categories:
        return pa.array(column.categories).take(values.astype(np.int64))
    return pa.array(values.astype(np.int64) if column.is_whole else values)


def _gather(matrix: Floats, rows: Integers, places: Integers) -> Floats:
    """These rows and columns, transposed. Blocks that fit the processor's cache make it much faster."""
    columns = np.empty((len(places), len(rows)))
    for at in range(0, len(rows), _BLOCK_ROWS):
        columns[:, at : at + _BLOCK_ROWS] = matrix[rows[at : at + _BLOCK_ROWS]].T[places]
    return columns


class FeatureTable:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._places = np.array([NAMES.index(column.name) for column in columns])
        self._columns = (*columns, _END_REASON)
        self.schema = pa.schema(
            [("start", _TIME), *_IDENTITY, *((column.name, _arrow_type(column)) for column in self._columns)]
        )

    def finished_flows(self, batch: FlowBatch, rows: Rows) -> pa.RecordBatch | None:
        is_final = batch.flows["end_reason"][rows.records] != STILL_OPEN
        if not is_final.any():
            return None
        chosen = rows.records[is_final]
        values = [
            *_gather(rows.matrix, np.flatnonzero(is_final), self._places),
            batch.flows["end_reason"][chosen],
        ]
        ends = ends_of(batch, chosen)
        arrays = [pa.array(batch.flows["start_us"][chosen] + batch.flows["skew_us"][chosen], _TIME)]
        for side in range(2):
            arrays.append(addresses(ends.highs[:, side], ends.lows[:, side]))
            arrays.append(pa.array(ends.ports[:, side].astype(np.int32)))
        arrays += [pa.array(ends.protocols.astype(np.int32)), texts_of(community_ids(ends.digests))]
        arrays += map(_arrow_array, self._columns, values)
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)
