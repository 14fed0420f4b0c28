"""Fit a bundle on a user's captures and labels file."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event

from models.bundle import Bundle
from models.ontology import ontology
from sensor.capture.files import FileSource
from sensor.errors import UsageError
from sensor.log import log
from sensor.progress import progress
from sensor.settings import Model, Settings
from sensor.training.labels import read_labels
from sensor.training.recipe import fit_bundle
from sensor.training.samples import sample_rows


def train_on_captures(paths: Sequence[str], labels: Path, long_window: int, seed: int, jobs: int) -> Bundle:
    """Each file is a recording of its own: what hosts did in one is not remembered in the next."""
    attacks, files = read_labels(labels), FileSource(paths, Event()).paths
    names = {Path(file).name for file in files}
    if missing := sorted({attack.capture for attack in attacks if attack.capture} - names):
        raise UsageError(f"{labels} names a capture that was not given: {missing[0]}")
    settings, samples = Settings(model=Model(long_window=long_window)), []
    with progress("reading", len(files)) as advance:
        for file in files:
            own = [attack for attack in attacks if attack.capture in (None, Path(file).name)]
            samples.append(sample_rows([file], own, settings))
            advance(1)
    with progress("fitting", None):
        bundle = fit_bundle(
            "captures", samples, long_window=long_window, sources=sorted(names), seed=seed, jobs=jobs
        )
    known = {label.name for label in bundle.labels} | {rule.label.name for rule in bundle.rules}
    for name in sorted({ontology().resolve(attack.type) for attack in attacks} - known):
        log().warning(
            f"no flow shows the evidence of {name}, so it was not learned; see 'sensor explain {name}'"
        )
    return bundle
