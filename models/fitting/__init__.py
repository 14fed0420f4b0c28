"""Fitting stages with scikit-learn, and putting them together as a bundle."""

from collections.abc import Mapping, Sequence
from math import isfinite

from models.bundle import AnyClassifier, Bundle
from models.fitting.anrad import fit_anrad
from models.fitting.forest import fit_forest
from models.ontology import ontology
from models.rules import Rule
from models.stages.anrad import Anrad

__all__ = ["assemble", "fit_anrad", "fit_forest"]


def assemble(
    name: str,
    *,
    classifier: AnyClassifier | None = None,
    anrad: Anrad | None = None,
    rules: Sequence[Rule] = (),
    prerequisites: Sequence[Rule] = (),
    sources: Sequence[str] = (),
    quality: Mapping[str, float | str] | None = None,
    extractor_version: int | str | None = None,
    long_window: int | None = None,
) -> Bundle:
    """A bundle of one stage or both. With `anrad` alone it is a baseline file."""
    figures = {
        key: value if isinstance(value, str) else float(value) for key, value in (quality or {}).items()
    }
    return Bundle(
        name=name,
        sources=tuple(sources),
        # JSON has no NaN: a figure that could not be measured is left out.
        quality={key: value for key, value in figures.items() if isinstance(value, str) or isfinite(value)},
        extractor_version=extractor_version,
        long_window=long_window,
        anomaly_label=ontology().label("anomaly"),
        classifier=classifier,
        anrad=anrad,
        rules=tuple(rules),
        prerequisites=tuple(prerequisites),
    )
