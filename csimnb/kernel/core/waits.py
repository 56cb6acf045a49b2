"""The one wait mechanism, beneath ports, link room, synchrons, resources and stores.

A wait *reserves* what it asks for, at once or when its queue can serve it. Its routine then
*takes* the reservation, or else it is *given back*. So whatever ends a wait early, nothing is lost.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from mypy_extensions import i32, i64

from csimnb.kernel.core import constants
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import duration, misuse
from csimnb.kernel.core.errors import Interrupted
from csimnb.kernel.core.heap import Entry, Heap
from csimnb.kernel.core.instruments import Visit
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import DELAYED, QUEUED, READY, Thread, Wait, owner_of

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler

TIMEOUT: Final[object] = constants.TIMEOUT
LAST_IN_INSTANT: Final = 1 << 61  # added to a time-out's order, and taken from an alarm's
_NO_WAITERS: Final = Heap()  # shared by the queues that have never had one, and never filled


class WaitQueue:
    """Something to wait for. Subclasses say what can be reserved; this class does the waiting."""

    def __init__(self, kernel: Scheduler) -> None:
        self.kernel = kernel
        self.waiters = _NO_WAITERS
        self.listed = False

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        """Set aside what a newcomer asks for, if it need not wait."""
        raise NotImplementedError

    def take(self, item: Item, payload: object) -> object:
        """Use a reservation, and return the result of the blocking call."""
        raise NotImplementedError

    def timed_out(self, payload: object) -> object:
        """The result of a blocking call that got nothing."""
        return TIMEOUT

    def land(self, item: Item) -> None:
        """Called when an item that was scheduled for this queue arrives."""
        raise NotImplementedError

    def give_back(self, item: Item) -> None:
        """Undo a reservation, and serve whoever can use it."""
        raise NotImplementedError

    def describe(self, request: object) -> str:
        """The wait in a few words, such as "RECEIVE in"."""
        raise NotImplementedError

    def answers(self, fired: Wait, request: object) -> bool:
        """Whether what fired the running routine is an answer to this request."""
        return fired.queue is self

    def left_untaken(self, item: Item) -> None:
        self.give_back(item)

    def joined(self, wait: Wait) -> None:
        """Called when a waiter has joined the queue."""

    def gave_up(self, wait: Wait) -> None:
        """Called when a waiter has left the queue unserved."""

    def add_blockers(self, wait: Wait, found: list[Wait], seen: set[WaitQueue]) -> bool:
        """Add the threads that a waiter waits for. Return False if anything else could free it.

        `seen` has the queues whose holders have been added.
        """
        return False

    def waiting_visits(self) -> list[Visit]:
        return []

    def retire(self) -> None:
        """Called when the simulation closes."""
        for wait in self.waiters.entries():
            wait.retire()

    def obtain(self, request: object, payload: object, priority: float, timeout: object) -> object:
        """The blocking call: wait for a reservation, and `take` it with the payload."""
        kernel = self.kernel
        patience = NEVER if timeout is None else _patience(timeout, kernel.now)
        fired = kernel.fired_wait
        if fired is not None and self.answers(fired, request):
            kernel.fired_wait = None
            return self.finish(fired.reserved, payload)
        thread = kernel.task
        item = self.reserve(thread, request, priority)
        if item is not None:
            kernel.count_action()
            return self.take(item, payload)
        if not isinstance(thread, Thread):
            raise kernel.cannot_block(self.describe(request))
        if thread.extras.interrupts is not None:
            raise thread.next_interrupt()
        if kernel.observer is not None:
            thread.cause = kernel.observer.block(thread, self.describe(request), None)
        thread.payload = payload
        self.enqueue(thread, request, priority, patience)
        return kernel.suspend(thread)

    def finish(self, item: Item | None, payload: object) -> object:
        return self.timed_out(payload) if item is None else self.take(item, payload)

    def arm(self, wait: Wait, request: object, priority: float, timeout: object) -> Wait:
        """Start the wait's routine once it has a reservation, or has timed out."""
        kernel = self.kernel
        patience = NEVER if timeout is None else _patience(timeout, kernel.now)
        item = self.reserve(wait, request, priority)
        if item is None:
            self.enqueue(wait, request, priority, patience)
        else:
            wait.queue = self
            wait.request = request
            wait.since = kernel.now
            self.make_ready(wait, item, 0)
        cancel_if_down(kernel, wait)
        return wait

    def enqueue(self, wait: Wait, request: object, priority: float, patience: float) -> None:
        kernel = self.kernel
        wait.state = QUEUED
        wait.queue = self
        wait.request = request
        wait.since = kernel.now
        wait.time = priority
        wait.order = kernel.next_order()
        if not self.listed:
            self.waiters = Heap()
            kernel.queues.add(self)
        self.waiters.push(wait)
        if patience != NEVER:
            timer = Entry(wait.device, NO_ROUTINE, wait)
            timer.time = kernel.after(patience)
            timer.order = wait.order + LAST_IN_INSTANT
            kernel.agenda.push(timer)
            wait.timer = timer
        self.joined(wait)

    def dequeue(self, wait: Wait) -> None:
        self.waiters.remove(wait)
        timer = wait.timer
        if timer is not None:
            if timer.slot >= 0:
                self.kernel.agenda.remove(timer)
            timer.var = wait.timer = None

    def make_ready(self, wait: Wait, item: Item, shift: i64) -> None:
        """`shift` is added to its order among the events of this instant."""
        wait.state = READY
        wait.reserved = item
        if item.cause >= 0:
            wait.cause = item.cause
        kernel = self.kernel
        wait.time, wait.order = kernel.now, kernel.next_order() + shift
        kernel.agenda.push(wait)

    def first_waiter(self) -> Wait | None:
        first = self.waiters.first()
        return first if isinstance(first, Wait) else None

    def grant(self, wait: Wait, item: Item) -> None:
        """End a queued wait with a reservation."""
        self.dequeue(wait)
        if wait.routine is not NO_ROUTINE:
            self.make_ready(wait, item, 0)
            return
        owner = owner_of(wait)
        assert owner.queue is not None
        owner.queue.grant(owner, item)

    def withdraw(self, wait: Wait) -> None:
        """End a wait with nothing: it timed out, or was cancelled or interrupted."""
        if wait.state == QUEUED:
            self.dequeue(wait)
            self.gave_up(wait)
            return
        self.kernel.agenda.remove(wait)
        item = wait.reserved
        if item is not None:
            wait.reserved = None
            item.queue.give_back(item)


