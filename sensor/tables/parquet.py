"""Tables in Parquet."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from sensor.errors import SensorError

_BLOCK_ROWS = 16_384


class ParquetTable:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._path = path
        self.skipped: Counter[str] = Counter()
        try:
            self._file = ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
            self.header_cells: list[str] = self._file.schema_arrow.names
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise SensorError(f"{path} is not a sound Parquet file: {error}") from error

    def read(self, types: dict[int, pa.DataType]) -> Iterator[pa.Table]:
        """The columns at these places, a block of rows at a time."""
        names = [self.header_cells[place] for place in types]
        try:
            for batch in self._file.iter_batches(_BLOCK_ROWS, columns=names, use_threads=False):
                columns = [batch.column(batch.schema.names.index(name)) for name in names]
                cast = [
                    column.cast(kind, safe=False)
                    for column, kind in zip(columns, types.values(), strict=True)
                ]
                yield pa.table(cast, names=names)
        except (pa.ArrowException, OSError) as error:
            raise SensorError(f"{self._path} cannot be read to its end: {error}") from error
