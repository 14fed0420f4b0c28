"""The socket in the state folder through which commands reach the daemon: a line of JSON each way."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from threading import Thread
from typing import Any

import msgspec
from msgspec import Struct

from models.errors import ModelError
from sensor.errors import SensorError, UsageError
from sensor.toml_files import read_toml

_NAME = "control"
_LONGEST_REQUEST = 4096
# A reload may have to compile kernels for a new kind of model.
_REQUEST_S, _ANSWER_S = 2.0, 120.0


class Request(Struct):
    command: str
    host: str | None = None
    user: int = 0  # filled in by the daemon

    def __post_init__(self) -> None:
        if self.host is not None:  # as events spell it
            self.host = str(ip_address(self.host.partition("%")[0]))


class _Answer(Struct):
    result: Any = None
    error: str | None = None


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """Through a descriptor, because a socket's path may be only 107 bytes long."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_NAME}"
    finally:
        os.close(descriptor)


def listen(folder: Path, handle: Callable[[Request], Any]) -> None:
    """The caller must hold the folder's lock."""
    listener = socket.socket(socket.AF_UNIX)
    (folder / _NAME).unlink(missing_ok=True)
    with _address(folder) as address:
        listener.bind(address)
    (folder / _NAME).chmod(0o600)
    listener.listen()

    def serve() -> None:
        while True:
            with listener.accept()[0] as client, suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                client.settimeout(_REQUEST_S)
                request = msgspec.json.decode(client.makefile("rb").readline(_LONGEST_REQUEST), type=Request)
                request.user = memoryview(client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)).cast(
                    "I"
                )[1]
                try:
                    answer = _Answer(handle(request))
                except (SensorError, ModelError) as error:
                    answer = _Answer(error=str(error))
                client.sendall(msgspec.json.encode(answer))

    Thread(target=serve, name="control", daemon=True).start()


def ask(config: Path | None, state: str | None, command: str, host: str | None = None) -> Any:
    folder = _state_folder(config, state)
    try:
        request = Request(command, host)
    except ValueError:
        raise UsageError(f"'{host}' is not an IP address") from None
    try:
        with socket.socket(socket.AF_UNIX) as connection, _address(folder) as address:
            connection.settimeout(_ANSWER_S)
            connection.connect(address)
            connection.sendall(msgspec.json.encode(request) + b"\n")
            answer = msgspec.json.decode(connection.makefile("rb").read(), type=_Answer)
    except PermissionError:
        raise SensorError(f"only root and the sensor's own user may use {folder}; try sudo") from None
    except (FileNotFoundError, ConnectionRefusedError):
        raise SensorError(f"no sensor is running with its state in {folder}") from None
    except (OSError, msgspec.DecodeError):
        raise SensorError(f"the sensor with its state in {folder} does not answer") from None
    if answer.error:
        raise SensorError(answer.error)
    return answer.result


def _state_folder(config: Path | None, state: str | None) -> Path:
    """Other settings are not validated: it is for the daemon to say why a reload fails."""
    if state:
        return Path(state)
    service = read_toml(config).get("service") if config else None
    named = service.get("state_dir") if isinstance(service, dict) else None
    if not (config and named):
        raise UsageError(
            "which sensor? Start it with --state DIR, or set service.state_dir, and give the same here"
        )
    return config.parent / str(named)
