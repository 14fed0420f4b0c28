"""`sensor train`: fit a model bundle on labelled tables or captures."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from models.recipes import RECIPES
from models.recipes.options import Options
from sensor.errors import UsageError
from sensor.reports.document import Grid, Report, Section
from sensor.reports.publish import check_destination, publish


def _between(kind: type[int] | type[float], least: float, most: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise ArgumentTypeError(f"{text} is not between {least} and {most}")
        return kind(text)

    return number


def add_fitting_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=_between(int, 0, 2**32 - 1), default=Options().seed, metavar="N")
    parser.add_argument(
        "--jobs", type=_between(int, 1, 1024), default=-1, metavar="N", help="cores to use (default: all)"
    )


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tables", type=Path, nargs="*", metavar="TABLE", help="CSV, ARFF or Parquet")
    parser.add_argument(
        "--pcap", nargs="+", action="extend", metavar="PATH", help="captures, in place of tables"
    )
    parser.add_argument("--labels", type=Path, metavar="FILE", help="the attacks in the captures, in TOML")
    parser.add_argument("--output", type=Path, required=True, metavar="BUNDLE")
    parser.add_argument("--recipe", choices=RECIPES, default=RECIPES[0], help="default: %(default)s")
    parser.add_argument("--benign", action="store_true", help="take a table without labels as all benign")
    parser.add_argument(
        "--false-alarms",
        type=_between(float, 0.00001, 0.5),
        metavar="SHARE",
        help="for best and anrad: the share of held-out benign rows that may be flagged",
    )
    parser.add_argument(
        "--long-window",
        type=_between(int, 1, 65_535),
        metavar="FLOWS",
        help="the long window that the tables were made with (default: 255 for KDD's, 100 for our own)",
    )
    parser.add_argument(
        "--no-measure", action="store_true", help="skip the trial model that measures quality"
    )
    add_fitting_arguments(parser)


def run(arguments: Namespace) -> int:
    if bool(arguments.tables) == bool(arguments.pcap) or bool(arguments.pcap) != bool(arguments.labels):
        raise UsageError("give tables, or else captures with --pcap and their attacks with --labels")
    return _from_captures(arguments) if arguments.pcap else _from_tables(arguments)


def _from_captures(arguments: Namespace) -> int:
    from features.windows import DEFAULT_LONG_WINDOW
    from models.bundle import save_bundle
    from sensor.log import log
    from sensor.training.captures import train_on_captures

    if arguments.recipe != "best" or arguments.false_alarms or arguments.benign:
        raise UsageError("--recipe, --false-alarms and --benign are for tables; 'sensor features' makes one")
    check_destination(arguments.output, arguments.labels, *map(Path, arguments.pcap))
    window = arguments.long_window or DEFAULT_LONG_WINDOW
    bundle = train_on_captures(arguments.pcap, arguments.labels, window, arguments.seed, arguments.jobs)
    save_bundle(bundle, arguments.output)
    log().info(f"wrote {arguments.output}; it knows {', '.join(label.name for label in bundle.labels)}")
    return 0


def _from_tables(arguments: Namespace) -> int:
    from features import EXTRACTOR_VERSION
    from features.windows import DEFAULT_LONG_WINDOW
    from models.bundle import save_bundle
    from models.training import KDD_LONG_WINDOW, train
    from sensor.progress import progress
    from sensor.tables.headers import Meter
    from sensor.tables.loading import load_table

    if arguments.false_alarms and arguments.recipe not in ("best", "anrad"):
        raise UsageError(f"--false-alarms has no effect on the recipe {arguments.recipe}")
    check_destination(arguments.output, *arguments.tables)
    table, meter = load_table(arguments.tables, unlabelled_is_benign=arguments.benign)
    is_own = meter == Meter.SENSOR
    with progress(f"fitting {arguments.recipe} on {len(table):,} rows", None):
        bundle = train(
            arguments.recipe,
            table,
            Options(arguments.seed, arguments.jobs, arguments.false_alarms),
            sources=[path.name for path in arguments.tables],
            extractor_version=EXTRACTOR_VERSION if is_own else None,
            long_window=arguments.long_window or (DEFAULT_LONG_WINDOW if is_own else KDD_LONG_WINDOW),
            measured=not arguments.no_measure,
        )
    save_bundle(bundle, arguments.output)
    figures = [(name, value) for name, value in bundle.quality.items() if name != "method"]
    quality = Section(
        "Quality", f"Of {bundle.quality.get('method')}.", [Grid("Figures", ["measure", "value"], figures)]
    )
    note = (
        f"Recipe {bundle.name}, version {bundle.version}: {len(table):,} rows, {len(bundle.columns)} columns."
    )
    publish(Report(f"Wrote {arguments.output}", note, [quality] if figures else []), None)
    return 0
