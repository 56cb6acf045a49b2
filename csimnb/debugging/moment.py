"""A point in a run's history that a replay can find again."""

from __future__ import annotations

from math import inf
from types import CodeType
from typing import NamedTuple


class Spot(NamedTuple):
    """A pause inside an event: on the `nth` visit to a line since the last pause."""

    code: CodeType | None
    line: int
    nth: int


LIVELOCK = Spot(None, 0, 0)  # the kernel pauses there by itself
INTERRUPT = Spot(None, -1, 0)  # Ctrl-C, at a point that cannot be found again


class Moment(NamedTuple):
    """After so many events; or, given `pauses`, inside the last of them."""

    events: int
    pauses: tuple[Spot, ...] = ()

    def leads_to(self, other: Moment) -> bool:
        """Whether a run passes this moment on its way to the other, or is then at it."""
        if self.events != other.events or not other.pauses:
            return self.events <= other.events
        return bool(self.pauses) and other.pauses[: len(self.pauses)] == self.pauses

    @property
    def rank(self) -> tuple[int, float]:
        return self.events, len(self.pauses) or inf

    def then(self, events: int, spot: Spot | None) -> Moment:
        """Where a run that was here is, when it stops in or after that event."""
        if spot is None:
            return Moment(events)
        return Moment(events, (*self.pauses, spot) if events == self.events else (spot,))


START = Moment(0)
