"""Finds the public tables under a folder, by the names that their publishers gave them."""

import re
from pathlib import Path

from models.table import Table
from sensor.errors import SensorError
from sensor.tables.loading import load_table

_ENDING = r"(\.(txt|csv))?(\.(gz|bz2|xz|zst))?"


def find_all(folder: Path, pattern: str) -> list[Path]:
    """Files whose path ends in `pattern` and a table's ending; of several with one stem, the first."""
    if not folder.is_dir():
        raise SensorError(f"{folder} is not a folder")
    wanted = re.compile(rf"/({pattern}){_ENDING}$", re.IGNORECASE)
    found: dict[str, Path] = {}
    for path in sorted(folder.absolute().rglob("*")):
        if (match := wanted.search(path.as_posix())) and path.is_file():
            found.setdefault(match[1].lower(), path)
    return list(found.values())


def load(folder: Path, name: str, pattern: str | None = None) -> Table:
    paths = find_all(folder, pattern or re.escape(name))
    if not paths:
        raise SensorError(f"there is no table named {name} in or under {folder}")
    return load_table(paths[:1])[0]


def load_kdd99(folder: Path) -> tuple[Table, Table]:
    """The 10% training set, and the contest's labelled test set."""
    return load(folder, "kddcup.data_10_percent", r"kddcup\.data_10_percent(_corrected)?"), load(
        folder, "corrected"
    )
