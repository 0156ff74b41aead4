"""The two streams: results on stdout, progress and messages on stderr."""

from enum import IntEnum

from rich.console import Console

from lapilli.charts.look import new_console
from lapilli.charts.panels import panels_of
from lapilli.datasets.runs import Run


class Exit(IntEnum):
    FAILED = 1
    BAD_INPUT = 2
    CANCELLED = 130


def results() -> Console:
    return new_console()


def messages() -> Console:
    return new_console(stderr=True)


def print_panels(run: Run, everything: bool = False) -> None:
    console = results()
    for panel in panels_of(run):
        if everything or panel.brief:
            console.print(panel.title, style="bold underline")
            console.print(panel.renderable)
            console.print()
