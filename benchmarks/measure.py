"""What every benchmark shares: its data, its clocks and its table."""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

LAPILLI = [str(Path(sys.executable).with_name("lapilli"))]
# Without bytecode every start would compile the source again, which no installed copy does.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def real_data() -> Path:
    if not (folder := os.environ.get("LAPILLI_TEST_DATA")):
        sys.exit("Set LAPILLI_TEST_DATA to the folder of public cases.")
    return Path(folder).resolve()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="lapilli-benchmark-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_gb: float
    output: str

    @property
    def summary(self) -> Any:
        return json.loads(self.output)


def command(*arguments: object, cwd: Path | None = None, **environment: str) -> Timed:
    """Time a whole process, and sample its resident memory. It must succeed."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [str(item) for item in arguments],
            stdout=output,
            stderr=errors,
            cwd=cwd,
            env=ENVIRONMENT | environment,
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.004)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{errors.read()}")
        return Timed(seconds, peak / 1e9, output.read())


def lapilli(*arguments: object, cwd: Path | None = None) -> Timed:
    return command(*LAPILLI, *arguments, cwd=cwd)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def paired(ours: Callable[[], object], peer: Callable[[], object], repeats: int = 3) -> tuple[float, float]:
    """Median seconds of each, taken in turn so that a drifting machine slows both. Ours is warmed first."""
    ours()
    times = [(seconds(ours), seconds(peer)) for _ in range(repeats)]
    return statistics.median(pair[0] for pair in times), statistics.median(pair[1] for pair in times)


def report(what: str, figure: str, target: str = "") -> None:
    print(f"| {what} | {figure} | {target} |", flush=True)


def main(benchmarks: Sequence[Callable[[], None]]) -> None:
    """Run the benchmarks named on the command line, or all, as rows of a Markdown table."""
    known = {benchmark.__name__: benchmark for benchmark in benchmarks}
    if set(sys.argv[1:]) - set(known):
        sys.exit(f"Choose from: {', '.join(known)}")
    print("| What | Measured | Target |\n|---|---|---|")
    for name in sys.argv[1:] or known:
        known[name]()
