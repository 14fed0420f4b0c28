"""`sensor baseline`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sensor.commands.options import add_capture_options, add_worker_options, chosen_workers
from sensor.log import log
from sensor.progress import progress

_ROWS = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add_capture_options(parser, is_required=True)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE", help="for use with --baseline")
    add_worker_options(parser)


def run(arguments: Namespace) -> int:
    from features import EXTRACTOR_VERSION
    from models.bundle import save_bundle
    from models.fitting import assemble
    from sensor.reports.publish import check_destination
    from sensor.settings import load_settings
    from sensor.training.captures import baseline_rows
    from sensor.training.recipe import fit_baseline

    settings = load_settings(arguments.config, {"capture.filter": arguments.filter})
    check_destination(arguments.output, *map(Path, arguments.pcap))
    rows = baseline_rows(arguments.pcap, settings, _ROWS, chosen_workers(arguments))
    with progress("learning", None):
        sources = [Path(path).name for path in arguments.pcap]
        baseline = assemble(
            "baseline", anrad=fit_baseline(rows), sources=sources, extractor_version=EXTRACTOR_VERSION
        )
    save_bundle(baseline, arguments.output)
    log().info(f"wrote {arguments.output}, learned from {len(rows):,} flow records")
    return 0
