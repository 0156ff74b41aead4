"""The pieces in which a finished run is shown, by the command line and the TUI alike."""

from dataclasses import dataclass
from importlib import import_module

from rich.console import RenderableType

from lapilli.datasets.runs.folders import Run
from lapilli.settings.commands import module_of


@dataclass(frozen=True)
class Panel:
    title: str
    renderable: RenderableType
    """It fits the width it is given, and the height if there is one."""
    brief: bool = True
    """Whether the command prints it when it ends. `runs show` and the TUI show every panel."""


def panels_of(run: Run) -> list[Panel]:
    return import_module(module_of("charts", run.command)).panels(run)
