"""Where compiled kernels and derived layers are kept, even if the install and the home are read-only."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path


def _writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _private_temporary_folder() -> Path:
    """Compiled kernels are code, so a folder that someone else could write to is never used."""
    import tempfile

    if sys.platform == "win32":
        return Path(tempfile.gettempdir(), "lapilli")
    folder = Path(tempfile.gettempdir(), f"lapilli-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077
    return folder if private else Path(tempfile.mkdtemp(prefix="lapilli-"))


def cache_folder() -> Path:
    if chosen := os.environ.get("LAPILLI_CACHE"):
        return Path(chosen)
    from platformdirs import user_cache_path

    usual = user_cache_path("lapilli")
    return usual if _writable(usual) else _private_temporary_folder()


def settle_caches() -> None:
    """numba keeps kernels beside their source, and refuses to start if it finds nowhere to write."""
    if not os.access(Path(__file__).parent, os.W_OK):
        folder = cache_folder()
        os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba"))
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
