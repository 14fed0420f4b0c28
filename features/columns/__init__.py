"""Every feature column, declared once. Row layout, table headers and the reference derive from these."""

import numpy as np

from features.columns.behaviour import BEHAVIOUR
from features.columns.cic import CIC
from features.columns.column import Column
from features.columns.kdd import KDD

COLUMNS: tuple[Column, ...] = KDD + CIC + BEHAVIOUR
NAMES = tuple(column.name for column in COLUMNS)
BY_NAME = dict(zip(NAMES, COLUMNS, strict=True))
# Without `payload`, the content columns of an encrypted flow would look innocent.
SETS = {"kdd": (*KDD, BY_NAME["payload"]), "cic": CIC, "behaviour": BEHAVIOUR, "all": COLUMNS}
# Kernels write a row by name; models read the same memory as a matrix of float64.
ROW = np.dtype([(name, np.float64) for name in NAMES])
