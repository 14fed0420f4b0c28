"""Where work runs: in this process, in others on this machine, or on a Dask cluster."""

import os
import signal
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import AbstractContextManager, ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any, Self, TypeVar

from joblib import Parallel, cpu_count, delayed

from sensor.errors import SensorError, WorkersLost
from sensor.parallel.parcels import Depot, Receipt, Task, perform
from sensor.signals import ENDING, handling

Result = TypeVar("Result")
# joblib runs ahead however slowly its results are taken. Rounds of this many tasks bound what waits.
_TASKS_PER_WORKER = 16


def _interruptible() -> AbstractContextManager[None]:
    """For a wait, in which no flag would be looked at."""
    return handling(signal.default_int_handler, *ENDING)


def _end_with(parent: int) -> None:
    """A command that is killed cannot dismiss its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # in a worker that replaces another, it is not inherited

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _yield_result(call: Callable[[], Result], _stop: Event) -> Iterator[Result]:
    yield call()


class Workers:
    """Results come in the order of the tasks, wherever those ran. For the main thread only."""

    def __init__(self, jobs: int | None, address: str | None = None) -> None:
        """Without `jobs`, one for each core."""
        self._address, self.is_remote = address, address is not None
        self.size: int = jobs or cpu_count()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.is_remote or self.size > 1:
                self._depot = Depot(Path(stack.enter_context(TemporaryDirectory(prefix="sensor-"))))
            if self._address is not None:
                try:
                    from sensor.parallel.cluster import Cluster
                except ImportError as error:
                    raise SensorError(
                        f"--cluster needs Dask ({error}); install the sensor with its extra 'dask'"
                    ) from error
                with _interruptible():
                    self._cluster = Cluster(self._address, self._depot, stack)
                self.size = len(self._cluster.threads)
            self._open = stack.pop_all()
        return self

    def __exit__(self, *_failure: object) -> None:
        self._open.close()

    def threads_each(self, tasks: int) -> int:
        """How many threads each of so many tasks may use."""
        return min(self._cluster.threads) if self.is_remote else max(1, self.size // tasks)

    def map(self, calls: Sequence[Callable[[], Result]]) -> Generator[Result, None, None]:
        return self.stream([partial(_yield_result, call) for call in calls], Event())

    def stream(self, tasks: Sequence[Task], stop: Event) -> Generator[Any, None, None]:
        """All that the first task yields, then all that the second does, and so on, until `stop` is set.

        A signal that comes while this waits for a worker raises KeyboardInterrupt.
        """
        if not self.is_remote and min(self.size, len(tasks)) <= 1:
            for task in tasks:
                yield from () if stop.is_set() else task(stop)
            return
        step = _TASKS_PER_WORKER * self.size
        for first in range(0, len(tasks), step):
            yield from () if stop.is_set() else self._round(tasks[first : first + step], len(tasks), stop)

    def _start(self, tasks: Sequence[Task], total: int) -> Generator[Receipt, None, None]:
        run = partial(Parallel, return_as="generator", batch_size=1)
        if self.is_remote:
            return run(-1, backend=self._cluster)(map(self._cluster.delayed, tasks))
        here = run(
            min(self.size, total), "loky", max_nbytes=None, initializer=_end_with, initargs=(os.getpid(),)
        )
        # A terminal sends Ctrl-C to every process, and each would print a traceback. New ones inherit this.
        with handling(signal.SIG_IGN, signal.SIGINT):
            return here(delayed(perform)(task, self._depot.store) for task in tasks)

    def _round(self, tasks: Sequence[Task], total: int, stop: Event) -> Iterator[Any]:
        # joblib warns of tasks that an early end leaves undone, and when it renews a worker that has grown.
        warnings.filterwarnings("ignore", r"\d+ tasks |A worker stopped", UserWarning, "joblib")
        try:
            with closing(self._start(tasks, total)) as receipts:
                while True:
                    with _interruptible():
                        if stop.is_set() or not (receipt := next(receipts, None)):
                            return
                        if self.is_remote:
                            self._cluster.await_parcels(receipt)
                    yield from self._depot.unpack(receipt)
        except BrokenExecutor as error:
            raise WorkersLost(
                "a worker process died, perhaps for lack of memory; try fewer --jobs"
            ) from error
