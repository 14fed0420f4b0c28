"""How a sink is doing, and how long it keeps trying."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Condition

from sensor.log import log

# How long a replay waits for an unreachable collector, and how long a stopping daemon does.
REPLAY_PATIENCE_S, LIVE_PATIENCE_S = 30.0, 3.0
_FIRST_RETRY_S, _CLOSING_RETRY_S, _LONGEST_RETRY_S = 0.1, 1.0, 5.0


@dataclass
class Health:
    """Logs each change once, not each failure."""

    target: str
    problem: str = ""
    failures: int = 0
    lost: int = 0
    spooled_bytes: int = 0

    def fail(self, error: OSError) -> None:
        problem = getattr(error, "verify_message", None) or error.strerror or str(error)
        if not self.problem:
            log().warning(f"cannot write events to {self.target}: {problem}")
        self.problem, self.failures = problem, self.failures + 1

    def recover(self) -> None:
        if self.problem:
            log().info(f"events reach {self.target} again")
        self.problem = ""

    def lose(self, count: int, is_quiet: bool = False) -> None:
        if count and not (self.lost or is_quiet or self.problem):
            log().warning(f"{self.target} does not keep up; events are being dropped")
        self.lost += count


class Backoff:
    def __init__(self) -> None:
        self._pause = _FIRST_RETRY_S

    def wait(self, changed: Condition, is_closing: Callable[[], bool]) -> None:
        """Each time twice as long. The start of closing cuts it short, for another try."""
        with changed:
            was_closing = is_closing()
            pause = min(self._pause, _CLOSING_RETRY_S if was_closing else _LONGEST_RETRY_S)
            changed.wait_for(lambda: is_closing() != was_closing, pause)
        self._pause = 2 * pause
