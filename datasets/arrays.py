"""Plain arrays on disk, for models and checkpoints. Opening them runs no code."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lapilli.core.errors import InputError
from lapilli.datasets.files import flush_to_disk, whole


def write_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    with whole(path) as scratch:
        save(scratch, allow_pickle=False, **arrays)
        flush_to_disk(scratch)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. Restore it, or run the command again.") from None
