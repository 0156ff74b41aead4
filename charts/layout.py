"""Renderables side by side, or one above the other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.style import Style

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


@dataclass(frozen=True, eq=False)
class Beside:
    """Items in a row, which wraps where each would be narrower than `min_width`."""

    items: Sequence[RenderableType]
    titles: Sequence[str] = ()
    min_width: int = 38

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self.items:
            return
        rows = math.ceil(len(self.items) / max((options.max_width + _GAP) // (self.min_width + _GAP), 1))
        across = math.ceil(len(self.items) / rows)
        width = (options.max_width + _GAP) // across - _GAP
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
        weights = [getattr(item, "height", 14) if stretches(item) else 0 for item in self.items]
        for index, (item, lines) in enumerate(zip(self.items, fixed, strict=True)):
            if lines is None:
                share = max(room * weights[index] // sum(weights[index:]), min(_LEAST_ROWS, weights[index]))
                lines = lines_of(item, console, options, width, share if options.height else None)
                room -= len(lines)
            yield from emit(lines)
