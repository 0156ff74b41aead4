"""The files that fit what has been typed of a path."""

import os
from pathlib import Path

from rich.filesize import decimal

from lapilli.datasets.project import PROJECT_FILE
from lapilli.tui.dialogs.prompt import Choice, matching

# They belong to a file beside them, and are never opened themselves.
_SIDECARS = (
    ".dbf",
    ".shx",
    ".prj",
    ".cpg",
    ".qmd",
    ".qml",
    ".qix",
    ".sbn",
    ".sbx",
    ".tfw",
    ".xml",
    ".ovr",
    PROJECT_FILE,
)
_MOST = 300


def _choice(entry: os.DirEntry[str], folder: str) -> Choice:
    if not entry.is_dir():
        return Choice(
            folder + entry.name, entry.name, decimal(entry.stat().st_size) if entry.is_file() else ""
        )
    return Choice(f"{folder}{entry.name}/", f"{entry.name}/", opens=True)


def files(text: str, folders_only: bool = False) -> list[Choice]:
    """Entries of the folder typed so far: folders open, and `..` goes up."""
    start = max(text.rfind("/"), text.rfind(os.sep)) + 1
    folder, name = text[:start], text[start:]
    try:
        with os.scandir(Path(folder).expanduser()) as listed:
            entries = sorted(listed, key=lambda entry: (not entry.is_dir(), entry.name.casefold()))
        choices = [
            _choice(entry, folder)
            for entry in entries
            if (name.startswith(".") or not entry.name.startswith("."))
            and (entry.is_dir() or not (folders_only or entry.name.lower().endswith(_SIDECARS)))
        ]
    except (OSError, RuntimeError, ValueError):
        return []
    parent = Path(os.path.normpath(Path(folder).expanduser() / "..")).as_posix().rstrip("/")
    here = [Choice(folder or ".", "./", "choose this folder")] if folders_only and not name else []
    return here + matching([*choices, Choice(f"{parent}/", "../", "up", opens=True)], name)[:_MOST]
