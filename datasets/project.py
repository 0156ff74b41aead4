"""A project: a folder with `lapilli.toml`, its named datasets and its runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT_FILE = "lapilli.toml"


@dataclass(frozen=True)
class Project:
    """The folder need not hold a project file: without one it has runs but no datasets."""

    root: Path

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The nearest project at or above a folder, or else that folder."""
        start = (start or Path.cwd()).resolve()
        return cls(next((up for up in (start, *start.parents) if (up / PROJECT_FILE).is_file()), start))

    @property
    def runs_folder(self) -> Path:
        return self.root / "runs"

    def locate(self, name: str) -> str | None:
        """The absolute `FILE` or `FILE::PART` of the dataset with this name."""
        return None

    def roles(self, name: str) -> dict[str, Any]:
        """The settings that the dataset with this name supplies, such as its target column and unit."""
        return {}
