"""Numbers and users' text as they appear in terminal tables."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Column, Table
from rich.text import Text

UNDEFINED = "undefined"
_LONGEST_UNBROKEN = 16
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


def _widths(column: Column) -> tuple[int, int]:
    """The least width that breaks no figure, and the width that breaks nothing."""
    header, cells = str(column.header), max((cell_len(str(cell)) for cell in column.cells), default=0)
    least = min(max(1, cells, *map(cell_len, header.split())), _LONGEST_UNBROKEN)
    return least, max(least, cells, cell_len(header))


class _FiguresTable(Table):
    """Rich folds a number that does not fit over two lines, where it reads as two other numbers.

    This table closes the gaps between its columns instead, and then continues below with the columns left over.
    """

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        least, full = zip(*map(_widths, self.columns), strict=True)
        if sum(full) + 3 * (len(full) - 1) <= options.max_width:
            yield from super().__rich_console__(console, options)
            return
        if sum(least) + 2 * (len(least) - 1) <= options.max_width:
            # There is room for gaps of two.
            least, full = (
                tuple(size + bool(index) for index, size in enumerate(sizes)) for sizes in (least, full)
            )
        parts = [[0]]
        for index in range(1, len(least)):
            if len(parts[-1]) > 1 and sum(least[i] + 1 for i in parts[-1]) + least[index] > options.max_width:
                parts.append([0])
            parts[-1].append(index)
        for part in parts:
            spare = max(options.max_width + 1 - sum(least[index] + 1 for index in part), 0)
            widths: dict[int, int] = {}
            for index in sorted(part, key=lambda index: full[index] - least[index]):
                widths[index] = min(full[index], least[index] + spare // (len(part) - len(widths)))
                spare -= widths[index] - least[index]
            shown = Table(box=self.box, show_edge=False, padding=0, show_header=self.show_header)
            shown.columns = [replace(self.columns[index], width=widths[index]) for index in part]
            shown.rows = self.rows
            if part is not parts[0]:
                yield ""
            yield shown


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> Table:
    """A table whose cells are never read as markup. The first `left` columns hold words, the rest figures."""
    kind = _FiguresTable if left < len(headers) else Table
    result = kind(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headers))
    for index, header in enumerate(headers):
        result.add_column(
            Text(printable(header)), justify="left" if index < left else "right", overflow="fold"
        )
    for row in rows:
        result.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    return result
