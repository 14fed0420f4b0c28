"""Tables as text: CSV with any usual separator, KDD's files without a header, and ARFF."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv as arrow_csv

from features.columns.kdd import KDD, PROTOCOLS
from sensor.compression import READ_ERRORS, through_codec
from sensor.errors import SensorError
from sensor.tables.headers import column_name

LONGEST_LINE = 32_768
_BLOCK_LINES = 8192
_MOST_LINES_ABOVE = 1000
_SEPARATORS = ",;\t|"
# A line with this many cells is a row or a header, never a title.
_MOST_TITLE_CELLS = 20
_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)""", re.IGNORECASE)
# A comma that cannot be a thousands separator.
_DECIMAL_COMMA = re.compile(r"\d,(\d{1,2}|\d{4,})(?!\d)|(?<![\d.,])0,\d")
_ARROW_FAULT = re.compile(r"column #(\d+).*invalid value '(.*)'|Expected (\d+) columns, got (\d+)", re.DOTALL)


def _kdd_header(cells: list[str]) -> list[str] | None:
    """Names for a row of 41 features, which a label, a difficulty or both may follow."""
    names = [column.name for column in KDD]
    if not len(names) <= len(cells) <= len(names) + 3 or cells[1].strip(" '").lower() not in PROTOCOLS:
        return None
    return names + ["label" if re.search("[A-Za-z]", cell) else "" for cell in cells[len(names) :]]


class TextTable:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._path = path
        # Kept, since collecting it would close the caller's file.
        self._text = io.TextIOWrapper(through_codec(file, path, "rb"), encoding="utf-8-sig", errors="replace")
        self._lines = self._numbered()
        self._header_line = ""
        self._decimal_point = "."
        # Lines that are no rows, by kind.
        self.skipped: Counter[str] = Counter()
        self._separator, self.header_cells = self._find_header()

    def _numbered(self) -> Iterator[tuple[int, str]]:
        number = 0
        try:
            for number, line in enumerate(iter(partial(self._text.readline, LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE or "\0" in line:
                    raise SensorError(
                        f"{self._path}, line {number}: this is not a table in UTF-8 text, "
                        f"with lines of under {LONGEST_LINE:,} characters"
                    )
                yield number, line
        except READ_ERRORS as error:
            raise SensorError(f"{self._path} cannot be read past line {number}: {error}") from error

    def _find_header(self) -> tuple[str, list[str]]:
        attributes: list[str] = []
        for number, line in islice(self._lines, _MOST_LINES_ABOVE):
            if attribute := _ATTRIBUTE.match(line.strip()):
                attributes.append(attribute[1].strip("'\""))
            elif line.strip().lower() == "@data":
                return ",", attributes
            elif not line.startswith(("%", "@")) and line.strip(f"{_SEPARATORS} \n"):
                separator = max(_SEPARATORS, key=line.count)
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                if names := _kdd_header(cells):
                    self._lines = chain([(number, line)], self._lines)
                    return separator, names
                if sum(column_name(cell) is not None for cell in cells) > 1:
                    self._header_line = line
                    return separator, cells
                if sum(bool(cell.strip()) for cell in cells) > _MOST_TITLE_CELLS:
                    raise SensorError(
                        f"{self._path}, line {number}: its {len(cells)} cells are neither a header "
                        "of KDD or CICFlowMeter columns, nor a KDD row of 41 features"
                    )
                self.skipped["lines above the header"] += 1
        raise SensorError(f"{self._path} has no header of KDD or CICFlowMeter columns, and no KDD rows")

    def _rows(self) -> Iterator[tuple[int, str]]:
        blank = f'{self._separator} \t\n"\x1a'
        for number, line in self._lines:
            if not line.strip(blank) or line[0] in "%#":
                self.skipped["empty or comment lines"] += 1
            elif line.lstrip("\ufeff") == self._header_line:
                self.skipped["repeated header lines"] += 1
            else:
                yield number, line

    def _parse(self, rows: list[tuple[int, str]], types: dict[int, pa.DataType]) -> pa.Table:
        text = "".join([line for _, line in rows])
        if self._separator != "," and self._decimal_point == "." and _DECIMAL_COMMA.search(text):
            self._decimal_point = ","
        content = text.encode()
        return arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(
                column_names=[str(place) for place in range(len(self.header_cells))],
                use_threads=False,
                block_size=len(content) + 1,
            ),
            arrow_csv.ParseOptions(delimiter=self._separator),
            arrow_csv.ConvertOptions(
                include_columns=[str(place) for place in types],
                column_types={str(place): kind for place, kind in types.items()},
                null_values=["", "?", "NA", "N/A", "#N/A", "NULL", "null"],
                decimal_point=self._decimal_point,
            ),
        )

    def _describe(self, number: int, error: pa.ArrowInvalid) -> str:
        place = f"{self._path}, line {number}"
        if not (fault := _ARROW_FAULT.search(str(error))):
            return f"{place}: {str(error)[:200]}"
        if fault[3]:
            return f"{place} has {fault[4]} cells, and the table has {fault[3]} columns"
        column = self.header_cells[int(fault[1])].strip()
        return f"{place}: '{fault[2][:40]}' under '{column}' is not a plain number"

    def _convert(self, rows: list[tuple[int, str]], types: dict[int, pa.DataType]) -> Iterator[pa.Table]:
        """Halves a faulty block until the line is found, so that every row before it is delivered."""
        try:
            table = self._parse(rows, types)
            if len(table) != len(rows):
                raise pa.ArrowInvalid("a quotation mark is not closed")
        except pa.ArrowInvalid as error:
            if len(rows) == 1:
                raise SensorError(self._describe(rows[0][0], error)) from error
            yield from self._convert(rows[: len(rows) // 2], types)
            yield from self._convert(rows[len(rows) // 2 :], types)
        else:
            yield table

    def read(self, types: dict[int, pa.DataType]) -> Iterator[pa.Table]:
        """The columns at these places, a block of rows at a time."""
        rows = self._rows()
        while True:
            block: list[tuple[int, str]] = []
            try:
                block.extend(islice(rows, _BLOCK_LINES))
            finally:
                if block:
                    yield from self._convert(block, types)
            if not block:
                return
