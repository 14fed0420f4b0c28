"""Rebuild the default model from generated traffic, real servers and the captures in SENSOR_TEST_DATA."""

import os
import tempfile
from pathlib import Path

from joblib import Parallel, delayed

from features.windows import DEFAULT_LONG_WINDOW
from models.bundle import DEFAULT_BUNDLE, save_bundle
from sensor.settings import Settings
from sensor.training.recipe import fit_bundle
from sensor.training.samples import sample_rows
from tests.lab import scenes
from tests.lab.public import public_captures
from tests.lab.real_servers import record

ORDINARY_CAPTURES, ATTACK_CAPTURES = 3000, 2000
# Many scenes teach more than many rows of each.
_ROWS = 40
_SETTINGS = Settings(memory_mb=64)


def _generated_sample(number):
    with tempfile.TemporaryDirectory() as folder:
        path, labels = Path(folder, "scene.pcap"), ()
        if number < ORDINARY_CAPTURES:
            scenes.ordinary_capture(path, number)
        else:
            labels = scenes.attack_capture(path, number - ORDINARY_CAPTURES)
        return sample_rows([str(path)], labels, _SETTINGS, _ROWS, _ROWS)


def generated_samples():
    return Parallel(-1)(map(delayed(_generated_sample), range(ORDINARY_CAPTURES + ATTACK_CAPTURES)))


def recorded_samples(recording):
    return [sample_rows([str(recording.path)], recording.attacks, _SETTINGS)]


def public_samples(captures):
    return [sample_rows([str(capture.path)], capture.attacks, _SETTINGS) for capture in captures]


def fit(samples, **options):
    return fit_bundle("default", samples, long_window=DEFAULT_LONG_WINDOW, **options)


def main():
    captures = public_captures(os.environ["SENSOR_TEST_DATA"], "benign", "attacks")
    with tempfile.TemporaryDirectory() as folder:
        recorded = recorded_samples(record(Path(folder)))
    sources = [
        "generated traffic",
        "a recording of real servers",
        *sorted({f"github.com/{capture.repository}" for capture in captures}),
    ]
    quality = {"method": "docs/detection.md has figures for this recipe, on sources left out of its training"}
    bundle = fit(generated_samples() + recorded + public_samples(captures), sources=sources, quality=quality)
    save_bundle(bundle, DEFAULT_BUNDLE)
    print(f"wrote {DEFAULT_BUNDLE}, version {bundle.version}")


if __name__ == "__main__":
    main()
