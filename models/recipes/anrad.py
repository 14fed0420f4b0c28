"""ANRAD as published: plain standard scores, one mean, and the fixed fusion."""

from models.fitting.anrad import fit_anrad
from models.recipes.options import Options
from models.stages.anrad import Anrad
from models.table import Table

FALSE_POSITIVE_RATE = 0.0396
# The paper names the groups, and how many features there are, but not each one.
COLUMNS = (
    "Flow Duration", "Flow Bytes/s", "Flow Packets/s",
    "Total Fwd Packets", "Total Backward Packets",
    "Total Length of Fwd Packets", "Total Length of Bwd Packets",
    "Fwd Packet Length Max", "Fwd Packet Length Mean", "Bwd Packet Length Max", "Bwd Packet Length Mean",
    "Packet Length Mean", "Packet Length Std", "Average Packet Size",
    "Flow IAT Mean", "Flow IAT Std",
    "SYN Flag Count", "RST Flag Count", "ACK Flag Count",
    "Down/Up Ratio",
    "Init_Win_bytes_forward", "Init_Win_bytes_backward",
    "Active Mean", "Idle Mean",
)  # fmt: skip


def fit(table: Table, options: Options) -> Anrad:
    benign = table.narrow(COLUMNS).take(~table.is_attack)
    return fit_anrad(
        benign.matrix,
        COLUMNS,
        seed=options.seed,
        false_positive_rate=options.false_alarms or FALSE_POSITIVE_RATE,
        logarithmic=False,
        modes=1,
        trees=100,
    )
