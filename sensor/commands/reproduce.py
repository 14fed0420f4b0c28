"""`sensor reproduce`: run a paper's experiment, and print its figures beside ours."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path

from sensor.commands.train import add_fitting_arguments, fitting_options
from sensor.reports.papers import PAPERS
from sensor.reports.publish import add_report_argument, check_destination, publish


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument(
        "--data",
        type=Path,
        required=True,
        metavar="DIR",
        help="a folder with the paper's data set, at any depth",
    )
    add_report_argument(parser)
    add_fitting_arguments(parser)


def run(arguments: Namespace) -> int:
    check_destination(arguments.report)
    paper = import_module(f"sensor.reports.papers.{arguments.paper.replace('-', '_')}")
    with fitting_options(arguments) as options:
        report = paper.reproduce(arguments.data, options)
    publish(report, arguments.report)
    return 0
