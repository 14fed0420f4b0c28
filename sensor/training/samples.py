"""A bounded sample of a capture's rows: the same rows that the live sensor would score."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from threading import Event
from typing import NamedTuple

import numpy as np

from features.columns import NAMES
from models.ontology import NORMAL
from sensor.capture.files import FileSource
from sensor.errors import SensorError
from sensor.rows import CaptureRows
from sensor.settings import Settings
from sensor.training.labels import LEFT_OUT, Attack, row_types

ROWS_PER_ATTACK = 200
NORMAL_ROWS = 1000
# An attack's first rows are the ones that must raise the alert, so they are always kept.
_FIRST_ROWS = 20


class Sample(NamedTuple):
    matrix: np.ndarray
    types: np.ndarray


class _Lottery:
    """Keeps the rows with the lowest lots, in the order in which they came."""

    def __init__(self, size: int) -> None:
        self._size, self._held, self._bar = size, 0, np.inf
        self._rows, self._lots = [np.zeros((0, len(NAMES)))], [np.zeros(0)]

    def enter(self, rows: np.ndarray, lots: np.ndarray) -> None:
        if (hopeful := lots < self._bar).any():
            self._rows.append(rows[hopeful])
            self._lots.append(lots[hopeful])
            self._held += len(self._lots[-1])
        # Drawing copies every row, so it waits until it has some to discard.
        if self._held > 1.25 * self._size:
            self._bar = self.draw()[1].max()

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        lots = np.concatenate(self._lots)
        chosen = np.sort(np.argsort(lots)[: self._size])
        self._rows = [np.concatenate(self._rows)]
        self._rows, self._lots, self._held = [self._rows[0][chosen]], [lots[chosen]], len(chosen)
        return self._rows[0], self._lots[0]


class Drawn(NamedTuple):
    sample: Sample
    lots: np.ndarray


class Sampler:
    """Reads `paths` as one stream. It yields None for each batch, and at last what it has drawn."""

    def __init__(
        self, paths: Sequence[str], attacks: Sequence[Attack], settings: Settings, stop: Event,
        normal_rows: int = NORMAL_ROWS, attack_rows: int = ROWS_PER_ATTACK, seed: int = 0,
    ) -> None:  # fmt: skip
        self._captures, self._attacks, self._seed = CaptureRows(paths, settings, stop), attacks, seed
        self._normal_rows, self._attack_rows = normal_rows, attack_rows
        self.source = self._captures.source

    def __iter__(self) -> Iterator[Drawn | None]:
        random, seen = np.random.default_rng(self._seed), Counter[str]()
        by_type = {NORMAL: _Lottery(self._normal_rows)}
        for batch, rows in self._captures:
            types, all_lots = row_types(self._attacks, batch, rows), random.random(len(rows.matrix))
            for name in set(types) - {LEFT_OUT}:
                lots = all_lots[types == name]
                if name != NORMAL:
                    lots[: max(_FIRST_ROWS - seen[name], 0)] = -1
                seen[name] += len(lots)
                by_type.setdefault(name, _Lottery(self._attack_rows)).enter(rows.matrix[types == name], lots)
            yield None
        names = sorted(seen) or [NORMAL]
        matrices, drawn = zip(*(by_type[name].draw() for name in names), strict=True)
        types = np.repeat(np.array(names, str), list(map(len, drawn)))
        yield Drawn(Sample(np.concatenate(matrices), types), np.concatenate(drawn))


def require_whole(source: FileSource) -> None:
    if source.failures:
        raise SensorError("nothing was fitted, since a capture could not be read whole")


def sample_rows(
    paths: Sequence[str],
    attacks: Sequence[Attack],
    settings: Settings,
    normal_rows: int = NORMAL_ROWS,
    attack_rows: int = ROWS_PER_ATTACK,
) -> Sample:
    """`paths` are read as one stream."""
    sampler = Sampler(paths, attacks, settings, Event(), normal_rows, attack_rows)
    (drawn,) = filter(None, sampler)
    require_whole(sampler.source)
    return drawn.sample


def pooled_rows(draws: Iterable[Drawn], size: int) -> np.ndarray:
    """One sample of them all, in which every row of every capture has had the same chance."""
    lottery = _Lottery(size)
    for drawn in draws:
        lottery.enter(drawn.sample.matrix, drawn.lots)
    return lottery.draw()[0]
