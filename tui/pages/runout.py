"""The runout page, which adds the terrain and sources placed on it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from lapilli.tui.forms.texts import SEPARATOR
from lapilli.tui.pages.workflow import WorkflowPage

if TYPE_CHECKING:
    from lapilli.charts.panels import Panel
    from lapilli.tui.widgets.map_view import MapView

_MAPPED = ("dem", "sources", "footprints", "source_at")


def positions(items: Sequence[str]) -> dict[str, tuple[float, float]]:
    """
    >>> positions(["10,20.5", "here"])
    {'10,20.5': (10.0, 20.5)}
    """
    found = {}
    for item in items:
        with suppress(ValueError):
            x, y = map(float, item.split(","))
            found[item] = x, y
    return found


class RunoutPage(WorkflowPage):
    WORKFLOW = "runout"
    HELP = (
        "Run simulates an ensemble of debris flows. Evaluate scores any map against mapped footprints. "
        "Calibrate fits the parameters to them, and f then puts the result in the Run form. "
        "With a finished run on show, b starts a scenario from it."
    )
    BINDINGS: ClassVar[list[BindingType]] = [
        *WorkflowPage.BINDINGS,
        Binding("p", "place", "Place", tooltip="Place sources on the map, or stop placing"),
    ]

    placing = False
    _mapped: object = None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (
            "source_at" in self.draft.fields
            if action == "place"
            else super().check_action(action, parameters)
        )

    def _inputs(self) -> list[str | None]:
        return [self.draft.texts.get(name) for name in _MAPPED]

    def show_latest(self) -> None:
        self.placing, self._mapped = False, self._inputs()
        super().show_latest()
        self.refresh_bindings()

    def show_nothing_yet(self) -> None:
        if not self._show_terrain():
            super().show_nothing_yet()

    def edited(self) -> None:
        super().edited()
        if self._mapped != self._inputs() and not self.view.is_computing:
            self._show_terrain()

    def _show_terrain(self) -> bool:
        draft = self.draft
        self._mapped = self._inputs()
        if not (dem := draft.located("dem")):
            return False
        sources, footprints = draft.located("sources"), draft.located("footprints")
        placed = list(positions(draft.items("source_at")).values())

        def panels() -> "list[Panel]":
            from lapilli.tui.terrain import terrain_panel

            return [terrain_panel(dem[0], sources, footprints, placed)]

        self.view.follow(None)
        self.view.set_title("Placing sources" if self.placing else "Terrain")
        key = "bold $primary"
        self.view.set_caption(
            Content.assemble(("enter", key), " or a click adds or removes a source · ", ("p", key), " ends")
            if self.placing
            else Content.assemble(("r", key), " runs the form · ", ("p", key), " places sources")
        )
        self.view.load(panels, dem[0])
        self.catch_up()
        return True

    def action_place(self) -> None:
        self.placing = not self.placing
        if self._show_terrain():
            self.go_to(self.view if self.placing else self.form)
        else:
            self.placing = False
            self.form.update("dem")
            self.go_to(self.form)
            self.bench.tell("Choose a DEM first: enter opens the field.", "warning")

    def action_back(self) -> None:
        if self.placing and not self.maximised:
            self.action_place()
        else:
            super().action_back()

    def on_map_view_picked(self, picked: "MapView.Picked") -> None:
        from lapilli.tui.widgets.map_view import position_text

        chart = self.view.live_map
        if not (self.placing and chart and chart.map and chart.map.terrain):
            return
        items = self.draft.items("source_at")
        under = [item for item, position in positions(items).items() if picked.cell.contains(*position)]
        height = chart.map.terrain.sample(picked.cell, "nearest").item()
        if not under and math.isnan(height):
            self.bench.tell("The DEM has no ground there.", "warning")
            return
        items = (
            [item for item in items if item not in under] if under else [*items, position_text(picked.cell)]
        )
        self.draft.set({"source_at": f"{SEPARATOR} ".join(items)})
        self.edited()
