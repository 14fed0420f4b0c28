"""Running the sensor from tests. Every event that comes through here is checked against the schema."""

import json
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from threading import Event
from typing import NamedTuple

import pyarrow as pa
import pytest
from jsonschema import Draft202012Validator

from features.columns import COLUMNS
from models.bundle import DEFAULT_BUNDLE, load_bundle
from sensor.capacity import capacity_for
from sensor.capture.files import BATCH_FRAMES, FileSource
from sensor.events.envelope import one_by_one
from sensor.feature_tables import FeatureTable
from sensor.pipeline import Pipeline
from sensor.rows import CaptureRows
from sensor.settings import load_settings

ROOT = Path(__file__).parent.parent
SENSOR = [sys.executable, "-m", "sensor"]
_SCHEMA = Draft202012Validator(json.loads((ROOT / "sensor/events/schema.json").read_text()))


def need_programs(*names):
    for name in names:
        if not shutil.which(name):
            pytest.skip(f"needs the program {name}")


def checked(event):
    _SCHEMA.validate(event)
    return event


def parse_events(text):
    return [checked(json.loads(line)) for line in text.splitlines()]


def with_action(events, *actions):
    return [event for event in events if event["event"]["action"] in actions]


class Run(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def events(self):
        return parse_events(self.stdout)


def run_sensor(*arguments, **options):
    """As a user would. A traceback fails the test."""
    done = subprocess.run([*SENSOR, *map(str, arguments)], capture_output=True, timeout=300, **options)
    run = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in run.stderr, run.stderr
    return run


@cache
def default_bundle():
    return load_bundle(DEFAULT_BUNDLE)


def replay(*paths, settings=None, config=None, bundle=None, seed=None, batch_frames=BATCH_FRAMES, **capacity):
    """The events of a replay, in this process. `settings` has dotted names; `capacity` replaces sizes."""
    chosen, stop = load_settings(config, settings or {}), Event()
    source = FileSource([str(path) for path in paths], stop, batch_frames)
    sizes = capacity_for(chosen.memory_mb)._replace(**capacity)
    pipeline = Pipeline(source, stop, chosen, bundle or default_bundle(), sizes, seed)
    return [checked(event) for entries in pipeline.events() for event in one_by_one(entries)]


def flow_rows(*paths, settings=None):
    """What `sensor features` would write, in this process: a dictionary per flow, by start time."""
    chosen = load_settings(None, {"memory_mb": 64} | (settings or {}))
    rows = CaptureRows([str(path) for path in paths], chosen, Event(), only_ends=True)
    table = FeatureTable(COLUMNS)
    batches = [finished for batch, extracted in rows if (finished := table.finished_flows(batch, extracted))]
    return pa.Table.from_batches(batches, table.schema).sort_by("start").to_pylist()
