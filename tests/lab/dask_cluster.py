"""A real Dask scheduler and workers, each a process of its own, on the loopback address only."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

from distributed import Client

from tests.support import ROOT

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class DaskCluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self.workers = folder, {}

    def __enter__(self):
        card = self._folder / "scheduler.json"
        with ExitStack() as undo:
            undo.push(self)
            self.scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", card)
            wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
            self.address = json.loads(card.read_text())["address"]
            self.client = self.enter_context(Client(self.address, set_as_default=False))
            undo.pop_all()
        return self

    def _start(self, program, *words):
        """In a folder that is not the command's, as on another machine."""
        process = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.{program}", *_LOCAL, *words],
            cwd=self._folder,
            env=os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(self._folder)},
            stderr=self.enter_context((self._folder / "log").open("a")),
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def fill(self, count):
        """Start workers until there are so many. Without a nanny, one that is killed stays dead."""
        wait_until(lambda: len(self.client.nthreads()) == len(self.workers))
        started = [
            self._start("dask_worker", self.address, "--no-nanny", "--nthreads", "1")
            for _ in range(count - len(self.workers))
        ]
        self.client.wait_for_workers(count, 120)
        by_id = {process.pid: process for process in [*started, *self.workers.values()]}
        self.workers = {address: by_id[pid] for address, pid in self.client.run(os.getpid).items()}

    def busy_workers(self):
        return [address for address, tasks in self.client.processing().items() if tasks]

    def kill(self, address):
        self.workers.pop(address).kill()
