"""`sensor train`: fit a model bundle on labelled tables or captures."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from models.recipes import RECIPES
from models.recipes.options import Options
from sensor.commands.options import add_worker_options, chosen_workers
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
    add_worker_options(parser, jobs="cores to use (default: all)")


@contextmanager
def fitting_options(arguments: Namespace) -> Iterator[Options]:
    from sensor.parallel.workers import Workers

    with Workers(arguments.jobs, arguments.cluster) as workers:
        yield Options(arguments.seed, arguments.jobs or -1, pool=workers)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("tables", type=Path, nargs="*", metavar="TABLE", help="CSV, ARFF or Parquet")
    parser.add_argument(
        "--pcap", nargs="+", action="extend", metavar="PATH", help="captures, in place of tables"
    )
    parser.add_argument("--labels", type=Path, metavar="FILE", help="the attacks in the captures, in TOML")
    parser.add_argument("--output", type=Path, required=True, metavar="BUNDLE", help="for use with --model")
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
    parser.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        help="also write the fitted scikit-learn estimators, with joblib",
    )
    add_fitting_arguments(parser)


def run(arguments: Namespace) -> int:
    if bool(arguments.tables) == bool(arguments.pcap) or bool(arguments.pcap) != bool(arguments.labels):
        raise UsageError("give tables, or else captures with --pcap and their attacks with --labels")
    inputs = [arguments.labels, *map(Path, arguments.pcap)] if arguments.pcap else arguments.tables
    check_destination(arguments.output, *inputs)
    check_destination(arguments.export, *inputs)
    if arguments.export and arguments.export.resolve() == arguments.output.resolve():
        raise UsageError("--export and --output name the same file")
    if arguments.export and arguments.recipe in ("rep", "k2"):
        raise UsageError(
            f"the model of the recipe {arguments.recipe} is no scikit-learn estimator to --export"
        )
    return _from_captures(arguments) if arguments.pcap else _from_tables(arguments)


def _export(estimators: dict[str, Any], path: Path | None) -> None:
    import joblib

    if path:
        joblib.dump(estimators, path)


def _from_captures(arguments: Namespace) -> int:
    from features.windows import DEFAULT_LONG_WINDOW
    from models.bundle import save_bundle
    from models.fitting.export import estimators_in, tracing
    from sensor.log import log
    from sensor.training.captures import train_on_captures

    if arguments.recipe != "best" or arguments.false_alarms or arguments.benign:
        raise UsageError("--recipe, --false-alarms and --benign are for tables; 'sensor features' makes one")
    window = arguments.long_window or DEFAULT_LONG_WINDOW
    with tracing(bool(arguments.export)) as origins:
        bundle = train_on_captures(
            arguments.pcap,
            arguments.labels,
            window,
            arguments.seed,
            arguments.jobs or -1,
            chosen_workers(arguments),
        )
    save_bundle(bundle, arguments.output)
    _export(estimators_in(bundle, origins), arguments.export)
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
    table, meter = load_table(arguments.tables, unlabelled_is_benign=arguments.benign)
    is_own = meter == Meter.SENSOR
    with (
        fitting_options(arguments) as options,
        progress(f"fitting {arguments.recipe} on {len(table):,} rows", None),
    ):
        bundle, estimators = train(
            arguments.recipe,
            table,
            options._replace(false_alarms=arguments.false_alarms),
            sources=[path.name for path in arguments.tables],
            extractor_version=EXTRACTOR_VERSION if is_own else None,
            long_window=arguments.long_window or (DEFAULT_LONG_WINDOW if is_own else KDD_LONG_WINDOW),
            measured=not arguments.no_measure,
            exports=bool(arguments.export),
        )
    save_bundle(bundle, arguments.output)
    _export(estimators, arguments.export)
    figures = [(name, value) for name, value in bundle.quality.items() if name != "method"]
    quality = Section(
        "Quality", f"Of {bundle.quality.get('method')}.", [Grid("Figures", ["measure", "value"], figures)]
    )
    note = (
        f"Recipe {bundle.name}, version {bundle.version}: {len(table):,} rows, {len(bundle.columns)} columns."
    )
    publish(Report(f"Wrote {arguments.output}", note, [quality] if figures else []), None)
    return 0
