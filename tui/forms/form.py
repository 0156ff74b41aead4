"""A command's settings as a list of fields. Letters stay free for actions, since each field opens to be edited."""

import textwrap
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message

from lapilli.settings.base import Advanced, mark
from lapilli.settings.runout import PARAMETERS
from lapilli.tui.background import load
from lapilli.tui.forms import editing
from lapilli.tui.forms.draft import Draft
from lapilli.tui.widgets.fields import FieldRow
from lapilli.tui.widgets.listing import Listing, Rows
from lapilli.tui.widgets.part import Part
from lapilli.tui.words import plain

START, MORE = "<start>", "<more>"
_TABLE_FIELDS = ("points", "table", "series")


def _column_names(reference: str) -> list[str]:
    from lapilli.datasets.inspection import inspect

    table = inspect(reference, roles={}).table
    return list(table.names) if table is not None else []


class Form(Listing, Part):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select", "Edit"),
        Binding("right", "turn(1)", "Form", key_display="←→", tooltip="Next form of this workflow"),
        Binding("left", "turn(-1)", show=False),
        Binding("backspace,delete", "reset", "Empty the field", show=False),
        Binding("a", "unfold", "Show or hide the further settings", show=False),
    ]

    class Edited(Message):
        pass

    class Started(Message):
        pass

    class Turned(Message):
        def __init__(self, direction: int) -> None:
            super().__init__()
            self.direction = direction

    def __init__(self, draft: Draft) -> None:
        super().__init__(self._field_rows)
        self.draft = draft
        self.unfolded = False
        self._columns: dict[str, list[str]] = {}

    @property
    def row_help(self) -> str:
        """That of the highlighted row."""
        if self.key in self.draft.fields:
            return editing.help_of(self.draft, self.key)
        if self.key == MORE:
            return "Settings that are seldom changed, the run's name, and the cores or cluster to use."
        return " ".join((self.draft.model.__doc__ or "").partition("\n\n")[0].split())

    def _field_rows(self, width: int) -> Rows:
        draft = self.draft

        def row(name: str) -> tuple[str, Content]:
            field = draft.fields[name]
            shown = FieldRow(
                editing.label(name, field),
                draft.texts.get(name, ""),
                editing.fallback(draft, name),
                editing.unit_of(field),
                draft.faults.get(name, ""),
                field.is_required(),
            )
            return name, shown.content(width)

        fault = textwrap.fill(
            plain(draft.faults.get(None, "")), width, initial_indent=" ✗ ", subsequent_indent="   "
        )
        start = Content.assemble(
            (f" ▶ Start {draft.command}", "bold $primary"), (fault and f"\n{fault}", "$error")
        )
        parameters = [name for name in draft.fields if name in PARAMETERS and draft.command == "runout run"]
        others = [name for name in draft.fields if name not in parameters]
        further = [name for name in others if mark(draft.fields[name], Advanced)]
        # What has been set, or is at fault, is never hidden.
        opened = [name for name in further if self.unfolded or draft.texts.get(name) or name in draft.faults]
        more = "▼ Further settings" if self.unfolded else f"▶ {len(further) - len(opened)} further settings"
        return [
            (START, start),
            *(row(name) for name in others if name not in further),
            *([(None, Content(" Model parameters"))] if parameters else []),
            *map(row, parameters),
            (MORE, Content.styled(f" {more}", "$faint")),
            *map(row, opened),
        ]

    def review(self, go_to: str | None = None) -> None:
        self.draft.review()
        self.update(go_to)
        table = self._table()
        if table and table not in self._columns:
            known = self._columns
            load(
                self, lambda: _column_names(table), lambda names: known.update({table: names}), lambda _: None
            )

    def _table(self) -> str | None:
        return next((path for name in _TABLE_FIELDS for path in self.draft.located(name)), None)

    def first_to_mend(self) -> str:
        """The first field that is at fault or wants a value."""
        draft = self.draft
        wanting = (
            name
            for name, field in draft.fields.items()
            if name in draft.faults
            or (field.is_required() and not (draft.texts.get(name) or name in draft.supplied))
        )
        return next(wanting, START)

    def on_listing_chosen(self, chosen: Listing.Chosen) -> None:
        draft, name = self.draft, chosen.key

        def take(text: str | None) -> None:
            if text is not None:
                draft.set({name: text})
                self.post_message(self.Edited())

        if name == START:
            self.post_message(self.Started())
        elif name == MORE:
            self.action_unfold()
        elif draft.fields[name].annotation is bool:
            take("no" if (draft.texts.get(name) or editing.fallback(draft, name)) == "yes" else "yes")
        else:
            columns = self._columns.get(self._table() or "", [])
            self.app.push_screen(editing.prompt_for(draft, name, self.bench.jobs.runs, columns), take)

    def action_turn(self, direction: int) -> None:
        self.post_message(self.Turned(direction))

    def action_reset(self) -> None:
        if self.key in self.draft.fields:
            self.draft.reset(self.key)
            self.post_message(self.Edited())

    def action_unfold(self) -> None:
        self.unfolded = not self.unfolded
        self.update(MORE)
        self.call_after_refresh(self.scroll_to_highlight, top=self.unfolded)
