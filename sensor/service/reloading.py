"""Making ready what a reload will put in force. It runs beside the scoring loop, and changes nothing."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from features.columns import NAMES
from models.bundle import Bundle, load_bundle, with_baseline
from models.errors import ModelError
from models.stages.inputs import require_columns
from sensor.assembly import filter_for
from sensor.capture.frames import NO_TIME, tick
from sensor.decode.filter import Filter
from sensor.errors import UsageError
from sensor.log import log
from sensor.pipeline import chosen_bundle
from sensor.scoring import Policy
from sensor.service.learning import BASELINE
from sensor.service.recorder import load_kernels
from sensor.service.state import set_aside
from sensor.settings import Settings, learns


class Prepared(NamedTuple):
    policy: Policy
    filter: Filter | None


def with_site_baseline(bundle: Bundle, settings: Settings) -> Bundle:
    path = Path(settings.service.state_dir, BASELINE)
    if learns(settings) and path.exists():
        try:
            baseline = load_bundle(path)
            require_columns(baseline.columns, NAMES)
            return with_baseline(bundle, baseline)
        except ModelError as error:
            set_aside(path, error)
    return bundle


def _pinned(new: Settings, old: Settings) -> Settings:
    """`new`, but for the settings that are fixed at the start."""
    service = replace(new.service, state_dir=old.service.state_dir, metrics_port=old.service.metrics_port)
    output = replace(new.output, spool_mb=old.output.spool_mb)
    pinned = replace(new, name=old.name, memory_mb=old.memory_mb, service=service, output=output)
    if pinned != new:
        log().warning("name, memory_mb, spool_mb, state_dir and metrics_port change only at a restart")
    return pinned


def prepare(settings: Settings, current: Policy) -> Prepared:
    settings = _pinned(settings, current.settings)
    policy = Policy(with_site_baseline(chosen_bundle(settings.model), settings), settings)
    if policy.long_window != current.long_window:
        raise UsageError(f"the long window cannot change from {current.long_window} flows without a restart")
    # Loading kernels here keeps it out of the two threads that must not pause.
    policy.scorer.score(np.zeros((0, len(NAMES))))
    if only := filter_for(settings.capture.filter):
        only.apply(tick(NO_TIME))
    if settings.evidence.dir:
        load_kernels()
    return Prepared(policy, only)
