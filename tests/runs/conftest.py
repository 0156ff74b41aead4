import subprocess
import sys
import time

import numpy as np
import pytest

from lapilli.core.grid import Grid
from lapilli.datasets.runs.folders import RECORD, Run
from lapilli.datasets.spatial.geotiff import write_raster


@pytest.fixture
def slope(tmp_path, monkeypatch):
    """The command line of an ensemble on a synthetic slope, in a project of its own."""
    project = tmp_path / "my project è"
    project.mkdir()
    monkeypatch.chdir(project)
    heights = 150 * np.exp(-np.arange(120)[:, None] / 45) * np.ones(60)
    write_raster(project / "dem.tif", heights, Grid(120, 60, 0, 600, 5, 5))
    return ["runout", "run", "--dem", "dem.tif", "--source-at", "150,570"]


@pytest.fixture
def launch():
    """Starts a command line as a process of its own."""
    started = []

    def start(*arguments, **options):
        words = [sys.executable, "-m", "lapilli.cli", *map(str, arguments)]
        started.append(
            subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def wait_until():
    def wait(folder, ready):
        deadline = time.monotonic() + 120
        while not ((folder / RECORD).exists() and ready(Run.open(folder))):
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait
