"""What the two papers on KDD Cup 99 share: a random split that leaks, and the test that does not."""

from collections.abc import Mapping

import numpy as np

from models.bundle import Bundle
from models.evaluation import Evaluation
from models.table import Table
from sensor.reports.document import Cell, Grid, Section
from sensor.reports.evaluation import confusion_grid

CREDIT = "Data: Stolfo, Fan, Lee, Prodromidis and Chan; UCI repository, CC BY 4.0."
_WINNING_COST = 0.2331


def split_note(fitted: Table, judged: Table) -> str:
    repeated = np.isin(judged.row_keys(), fitted.row_keys()).mean()
    return (
        f"Fitted on {len(fitted):,} random rows and tested on the other {len(judged):,}, as in the paper. "
        f"{repeated:.0%} of those test rows are exact copies of a training row."
    )


def corrected_section(bundles: Mapping[str, Bundle], corrected: Table) -> Section:
    runs = {name: Evaluation(bundle, corrected) for name, bundle in bundles.items()}
    contests = [run.contest for run in runs.values()]
    rows: list[list[Cell]] = [
        ["average cost", _WINNING_COST, *(run.cost for run in runs.values())],
        ["class accuracy", None, *(contest.accuracy for contest in contests)],
        ["false alarms", None, *(1 - contest.recall[0] for contest in contests)],
    ]
    for place, name in enumerate(contests[0].names[1:], 1):
        rows.append([f"recall of {name}", None, *(contest.recall[place] for contest in contests)])
    return Section(
        "The corrected test set",
        f"The contest's own {len(corrected):,} test rows, which hold attack types that training lacks, "
        "under its own classes and costs. 'best' is the default recipe, fitted on the whole 10% set.",
        [
            Grid("Figures", ["measure", "contest winner", *runs], rows),
            *(confusion_grid(f"Confusion of {name}", run.contest) for name, run in runs.items()),
        ],
    )
