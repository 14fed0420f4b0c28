"""Puts a report where the user asked for it."""

from argparse import ArgumentParser
from pathlib import Path

from sensor.disk import refuse_overwriting
from sensor.errors import UsageError
from sensor.reports.document import Report
from sensor.reports.terminal import as_text


def add_report_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="FILE", help="also write one HTML page, with plots")


def check_destination(path: Path | None, *inputs: Path) -> None:
    """Refuse before the work, not after it."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir():
        raise UsageError(
            f"cannot write {path}: {'it is a folder' if path.is_dir() else 'its folder does not exist'}"
        )
    refuse_overwriting([str(source) for source in inputs], [str(path)])


def publish(report: Report, page: Path | None) -> None:
    # The page comes first, so that a reader of the text who leaves early does not cost it.
    if page:
        from sensor.reports.html import as_html

        page.write_text(as_html(report), encoding="utf-8", errors="replace")
    print(as_text(report))
