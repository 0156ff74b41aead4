"""Slow work that must not hold up the keys."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from textual.dom import DOMNode

from lapilli.core.errors import LapilliError

Result = TypeVar("Result")

# One thread does all that may import a large library, since two that import at once can meet half-made modules.
LOADING = ThreadPoolExecutor(1, "loading")
PANNING = ThreadPoolExecutor(1, "panning")


def load(
    node: DOMNode,
    work: Callable[[], Result],
    then: Callable[[Result], object],
    failed: Callable[[str], object],
    group: str = "load",
    lane: ThreadPoolExecutor = LOADING,
) -> None:
    """Do `work` on a thread and hand over its result, unless the node asks for another of the group first."""

    async def task() -> None:
        try:
            result = await asyncio.get_running_loop().run_in_executor(lane, work)
        except (LapilliError, OSError) as error:
            failed(str(error))
        except Exception as error:  # noqa: BLE001 (a damaged file must not end the whole session)
            failed(f"This cannot be shown: {error!r}. A file may be damaged; if not, please report it.")
        else:
            then(result)

    node.run_worker(task, group=group, exclusive=True)  # type: ignore[arg-type]
