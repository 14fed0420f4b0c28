"""The systemd journal, with fields that `journalctl` can match."""

import errno
from collections.abc import Sequence
from pathlib import Path

from sensor.errors import SensorError
from sensor.events.envelope import Entry, one_by_one
from sensor.sinks.formats import field
from sensor.sinks.routes import Route
from sensor.sinks.syslog import severity

_SOCKET = Path("/run/systemd/journal/socket")
_FIELDS = {
    "SENSOR_ACTION": "event.action", "SENSOR_EVENT_ID": "event.id", "SENSOR_TIER": "sensor.tier",
    "SENSOR_ATTACK": "sensor.attack.type", "SENSOR_INCIDENT": "sensor.incident.id",
    "SENSOR_SUBJECT": "sensor.subject", "SENSOR_SOURCE": "source.ip", "SENSOR_DESTINATION": "destination.ip",
}  # fmt: skip


def _require_journal() -> None:
    if not _SOCKET.is_socket():  # libsystemd would report success
        raise OSError(errno.ENOENT, f"no journal listens on {_SOCKET}")


class Journal:
    may_recover = True

    def __init__(self) -> None:
        try:
            from systemd import journal
        except ImportError:
            raise SensorError("output 'journal' needs systemd-python: install the extra [systemd]") from None
        _require_journal()
        self._send = journal.sendv

    def send(self, events: Sequence[Entry], route: Route) -> None:
        _require_journal()
        for event in one_by_one(events):
            fields = [f"{name}={value}" for name, path in _FIELDS.items() if (value := field(event, path))]
            message = b"MESSAGE=" + route.render(event)
            self._send(message, f"PRIORITY={severity(event)}", "SYSLOG_IDENTIFIER=sensor", *fields)

    def close(self) -> None:
        pass
