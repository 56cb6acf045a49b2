"""Orders other than the usual one, for the events that are due at one time.

Such events stay on the agenda. Each is given a new `order`, in a band above the usual numbers, so
the agenda's first event is one that has yet to be ranked, or else the one that runs next. Alarms
are left alone, and time-outs have bands of their own, so both keep their place in the instant.
"""

from __future__ import annotations

from typing import Any, Final

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.heap import VACANT, Entry
from csimnb.kernel.core.instruments import Hook
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.core.threads import Thread, Wait, thread_name
from csimnb.kernel.core.waits import LAST_IN_INSTANT
from csimnb.kernel.primitives.links import Inbox

MOST_KEPT: Final = 1_000_000  # events, of the instants that were reordered
_RANKED: Final = 1 << 59
_HELD: Final = 1 << 60  # it waits for another event, and runs only if no other can
_RANKS: Final = float(1 << 36)  # to each unit of a random rank
_OLDEST: Final = float(1 << 22)
_AGEING: Final = 1 / 64


@mypyc_attr(acyclic=True, free_list_len=1)
class Tie:
    """An event of an instant."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry  # until the instant is over
        self.usual: i64 = entry.order
        self.rank: i64 = entry.order & ~LAST_IN_INSTANT
        self.turn: i64 = -1  # how many of the instant's events ran before it
        self.awaited: i64 = 0  # how many events must yet run before it
        self.behind: Tie | None = None  # the next arrival over its link
        self.name = ""  # made when it is needed
        task, due = entry, entry.var
        self.sender: i32 = -1
        if entry.routine is NO_ROUTINE:
            if isinstance(due, Wait):
                task = due
            elif isinstance(due, Item) and isinstance(due.queue, Inbox):
                self.sender = due.queue.channel.device
        self.device = task.device
        self.routine = task.routine.name
        self.tag = task.extras.tag if isinstance(task, Thread) else None

    def is_time_out(self) -> bool:
        return self.usual >= LAST_IN_INSTANT

    def order(self) -> i64:
        if self.awaited:
            return self.usual | _HELD
        return (self.usual & LAST_IN_INSTANT) | _RANKED | self.rank

    def take_name(self, devices: list[Any], counts: dict[str, int]) -> None:
        """`counts` has the names of the instant's earlier events."""
        device: str = devices[self.device].name
        if self.sender >= 0:
            name = f"message from {devices[self.sender].name} to {device}"
        else:
            name = "time-out of " * self.is_time_out() + thread_name(device, self.routine, self.tag)
        count = counts[name] = counts.get(name, 0) + 1
        self.name = name if count == 1 else f"{name} ({count})"


class Ties(Hook):
    """Ranks each event by `draw`; or, if that is None, holds those that are `given` back."""

    def __init__(
        self, kernel: Scheduler, draw: Any, given: dict[float, dict[str, list[str]]]
    ) -> None:
        self.kernel = kernel
        self.draw = draw
        self.given = given  # by time and event, the events that it comes after
        self.reordered: list[tuple[float, list[Tie]]] = []  # earlier instants
        self.size: i64 = 0  # their events, including any that are not kept
        self.chosen: Tie | None = None  # to run when the event count is `count`
        self.count: i64 = 0

        self.time = NEVER  # from here on, all is of one instant
        self.events: list[Tie] = []
        self.pending: dict[Entry, Tie] = {}
        self.turns: i64 = 0
        self.is_reordered = False
        self.age = 0.0
        self.last_arrivals: dict[Inbox, Tie] = {}
        self.counts: dict[str, int] = {}
        self.held: dict[str, list[Tie]] = {}  # by the event that they come after
        self.over: set[str] = set()

    def between_events(self) -> None:
        agenda = self.kernel.agenda
        if self.chosen is not None and self.count != self.kernel.count:
            self._note_run(self.chosen)
        self.chosen, self.count = None, self.kernel.count
        first = agenda.first()
        if first.time != self.time:
            self._begin(first.time)
        if first is VACANT or first.order < 0:
            return
        if self.draw is None and first.time not in self.given:
            return
        while not first.order & (_RANKED | _HELD):
            tie = self._admit(first)
            self._move(first, tie.order())
            first = agenda.first()
        self.chosen = self.pending[first]

    def _begin(self, time: float) -> None:
        if self.pending:
            for tie in self.pending.values():  # an edit between steps has made an earlier event
                if self._is_pending(tie):
                    self._move(tie.entry, tie.usual)
            self.pending.clear()
        if self.is_reordered:
            self.size += len(self.events)
            for tie in self.events:
                tie.entry, tie.behind = VACANT, None
            if self.size <= MOST_KEPT:
                self.reordered.append((self.time, self.events))
        if self.events:
            self.events = []
            self.last_arrivals.clear()
            if self.counts:
                self.counts, self.held, self.over = {}, {}, set()
        self.time, self.turns, self.is_reordered, self.age = time, 0, False, 0.0

    def _admit(self, entry: Entry) -> Tie:
        tie = self.pending[entry] = Tie(entry)
        self.events.append(tie)
        due = entry.var
        if tie.sender >= 0 and isinstance(due, Item) and isinstance(due.queue, Inbox):
            ahead = self.last_arrivals.get(due.queue)
            self.last_arrivals[due.queue] = tie
            if ahead is not None and due.queue.channel.is_ordered() and self._is_pending(ahead):
                ahead.behind = tie
                tie.awaited += 1
        if self.draw is not None:
            draw: float = self.draw()
            tie.rank = i64((self.age + draw) * _RANKS)
            return tie
        tie.take_name(self.kernel.devices, self.counts)
        for other in self.given[self.time].get(tie.name, []):
            if other not in self.over:
                self.held.setdefault(other, []).append(tie)
                tie.awaited += 1
        return tie

    def _note_run(self, tie: Tie) -> None:
        if len(self.pending) > 1:
            # Newer events rank a little later, or one that polls could keep another out for ever.
            self.age = min(self.age + _AGEING / float(len(self.pending)), _OLDEST)
        del self.pending[tie.entry]
        if self.events[self.turns] is not tie:
            self.is_reordered = True
        tie.turn = self.turns
        self.turns += 1
        if tie.behind is not None:
            self._release(tie.behind)
        if self.draw is None:
            self.over.add(tie.name)
            for other in self.held.pop(tie.name, []):
                self._release(other)

    def _release(self, tie: Tie) -> None:
        is_pending = self._is_pending(tie)
        tie.awaited -= 1
        if is_pending:
            self._move(tie.entry, tie.order())

    def _is_pending(self, tie: Tie) -> bool:
        """A thread that is interrupted comes back to the agenda as the same entry."""
        return tie.entry.order == tie.order() and self.kernel.agenda.holds(tie.entry)

    def _move(self, entry: Entry, order: i64) -> None:
        self.kernel.agenda.remove(entry)
        entry.order = order
        self.kernel.agenda.push(entry)
