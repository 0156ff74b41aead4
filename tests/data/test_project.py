import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from lapilli.core.errors import InputError
from lapilli.datasets.project import Project


@pytest.fixture
def project(tmp_path):
    (tmp_path / "old/dati è").mkdir(parents=True)
    for name in ("a.csv", "b.xlsx"):
        (tmp_path / "old/dati è" / name).touch()
    return Project(tmp_path / "old")


def test_datasets_move_with_the_project(project, tmp_path):
    project.add("pits", f"{project.root}/dati è/b.xlsx::May", "survey", {"unit": "cm", "x": None})
    assert 'path = "dati è/b.xlsx::May"' in project.file.read_text(encoding="utf-8")
    moved = Project.find(project.root.rename(tmp_path / "new") / "dati è")
    assert moved.locate("pits") == f"{tmp_path / 'new/dati è/b.xlsx'}::May"
    assert moved.locate("pits::June").endswith("b.xlsx::June")
    assert moved.roles("pits") == {"unit": "cm"}
    assert (moved.locate("other"), moved.roles("other")) == (None, {})


def test_a_name_is_not_taken_from_another_file_unasked(project):
    project.add("pits", project.root / "dati è/a.csv", "survey")
    with pytest.raises(InputError, match="already names"):
        project.add("pits", project.root / "dati è/b.xlsx", "survey")
    project.add("pits", project.root / "dati è/b.xlsx", "survey", replace=True)
    project.remove("pits")
    assert project.datasets == {} and (project.root / "dati è/b.xlsx").exists()


@pytest.mark.parametrize("name", ["", "a/b", "a::b", "-x", "[bold]", "a\n"])
def test_names_cannot_pass_for_paths_or_flags(project, name):
    with pytest.raises(InputError, match="cannot name a dataset"):
        project.add(name, project.root / "dati è/a.csv", "survey")


def test_no_writer_loses_another_s_dataset(project):
    script = (
        "import sys, pathlib; from lapilli.datasets.project import Project\n"
        "root = pathlib.Path(sys.argv[1])\n"
        "for n in range(15): Project(root).add(f'{sys.argv[2]}{n}', root / 'dati è/a.csv', 'table')"
    )
    with ThreadPoolExecutor(3) as pool:
        list(
            pool.map(
                lambda who: subprocess.run([sys.executable, "-c", script, project.root, who], check=True),
                "abc",
            )
        )
    assert len(project.datasets) == 45


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 99", "Upgrade lapilli"),
        ("format = ", "Correct it in a text editor"),
        ("datasets = 3", "must hold path"),
        ('[datasets.pits]\npath = "a.csv"\nunit = "cm"', r"\[datasets.pits.roles\]"),
    ],
)
def test_a_file_that_cannot_be_understood_is_not_overwritten(project, text, cause):
    project.file.write_text(text)
    with pytest.raises(InputError, match=cause):
        project.add("x", project.root / "dati è/a.csv", "table")
    assert project.file.read_text() == text


def test_listing_datasets_imports_no_scientific_library():
    script = "import sys, lapilli.cli.data, lapilli.datasets.public.cases; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
