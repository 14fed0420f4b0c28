"""Settings, and reading them from TOML. `config/sensor.toml` explains each one."""

import datetime
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from features.windows import DEFAULT_LONG_WINDOW
from sensor.toml_files import Section, check_networks, read_toml, validated

_PATHS = (
    ("model", "bundle"), ("model", "baseline"), ("output", "ca_file"), ("service", "state_dir"),
    ("evidence", "dir"),
)  # fmt: skip
_NOT_FILES = ("-", "syslog", "journal")
Format = Literal["auto", "json", "cef", "text"]
TierName = Literal["SAFE", "LOW_RISK", "MODERATE_RISK", "HIGH_RISK", "CRITICAL", "COMPROMISED"]
Word = Annotated[str, Meta(min_length=1)]


class Capture(Section, frozen=True):
    interfaces: Annotated[tuple[Word, ...], Meta(min_length=1, max_length=500)] = ("auto",)
    filter: str = ""
    promiscuous: bool = True


class Model(Section, frozen=True):
    bundle: str = ""
    baseline: str = ""
    long_window: Annotated[int, Meta(ge=1, le=65_535)] = DEFAULT_LONG_WINDOW


class Risk(Section, frozen=True):
    threshold: Annotated[float, Meta(ge=0.5, le=1)] = 0.7
    quiet_seconds: Annotated[int, Meta(ge=10, le=86_400)] = 900
    ongoing_seconds: Annotated[int, Meta(ge=10, le=86_400)] = 1800
    escalation: Literal["linked", "windows"] = "linked"
    window_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 60


class Target(Section, frozen=True):
    to: Word
    format: Format = "auto"
    min_tier: TierName = "SAFE"


class Output(Section, frozen=True):
    targets: Annotated[tuple[Word | Target, ...], Meta(min_length=1, max_length=16)] = ("-",)
    format: Format = "auto"
    flows: bool = False
    stats_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 60
    ca_file: str = ""
    spool_mb: Annotated[int, Meta(ge=4, le=65_536)] = 64

    def __post_init__(self) -> None:
        if len(self.by_name()) < len({Target(to) if isinstance(to, str) else to for to in self.targets}):
            raise ValueError("targets: one is given twice, with different formats or tiers")

    def by_name(self) -> dict[str, Target]:
        targets = [Target(target) if isinstance(target, str) else target for target in self.targets]
        return {target.to: target for target in targets}


class Service(Section, frozen=True):
    state_dir: str = ""
    learn_baseline: bool = True
    learning_period_seconds: Annotated[int, Meta(ge=1, le=86_400)] = 3600
    metrics_port: Annotated[int, Meta(ge=0, le=65_535)] = 0


class Evidence(Section, frozen=True):
    # Every alert carries the path, and has only so much room.
    dir: Annotated[str, Meta(max_length=200)] = ""
    packets: Annotated[int, Meta(ge=1, le=1_000_000)] = 1000
    disk_mb: Annotated[int, Meta(ge=1, le=65_536)] = 256

    def __post_init__(self) -> None:
        if not self.dir.isprintable():
            raise ValueError("dir: it has a control character")


class Allow(Section, frozen=True):
    reason: Annotated[str, Meta(min_length=1)]
    attacker: str | None = None
    victim: str | None = None
    port: Annotated[int, Meta(ge=0, le=65_535)] | None = None
    type: str | None = None
    expires: datetime.date | None = None

    def __post_init__(self) -> None:
        check_networks(self.attacker, self.victim)
        if not (self.attacker or self.victim or self.type or self.port is not None):
            raise ValueError("it would allow everything; give an attacker, victim, port or type")


class Settings(Section, frozen=True):
    name: str = ""
    home_networks: Annotated[tuple[str, ...], Meta(max_length=1000)] = ()
    memory_mb: Annotated[int, Meta(ge=16, le=65_536)] = 256
    capture: Capture = Capture()
    model: Model = Model()
    risk: Risk = Risk()
    output: Output = Output()
    service: Service = Service()
    evidence: Evidence = Evidence()
    allow: Annotated[tuple[Allow, ...], Meta(max_length=10_000)] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch("[!-~]{0,64}", self.name):  # it goes into syslog's header
            raise ValueError("name: must be at most 64 ASCII characters, without spaces")
        check_networks(*self.home_networks)


def is_file_target(name: str) -> bool:
    return name not in _NOT_FILES and "://" not in name


def _anchored(target: str | dict[str, str], folder: Path) -> str | dict[str, str]:
    if isinstance(target, dict):
        return target | {"to": str(_anchored(target["to"], folder))}
    return str(folder / target) if is_file_target(target) else target


def learns(settings: Settings) -> bool:
    return bool(
        settings.service.state_dir and settings.service.learn_baseline and not settings.model.baseline
    )


def load_settings(path: Path | None, overrides: dict[str, Any]) -> Settings:
    """`overrides` has dotted names, and None where the command line is silent."""
    values = {}
    if path:
        values = read_toml(path)
        validated(values, Settings, f"{path}: ")
        for section, key in _PATHS:  # a service has no meaningful working folder
            if values.get(section, {}).get(key):
                values[section][key] = str(path.parent / values[section][key])
        if targets := values.get("output", {}).get("targets"):
            values["output"]["targets"] = [_anchored(target, path.absolute().parent) for target in targets]
    for name, value in overrides.items():
        if value is not None:
            section, _, key = name.rpartition(".")
            (values.setdefault(section, {}) if section else values)[key] = value
    return validated(values, Settings)
