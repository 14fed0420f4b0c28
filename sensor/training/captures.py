"""Fit a bundle or a baseline on a user's captures."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np

from models.bundle import Bundle
from models.ontology import ontology
from sensor.capture.files import FileSource
from sensor.errors import UsageError
from sensor.log import log
from sensor.parallel.captures import Capture, IndependentCaptures, OpenReader
from sensor.parallel.workers import Workers
from sensor.progress import progress
from sensor.settings import Model, Settings
from sensor.training.labels import Attack, read_labels
from sensor.training.recipe import fit_bundle
from sensor.training.samples import Drawn, Sample, Sampler, pooled_rows, require_whole, sample_rows


def _draws(captures: IndependentCaptures, open_sampler: OpenReader, workers: Workers) -> Iterator[Drawn]:
    with progress("reading", len(captures.paths)) as advance:
        for drawn in captures.read(open_sampler, workers):
            yield drawn
            advance(1)
    if captures.stop.is_set():
        raise KeyboardInterrupt
    require_whole(captures)


def _baseline_sampler(settings: Settings, rows: int, capture: Capture, stop: Event) -> Sampler:
    # With one seed, every capture's winners would stand at the same places in it.
    return Sampler([capture.path], (), settings, stop, rows, seed=zlib.crc32(capture.key.encode()))


def baseline_rows(paths: Sequence[str], settings: Settings, rows: int, workers: Workers | None) -> np.ndarray:
    """Without workers, the files are one stream."""
    if not workers:
        with progress("reading", None):
            return sample_rows(paths, (), settings, rows).matrix
    captures = IndependentCaptures(paths, Event())
    with workers:
        return pooled_rows(_draws(captures, partial(_baseline_sampler, settings, rows), workers), rows)


def _attacks_in(path: str, attacks: Sequence[Attack]) -> list[Attack]:
    return [attack for attack in attacks if attack.capture in (None, Path(path).name)]


def _labelling_sampler(
    attacks: Sequence[Attack], settings: Settings, capture: Capture, stop: Event
) -> Sampler:
    return Sampler([capture.path], _attacks_in(capture.path, attacks), settings, stop)


def _samples(
    files: Sequence[str], attacks: Sequence[Attack], settings: Settings, workers: Workers | None
) -> Iterator[Sample]:
    if workers:
        captures = IndependentCaptures(files, Event())
        with workers:
            for drawn in _draws(captures, partial(_labelling_sampler, attacks, settings), workers):
                yield drawn.sample
        return
    with progress("reading", len(files)) as advance:  # a pipe will do here
        for file in files:
            yield sample_rows([file], _attacks_in(file, attacks), settings)
            advance(1)


def train_on_captures(
    paths: Sequence[str], labels: Path, long_window: int, seed: int, jobs: int, workers: Workers | None
) -> Bundle:
    """Each file is a recording of its own: what hosts did in one is not remembered in the next."""
    attacks, source = read_labels(labels), FileSource(paths, Event())
    require_whole(source)
    names = {Path(file).name for file in source.paths}
    if missing := sorted({attack.capture for attack in attacks if attack.capture} - names):
        raise UsageError(f"{labels} names a capture that was not given: {missing[0]}")
    samples = list(_samples(source.paths, attacks, Settings(model=Model(long_window=long_window)), workers))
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
