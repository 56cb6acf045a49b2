"""The debugger's view into the event loop. A run with no probe pays one test an event."""

from __future__ import annotations

from csimnb.kernel.heap import Entry


class Probe:
    def stops_before(self, entry: Entry) -> bool:
        """Called between events, with the next one still on the agenda."""
        return False

    def enter(self, task: Entry) -> None:
        """Called on a routine's own greenlet, just before it starts or continues."""

    def leave(self) -> None:
        """Called when that routine blocks or ends."""
