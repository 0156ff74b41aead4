"""Numbers and users' text as they appear in terminal tables."""

import math
import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text

UNDEFINED = "undefined"
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Text with no control characters, which a terminal would obey."""
    return _CONTROL.sub(" ", str(text))


def number(value: float | None, digits: int = 2) -> str:
    """
    >>> number(12345.678, 1), number(None)
    ('12,345.7', 'undefined')
    """
    return UNDEFINED if value is None or math.isnan(value) else f"{value:,.{digits}f}"


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """A table whose cells are never read as markup. The first `left` columns hold words, the rest figures."""
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headers))
    for index, header in enumerate(headers):
        result.add_column(
            Text(printable(header)), justify="left" if index < left else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    return result