def _patience(timeout: object, now: float) -> float:
    if not isinstance(timeout, (float, int)) and callable(timeout):
        raise misuse(
            "a function is given where the time-out goes. To choose an item, write "
            "store.get(where=…); to wait until something is true, WAIT_UNTIL(…)."
        )
    return duration(timeout, now, "the time-out")


class Alarm:
    """An event of a queue's own, which comes first in its instant. Its `land` must unset it."""

    def __init__(self, queue: WaitQueue, device: i32) -> None:
        self.queue = queue
        self.entry = Entry(device, NO_ROUTINE, None)

    def time(self) -> float:
        return self.entry.time if self.entry.slot >= 0 else NEVER

    def set(self, time: float) -> None:
        entry, kernel = self.entry, self.queue.kernel
        if entry.slot >= 0:
            if entry.time == time:
                return
            kernel.agenda.remove(entry)
        entry.var = None  # the collector does not track entries, so it would miss this cycle
        if time != NEVER:
            entry.var = Item(self.queue, None, 0, -1)
            entry.time, entry.order = time, kernel.next_order() - LAST_IN_INSTANT
            kernel.agenda.push(entry)


class Queues:
    """Every queue that has waiters, and some that had."""

    def __init__(self) -> None:
        self.listed: list[WaitQueue] = []
        self.prune_at = 1000

    def add(self, queue: WaitQueue) -> None:
        if len(self.listed) >= self.prune_at:  # let go of those that were made for one use
            for other in self.listed:
                other.listed = other.waiters.size > 0
            self.listed = [other for other in self.listed if other.listed]
            self.prune_at = 2 * len(self.listed) + 1000
        queue.listed = True
        self.listed.append(queue)

    def waits(self, most: int | None = None) -> list[Wait]:
        """The threads, triggers and calls that are in a queue, longest first; or any `most`."""
        found: list[Wait] = []
        for queue in self.listed:
            if most is not None and len(found) >= most:
                break
            for wait in queue.waiters.in_order(most):
                if isinstance(wait, Wait) and wait.routine is not NO_ROUTINE:
                    found.append(wait)
        return sorted(found, key=lambda wait: wait.order)[:most]

    def retire(self) -> None:
        for queue in self.listed:
            queue.retire()


def cancel(kernel: Scheduler, handle: Entry) -> bool:
    """Drop a trigger or call that has not started."""
    if isinstance(handle, Wait):
        queue = handle.queue
        if queue is None or queue.kernel is not kernel or handle.slot < 0:
            return False
        queue.withdraw(handle)
    elif kernel.agenda.holds(handle):
        kernel.agenda.remove(handle)
    else:
        return False
    handle.retire()
    if kernel.handles.notes:
        kernel.handles.end(handle)
    return True


def cancel_if_down(kernel: Scheduler, handle: Entry) -> None:
    """One device can set up another's routine, but a crashed one runs none."""
    if kernel.down and handle.device in kernel.down:
        cancel(kernel, handle)


def rouse(kernel: Scheduler, thread: Thread, word: str, cause: i64) -> None:
    """Take a blocked thread out of whatever it waits for, to continue in this instant."""
    if cause < 0 and kernel.observer is not None:
        cause = kernel.observer.act("resume", word, kernel.name_of(thread), -1)
    queue = thread.queue
    if thread.state == DELAYED:
        left = thread.time - kernel.now
        decimal = kernel.rounder.to_precision_of(thread.time, left)
        thread.payload = decimal if kernel.after(decimal) == thread.time else left
        kernel.agenda.remove(thread)
    elif queue is not None:
        queue.withdraw(thread)
        thread.queue = None
        thread.payload = 0.0
    else:
        return  # it has been roused already
    thread.state = READY
    thread.cause = cause
    kernel.schedule(thread, kernel.now)


def interrupt(kernel: Scheduler, thread: Thread, cause: object, mark: i64) -> None:
    """`mark` is the record that brings it about, or -1 if the running routine does."""
    rouse(kernel, thread, "interrupt", mark)
    extras = thread.own_extras()
    if extras.interrupts is None:
        extras.interrupts = []
    time_left = thread.payload
    assert isinstance(time_left, float)
    extras.interrupts.append(Interrupted(cause, time_left))
