import asyncio
import json
import time
from contextlib import asynccontextmanager

import numpy as np
import pytest

from lapilli.charts.look import Look
from lapilli.core.grid import Grid
from lapilli.datasets.project import Project
from lapilli.datasets.spatial.crs import parse_crs
from lapilli.datasets.spatial.geotiff import write_raster
from lapilli.tui.app import Workbench
from lapilli.tui.dialogs.prompt import Prompt

WEST, NORTH = 400_000.0, 4_500_600.0
COLOURED = Look()


class User:
    """Works the app by its keys, and reads only its screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    async def until(self, happened):
        deadline = time.monotonic() + 180
        while not happened():
            assert time.monotonic() < deadline and self.app.is_running, self.screen
            await asyncio.sleep(0.05)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def settle(self):
        await self.pilot.pause()
        await self.until(lambda: all(worker.is_finished for worker in self.app.workers))
        await self.pilot.pause()

    async def press(self, *keys):
        await self.pilot.press(*keys)
        await self.until(lambda: not self.app.busy_with_keys)

    async def answer(self, text):
        """Paste into the open prompt, and accept."""
        await self.until(lambda: isinstance(self.app.screen, Prompt) and self.app.focused)
        self.app.focused.value = text
        await self.press("enter")

    async def add(self, path):
        count = len(self.app.project.datasets)
        await self.press("1", "a")
        await self.answer(path)
        await self.until(lambda: len(self.app.project.datasets) > count)
        await self.settle()

    async def fill(self, **texts):
        form = self.app.page.form
        for name, text in texts.items():
            form.reveal(name)
            await self.press("enter")
            await self.answer(str(text))

    async def run(self):
        """Start the form's job and wait for its results."""
        before = {run.folder for run in self.app.jobs.runs}
        await self.press("r")
        # A short job may be over already.
        await self.until(lambda: not self.app.jobs.launches)
        await self.settle()
        fresh = [run for run in self.app.jobs.runs if run.folder not in before]
        assert [run.status for run in fresh] == ["done"], self.screen
        return fresh[0]

    async def panel(self, title):
        await self.press("colon")
        await self.answer(f"Show {title}")
        await self.settle()


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("NO_COLOR", raising=False)
    return folder


@pytest.fixture
def session(project):
    @asynccontextmanager
    async def opened(size=(80, 24), look=COLOURED, eager=False):
        app = Workbench(project, look, eager)
        async with app.run_test(size=size, notifications=True) as pilot:
            user = User(pilot)
            await user.settle()
            try:
                yield user
            except BaseException:
                for launch in app.jobs.launches:
                    launch.process.kill()
                raise

    return opened


@pytest.fixture
def valley(project):
    """A synthetic gully that opens on a plain, with one mapped flow and its source."""
    row, column = np.mgrid[:60, :41]
    heights = 100 + 0.1 * (60 - row) ** 2 + np.abs(column - 20) * (60 - row) / 15
    grid = Grid(60, 41, WEST, NORTH, 10.0, 10.0, parse_crs("EPSG:32633").to_wkt())
    write_raster(project / "dem.tif", heights.astype(np.float32), grid)
    ring = [(180, 30), (230, 30), (240, 520), (170, 520), (180, 30)]
    shapes = {
        "sources": {"type": "Point", "coordinates": [WEST + 205, NORTH - 55]},
        "footprints": {"type": "Polygon", "coordinates": [[[WEST + x, NORTH - y] for x, y in ring]]},
    }
    for name, shape in shapes.items():
        features = [{"type": "Feature", "properties": {}, "geometry": shape}]
        crs = {"type": "name", "properties": {"name": "EPSG:32633"}}
        collection = {"type": "FeatureCollection", "crs": crs, "features": features}
        (project / f"{name}.geojson").write_text(json.dumps(collection))
    return grid


@pytest.fixture
def named(project, valley):
    for file in ("dem.tif", "sources.geojson", "footprints.geojson"):
        kind = file.partition(".")[0]
        Project(project).add(kind, project / file, kind)
