"""Captures as a table with one row per finished flow."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from features.columns import NAMES
from features.columns.column import Column
from features.community_id import community_ids
from features.extractor import Rows
from features.flow import END_REASONS, FlowBatch
from features.jit import Floats, Integers, Records, kernel
from sensor.events.identity import ends_of
from sensor.texts import addresses, texts_of

_IDENTITY = (
    ("src_ip", pa.string()), ("src_port", pa.int32()), ("dst_ip", pa.string()), ("dst_port", pa.int32()),
    ("ip_proto", pa.int32()), ("community_id", pa.string()),
)  # fmt: skip
_END_REASON = Column("end_reason", "name", "Why the flow ended.", END_REASONS)
_BLOCK_ROWS = 512
_TIME = pa.timestamp("us", tz="UTC")


def _arrow_type(column: Column) -> pa.DataType:
    return pa.string() if column.categories else pa.int64() if column.is_whole else pa.float64()


def _arrow_array(column: Column, values: Floats) -> pa.Array:
    """`values` as `_transpose` leaves them."""
    if column.categories:
        return pa.array(column.categories).take(values.view(np.int64))
    return pa.Array.from_buffers(_arrow_type(column), len(values), [None, pa.py_buffer(values)])


@kernel
def _transpose(matrix: Floats, places: Integers, is_whole: Records, reals: Floats, wholes: Integers) -> None:
    """`reals` and `wholes` are the same memory. Blocks that fit the processor's cache make it much faster."""
    for first in range(0, len(matrix), _BLOCK_ROWS):
        block = matrix[first : first + _BLOCK_ROWS]
        for column in range(len(places)):
            for row in range(len(block)):
                if is_whole[column]:
                    wholes[column, first + row] = block[row, places[column]]
                else:
                    reals[column, first + row] = block[row, places[column]]


class FeatureTable:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._places = np.array([NAMES.index(column.name) for column in columns])
        self._is_whole = np.array([_arrow_type(column) != pa.float64() for column in columns])
        self._columns = (*columns, _END_REASON)
        self.schema = pa.schema(
            [("start", _TIME), *_IDENTITY, *((column.name, _arrow_type(column)) for column in self._columns)]
        )

    def finished_flows(self, batch: FlowBatch, rows: Rows) -> pa.RecordBatch | None:
        """`rows` are those of an extractor that describes only ends."""
        chosen = rows.records
        if not len(chosen):
            return None
        values = np.empty((len(self._columns), len(chosen)))
        _transpose(rows.matrix, self._places, self._is_whole, values, values.view(np.int64))
        values.view(np.int64)[-1] = batch.flows["end_reason"][chosen]
        ends = ends_of(batch, chosen)
        arrays = [pa.array(batch.flows["start_us"][chosen] + batch.flows["skew_us"][chosen], _TIME)]
        for side in range(2):
            arrays.append(addresses(ends.highs[:, side], ends.lows[:, side]))
            arrays.append(pa.array(ends.ports[:, side].astype(np.int32)))
        arrays += [pa.array(ends.protocols.astype(np.int32)), texts_of(community_ids(ends.digests))]
        arrays += map(_arrow_array, self._columns, values)
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)
