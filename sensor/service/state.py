"""The state folder: what one process leaves for the next."""

import fcntl
import os
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from models.atomic import replacing
from sensor.errors import SensorError
from sensor.log import log
from sensor.risk.saved import SavedHost, SavedIncident
from sensor.settings import Allow

FORMAT = 1


class _Header(Struct):
    format: int


class State(Struct, kw_only=True):
    format: int = FORMAT
    # When it was saved: on the sensor's clock, which the times below are on too, and on the wall's.
    now_us: int
    stamp_us: int
    incidents: list[SavedIncident]
    hosts: dict[str, SavedHost]
    macs: dict[str, str]  # of the device that each host's tier is about
    allow_hits: list[tuple[Allow, int]]


def set_aside(path: Path, cause: object) -> None:
    aside = path.replace(path.with_name(f"{path.name}.damaged-{int(time.time())}"))
    log().warning(
        f"{path} cannot be used ({cause}); it is kept as {aside.name}, and the sensor starts without"
    )


class StateFolder:
    """Locked for as long as the process lives."""

    def __init__(self, path: Path) -> None:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path, self.file = path, path / "state.json"
        self._problem = ""
        try:
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SensorError(f"another sensor is running with its state in {path}") from None

    def load(self) -> State | None:
        if not self.file.exists():
            return None
        content = self.file.read_bytes()
        try:
            if (version := msgspec.json.decode(content, type=_Header).format) > FORMAT:
                raise ValueError(f"it has format {version}, and this release reads up to {FORMAT}")
            return msgspec.json.decode(content, type=State)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            set_aside(self.file, error)
            return None

    def save(self, state: State) -> bool:
        try:
            with replacing(self.file) as file:
                file.write(msgspec.json.encode(state))
        except OSError as error:
            if not self._problem:
                log().warning(f"cannot save {self.file}: {error.strerror}; the sensor keeps trying")
            self._problem = str(error)
            return False
        self._problem = ""
        return True
