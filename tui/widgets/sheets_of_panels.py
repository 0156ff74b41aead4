"""Which panels are shown together, where a pane has room for several."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from lapilli.charts.layout import Stack, lines_of, stretches
from lapilli.charts.map import Map
from lapilli.charts.panels import Panel
from lapilli.charts.text import printable

# Imported here so that it is loaded off the main thread, along with the charts.
from lapilli.tui.widgets.map_view import MapView as MapView

_LEAST_MAP_ROWS = 20
_LEAST_ROWS_TO_SHARE = 16
_ENOUGH_FOR_A_CHART = 22


@dataclass(frozen=True)
class Sheet:
    charts: RenderableType | None
    rows: int
    """What the charts need, if a map lies below them."""
    map: Map | None


def _rows(item: RenderableType, console: Console, width: int, most: int) -> int:
    if isinstance(item, Map):
        return _LEAST_MAP_ROWS
    if isinstance(item, Table) and item.row_count > most:
        return item.row_count
    return len(lines_of(item, console, console.options, width, None))


def places_with(panels: Sequence[Panel], place: int, console: Console, width: int, height: int) -> list[int]:
    """The panels that share a sheet with one. Sheets are filled in order, and a map ends its sheet."""
    rows: dict[int, int] = {}
    for index, panel in enumerate(panels if height >= _LEAST_ROWS_TO_SHARE else ()):
        after_map = isinstance(panels[index - 1].renderable, Map)
        if after_map and place in rows:
            break
        needed = _rows(panel.renderable, console, width, height) + 2
        least = min(needed, _ENOUGH_FOR_A_CHART) if stretches(panel.renderable) else needed
        if rows and (after_map or sum(rows.values()) + least > height + 1):
            if place in rows:
                break
            rows = {}
        rows[index] = needed
    return list(rows) or [place]


def sheet_of(
    panels: Sequence[Panel], places: Sequence[int], console: Console, width: int, height: int
) -> Sheet:
    last = panels[places[-1]].renderable
    chart_map = last if isinstance(last, Map) else None
    if len(places) == 1:
        return Sheet(None if chart_map else last, 0, chart_map)
    items: list[RenderableType] = []
    for index in places:
        title = Text(printable(panels[index].title), "bold underline")
        items += [Text(""), title, panels[index].renderable]
    if not chart_map:
        return Sheet(Stack(items[1:]), 0, None)
    rows = sum(_rows(panels[index].renderable, console, width, height) + 2 for index in places[:-1])
    return Sheet(Stack(items[1:-1]), rows + 1, chart_map)
