"""WAIT_UNTIL: functions that are asked after every event, so it matters not who makes them true."""

from __future__ import annotations

from types import MethodType
from typing import TYPE_CHECKING, Final, cast

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.asking import NO_ARGUMENT, ask, first_accepting
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.heap import VACANT, Entry, Heap
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import Alarm, WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler

_METHOD: Final[object] = MethodType
_NEXT_IN_INSTANT: Final = 1 << 60  # taken from an order


@mypyc_attr(free_list_len=1)
class Condition:
    """The request of a WAIT_UNTIL. Those of one device with the same function form a line."""

    def __init__(self, function: object) -> None:
        if not callable(function):
            raise misuse(
                f"the condition must be a function, not {function!r}. Put `lambda:` before it, so "
                "that it can be asked again."
            )
        self.function: object = function
        self.key: object = None  # of its line
        self.ahead: Condition | None = None
        self.behind: Condition | None = None
        self.wait = VACANT
        self.stand_in = VACANT  # while it is the first of its line


class Conditions(WaitQueue):
    """The first of each line is asked. One that is true runs next, so it is still true then."""

    def __init__(self, kernel: Scheduler) -> None:
        super().__init__(kernel)
        self.firsts = Heap()
        self.lasts: dict[object, Condition] = {}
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
        chosen = first_accepting(kernel, self.firsts, NO_ARGUMENT)
        kernel.now = now
        if chosen is None:
            self.alarm.set(max(self.due, now))
            return
        wait = cast(Wait, chosen.var)
        self.dequeue(wait)
        self.gave_up(wait)
        self.make_ready(wait, Item(self, None, 0, cause), -_NEXT_IN_INSTANT)

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        """A trigger is asked only between events, or its routine might find it false again."""
        function = cast(Condition, request).function
        if wait is self.kernel.task and ask(self.kernel, wait, function, NO_ARGUMENT):
            return Item(self, None, 0, -1)
        return None

    def joined(self, wait: Wait) -> None:
        self.kernel.has_work_between_events = True
        condition = cast(Condition, wait.request)
        function = condition.function
        key: object = function if type(function) is _METHOD else id(function)
        last = self.lasts.get(key)
        if last is not None and last.wait.device != wait.device:  # it may ask about its own ports
            key = key, wait.device
            last = self.lasts.get(key)
        condition.wait, condition.key, condition.ahead = wait, key, last
        self.lasts[key] = condition
        if last is None:
            self._begin_asking(condition)
        else:
            last.behind = condition

    def _begin_asking(self, condition: Condition) -> None:
        wait = condition.wait
        stand_in = condition.stand_in = Wait(wait.device, NO_ROUTINE, wait)
        stand_in.order, stand_in.request = wait.order, condition.function
        self.firsts.push(stand_in)

    def gave_up(self, wait: Wait) -> None:
        condition = cast(Condition, wait.request)
        ahead, behind = condition.ahead, condition.behind
        if behind is not None:
            behind.ahead = ahead
        elif ahead is not None:
            self.lasts[condition.key] = ahead
        else:
            del self.lasts[condition.key]
        if ahead is not None:
            ahead.behind = behind
        else:
            self.firsts.remove(condition.stand_in)
            if behind is not None:
                self._begin_asking(behind)
        condition.wait = condition.stand_in = VACANT
        condition.ahead = condition.behind = None
        if not self.waiters.size:
            self.alarm.set(NEVER)

    def retire(self) -> None:
        super().retire()
        for stand_in in self.firsts.entries():
            stand_in.retire()

    def land(self, item: Item) -> None:
        self.alarm.set(NEVER)

    def take(self, item: Item, payload: object) -> object:
        return True

    def give_back(self, item: Item) -> None:
        """The next waiter is asked after this event anyway."""

    def answers(self, fired: Wait, request: object) -> bool:
        return fired.queue is self and fired.reserved is None

    def describe(self, request: object) -> str:
        name: str = getattr(cast(Condition, request).function, "__name__", "<lambda>")
        return "WAIT_UNTIL" if name == "<lambda>" else "WAIT_UNTIL " + name
