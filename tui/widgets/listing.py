"""A list whose rows have keys, and which keeps its place when they change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.widgets import OptionList
from textual.widgets.option_list import Option

Rows = Sequence[tuple[str | None, Content]]
"""A row without a key is a heading."""


class Listing(OptionList):
    @dataclass
    class Moved(Message):
        listing: "Listing"

    @dataclass
    class Chosen(Message):
        listing: "Listing"
        key: str

    def __init__(self, rows: Callable[[int], Rows], id: str | None = None) -> None:
        """`rows` makes the rows for a width."""
        super().__init__(id=id, compact=True)
        self._make_rows = rows
        self._rows: Rows = []
        self._announced: str | None = None

    @property
    def key(self) -> str | None:
        return None if self.highlighted is None else self._rows[self.highlighted][0]

    def update(self, go_to: str | None = None) -> None:
        """Make the rows again. The highlight stays on its key, or goes to the one given."""
        rows, key, place = self._make_rows(max(self.size.width - 1, 20)), go_to or self.key, self.highlighted
        keys = [key for key, _ in rows]
        before, self._rows = self._rows, rows
        if keys == [key for key, _ in before]:
            for index, ((_, old), (_, new)) in enumerate(zip(before, rows, strict=True)):
                if not new.is_same(old):
                    self.replace_option_prompt_at_index(index, new)
        else:
            scrolled = self.scroll_y
            self.set_options(Option(text, disabled=key is None) for key, text in rows)
            self.scroll_y = scrolled
        if key is not None and key in keys:
            self.highlighted = keys.index(key)
        else:
            usable = (index for index, key in enumerate(keys) if key is not None)
            self.highlighted = min(usable, key=lambda index: abs(index - (place or 0)), default=None)
        self._announce()

    def _announce(self) -> None:
        if self.key != self._announced:
            self._announced = self.key
            self.post_message(self.Moved(self))

    def render_line(self, y: int) -> Strip:
        """OptionList ignores reverse video in styles, and without colours nothing else marks the cursor."""
        strip = super().render_line(y)
        if self.app.native_ansi_color and (self.has_focus or self.has_class("-led")):
            options = {segment.style.meta.get("option") for segment in strip if segment.style}
            if self.highlighted is not None and self.highlighted in options:
                return Strip(Segment.apply_style(strip, post_style=Style(color="default", reverse=True)))
        return strip

    def on_resize(self) -> None:
        highlighted = self.highlighted
        self.update()
        if highlighted is None and self.has_class("-led"):
            self.highlighted = None
        self.scroll_to_highlight()

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        self._announce()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        if self.key is not None:
            self.post_message(self.Chosen(self, self.key))
