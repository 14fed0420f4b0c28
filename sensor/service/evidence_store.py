"""The evidence folder and its cap. One thread does all of the disk's work, so no other waits for it."""

import os
import queue
import re
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from sensor.disk import append_whole
from sensor.log import log
from sensor.packets.saving import file_header

_MOST_WAITING_BYTES = 16 << 20
# Sizes count in whole blocks, as on the disk. That also bounds the number of files.
_BLOCK = 4096
_CLOSING_S = 5
# Nothing else in the folder is counted or removed.
_OUR_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{20}\.pcap")


def file_name(timestamp: str, alert_id: str) -> str:
    return f"{re.sub('[-:]', '', timestamp[:19])}Z-{alert_id}.pcap"


def _on_disk(size: int) -> int:
    return max(-(-size // _BLOCK), 1) * _BLOCK


class EvidenceStore:
    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[Callable[[], None], int] | None] = queue.SimpleQueue()
        self._lock, self._waiting_bytes = threading.Lock(), 0
        self._counts: Counter[str] = Counter()
        self._thread = threading.Thread(target=self._work, name="evidence", daemon=True)
        self._thread.start()
        # The rest is that thread's alone.
        self._folder, self._cap, self._used, self._is_failing = Path(), 0, 0, False
        self._sizes: dict[Path, int] = {}  # oldest first

    def counts(self) -> Counter[str]:
        with self._lock:
            return self._counts.copy()

    def configure(self, folder: Path, cap: int) -> None:
        self._tasks.put((partial(self._survey, folder, cap), 0))

    def create(self, path: Path) -> bool:
        """Returns False if the disk is too far behind to take it on."""
        return self._offer(partial(self._create, path), _BLOCK)

    def append(self, path: Path, records: bytes, packets: int) -> None:
        if not self._offer(partial(self._append, path, records, packets), _on_disk(len(records))):
            self._count("lost_evidence_packets", packets)

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join(_CLOSING_S)

    def _count(self, name: str, amount: int = 1) -> None:
        with self._lock:
            self._counts[name] += amount

    def _offer(self, task: Callable[[], None], size: int) -> bool:
        with self._lock:
            if self._waiting_bytes + size > _MOST_WAITING_BYTES:
                return False
            self._waiting_bytes += size
        self._tasks.put((task, size))
        return True

    def _work(self) -> None:
        for task, size in iter(self._tasks.get, None):
            try:
                task()
            except OSError as error:
                self._count("evidence_failures")
                if not self._is_failing:
                    log().warning(
                        f"cannot keep evidence in {self._folder}: {error.strerror}; the sensor keeps trying"
                    )
                self._is_failing = True
            with self._lock:
                self._waiting_bytes -= size

    def _survey(self, folder: Path, cap: int) -> None:
        """What earlier processes left counts against the cap too."""
        self._folder, self._cap, self._used, self._is_failing = folder, cap, 0, False
        self._sizes = {}
        folder.mkdir(0o750, parents=True, exist_ok=True)
        for path in sorted(path for path in folder.iterdir() if _OUR_NAME.fullmatch(path.name)):
            with suppress(FileNotFoundError):
                self._resize(path, path.lstat().st_size)

    def _resize(self, path: Path, size: int) -> None:
        """Remove the oldest files until this size fits."""
        self._used += _on_disk(size) - (_on_disk(self._sizes[path]) if path in self._sizes else 0)
        self._sizes[path] = size
        while self._used > self._cap:
            oldest = next((other for other in self._sizes if other != path), path)
            oldest.unlink(missing_ok=True)
            self._used -= _on_disk(self._sizes.pop(oldest))
            self._count("removed_evidence_files")

    def _create(self, path: Path) -> None:
        self._resize(path, 0)
        self._append(path, b"", 0)

    def _append(self, path: Path, records: bytes, packets: int) -> None:
        is_written = False
        try:
            # A file that was removed to make room is not begun again.
            if path in self._sizes:
                self._write(path, records)
                is_written = True
        finally:
            self._count("evidence_packets" if is_written else "lost_evidence_packets", packets)
        if is_written and packets:
            self._is_failing = False

    def _write(self, path: Path, records: bytes) -> None:
        """Each write opens the file anew, so one that could not be made earlier is made now."""
        path.parent.mkdir(0o750, parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW, 0o640)
        with os.fdopen(descriptor, "wb", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            content = records if size else file_header() + records
            self._resize(path, size + len(content))
            try:
                append_whole(file, content)  # half a record would make all that follows unreadable
            except OSError:
                self._resize(path, size)
                raise
        self._count("evidence_files", not size)
