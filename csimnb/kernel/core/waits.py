"""The one wait mechanism, beneath ports, link room, synchrons, resources and stores.

A wait *reserves* what it asks for, at once or when its queue can serve it. Its routine then
*takes* the reservation, or else it is *given back*. So whatever ends a wait early, nothing is lost.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core import constants
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import amount, misuse
from csimnb.kernel.core.errors import Interrupted
from csimnb.kernel.core.heap import Entry, Heap
from csimnb.kernel.core.routines import NO_ROUTINE, Routine

if TYPE_CHECKING:
    from csimnb.kernel.core.pool import Worker
    from csimnb.kernel.core.scheduler import Kernel
    from csimnb.kernel.primitives.resources import Hold, Resource

TIMEOUT: Final[object] = constants.TIMEOUT

RUNNING: Final = 0
DELAYED: Final = 1  # on the agenda, at the end of its DELAY
QUEUED: Final = 2  # among a queue's waiters
READY: Final = 3  # on the agenda, to continue in this instant
DONE: Final = 4

LAST_IN_INSTANT: Final = 1 << 61  # added to a time-out's order


@mypyc_attr(free_list_len=1)
class Wait(Entry):
    """A trigger or call that waits on a queue, and the user's handle on it."""

    def __init__(self, device: i32, routine: Routine, var: object) -> None:
        super().__init__(device, routine, var)
        self.state: i32 = RUNNING
        self.queue: WaitQueue | None = None
        self.request: object = None
        self.reserved: Item | None = None
        self.timer: Entry | None = None

    def retire(self) -> None:
        super().retire()
        self.state = DONE
        self.queue = self.request = self.reserved = self.timer = None


@mypyc_attr(free_list_len=1)
class Thread(Wait):
    """A standing thread. It waits for one thing at a time, so it is its own Wait."""

    def __init__(self, start: Entry, number: i64, worker: Worker) -> None:
        super().__init__(start.device, start.routine, start.var)
        self.number = number
        self.worker = worker
        self.switch = worker.switch
        self.time_left = 0.0
        self.interrupts: list[Interrupted] | None = None
        self.holds: list[Hold] | None = None
        self.lost: list[Resource] | None = None  # it was preempted from these
        self.last_armed: i64 = -1  # the order of the last trigger or call that it set up

    def __repr__(self) -> str:
        return f"<thread {self.routine.name}>"


