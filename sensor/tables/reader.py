"""Reads a user's table as the matrices that models take, a block at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from models.errors import ModelError
from models.stages.inputs import categories_of, require_columns
from sensor.errors import SensorError
from sensor.log import log
from sensor.tables.headers import read_header
from sensor.tables.parquet import ParquetTable
from sensor.tables.text import TextTable

_UNKNOWN = -1
_MOST_NAMED = 5
_MOST_REMEMBERED = 1000


class Block(NamedTuple):
    matrix: np.ndarray  # float64 [rows, columns]
    # The distinct labels as spelled, and each row's index into them. Empty unless asked for.
    spellings: list[str]
    codes: np.ndarray


def _distinct(cells: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    encoded = cells.combine_chunks().dictionary_encode(null_encoding="encode")
    return [
        (name or "").strip(" \t'\"") for name in encoded.dictionary.to_pylist()
    ], encoded.indices.to_numpy()


def _some(names: Counter[str]) -> str:
    listed = ", ".join(f"'{name[:40]}'" for name, _ in names.most_common(_MOST_NAMED))
    return listed + (" and others" if len(names) > _MOST_NAMED else "")


class TableReader:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self.path, self._file = path, file
        self._source = (ParquetTable if path.suffix.lower() == ".parquet" else TextTable)(file, path)
        self._header = read_header(self._source.header_cells, str(path))
        self.columns = tuple(self._header.places)
        self.meter = self._header.meter
        self.has_labels = self._header.label_place is not None
        self._not_finite: Counter[str] = Counter()
        self._unknown: Counter[str] = Counter()

    def require(self, columns: Sequence[str]) -> None:
        try:
            require_columns(columns, self.columns)
        except ModelError as error:
            raise SensorError(f"{self.path}: {error}") from error

    def _category_codes(self, column: str, cells: pa.ChunkedArray) -> np.ndarray:
        known = {name.lower(): index for index, name in enumerate(categories_of(column))}
        names, indices = _distinct(cells)
        for name in names:
            if name.isdigit():
                raise SensorError(
                    f"{self.path}: '{column}' holds the code {name[:40]}; it needs the original names"
                )
            if name.lower() not in known and len(self._unknown) < _MOST_REMEMBERED:
                self._unknown[f"{column}={name}"] += 1
        return np.array([known.get(name.lower(), _UNKNOWN) for name in names])[indices]

    def blocks(
        self, columns: Sequence[str], advance: Callable[[float], None], *, labels: bool = False
    ) -> Iterator[Block]:
        """Every row, in order. `advance` is told of the bytes read."""
        self.require(columns)
        types = {
            self._header.places[name]: pa.string() if categories_of(name) else pa.float64()
            for name in columns
        }
        if labels and self._header.label_place is not None:
            types[self._header.label_place] = pa.string()
        position = 0
        for table in self._source.read(types):
            by_column = np.empty((len(columns), len(table)))
            for name, values, cells in zip(columns, by_column, table.columns, strict=False):
                values[:] = self._category_codes(name, cells) if categories_of(name) else cells.to_numpy()
                if not (finite := np.isfinite(values)).all():
                    self._not_finite[name] += len(values) - int(finite.sum())
                    values[~finite] = 0
            labelled = len(types) > len(columns)
            spellings, codes = (
                _distinct(table.columns[-1]) if labelled else ([], np.zeros(len(table), np.int32))
            )
            yield Block(np.ascontiguousarray(by_column.T), spellings, codes)
            if self._file.seekable() and self._file.tell() > position:
                advance(self._file.tell() - position)
                position = self._file.tell()

    def remarks(self) -> list[str]:
        """Whatever was not taken at face value."""
        remarks = [f"{kind} passed over: {count:,}" for kind, count in self._source.skipped.items()]
        if self._not_finite:
            remarks.append(
                f"empty, NaN or infinite cells read as 0: {self._not_finite.total():,}, "
                f"in {_some(self._not_finite)}"
            )
        if self._unknown:
            remarks.append(f"read as an unknown category: {_some(self._unknown)}")
        return remarks

    def log_remarks(self) -> None:
        for remark in self.remarks():
            log().info(f"{self.path}: {remark}")


@contextmanager
def open_table(path: Path) -> Iterator[TableReader]:
    with path.open("rb") as file:
        yield TableReader(file, path)
