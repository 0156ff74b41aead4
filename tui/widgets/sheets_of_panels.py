"""Which panels are shown together, where a pane has room for several."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from lapilli.charts.layout import Stack, lines_of
from lapilli.charts.map import Map
from lapilli.charts.panels import Panel
from lapilli.charts.text import printable

# Imported here so that it is loaded off the main thread, along with the charts.
from lapilli.tui.widgets.map_view import MapView as MapView

_LEAST_MAP_ROWS = 20
_LEAST_ROWS_TO_SHARE = 16


@dataclass(frozen=True)
class Sheet:
    places: list[int]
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


def sheet_of(panels: Sequence[Panel], place: int, console: Console, width: int, height: int) -> Sheet:
    """The sheet that holds one panel. Sheets are filled in order, and a map ends its sheet."""
    rows: dict[int, int] = {}
    for index, panel in enumerate(panels if height >= _LEAST_ROWS_TO_SHARE else ()):
        needed = _rows(panel.renderable, console, width, height) + 2
        if rows and (
            sum(rows.values()) + needed > height + 1 or isinstance(panels[index - 1].renderable, Map)
        ):
            if place in rows:
                break
            rows = {}
        rows[index] = needed
    places = list(rows) or [place]
    last = panels[places[-1]].renderable
    chart_map = last if isinstance(last, Map) else None
    if len(places) == 1:
        return Sheet(places, None if chart_map else last, 0, chart_map)
    items: list[RenderableType] = []
    for index in places:
        title = Text(printable(panels[index].title), "bold underline")
        items += [Text(""), title, panels[index].renderable]
    return Sheet(
        places, Stack(items[1 : -1 if chart_map else None]), sum(rows[i] for i in places[:-1]) + 1, chart_map
    )
