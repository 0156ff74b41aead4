"""Refusing work that is too large before it starts."""

import sys
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import psutil

from lapilli.core.errors import InputError

MOST_CELLS = 2_000_000_000
"""Cells are numbered with 32 bits."""


def free_memory() -> int:
    """The bytes that this process may still take, under the machine's, a container's and `ulimit`'s caps."""
    free = psutil.virtual_memory().available
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            free = min(free, cap - used.vms)
        if group_cap := _control_group_cap():
            free = min(free, group_cap - used.rss)
    return max(free, 0)


def _control_group_cap() -> int | None:
    """The tightest `memory.max` above this process, which is how containers and SLURM limit memory."""
    try:
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip())
        files = (Path(f"/sys/fs/cgroup{folder}/memory.max") for folder in (group, *group.parents))
        caps = [file.read_text().strip() for file in files if file.exists()]
    except OSError:
        return None
    return min((int(cap) for cap in caps if cap.isdigit()), default=None)


def unpacked_size(path: Path) -> int:
    """The bytes of a file, or of what it holds if it is a zip, as a workbook is."""
    try:
        with ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (BadZipFile, OSError):
        return path.stat().st_size


def require_memory(needed: float, what: str, remedy: str, setting: str | None = None) -> None:
    """Refuse `what` (such as "A DEM of 9 x 9 cells") if it needs more bytes than are free."""
    if needed > (free := free_memory()):
        raise InputError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {remedy}",
            setting,
        )
