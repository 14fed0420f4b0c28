"""Made-up rows, in which each label shifts the columns its own way."""

import zlib

import numpy as np

from features.columns import BY_NAME
from features.columns.cic import CIC
from features.columns.kdd import KDD
from models.ontology import ontology
from models.table import Table

KDD_NAMES = tuple(column.name for column in KDD)
CIC_NAMES = tuple(column.name for column in CIC)
COUNTS = {"normal": 300, "neptune": 80, "smurf": 40, "ipsweep": 40, "satan": 40, "imap": 30, "perl": 20}


def _rows(label, count, columns, random):
    own = np.random.default_rng(zlib.crc32(label.encode()))
    matrix = np.exp(random.normal(own.uniform(1, 7, len(columns)), 0.4, (count, len(columns)))).round()
    for place, name in enumerate(columns):
        if categories := BY_NAME[name].categories:
            matrix[:, place] = random.choice(own.integers(min(len(categories), 60), size=2), count)
    return matrix


def made_table(counts=COUNTS, columns=KDD_NAMES, seed=0, knowledge=None):
    random = np.random.default_rng(seed)
    matrix = np.concatenate([_rows(label, count, columns, random) for label, count in counts.items()])
    labels = tuple(map((knowledge or ontology()).label, counts))
    codes = np.repeat(np.arange(len(counts)), list(counts.values()))
    table = Table(tuple(columns), matrix.astype(np.float32), labels, tuple(counts), codes)
    return table.take(random.permutation(len(table)))


def as_lines(table, header=True, labels=True):
    """The table as the lines of a CSV file."""
    lines = [",".join([*table.columns, *["label"] * labels])] * header
    for row, code in zip(table.matrix.astype(int), table.codes, strict=True):
        cells = [
            BY_NAME[name].categories[value] if BY_NAME[name].categories else str(value)
            for name, value in zip(table.columns, row, strict=True)
        ]
        lines.append(",".join(cells + [table.spellings[code]] * labels))
    return lines


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path
