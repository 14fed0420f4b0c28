"""A site's baseline can be narrow: learned on a quiet Sunday, it finds all of Monday anomalous.

Hosts in incidents are not learned from, so it would never recover. The shipped baseline therefore has a veto.
"""

import numpy as np
from msgspec.structs import replace

from features.columns import NAMES
from features.jit import Floats, Records
from models.bundle import DEFAULT_BUNDLE, load_bundle
from models.scorer import Scorer
from models.stages.anrad import RISK_BOUNDS
from sensor.risk.judge import ANRAD, NO_LABEL

_HIGH_SRS = RISK_BOUNDS[1]


class SecondOpinion:
    def __init__(self) -> None:
        self._scorer = Scorer(replace(load_bundle(DEFAULT_BUNDLE), classifier=None), NAMES)

    def veto(self, matrix: Floats, judgements: Records) -> None:
        """Take back each anomaly that is nothing unusual on other networks."""
        odd = np.flatnonzero(judgements["detector"] == ANRAD)
        if len(odd) and (srs := self._scorer.score(matrix[odd]).srs) is not None:
            judgements["label"][odd[srs < _HIGH_SRS]] = NO_LABEL
