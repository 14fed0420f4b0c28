"""`sensor features`."""

from argparse import ArgumentParser, Namespace

from sensor.commands.options import add_capture_options
from sensor.log import log
from sensor.progress import progress
from sensor.signals import stop_on_signal


def add_arguments(parser: ArgumentParser) -> None:
    add_capture_options(parser, is_required=True)
    parser.add_argument("--output", required=True, metavar="FILE", help="a .csv or .parquet file, or -")
    parser.add_argument(
        "--set", choices=("kdd", "cic", "behaviour", "all"), default="all", help="default: all"
    )


def run(arguments: Namespace) -> int:
    from concurrent.futures import ThreadPoolExecutor

    from features.columns import SETS
    from sensor.feature_tables import FeatureTable
    from sensor.rows import CaptureRows
    from sensor.settings import load_settings
    from sensor.tables.writer import TableWriter

    settings = load_settings(arguments.config, {"capture.filter": arguments.filter})
    columns = SETS[arguments.set]
    table = FeatureTable(columns)
    writer = TableWriter(arguments.output, table.schema)
    with stop_on_signal() as stop:
        rows = CaptureRows(arguments.pcap, settings, stop, describes_every_end=True, columns=columns)
        rows.source.refuse_as_output([arguments.output])
        # Encoding a batch takes about as long as making the next, and releases the GIL.
        with writer, ThreadPoolExecutor(1) as thread, progress("reading", rows.source.total_bytes) as advance:
            shown, written = 0, thread.submit(lambda: None)
            for batch, extracted in rows:
                if finished := table.finished_flows(batch, extracted):
                    written.result()
                    written = thread.submit(writer.write, finished)
                advance(rows.source.bytes_read - shown)
                shown = rows.source.bytes_read
            written.result()
    counters = rows.assembler.counters()
    for reason, count in counters["undecodable"].items():
        if count:
            log().warning(f"packets in no flow ({reason.replace('_', ' ')}): {count:,}")
    if counters["evicted_flows"]:
        log().warning(f"flows ended early for lack of room: {counters['evicted_flows']:,}; raise memory_mb")
    return 1 if rows.source.failures else 0
