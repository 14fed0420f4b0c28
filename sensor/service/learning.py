"""Learning the site's ANRAD baseline: the daemon keeps a sample of each period, and a child process fits."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Thread
from typing import Any

import numpy as np

from features import EXTRACTOR_VERSION
from features.addresses import address_words
from features.columns import NAMES
from models.atomic import replacing
from sensor.log import log
from sensor.risk.incidents import Finding
from sensor.risk.judge import NO_LABEL
from sensor.scoring import Scored

BASELINE, SAMPLES, SAMPLE_FORMAT = "baseline.bundle", "samples", 1
# The limit on how fast the baseline moves: a period has this much say among a week's, however busy it was.
ROWS_PER_PERIOD, PERIODS_KEPT = 512, 168
# The first baseline waits for a whole day's rhythm.
LEAST_PERIODS, LEAST_ROWS = 24, 2000
_FITTING_S = 1800


def sample_files(folder: Path) -> list[Path]:
    return sorted((folder / SAMPLES).glob("[0-9]" * 9 + ".npz"))


def store_sample(folder: Path, rows: np.ndarray) -> int:
    """Returns how many periods there have been, up to one more than are kept."""
    files = sample_files(folder)
    (folder / SAMPLES).mkdir(exist_ok=True)
    number = int(files[-1].stem) + 1 if files else 0
    with replacing(folder / SAMPLES / f"{number:09}.npz") as file:
        np.savez_compressed(file, format=SAMPLE_FORMAT, extractor=EXTRACTOR_VERSION, columns=NAMES, rows=rows)
    for old in files[: 1 - PERIODS_KEPT]:
        old.unlink()
    return len(files) + 1


class _Period:
    """An even sample of its rows: those that drew the lowest lots."""

    def __init__(self) -> None:
        self.rows = np.zeros((0, len(NAMES)), np.float32)
        self.lots = np.zeros(0)
        self.ends = np.zeros((0, 2, 2), np.int64)
        self.suspects: set[str] = set()

    def draw(self, scored: Scored, lots: np.ndarray) -> None:
        # Twice what is kept, since some will turn out to belong to incidents.
        most, judgements = 2 * ROWS_PER_PERIOD, scored.judgements
        bar = self.lots[-1] if len(self.lots) == most else 1.0
        chosen = np.flatnonzero((lots < bar) & (judgements["tier"] == 0) & (judgements["rule"] == NO_LABEL))
        if len(chosen):
            records, sides = scored.rows.records[chosen], scored.batch.sides
            ends = np.stack([sides["address_high"][records], sides["address_low"][records]], -1)
            order = np.argsort(all_lots := np.concatenate([self.lots, lots[chosen]]))[:most]
            self.rows = np.concatenate([self.rows, scored.rows.matrix[chosen]], dtype=np.float32)[order]
            self.lots, self.ends = all_lots[order], np.concatenate([self.ends, ends])[order]

    def clean_rows(self, later_suspects: set[str]) -> np.ndarray:
        barred = {address_words(host) for host in self.suspects | later_suspects}
        is_clean = [barred.isdisjoint(map(tuple, ends)) for ends in self.ends.tolist()]
        return self.rows[np.array(is_clean, bool)][:ROWS_PER_PERIOD]


class Learner:
    """`on_fitted` is called, from another thread, when there is a new baseline file."""

    def __init__(self, folder: Path, on_fitted: Callable[[], None]) -> None:
        self._folder, self._on_fitted = folder, on_fitted
        # A period is held back through the next, because an incident may open long after its first flows.
        self._current, self._held = _Period(), _Period()
        self._began, self._random = time.monotonic(), np.random.default_rng()
        self._worker: Thread | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def status(self) -> dict[str, Any]:
        return {"periods": len(sample_files(self._folder)), "periods_needed": LEAST_PERIODS}

    def draw(self, scored: Scored) -> None:
        if len(scored.judgements):
            self._current.draw(scored, self._random.random(len(scored.judgements)))

    def attend(self, findings: Sequence[Finding], period_s: int) -> None:
        """To be called about once a second."""
        for finding in findings:
            # A server that is scanned all day still has ordinary clients to learn from.
            self._current.suspects.update(
                finding.hosts if finding.label.keyed_by == "victim" else finding.attackers
            )
        if time.monotonic() < self._began + period_s or (self._worker and self._worker.is_alive()):
            return
        rows = self._held.clean_rows(self._current.suspects)
        self._current, self._held, self._began = _Period(), self._current, time.monotonic()
        if len(rows):
            self._worker = Thread(target=self._learn, args=[rows], name="learner", daemon=True)
            self._worker.start()

    def close(self) -> None:
        self._is_closed = True
        if self._child:
            self._child.kill()

    def _learn(self, rows: np.ndarray) -> None:
        try:
            if store_sample(self._folder, rows) < LEAST_PERIODS:
                return
            # In a process of its own: scikit-learn is large, and fitting must not compete with scoring.
            command = [sys.executable, "-P", "-m", "sensor.service.fitting", str(self._folder)]
            self._child = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0
            )
            said, complaint = self._child.communicate(timeout=_FITTING_S)
        except (OSError, subprocess.TimeoutExpired) as error:
            if self._child:
                self._child.kill()
            log().warning(f"cannot learn the baseline: {error}")
            return
        if self._child.returncode and not self._is_closed:
            cause = complaint.decode(errors="replace").strip().rpartition("\n")[2] or "the fitting was killed"
            log().warning(f"cannot learn the baseline: {cause}")
        elif said:
            self._on_fitted()
