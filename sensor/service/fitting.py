"""The daemon's child: fit the site's baseline on the samples in a state folder. Prints the file, if any."""

import os
import sys
import zipfile
import zlib
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from features import EXTRACTOR_VERSION
from features.columns import NAMES
from models.bundle import load_bundle, save_bundle
from models.fitting import assemble
from sensor.service.learning import BASELINE, LEAST_PERIODS, LEAST_ROWS, SAMPLE_FORMAT, sample_files
from sensor.training.recipe import fit_baseline

# In SRS points. The threshold is a far quantile, which a few odd rows could otherwise push up at once.
MOST_THRESHOLD_RISE = 1.0


def read_sample(path: Path) -> np.ndarray | None:
    """None if it is damaged, or if its features were computed differently."""
    try:
        with np.load(path) as stored:
            if stored["format"] > SAMPLE_FORMAT or stored["extractor"] != EXTRACTOR_VERSION:
                return None
            columns, rows = stored["columns"].tolist(), stored["rows"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None
    padded = np.pad(rows, ((0, 0), (0, 1)))  # a column that is newer than the sample reads as 0
    return padded[:, [columns.index(name) if name in columns else -1 for name in NAMES]]


def fit_site(folder: Path) -> Path | None:
    samples = [rows for rows in map(read_sample, sample_files(folder)) if rows is not None]
    if len(samples) < LEAST_PERIODS:
        return None
    # On a quiet network, one busy period must not outweigh the rest.
    most = 2 * int(np.median([len(rows) for rows in samples]))
    matrix = np.concatenate([rows[:most] for rows in samples], dtype=np.float64)
    if len(matrix) < LEAST_ROWS:
        return None
    anrad, path = fit_baseline(matrix), folder / BASELINE
    if path.exists() and (earlier := load_bundle(path).anrad):
        anrad = replace(anrad, threshold=min(anrad.threshold, earlier.threshold + MOST_THRESHOLD_RISE))
    save_bundle(assemble("site", anrad=anrad, extractor_version=EXTRACTOR_VERSION), path)
    return path


if __name__ == "__main__":
    os.nice(19)
    if fitted := fit_site(Path(sys.argv[1])):
        print(fitted)
