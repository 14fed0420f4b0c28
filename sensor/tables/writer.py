"""Writes a table batch by batch, as CSV or Parquet."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import pyarrow as pa

from sensor.compression import COMPRESSED_ENDINGS, plain_ending, through_codec
from sensor.errors import UsageError

# Small batches are joined up to this many rows, since each Parquet row group has its own overhead.
_ROW_GROUP = 16_384


class TableWriter:
    """The ending picks the format, and `-` is CSV on standard output.

    The file is opened on entry. What was written before a failure stays readable.
    """

    def __init__(self, path: Path | str, schema: pa.Schema) -> None:
        self._path, self._schema = Path(path), schema
        self._is_parquet = self._path.suffix.lower() == ".parquet"
        if not (self._is_parquet or str(path) == "-" or plain_ending(self._path) == ".csv"):
            raise UsageError(
                f"cannot tell what to write to {path}: end its name in .parquet or .csv "
                f"(which {', '.join(COMPRESSED_ENDINGS)} may follow), or give - for standard output"
            )
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_rows = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if str(self._path) == "-":
                file = sys.stdout.buffer
                stack.callback(file.flush)
            else:
                file = stack.enter_context(self._path.open("wb"))
                file = stack.enter_context(through_codec(file, self._path, "wb"))
            if self._is_parquet:
                from pyarrow.parquet import ParquetWriter

                # Dictionaries and statistics for 190 columns of numbers would be much of a whole run.
                texts = [field.name for field in self._schema if pa.types.is_string(field.type)]
                times = [field.name for field in self._schema if pa.types.is_timestamp(field.type)]
                self._writer = ParquetWriter(
                    file, self._schema, compression="zstd", use_dictionary=texts, write_statistics=times,
                    write_batch_size=_ROW_GROUP,
                )  # fmt: skip
            else:
                from pyarrow.csv import CSVWriter, WriteOptions

                self._writer = CSVWriter(
                    file, self._schema, write_options=WriteOptions(quoting_header="none")
                )
            stack.callback(self._writer.close)
            stack.callback(self._flush)
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_failure: object) -> None:
        self._open.close()

    def write(self, batch: pa.RecordBatch) -> None:
        """Parquet keeps the batch for a while, so the memory under it must not be reused."""
        self._waiting.append(batch)
        self._waiting_rows += batch.num_rows
        if not self._is_parquet or self._waiting_rows >= _ROW_GROUP:
            self._flush()

    def _flush(self) -> None:
        batches, self._waiting, self._waiting_rows = self._waiting, [], 0
        if batches:
            self._writer.write_table(pa.Table.from_batches(batches, self._schema))
