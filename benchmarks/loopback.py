"""A Dask scheduler and one-thread workers as processes on this machine, for tests and benchmarks.

Every address is given as 127.0.0.1: left to itself, Dask listens on all interfaces.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Client

PRIVATE = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_until(condition: Callable[[], object], seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s.")
        time.sleep(0.05)


class Loopback:
    wait_until = staticmethod(wait_until)

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._folder = folder
        self._environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} | environment
        self.workers: list[subprocess.Popen[bytes]] = []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")

    def _start(self, role: str, *arguments: str) -> "subprocess.Popen[bytes]":
        """In a folder of its own, from which no input of a job can be reached by a relative path."""
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *PRIVATE]
        with (self._folder / f"{role}.log").open("a") as log:
            return subprocess.Popen(command, cwd=self._folder, env=self._environment, stdout=log, stderr=log)

    def connect(self) -> None:
        file = self._folder / "scheduler.json"
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address: str = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def scale(self, count: int) -> None:
        """Start or kill workers until there are this many."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) > count:
            (worker := self.workers.pop()).kill()
            worker.wait()
        while len(self.workers) < count:
            options = ("--nthreads", "1", "--no-nanny", "--memory-limit", "0", "--local-directory", ".")
            self.workers.append(self._start("worker", self.address, *options))
        wait_until(lambda: len(self.client.nthreads()) == count)


@contextmanager
def loopback_cluster(**environment: str) -> Iterator[Loopback]:
    """A scheduler with no workers yet."""
    with tempfile.TemporaryDirectory(prefix="lapilli-cluster-") as folder:
        cluster = Loopback(Path(folder), environment)
        try:
            cluster.connect()
            with cluster.client:
                yield cluster
        finally:
            for process in (*cluster.workers, cluster.scheduler):
                process.kill()
                process.wait()
