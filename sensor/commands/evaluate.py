"""`sensor evaluate`: measure a bundle on a labelled table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sensor.reports.publish import add_report_argument, check_destination, publish


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "tables", type=Path, nargs="+", metavar="TABLE", help="CSV, ARFF or Parquet, with labels"
    )
    parser.add_argument("--model", type=Path, required=True, metavar="BUNDLE")
    add_report_argument(parser)


def run(arguments: Namespace) -> int:
    from models.bundle import load_bundle
    from models.evaluation import Evaluation
    from sensor.progress import progress
    from sensor.reports.evaluation import evaluation_report
    from sensor.tables.headers import Meter
    from sensor.tables.loading import load_table
    from sensor.tables.verdicts import warn_of_other_meter

    check_destination(arguments.report, arguments.model, *arguments.tables)
    bundle = load_bundle(arguments.model)
    table, meter = load_table(arguments.tables, bundle.columns)
    warn_of_other_meter(bundle, meter)
    name = arguments.tables[0].name if len(arguments.tables) == 1 else f"{len(arguments.tables)} tables"
    with progress("scoring", None):
        report = evaluation_report(Evaluation(bundle, table), name, with_cost=meter == Meter.KDD)
    publish(report, arguments.report)
    return 0
