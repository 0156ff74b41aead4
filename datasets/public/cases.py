"""The public cases that can be fetched, as listed in `cases.toml`."""

import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from lapilli.core.errors import InputError


@dataclass(frozen=True)
class Case:
    name: str
    about: str
    licence: str
    credit: str
    repository: str
    commit: str
    folder: str
    files: dict[str, str]
    """The SHA-256 of each path in the folder. A table with none is checked by `header` and `rows`."""
    datasets: list[dict[str, Any]]
    header: str = ""
    rows: int = 0
    excerpt: dict[str, str] = field(default_factory=dict)
    """Part of that table, which a local copy may hold in its place."""
    footprint_from: list[str] = field(default_factory=list)
    """Rasters whose cells with a value make up the footprint, if none is published."""
    caution: str = ""

    @property
    def source(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}/{self.folder}"


_LISTED = tomllib.loads(files("lapilli.datasets.public").joinpath("cases.toml").read_text(encoding="utf-8"))
CASES = {name: Case(name, **entry) for name, entry in _LISTED.items()}


def find_case(name: str) -> Case:
    if not (case := CASES.get(name.lower().replace("-", "_"))):
        raise InputError(f"No public case is named '{name}'. Choose from {', '.join(CASES)}.")
    return case
