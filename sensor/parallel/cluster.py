"""A Dask cluster as a joblib backend.

joblib's own backend for Dask leaves large arguments on one worker, where they die with it, and waits for
ever on a task that the scheduler has given up. Here a task carries all it needs, so any worker can redo it.
"""

import logging
import pickle
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, suppress
from importlib.metadata import version
from threading import Event, Thread
from typing import Any
from uuid import uuid4
from weakref import WeakSet

import distributed
from dask import config
from dask.utils import parse_timedelta
from joblib import delayed
from joblib.parallel import LokyBackend, ParallelBackendBase

import sensor
from sensor.errors import SensorError, WorkersLost
from sensor.log import log
from sensor.parallel.parcels import Depot, Receipt, Task, perform

_QUEUED_PARCELS = 16
# A full queue that nobody empties for so long belongs to a command that was killed.
_ABANDONED_S = 60
_POLL_S = 0.5


def _versions() -> dict[str, str]:
    """Of whatever decides a result, or how it is pickled."""
    own = {"sensor": sensor.__version__, "Python": f"{sys.version_info.major}.{sys.version_info.minor}"}
    return own | {name: version(name) for name in ("numpy", "scikit-learn")}


def _compare(who: str, theirs: dict[str, str], ours: dict[str, str]) -> None:
    for name in ours:
        if theirs.get(name) != ours[name]:
            raise WorkersLost(
                f"{who} has {name} {theirs.get(name)} and this command {ours[name]}; install the same on both"
            )


def _run_checked(wanted: dict[str, str], pickled: bytes) -> Any:
    """A worker may join at any time. The scheduler, for its part, need not unpickle the call."""
    _compare(f"the worker {distributed.get_worker().address}", _versions(), wanted)
    return pickle.loads(pickled)()


def _perform_there(task: Task, channel: str) -> Receipt:
    client, due = distributed.get_client(), 0.0
    wanted = distributed.Event(channel, client)

    def is_wanted() -> bool:
        """Dask cannot end a task that has begun."""
        nonlocal due
        if time.monotonic() < due:
            return True
        due = time.monotonic() + _POLL_S
        return wanted.is_set()

    with closing(distributed.Queue(channel, client, _QUEUED_PARCELS)) as queue:
        return perform(task, lambda *labelled: queue.put(labelled, timeout=_ABANDONED_S), is_wanted)


class Cluster(ParallelBackendBase):  # type: ignore[misc]
    """Parcels come through a bounded queue on the scheduler, so workers need no folder to write in."""

    supports_retrieve_callback = True

    def __init__(self, address: str, depot: Depot, cleanup: ExitStack) -> None:
        super().__init__(nesting_level=0)
        self._address, self._depot, self._channel = address, depot, f"sensor-{uuid4().hex}"
        self._patience_s = parse_timedelta(config.get("distributed.comm.timeouts.connect"))
        self._futures: WeakSet[Any] = WeakSet()
        self._arrived: Counter[str] = Counter()
        self._versions, self._ended = _versions(), Event()
        self._failure: WorkersLost | None = None
        # Dask logs tracebacks for what is reported here in a sentence. Our own log does not go this way.
        logging.disable()
        cleanup.callback(logging.disable, logging.NOTSET)
        cleanup.enter_context(config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        try:
            self._client = cleanup.enter_context(closing(distributed.Client(address, set_as_default=False)))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise SensorError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self.threads = self._check_workers()
        self._queue = distributed.Queue(self._channel, self._client, _QUEUED_PARCELS)
        self._wanted = distributed.Event(self._channel, self._client)
        self._wanted.set()
        cleanup.callback(self._end)
        for job in (self._receive, self._watch):
            Thread(target=self._guarded, args=(job,), daemon=True).start()

    def _check_workers(self) -> list[int]:
        """The number of threads of each."""
        try:
            self._client.wait_for_workers(1, self._patience_s)
        except TimeoutError as error:
            raise SensorError(
                f"{self._no_workers()}; start one with 'dask worker {self._address}'"
            ) from error
        answers = self._client.run(_versions, on_error="return")
        try:
            answers[self._address] = self._client.run_on_scheduler(_versions)
        except ImportError as error:
            answers[self._address] = error
        for where, answer in answers.items():
            who = f"the {'scheduler' if where == self._address else 'worker'} {where}"
            if isinstance(answer, ImportError):
                raise SensorError(f"{who} needs sensor {sensor.__version__} installed: {answer}")
            if isinstance(answer, dict):  # otherwise it has just died, which is no obstacle
                _compare(who, answer, self._versions)
        threads = list(self._client.nthreads().values()) or [1]
        if max(threads) > 1:
            log().info("a worker runs one task at a time; for more, use '--nworkers N --nthreads 1'")
        return threads

    def _no_workers(self) -> str:
        return f"the scheduler at {self._address} has had no workers for {self._patience_s:g} s"

    def _lost(self) -> WorkersLost:
        return self._failure or WorkersLost(f"lost the scheduler at {self._address}")

    def _guarded(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:  # whatever it is, the command must not wait for ever
            self._failure = WorkersLost(str(error)) if isinstance(error, SensorError) else self._lost()
            self.abort_everything()

    def _receive(self) -> None:
        while labelled := self._queue.get():
            self._depot.store(*labelled)
            self._arrived[labelled[0]] += 1

    def _watch(self) -> None:
        """Dask itself would wait for ever for a new worker."""
        seen = time.monotonic()
        while not self._ended.wait(_POLL_S):
            if self._client.nthreads():
                seen = time.monotonic()
            elif time.monotonic() - seen > self._patience_s:
                raise WorkersLost(self._no_workers())

    def _end(self) -> None:
        self._ended.set()
        if self._client.status == "running":
            with suppress(OSError):
                self._wanted.clear()
                self._queue.put(None, timeout=1)
                self._queue.close()

    def delayed(self, task: Task) -> Any:
        return delayed(_perform_there)(task, self._channel)

    def await_parcels(self, receipt: Receipt) -> None:
        """A receipt can overtake them."""
        while self._arrived[receipt.attempt] < receipt.parcels_sent:
            if self._failure:
                raise self._failure
            time.sleep(0.01)

    # The rest is what joblib asks of a backend.

    def effective_n_jobs(self, _n_jobs: int) -> int:
        # Given 1, joblib would run the tasks here.
        return max(2, len(self.threads))

    def get_nested_backend(self) -> tuple[Any, None]:
        return LokyBackend(nesting_level=0), None  # the default, under which forests grow in threads

    def submit(self, call: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        if self._failure or self._client.status != "running":
            callback(None)
            return None
        future = self._client.submit(
            _run_checked, self._versions, pickle.dumps(call), key=f"sensor-{uuid4().hex}"
        )
        self._futures.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        if future is None:
            raise self._lost()
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise WorkersLost("one task has ended several workers, perhaps for lack of memory") from error
        except (CancelledError, OSError) as error:
            raise self._lost() from error

    def abort_everything(self, ensure_ready: bool = True) -> None:
        with suppress(OSError):
            self._client.cancel(list(self._futures))
