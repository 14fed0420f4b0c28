"""`sensor score`: one row of verdicts per row of a table, in bounded memory."""

from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from sensor.errors import SensorError

Item = TypeVar("Item")
Result = TypeVar("Result")
# One thread reads, and can feed about this many that score.
_THREADS = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("table", type=Path, metavar="TABLE", help="CSV, ARFF or Parquet; it needs no labels")
    parser.add_argument("--model", type=Path, required=True, metavar="BUNDLE")
    parser.add_argument(
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="a .csv or .parquet file, or - for standard output",
    )


def _in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order, with few items in memory. If reading fails, what was read comes out first."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > _THREADS:
                    yield pending.popleft().result()
        except SensorError:
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)


def run(arguments: Namespace) -> int:
    from models.bundle import load_bundle
    from models.scorer import Scorer
    from sensor.progress import progress
    from sensor.reports.publish import check_destination
    from sensor.tables.reader import open_table
    from sensor.tables.verdicts import VerdictColumns, warn_of_other_meter
    from sensor.tables.writer import TableWriter

    check_destination(arguments.output, arguments.table, arguments.model)
    bundle = load_bundle(arguments.model)
    scorer, columns = Scorer(bundle, bundle.columns), VerdictColumns(bundle)
    writer, written = TableWriter(arguments.output, columns.schema), 0
    with open_table(arguments.table) as reader:
        reader.require(bundle.columns)
        warn_of_other_meter(bundle, reader.meter)
        try:
            with writer, progress("scoring", arguments.table.stat().st_size or None) as advance:
                blocks = reader.blocks(bundle.columns, advance)
                for batch in _in_threads(lambda block: columns.batch(scorer.score(block.matrix)), blocks):
                    writer.write(batch)
                    written += len(batch)
        except SensorError as error:
            raise SensorError(f"{error}; rows scored before it: {written:,}") from error
        finally:
            reader.log_remarks()
    return 0
