"""Writing a run folder, so that nothing partial ever looks finished."""

import platform
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import Timeout

from lapilli.core.errors import InputError
from lapilli.datasets.files import flush_to_disk, write_json
from lapilli.datasets.inputs import describe
from lapilli.datasets.runs import FORMAT, RECORD, WORK, Run, Status, run_lock
from lapilli.settings.base import Settings

_PACKAGES = (
    "lapilli", "numpy", "numba", "scipy", "pandas", "scikit-learn", "rasterio", "pyogrio", "shapely",
    "pyflwdir", "cmaes",
)  # fmt: skip


def package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Recording:
    """The run folder of a job in progress. Results wait in `staging` until the job has ended well."""

    def __init__(self, folder: Path, record: dict[str, Any], created: list[Path] | None = None) -> None:
        self.folder, self.record = folder, record
        self.work = folder / WORK
        self.staging = self.work / "results"
        self._created = created
        self._began = time.monotonic()
        self._lock = run_lock(folder)
        try:
            # Readers take the lock for an instant to see whether it is held.
            self._lock.acquire(timeout=1)
        except Timeout:
            raise InputError(f"{folder} is being computed by another process. Wait, or cancel it.") from None

    @classmethod
    def create(cls, folder: Path, command: str, settings: Settings) -> "Recording":
        folder = folder.expanduser().resolve()
        record = {
            "format": FORMAT,
            "command": command,
            "status": "running",
            "started": _now(),
            "seed": settings.seed,
            "settings": settings.model_dump(mode="json"),
            "inputs": describe(settings, folder),
            "versions": package_versions(),
            "platform": f"{platform.system()} {platform.machine()}",
        }
        try:
            created = [path for path in (folder, *folder.parents) if not path.exists()]
            if not created and (folder.is_file() or any(folder.iterdir())):
                raise FileExistsError
            (folder / WORK).mkdir(parents=True)
        except FileExistsError:
            raise InputError(
                f"{folder} exists and is never overwritten. Choose a new folder.", "out"
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot create {folder}: {error.strerror}. Choose another folder.", "out"
            ) from None
        return cls(folder, record, created)._begin()

    @classmethod
    def reopen(cls, run: Run) -> "Recording":
        """Take over an unfinished run, keeping its checkpoints."""
        if run.status == "done":
            raise InputError(f"{run.name} is already done. `lapilli runs rerun` repeats it.")
        recording = cls(run.folder, dict(run.record))
        if run.record.get("versions") != (versions := package_versions()):
            # Checkpoints from other code could give a result that neither version would.
            shutil.rmtree(recording.work / "checkpoints", ignore_errors=True)
            recording.record["versions"] = versions
        return recording._begin()

    def _begin(self) -> "Recording":
        shutil.rmtree(self.staging, ignore_errors=True)
        (self.work / "cancel").unlink(missing_ok=True)
        self.record |= {"status": "running", "ended": None, "error": None, "notes": [], "summary": {}}
        try:
            self.staging.mkdir()
            self._save()
        except OSError as error:
            self.refuse(str(error))
            raise
        return self

    def _save(self) -> None:
        write_json(self.folder / RECORD, self.record, durable=True)

    def _end(self, status: Status, **fields: Any) -> None:
        seconds = round(time.monotonic() - self._began, 3)
        self.record |= {"status": status, "ended": _now(), "seconds": seconds, **fields}
        self._save()

    @property
    def cancel_requested(self) -> bool:
        return (self.work / "cancel").exists()

    def finish(self, summary: Mapping[str, Any]) -> Run:
        results = sorted(self.staging.iterdir())
        for result in results:
            flush_to_disk(result)
        for result in results:
            result.replace(self.folder / result.name)
        self._end("done", summary=summary, files=[result.name for result in results])
        self._lock.release()
        shutil.rmtree(self.work, ignore_errors=True)
        return Run.open(self.folder)

    def stop(self, status: Status, reason: str) -> None:
        """End without results. Checkpoints stay, for `runs resume`."""
        shutil.rmtree(self.staging, ignore_errors=True)
        # On a full disk the record stays "running", which reads as failed once the lock is free.
        with suppress(OSError):
            self._end(status, error=reason)
        self._lock.release()

    def refuse(self, reason: str) -> None:
        """End because the input is bad: a new folder is removed, and a resumed one is kept."""
        if self._created is None:
            self.stop("failed", reason)
            return
        (self.folder / RECORD).unlink(missing_ok=True)
        self._lock.release()
        shutil.rmtree(self.work, ignore_errors=True)
        with suppress(OSError):
            for folder in self._created:
                folder.rmdir()
