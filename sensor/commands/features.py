"""`sensor features`."""

from argparse import ArgumentParser, Namespace
from functools import partial

from sensor.commands.options import add_capture_options, add_worker_options, chosen_workers
from sensor.signals import stop_on_signal


def add_arguments(parser: ArgumentParser) -> None:
    add_capture_options(parser, is_required=True)
    parser.add_argument("--output", required=True, metavar="FILE", help="a .csv or .parquet file, or -")
    parser.add_argument(
        "--set", choices=("kdd", "cic", "behaviour", "all"), default="all", help="default: all"
    )
    add_worker_options(parser)


def run(arguments: Namespace) -> int:
    from features.columns import SETS
    from sensor.feature_tables import FeatureTable
    from sensor.settings import load_settings
    from sensor.tables.flows import FinishedFlows, write_flows
    from sensor.tables.writer import TableWriter

    settings = load_settings(arguments.config, {"capture.filter": arguments.filter})
    writer = TableWriter(arguments.output, FeatureTable(SETS[arguments.set]).schema)
    if workers := chosen_workers(arguments):
        from sensor.parallel.captures import reading_each

        open_flows = partial(FinishedFlows.of_one, settings, arguments.set)
        with reading_each(arguments.pcap, open_flows, workers, settings, [arguments.output]) as (
            captures,
            pieces,
        ):
            write_flows(pieces, captures, writer)
        return 1 if captures.failures else 0
    with stop_on_signal() as stop:
        flows = FinishedFlows(settings, arguments.set, arguments.pcap, stop)
        flows.source.refuse_as_output([arguments.output])
        write_flows(flows, flows.source, writer)
    return 1 if flows.source.failures else 0
