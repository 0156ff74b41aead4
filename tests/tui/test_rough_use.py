"""Odd names, odd sizes and the first minutes in a folder."""

import gc
import json
import shutil
import subprocess
import sys

import pytest

from lapilli.datasets.project import Project
from lapilli.tui import jobs
from lapilli.tui.app import PAGES

ODD = "[red]x[/]"


async def every_panel(user):
    screens = []
    for _ in user.app.page.viewer.panels:
        await user.press("right_square_bracket")
        screens.append(user.screen)
    return "\n".join(screens)


async def test_names_stay_text_and_any_size_is_survived(session, project, valley):
    footprints = project / "footprints.geojson"
    content = json.loads(footprints.read_text())
    content["features"][0]["properties"] = {"name": ODD}
    footprints.write_text(json.dumps(content))
    (project / "[b]pits.csv").write_text(f"x,y,thickness,{ODD}\n1,2,3,{ODD}\n2,3,4,[/]\n")
    for file, kind in (("dem.tif", "dem"), ("footprints.geojson", "footprints")):
        Project(project).add(kind, project / file, kind)

    async with session((120, 30)) as user:
        await user.press("1", "a")
        await user.sees("[b]pits.csv")
        await user.press("escape")
        await user.add("[b]pits.csv")
        assert ODD in await every_panel(user)
        await user.press("2")
        await user.press("slash")
        await user.answer("predictors")
        await user.sees(ODD)
        await user.press("escape", "4")
        await user.fill(runs=3)
        run = await user.run()
        shutil.copytree(run.folder, run.folder.with_name("[red]y[b]"))
        await user.press("6")
        await user.sees("[red]y[b]")
        await user.press("space", "down", "space")
        await user.sees("Comparison of 2 runs")
        assert "[red]y[b]" in await every_panel(user)
        await user.press("5")
        await user.sees("[red]y[b]", ODD)
        await user.press("tab", "down")
        await user.sees(f"Scores of flow {ODD}")

        for key in "541":
            await user.press(key, "tab")
            for size in ((1, 1), (12, 5), (200, 4), (45, 9)):
                await user.pilot.resize_terminal(*size)
                await user.press("right_square_bracket", "plus", "up")
        await user.press("4")
        await user.pilot.resize_terminal(80, 24)
        await user.press("escape")
        await user.sees("Run  Evaluate  Calibrate", "✓ done")


@pytest.mark.parametrize(("present", "folder"), [(".hidden", ""), ("notes.txt", "lapilli-demo")])
async def test_the_demo_is_made_where_it_harms_nothing_and_opened(
    session, project, monkeypatch, present, folder
):
    """The demo itself has its own tests."""
    asked, opened = [], []

    def spawn(arguments, *_):
        asked.append(arguments)
        return subprocess.Popen([sys.executable, "-S", "-c", ""])

    monkeypatch.setattr(jobs, "_spawn", spawn)
    (project / present).touch()
    async with session() as user:
        await user.sees("makes a synthetic demo")
        with monkeypatch.context() as patch:
            patch.setattr(user.app, "exit", opened.append)
            await user.press("d")
            await user.until(lambda: opened)
    assert opened == [project / folder]
    assert asked == [["demo", str(project / folder), "--no-tui"]]


async def test_pages_made_ahead_stay_hidden_and_leave_no_files(session, project, monkeypatch):
    monkeypatch.setattr(gc, "freeze", lambda: None)
    async with session(eager=True) as user:
        assert all(user.app.query(f"#{name}-page") for name in PAGES)
        assert "Welcome" in user.screen and user.app.page.list.has_focus
        await user.press("4")
        await user.sees("Start runout run")
    assert not list(project.iterdir())
