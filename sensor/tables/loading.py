"""Reads whole labelled tables into memory, for training and evaluation."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from features.columns import NAMES
from models.errors import ModelError
from models.labels import Label
from models.ontology import NORMAL, ontology
from models.stages.checks import LARGEST
from models.table import Table
from sensor.errors import SensorError
from sensor.log import log
from sensor.progress import progress
from sensor.tables.headers import Meter
from sensor.tables.reader import Block, TableReader, open_table


def _shared_columns(readers: Sequence[TableReader]) -> tuple[str, ...]:
    shared = tuple(name for name in NAMES if all(name in reader.columns for reader in readers))
    for reader in readers:
        if extra := [name for name in reader.columns if name not in shared]:
            log().warning(f"{reader.path}: left out, since another table lacks them: {', '.join(extra)}")
    return shared


def _check(readers: Sequence[TableReader], unlabelled_is_benign: bool) -> None:
    for reader in readers:
        if reader.meter != readers[0].meter:
            raise SensorError(
                f"{readers[0].path} was measured by {readers[0].meter} and {reader.path} by {reader.meter}; "
                "their columns mean different things, so they cannot be pooled"
            )
        if not reader.has_labels and not unlabelled_is_benign:
            raise SensorError(f"{reader.path} has no label column; it should be headed 'label'")


class _Labels:
    """Numbers the labels of all blocks of all files alike."""

    def __init__(self) -> None:
        self.by_spelling: dict[str, Label] = {}

    def codes(self, block: Block, path: Path, rows_before: int) -> np.ndarray:
        spellings = [" ".join(name.replace("\ufffd", "-").split()).rstrip(".") for name in block.spellings]
        for index, spelling in enumerate(spellings or [NORMAL]):
            try:
                if spelling not in self.by_spelling:
                    self.by_spelling[spelling] = ontology().label(spelling)
            except ModelError as error:
                row = rows_before + int(np.argmax(block.codes == index)) + 1
                raise SensorError(
                    f"{path}, row {row}: {error if spelling else 'the label is empty'}"
                ) from error
        numbers = {spelling: number for number, spelling in enumerate(self.by_spelling)}
        return np.array([numbers[spelling] for spelling in spellings or [NORMAL]], np.int32)[block.codes]


def load_table(
    paths: Sequence[Path],
    columns: Sequence[str] | None = None,
    *,
    unlabelled_is_benign: bool = False,
    quiet: bool = False,
) -> tuple[Table, Meter]:
    """The rows of all files, with `columns` or else with every feature column that they share."""
    # A bytearray grows in place, so the table is never in memory twice.
    cells, codes, labels = bytearray(), [], _Labels()
    with ExitStack() as stack:
        readers = [stack.enter_context(open_table(path)) for path in paths]
        _check(readers, unlabelled_is_benign)
        columns = tuple(columns or _shared_columns(readers))
        if not columns:
            raise SensorError(f"{', '.join(map(str, paths))}: there is no feature column to read")
        advance = stack.enter_context(progress("reading", sum(path.stat().st_size for path in paths)))
        for reader in readers:
            rows = 0
            for block in reader.blocks(columns, advance, labels=True):
                cells += block.matrix.clip(-LARGEST, LARGEST).astype(np.float32).data
                codes.append(labels.codes(block, reader.path, rows))
                rows += len(block.matrix)
            if not quiet:
                reader.log_remarks()
    if not codes:
        raise SensorError(f"{', '.join(map(str, paths))}: there are no rows")
    matrix = np.frombuffer(cells, np.float32).reshape(-1, len(columns))
    table = Table(
        columns, matrix, tuple(labels.by_spelling.values()), tuple(labels.by_spelling), np.concatenate(codes)
    )
    return table, readers[0].meter
