"""Renderables side by side, or one above the other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.table import Table

from lapilli.charts.canvas import emit, shorten

_GAP = 2
_LEAST_ROWS = 7


def stretches(item: RenderableType) -> bool:
    """Whether it is a chart that can use any height, unlike text and tables."""
    if isinstance(item, Beside | Stack):
        return any(map(stretches, item.items))
    return hasattr(item, "draw") and getattr(item, "vertical", True)


def lines_of(
    item: RenderableType, console: Console, options: ConsoleOptions, width: int, height: int | None
) -> list[list[Segment]]:
    """Lines of this width. Only charts are held to the height: text and tables are never cut short."""
    sized = options.update(width=width, height=height if stretches(item) else None)
    lines = Segment.split_and_crop_lines(console.render(item, sized), width, include_new_lines=False)
    return list(lines)


def rows_wanted(item: RenderableType, console: Console, width: int) -> int:
    """About how many rows it takes when the height is free. No chart is drawn to find out."""
    if isinstance(item, Stack):
        return sum(rows_wanted(part, console, width) for part in item.items)
    if isinstance(item, Beside) and item.items:
        across, each = item.columns(width)
        rows = [
            bool(item.titles)
            + 1
            + (part.row_count + 2 if isinstance(part, Table) else rows_wanted(part, console, each))
            for part in item.items
        ]
        return sum(max(rows[first : first + across]) for first in range(0, len(rows), across)) - 1
    if stretches(item):
        return int(getattr(item, "height", _LEAST_ROWS))
    return len(lines_of(item, console, console.options, width, None))


@dataclass(frozen=True, eq=False)
class Beside:
    """Items in a row, which wraps where each would be narrower than `min_width`."""

    items: Sequence[RenderableType]
    titles: Sequence[str] = ()
    min_width: int = 38

    def columns(self, width: int) -> tuple[int, int]:
        """How many items stand in a row, and the width of each."""
        rows = math.ceil(len(self.items) / max((width + _GAP) // (self.min_width + _GAP), 1))
        across = math.ceil(len(self.items) / rows)
        return across, (width + _GAP) // across - _GAP

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self.items:
            return
        across, width = self.columns(options.max_width)
        rows = math.ceil(len(self.items) / across)
        height = options.height and (options.height + 1) // rows - 1 - bool(self.titles)
        if height is not None and height < _LEAST_ROWS:
            height = max(height, 1) if rows == 1 else None
        blocks = [lines_of(item, console, options, width, height) for item in self.items]
        for block, title in zip(blocks, self.titles, strict=False):
            block.insert(0, [Segment(shorten(title, width), Style(bold=True))])
        for first in range(0, len(blocks), across):
            row = blocks[first : first + across]
            tallest = max(map(len, row))
            shaped = [Segment.set_shape(block, width, tallest) for block in row]
            if first:
                yield Segment.line()
            for pieces in zip(*shaped, strict=True):
                line = [segment for piece in pieces for segment in (Segment(" " * _GAP), *piece)]
                yield from emit([line[1:]])


@dataclass(frozen=True, eq=False)
class Stack:
    """Items one above the other. Given a height, the charts share what text and tables leave of it."""

    items: Sequence[RenderableType]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = options.max_width
        fixed = [None if stretches(i) else lines_of(i, console, options, width, None) for i in self.items]
        room = (options.height or 0) - sum(len(lines) for lines in fixed if lines)
        weights = [rows_wanted(item, console, width) if stretches(item) else 0 for item in self.items]
        for index, (item, lines) in enumerate(zip(self.items, fixed, strict=True)):
            if lines is None:
                least = min(getattr(item, "least_rows", _LEAST_ROWS), weights[index])
                share = max(room * weights[index] // sum(weights[index:]), least)
                lines = lines_of(item, console, options, width, share if options.height else None)
                room -= len(lines)
            yield from emit(lines)
