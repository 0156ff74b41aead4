import re

import pytest

from lapilli.datasets.project import Project


def position(user):
    return tuple(map(float, re.search(r"\+ ([\d.]+), ([\d.]+)", user.screen).groups()))


async def test_a_file_is_picked_and_its_guessed_roles_are_edited(session, project):
    (project / "field").mkdir()
    rows = "".join(f"{400 + index};{90 + index % 7};{index},5;{index * 2}\n" for index in range(30))
    (project / "field" / "Pits é.csv").write_text("x;y;thickness_cm;[b]other\n" + rows, encoding="utf-8")
    async with session() as user:
        await user.press("a", "enter", "enter")
        await user.sees("About", "thickness_cm")
        (dataset,) = Project(project).datasets.values()
        assert (dataset.path, dataset.kind, dataset.roles["unit"]) == ("field/Pits é.csv", "survey", "cm")

        await user.press("enter", "enter")
        await user.answer("bad/name")
        await user.sees("bad/name", "cannot name a dataset")
        await user.press("enter")
        await user.answer("pits")
        await user.until(lambda: list(Project(project).datasets) == ["pits"])
        await user.settle()
        await user.press("down", "down", "down", "enter", *"oth", "enter")
        await user.until(lambda: Project(project).roles("pits")["target"] == "[b]other")

        await user.press("x", "enter")
        await user.sees("no datasets")
        assert (project / dataset.path).exists()


async def test_a_file_that_cannot_be_read_comes_back_with_the_reason(session, project):
    (project / "broken.tif").write_text("not a raster")
    async with session() as user:
        await user.press("a", "enter")
        await user.sees("Add a dataset", "not a raster that")
        assert user.app.focused.value == "broken.tif"
        assert not Project(project).datasets


async def test_a_damaged_project_file_is_explained_on_every_page(session, project):
    (project / "lapilli.toml").write_text("[datasets")
    async with session((120, 30)) as user:
        for key in "1234":
            await user.press(key)
            await user.sees("Cannot read")


async def test_the_map_pans_and_zooms_and_takes_sources_by_key_and_mouse(session, project, valley):
    Project(project).add("dem", project / "dem.tif", "dem")
    async with session() as user:
        await user.press("4", "p")
        await user.sees("Placing sources", "elevation")
        chart = user.app.page.view.map_view
        start, whole = position(user), chart.pixels
        await user.press("plus", "plus")
        assert chart.pixels.step_x == pytest.approx(whole.step_x / 2.25)
        assert position(user) == pytest.approx(start, abs=whole.step_x)
        await user.press("k")
        assert position(user)[1] > start[1] + 30

        await user.press("enter")
        by_key = position(user)
        await user.pilot.click(chart, offset=(45, 3))
        await user.settle()
        by_mouse = position(user)
        assert by_mouse[0] > by_key[0] and by_mouse[1] > by_key[1]
        draft = user.app.page.draft
        placed = [tuple(map(float, item.split(","))) for item in draft.texts["source_at"].split(";")]
        assert placed == [by_key, by_mouse]
        assert user.screen.count("◆") == 3

        await user.press("v", "space", "escape")
        assert "◆" not in user.screen
        await user.press("enter", "0")
        assert ";" not in draft.texts["source_at"] and chart.pixels.step_x == pytest.approx(
            whole.step_x, rel=0.1
        )

        await user.press("p", "m")
        await user.sees("Start runout run")
        assert "Terrain" not in user.screen
