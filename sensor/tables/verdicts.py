"""Verdicts as the rows of a table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from models.bundle import Bundle
from models.decisions import decide
from models.scorer import Verdicts
from models.stages.anrad import RISK_BOUNDS, RISK_CATEGORIES
from sensor.log import log
from sensor.tables.headers import Meter


def warn_of_other_meter(bundle: Bundle, meter: Meter) -> None:
    if (bundle.extractor_version is not None) != (meter == Meter.SENSOR):
        trained = "a public table" if bundle.extractor_version is None else "this sensor's features"
        log().warning(
            f"the model was trained on {trained}, and these rows were measured by {meter}; "
            "the columns differ in meaning"
        )


def _strings(values: Sequence[str | None]) -> pa.Array:
    return pa.array(values, pa.string())


class VerdictColumns:
    """Whichever columns the bundle can fill."""

    def __init__(self, bundle: Bundle) -> None:
        self._labels = labels = bundle.labels
        attacks = [label for label in labels if label.tier]
        self._by_label = {
            name: _strings([getattr(label, name) for label in labels])
            for name in ("attack_class", "attack_type", "severity")
            if any(getattr(label, name) for label in attacks)
        }
        self._tiers = _strings([label.tier.name for label in labels])
        fields = [("tier", pa.string()), ("confidence", pa.float32())] if labels else []
        fields += [(name, pa.string()) for name in self._by_label]
        fields += [("srs", pa.float32()), ("risk_category", pa.string())] if bundle.anrad else []
        self.schema = pa.schema(fields)

    def batch(self, verdicts: Verdicts) -> pa.RecordBatch:
        columns = []
        if self._labels:
            decisions = decide(self._labels, verdicts.probabilities)
            columns += [self._tiers.take(decisions.labels), decisions.confidence]
            columns += [values.take(decisions.labels) for values in self._by_label.values()]
        if verdicts.srs is not None:
            columns += [verdicts.srs, _strings(RISK_CATEGORIES).take(np.digitize(verdicts.srs, RISK_BOUNDS))]
        return pa.record_batch(columns, schema=self.schema)
