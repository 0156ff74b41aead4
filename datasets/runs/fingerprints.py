"""Telling whether an input is still the same."""

import hashlib
from pathlib import Path

from lapilli.core.errors import InputError
from lapilli.datasets.runs.folders import RECORD, Run

# Files beside an input that change how it is read.
_SIDECARS = (".dbf", ".shx", ".prj", ".cpg", ".tfw", ".hdr", ".sgrd")
# No command reads these from a run, and QGIS rewrites them.
_ONLY_FOR_VIEWING = (".qml", ".gpkg")


def _files_of(path: Path) -> list[Path]:
    """A file and its sidecars; a run's record and results; all the files of another folder."""
    if (path / RECORD).is_file():
        results = (path / name for name in Run.open(path).record.get("files", []))
        return [path / RECORD, *(f for f in results if f.suffix not in _ONLY_FOR_VIEWING and f.is_file())]
    if path.is_dir():
        return sorted(file for file in path.rglob("*") if file.is_file())
    # Where letter case is ignored, both spellings name one file.
    spellings = ((path.with_suffix(suffix), path.with_suffix(suffix.upper())) for suffix in sorted(_SIDECARS))
    beside = (next((file for file in pair if file.is_file()), path) for pair in spellings)
    return [path, *(file for file in beside if file != path)]


def fingerprint(path: Path, setting: str | None = None) -> str:
    """The SHA-256 of an input."""
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Give a file.", setting)
    digest = hashlib.sha256()
    try:
        for file in _files_of(path):
            with file.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.", setting) from None
    return digest.hexdigest()


def stamp(path: Path) -> list[tuple[int, int, int]]:
    """A quick sign of change, which spares hashing an input again. Empty if it cannot be read."""
    try:
        return [(at.st_size, at.st_mtime_ns, at.st_ctime_ns) for at in map(Path.stat, _files_of(path))]
    except (OSError, InputError):
        return []
