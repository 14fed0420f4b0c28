"""`sensor baseline`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sensor.commands.options import add_capture_options
from sensor.log import log
from sensor.progress import progress

_ROWS = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add_capture_options(parser, is_required=True)
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")


def run(arguments: Namespace) -> int:
    from features import EXTRACTOR_VERSION
    from models.bundle import save_bundle
    from models.fitting import assemble
    from sensor.reports.publish import check_destination
    from sensor.settings import load_settings
    from sensor.training.recipe import fit_baseline
    from sensor.training.samples import sample_rows

    settings = load_settings(arguments.config, {"capture.filter": arguments.filter})
    check_destination(arguments.output, *map(Path, arguments.pcap))
    with progress("learning", None):
        rows = sample_rows(arguments.pcap, (), settings, _ROWS).matrix
        sources = [Path(path).name for path in arguments.pcap]
        baseline = assemble(
            "baseline", anrad=fit_baseline(rows), sources=sources, extractor_version=EXTRACTOR_VERSION
        )
    save_bundle(baseline, arguments.output)
    log().info(f"wrote {arguments.output}, learned from {len(rows):,} flow records")
    return 0
