"""`sensor score`: one row of verdicts per row of a table, in bounded memory."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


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


def run(arguments: Namespace) -> int:
    from models.bundle import load_bundle
    from models.scorer import Scorer
    from sensor.errors import SensorError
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
                for block in reader.blocks(bundle.columns, advance):
                    writer.write(columns.batch(scorer.score(block.matrix)))
                    written += len(block.matrix)
        except SensorError as error:
            raise SensorError(f"{error}; rows scored before it: {written:,}") from error
        finally:
            reader.log_remarks()
    return 0
