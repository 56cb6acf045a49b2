"""The tasks that can wait: armed triggers and calls, and threads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, cast

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.errors import Interrupted
from csimnb.kernel.core.frames import Place
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE, Routine

if TYPE_CHECKING:
    from csimnb.kernel.core.backlog import Item
    from csimnb.kernel.core.waits import WaitQueue
    from csimnb.kernel.core.workers import Worker

RUNNING: Final = 0
DELAYED: Final = 1  # on the agenda, at the end of its DELAY
QUEUED: Final = 2  # among a queue's waiters
READY: Final = 3  # on the agenda, to continue in this instant
DONE: Final = 4


@mypyc_attr(acyclic=True, free_list_len=1)
class Wait(Entry):
    """A trigger or call that waits on a queue, and the user's handle on it."""

    def __init__(self, device: i32, routine: Routine, var: object) -> None:
        super().__init__(device, routine, var)
        self.queue: WaitQueue | None = None
        self.request: object = None
        self.reserved: Item | None = None
        self.timer: Entry | None = None
        self.state: i32 = RUNNING

    def retire(self) -> None:
        super().retire()
        self.state = DONE
        self.queue = self.request = self.reserved = self.timer = None


class Claim:
    """Something that a thread holds until it gives it up, such as a unit of a resource."""

    def outlive(self) -> None:
        """Called if the thread ends while it still holds this."""
        raise NotImplementedError

    def note_armed(self) -> None:
        """Called when the thread sets up a trigger or call, which may take this over."""
        raise NotImplementedError


@mypyc_attr(acyclic=True, free_list_len=1)
class Extras:
    """What a device's only thread seldom has, so that a million of those take less memory."""

    def __init__(self) -> None:
        self.tag: object = None  # its own name, or its number among its routine's threads
        self.worker: Worker | None = None  # whose stack it keeps while it waits, if any
        self.interrupts: list[Interrupted] | None = None
        self.claims: list[Claim] | None = None
        self.context: Any = None  # its context variables, once it has set one


_NO_EXTRAS: Final = Extras()  # shared, and never filled


@mypyc_attr(acyclic=True, free_list_len=1)
class Thread(Wait):
    """A standing thread. It waits for one thing at a time, so it is its own Wait."""

    def __init__(self, start: Entry, number: i64, place: i32) -> None:
        super().__init__(start.device, start.routine, start.var)
        self.place = place  # in the scheduler's list of threads
        self.number = number  # of the event that started it
        self.generator: Any = None  # its routine, if that was rewritten
        self.payload: object = None  # what its queue needs to finish the wait, or DELAY's result
        self.site: Place | None = None  # the call that it waits in
        self.extras = _NO_EXTRAS

    def own_extras(self) -> Extras:
        """To set something in."""
        if self.extras is _NO_EXTRAS:
            self.extras = Extras()
        return self.extras

    def next_interrupt(self) -> Interrupted:
        assert self.extras.interrupts is not None
        interrupt = self.extras.interrupts.pop(0)
        if not self.extras.interrupts:
            self.extras.interrupts = None
        return interrupt

    def retire(self) -> None:
        super().retire()
        self.generator = self.payload = self.site = None
        extras = self.extras
        extras.worker = extras.interrupts = extras.claims = extras.context = None

    def __repr__(self) -> str:
        return f"<thread {self.routine.name}>"


def owner_of(wait: Entry) -> Wait:
    """The wait itself, or the one that it stands in for, in a second queue."""
    return cast(Wait, wait.var if wait.routine is NO_ROUTINE else wait)


def thread_name(device: str, routine: str, tag: object) -> str:
    if tag is None:
        return device + "." + routine
    return tag if isinstance(tag, str) else f"{device}.{routine}#{tag}"
