"""What is asked of a resource, and what is then held."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.frames import Place
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.instruments import Visit
from csimnb.kernel.core.threads import RUNNING, Claim, Thread

if TYPE_CHECKING:
    from csimnb.kernel.primitives.units import Units


@mypyc_attr(free_list_len=1)
class Request:
    def __init__(self, count: i64, preempts: bool) -> None:
        self.count = count
        self.preempts = preempts


ONE_UNIT: Final = Request(1, True)


@mypyc_attr(free_list_len=1)
class Hold(Claim):
    """The units that one request got. With no thread, they are a device's or a ticket's.

    It stays among a thread's claims after its units have gone, for as long as a `with` has yet to
    end, or to excuse a `release` after a preemption.
    """

    def __init__(self, units: Units, count: i64, holder: Entry, priority: float) -> None:
        self.units = units
        self.count = count
        self.holder = holder
        self.priority = priority
        self.place: i64 = len(units.holds)
        self.order: i64 = units.kernel.next_order()
        self.thread: Thread | None = None
        self.visit: Visit | None = None
        self.site: Place | None = None  # the call that took them
        self.due: i64 = 0  # how many the end of its `with` releases
        self.is_scoped = False  # whether it has a `with`
        self.is_handed_on = False
        self.was_preempted = False

    def title(self) -> str:
        ended = " (ended)" if self in self.units.registry.abandoned else ""
        return self.units.kernel.name_of(self.holder) + ended

    def note_armed(self) -> None:
        self.is_handed_on = True

    def outlive(self) -> None:
        """The units stay with the device: that is how a trigger hands them on to the next routine.

        If the thread set none up after acquiring, it is a mistake, and is noted.
        """
        if self.count:
            self.is_scoped = False
            self.units.leave_with_device(self)
            if not self.is_handed_on:
                self.units.registry.abandoned[self] = None

    def yields_to(self, request_by: Entry, priority: float) -> bool:
        thread = self.thread
        if self.priority <= priority or thread is None:
            return False
        return thread is not request_by and thread.state != RUNNING

    def is_weaker_than(self, other: Hold) -> bool:
        if self.priority == other.priority:
            return self.order > other.order
        return self.priority > other.priority

    def give_to(self, thread: Thread) -> None:
        self.holder = self.thread = thread
        if thread.extras.claims is None:
            thread.own_extras().claims = [self]
        else:
            thread.extras.claims.append(self)
