"""WAIT_UNTIL: functions that are asked after every event, so it matters not who makes them true."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.heap import Entry, Heap, precedes
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Wait, owner_of
from csimnb.kernel.core.waits import Alarm, WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler

NO_ARGUMENT: Final = object()
_NEXT_IN_INSTANT: Final = 1 << 60  # taken from an order


def checked_condition(condition: object) -> object:
    if not callable(condition):
        raise misuse(
            f"the condition must be a function, not {condition!r}. Put `lambda:` before it, so "
            "that it can be asked again."
        )
    return condition


class Conditions(WaitQueue):
    """A waiter whose condition is true runs next, so it is still true then. The request is that.

    Those who wait on the same function, such as a method of their device, share one asking.
    """

    def __init__(self, kernel: Scheduler) -> None:
        super().__init__(kernel)
        self.groups: dict[object, Heap] = {}  # of stand-ins, by function
        self.stand_ins: dict[Wait, Wait] = {}
        self.asked_after: i64 = -1  # the event
        self.asked_at = 0.0
        self.alarm = Alarm(self, 0)
        self.due = NEVER  # when a schedule that a condition has read changes

    def ask_again_at(self, time: float) -> None:
        self.due = min(self.due, time)

    def ask(self, cause: i64) -> None:
        """Called between events, while anyone waits."""
        kernel = self.kernel
        first = kernel.agenda.first()
        if kernel.error is not None or (first.order < 0 and first.time <= kernel.now):
            return  # an alarm, or the last waiter to be chosen, has yet to run
        if self.asked_after != kernel.count:
            self.asked_after, self.asked_at = kernel.count, kernel.now
        # After a stop the user may have changed something. But the clock's moving on must not
        # count, or the history would depend on where the run was stopped.
        now, kernel.now, self.due = kernel.now, self.asked_at, NEVER
        try:
            wait = self._first_true()
        finally:
            kernel.now = now
        if wait is None:
            self.alarm.set(max(self.due, now))
            return
        self.dequeue(wait)
        self.gave_up(wait)
        self.make_ready(wait, Item(self, None, 0, cause))
        kernel.agenda.remove(wait)
        wait.order -= _NEXT_IN_INSTANT
        kernel.agenda.push(wait)

    def _first_true(self) -> Wait | None:
        best = self.first_waiter()
        assert best is not None
        if self.kernel.is_true_for(best, best.request, NO_ARGUMENT):
            return best
        asked, best = best, None
        for group in self.groups.values():
            wait = owner_of(group.first())
            if wait is asked or (best is not None and precedes(best, wait)):
                continue
            if self.kernel.is_true_for(wait, wait.request, NO_ARGUMENT):
                best = wait
        return best

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        """A trigger is asked only between events, or its routine might find it false again."""
        if wait is self.kernel.task and self.kernel.ask(wait, request, NO_ARGUMENT):
            return Item(self, None, 0, -1)
        return None

    def joined(self, wait: Wait) -> None:
        stand_in = self.stand_ins[wait] = Wait(wait.device, NO_ROUTINE, wait)
        stand_in.order = wait.order
        key = stand_in.request = _key(wait)
        group = self.groups.get(key)
        if group is None:
            group = self.groups[key] = Heap()
        group.push(stand_in)

    def gave_up(self, wait: Wait) -> None:
        stand_in = self.stand_ins.pop(wait)
        group = self.groups[stand_in.request]
        group.remove(stand_in)
        if not group.size:
            del self.groups[stand_in.request]
        if not self.waiters.size:
            self.alarm.set(NEVER)

    def land(self, item: Item) -> None:
        self.alarm.set(NEVER)

    def take(self, item: Item, payload: object) -> object:
        return True

    def give_back(self, item: Item) -> None:
        """The next waiter is asked after this event anyway."""

    def answers(self, fired: Wait, request: object) -> bool:
        return fired.queue is self and fired.reserved is None

    def describe(self, request: object) -> str:
        name: str = getattr(request, "__name__", "<lambda>")
        return "WAIT_UNTIL" if name == "<lambda>" else "WAIT_UNTIL " + name


def _key(wait: Wait) -> object:
    """A function gives the same answer to all who ask from one device."""
    function: Any = wait.request
    owner = getattr(function, "__self__", None)
    return id(getattr(function, "__func__", function)), id(owner), wait.device
