"""Keys that arrive in a burst, as they do over a slow link.

Textual hands them all to the widget that had the focus before the first was acted on. The digits meant for a
field that `enter` is about to open would then change the page instead.
"""

import asyncio
import time
from collections import deque
from contextlib import suppress
from typing import TypeVar

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

Result = TypeVar("Result")

_PATIENCE_SECONDS = 1.0
_IDLE_SECONDS = 0.3


async def _caught_up(node: MessagePump) -> None:
    reached = asyncio.Event()
    if node.call_later(reached.set):
        # A dialog that is closing may never get to it.
        while not reached.is_set() and node.is_running:
            await asyncio.sleep(0)


class TypeAheadApp(App[Result]):
    """Each key waits until the one before it has had its effect."""

    def __init__(self) -> None:
        super().__init__()
        self._held: deque[events.Event] = deque()
        self._pacing: asyncio.Task[None] | None = None
        self._last_key = 0.0

    @property
    def busy_with_keys(self) -> bool:
        return self._pacing is not None and not self._pacing.done()

    async def idle(self) -> None:
        """Wait for a pause in the typing."""
        await asyncio.sleep(0.01)
        while (left := self._last_key + _IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(left)

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif self.busy_with_keys:
            self._held.append(event)
        else:
            self._last_key = time.monotonic()
            await super().on_event(event)
            self._pacing = asyncio.create_task(self._pace())

    async def _pace(self) -> None:
        while self.is_running:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._settled(), _PATIENCE_SECONDS)
            if not self._held:
                return
            self.call_later(super().on_event, self._held.popleft())

    async def _settled(self) -> None:
        """The key climbs from the focus to the app, whose action sends messages up the same way."""
        before, rounds = None, 0
        while rounds < 3 and self.is_running and self.screen_stack:
            focused = self.screen.focused
            rounds = rounds + 1 if focused and focused is before else 0
            before = focused
            for node in focused.ancestors_with_self if focused else (self.screen, self):
                await _caught_up(node)