class WaitQueue:
    """Something to wait for. Subclasses say what can be reserved; this class does the waiting."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.waiters = Heap()
        self.listed = False

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        """Set aside what a newcomer asks for, if it need not wait."""
        raise NotImplementedError

    def give_back(self, item: Item) -> None:
        """Undo a reservation, and serve whoever can use it."""
        raise NotImplementedError

    def describe(self, request: object) -> str:
        """The wait in a few words, such as "RECEIVE in"."""
        raise NotImplementedError

    def answers(self, kept: Wait, request: object) -> bool:
        """Whether what fired the running routine is an answer to this request."""
        return kept.queue is self

    def left_untaken(self, item: Item) -> None:
        self.give_back(item)

    def joined(self, wait: Wait) -> None:
        """Called when a waiter has joined the queue."""

    def gave_up(self, wait: Wait) -> None:
        """Called when a waiter has left the queue unserved."""

    def awaited_devices(self, request: object) -> list[int]:
        """The devices that could end the wait, if the kernel can know them."""
        return []

    def obtain(self, request: object, priority: float, timeout: object) -> Item | None:
        """Block the running thread until it has a reservation. None means that it timed out."""
        kernel = self.kernel
        patience = NEVER if timeout is None else amount(timeout, "the time-out")
        kept = kernel.kept
        if kept is not None and self.answers(kept, request):
            kernel.kept = None
            return kept.reserved
        thread = kernel.task
        item = self.reserve(thread, request, priority)
        if item is not None:
            kernel.count_action()
            return item
        if not isinstance(thread, Thread):
            raise call_would_block(self.describe(request))
        if thread.interrupts:
            raise thread.interrupts.pop(0)
        recorder = kernel.recorder
        if recorder is not None:
            thread.cause = recorder.block(self.describe(request), None)
        self._enqueue(thread, request, priority, patience)
        kernel.block(thread)
        item = thread.reserved
        thread.reserved = None
        return item

    def arm(self, wait: Wait, request: object, priority: float, timeout: object) -> Wait:
        """Start the wait's routine once it has a reservation, or has timed out."""
        kernel = self.kernel
        patience = NEVER if timeout is None else amount(timeout, "the time-out")
        item = self.reserve(wait, request, priority)
        if item is None:
            self._enqueue(wait, request, priority, patience)
        else:
            wait.queue = self
            wait.request = request
            wait.since = kernel.now
            self._make_ready(wait, item)
        return wait

    def _enqueue(self, wait: Wait, request: object, priority: float, patience: float) -> None:
        kernel = self.kernel
        wait.state = QUEUED
        wait.queue = self
        wait.request = request
        wait.since = kernel.now
        wait.time = priority
        wait.order = kernel.next_order()
        self.waiters.push(wait)
        if patience != NEVER:
            timer = Entry(wait.device, NO_ROUTINE, wait)
            timer.time = kernel.after(patience)
            timer.order = wait.order + LAST_IN_INSTANT
            kernel.agenda.push(timer)
            wait.timer = timer
        if not self.listed:
            kernel.registry.list_queue(self)
        self.joined(wait)

    def _dequeue(self, wait: Wait) -> None:
        self.waiters.remove(wait)
        timer = wait.timer
        if timer is not None:
            if timer.slot >= 0:
                self.kernel.agenda.remove(timer)
            timer.var = wait.timer = None

    def _make_ready(self, wait: Wait, item: Item) -> None:
        wait.state = READY
        wait.reserved = item
        if item.cause >= 0:
            wait.cause = item.cause
        self.kernel.schedule(wait, self.kernel.now)

    def first_waiter(self) -> Wait | None:
        first = self.waiters.first()
        return first if isinstance(first, Wait) else None

    def grant(self, wait: Wait, item: Item) -> None:
        """End a queued wait with a reservation."""
        self._dequeue(wait)
        self._make_ready(wait, item)

    def withdraw(self, wait: Wait) -> None:
        """End a wait with nothing: it timed out, or was cancelled or interrupted."""
        if wait.state == QUEUED:
            self._dequeue(wait)
            self.gave_up(wait)
            return
        self.kernel.agenda.remove(wait)
        item = wait.reserved
        if item is not None:
            wait.reserved = None
            item.queue.give_back(item)


def call_would_block(what: str) -> Exception:
    return misuse(
        f"{what} would block, and a call cannot. Start this routine with the TRIGGER form in "
        "place of the CALL form, or put what follows in a routine of its own and set a call for it."
    )


def cancel(kernel: Kernel, handle: Entry) -> bool:
    """Drop a trigger or call that has not started."""
    if isinstance(handle, Wait):
        queue = handle.queue
        if queue is None or queue.kernel is not kernel or handle.slot < 0:
            return False
        queue.withdraw(handle)
        handle.retire()
        return True
    if not kernel.agenda.holds(handle):
        return False
    kernel.agenda.remove(handle)
    handle.retire()
    return True


def rouse(kernel: Kernel, thread: Thread, word: str) -> None:
    """Take a blocked thread out of whatever it waits for, to continue in this instant."""
    recorder = kernel.recorder
    cause = -1 if recorder is None else recorder.resume(word, kernel.title(thread))
    queue = thread.queue
    if thread.state == DELAYED:
        thread.time_left = kernel.rounder.to_precision_of(thread.time, thread.time - kernel.now)
        kernel.agenda.remove(thread)
    elif queue is not None:
        queue.withdraw(thread)
        thread.queue = None
    else:
        return  # it has been roused already
    thread.state = READY
    thread.cause = cause
    kernel.schedule(thread, kernel.now)


def interrupt(kernel: Kernel, thread: Thread, cause: object) -> None:
    rouse(kernel, thread, "interrupt")
    if thread.interrupts is None:
        thread.interrupts = []
    thread.interrupts.append(Interrupted(cause, thread.time_left))
