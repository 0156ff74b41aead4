"""The entry point: it prepares the process, before anything slow is imported."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn

_INTERRUPTED = 130
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""Threads inside the linear algebra would compete with `--workers`, and their number changes the last digits."""


def _leave_interrupted(*_: object) -> NoReturn:
    os._exit(_INTERRUPTED)


def _raise_interrupt(*_: object) -> NoReturn:
    # Libraries turn an interrupt in their import into other errors, or in a finaliser into a printed warning.
    sys.excepthook = sys.unraisablehook = _leave_interrupted
    signal.signal(signal.SIGINT, _leave_interrupted)
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGINT, _raise_interrupt)
    os.environ.update(ONE_THREAD)
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        # A name that the console's encoding lacks must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many objects that live to the end; searching them for garbage takes a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        from lapilli.cli.commands import invoke
        from lapilli.datasets.caches import settle_caches

        settle_caches()
        invoke(sys.argv[1:])
    finally:
        signal.signal(signal.SIGINT, _leave_interrupted)
        gc.freeze()
