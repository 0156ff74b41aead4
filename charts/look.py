"""What the terminal can show, and the colours that every chart uses."""

from rich.console import Console


def new_console(stderr: bool = False) -> Console:
    """A console on which users' text stays text."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
