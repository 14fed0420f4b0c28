"""What the daemon tells systemd, if that is who started it."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from sensor.errors import SensorError


class Supervisor:
    def __init__(self) -> None:
        self.is_present = "NOTIFY_SOCKET" in os.environ
        self._notify: Callable[[str], object] = lambda _message: None
        if self.is_present:
            try:
                from systemd.daemon import notify
            except ImportError:
                raise SensorError("Type=notify needs systemd-python: install the extra [systemd]") from None
            self._notify = notify

    def _say(self, *lines: str) -> None:
        with suppress(OSError):  # systemd is being replaced; the next message will arrive
            self._notify("\n".join(lines))

    def ready(self) -> None:
        self._say("READY=1")

    def alive(self, status: str) -> None:
        """Only for the scoring loop, on a delivery from the capture thread: that shows both at work."""
        self._say("WATCHDOG=1", f"STATUS={status}")

    def reloading(self) -> None:
        self._say("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._say("STOPPING=1")
