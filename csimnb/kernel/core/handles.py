"""From a trigger's handle to its thread: names, early interrupts, results and JOIN.

Once a trigger has started, its handle's `slot` is STARTED, and its `var` is the thread.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Final, cast

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.deadlocks import check_for_deadlock
from csimnb.kernel.core.errors import Interrupted
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import DONE, Thread, Wait, owner_of
from csimnb.kernel.core.waits import WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler

STARTED: Final = -2
_FEW_RESULTS: Final = 32
_references: Final[Any] = sys.getrefcount


def task_behind(handle: Entry) -> Entry:
    """The thread that a handle has started, or else the handle."""
    return cast(Entry, handle.var) if handle.slot == STARTED else handle


def is_over(handle: Entry) -> bool:
    """Whether its thread has ended, or it was cancelled."""
    task = task_behind(handle)
    return task.state == DONE if isinstance(task, Thread) else task.slot < 0


@mypyc_attr(free_list_len=1)
class Joining:
    """The request of a JOIN. It waits for one handle at a time: the one at `place`."""

    def __init__(self, handles: tuple[Entry, ...]) -> None:
        self.handles = handles
        self.place: i64 = 0

    def awaited(self) -> Entry:
        return task_behind(self.handles[self.place])

    def skip_ended(self) -> bool:
        """Return whether any is left."""
        while self.place < len(self.handles) and is_over(self.handles[self.place]):
            self.place += 1
        return self.place < len(self.handles)


def joining(kernel: Scheduler, word: str, given: tuple[Any, ...]) -> Joining:
    for handle in given:
        if not isinstance(handle, Entry):
            raise misuse(
                f"{word} takes what TRIGGER_THREAD returned, and {handle!r} is no handle. Give a "
                "time-out by name."
            )
        if not handle.routine.threaded:
            raise misuse(f"{handle!r} has no thread to wait for. Start it with the TRIGGER form.")
        if task_behind(handle) is kernel.task and word in ("JOIN", "WAIT_ANY"):
            raise misuse(
                "a thread cannot join itself, as it would never end. Pass another's handle."
            )
    return Joining(given)


@mypyc_attr(free_list_len=1)
class Note:
    """What few triggers have, and so an Entry has no room for."""

    def __init__(self) -> None:
        self.name: str | None = None
        self.interrupts: list[Interrupted] | None = None
        self.joiners: dict[Wait, None] = {}


class Handles(WaitQueue):
    """As a queue, it holds everyone who is in a JOIN."""

    def __init__(self, kernel: Scheduler) -> None:
        super().__init__(kernel)
        self.notes: dict[Entry, Note] = {}  # by the trigger until it starts, then by the thread
        self.results: dict[Entry, object] = {}
        self.prune_at = _FEW_RESULTS

    def note_on(self, task: Entry) -> Note:
        note = self.notes.get(task)
        if note is None:
            note = self.notes[task] = Note()
        return note

    def pass_note(self, handle: Entry, thread: Thread) -> None:
        note = self.notes.pop(handle, None)
        if note is not None:
            if note.name is not None:
                thread.own_extras().tag = note.name
            if note.interrupts is not None:
                thread.own_extras().interrupts = note.interrupts
            if note.joiners:
                self.notes[thread] = note

    def keep_result(self, thread: Entry, result: object) -> None:
        """The collector cannot see through a handle, so a result kept there could never be freed.

        It is kept here instead, until nothing else refers to its thread.
        """
        if len(self.results) >= self.prune_at:
            self._drop_unreachable_results()
        self.results[thread] = result

    def _drop_unreachable_results(self) -> None:
        results, self.results = self.results, {}
        results[Entry(-1, NO_ROUTINE, None)] = None  # comes first, and nothing else refers to it
        least: int = 0
        while results:
            thread, result = results.popitem()
            count: int = _references(thread)
            least = least or count
            if count > least:
                self.results[thread] = result
        self.prune_at = 2 * len(self.results) + _FEW_RESULTS

    def end(self, task: Entry) -> None:
        """Called when a thread returns, or a trigger is cancelled."""
        note = self.notes.pop(task, None)
        if note is None:
            return
        kernel = self.kernel
        for wait in note.joiners:
            if not self.waiters.holds(wait):
                continue  # an earlier one has ended its wait
            request = cast(Joining, wait.request)
            if request.skip_ended():
                self.joined(wait)
                continue
            cause: i64 = -1
            if kernel.observer is not None:
                cause = kernel.observer.act("resume", "join", kernel.name_of(owner_of(wait)), -1)
            self.grant(wait, Item(self, request.handles, 0, cause))

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        wanted = cast(Joining, request)
        return None if wanted.skip_ended() else Item(self, wanted.handles, 0, -1)

    def joined(self, wait: Wait) -> None:
        self.note_on(cast(Joining, wait.request).awaited()).joiners[wait] = None
        check_for_deadlock(self.kernel, wait)

    def gave_up(self, wait: Wait) -> None:
        note = self.notes.get(cast(Joining, wait.request).awaited())
        if note is not None:
            del note.joiners[wait]

    def take(self, item: Item, payload: object) -> object:
        """The payload is True if a list is wanted even for one handle."""
        handles = cast(tuple[Entry, ...], item.value)
        if len(handles) == 1 and payload is None:
            return self.results.get(task_behind(handles[0]))
        return [self.results.get(task_behind(handle)) for handle in handles]

    def give_back(self, item: Item) -> None:
        """A thread that has ended is there for everyone."""

    def answers(self, fired: Wait, request: object) -> bool:
        handles = cast(Joining, request).handles
        if fired.reserved is not None:
            return fired.reserved.queue is self and fired.reserved.value == handles
        return fired.queue is self and cast(Joining, fired.request).handles == handles

    def add_blockers(self, wait: Wait, found: list[Wait], seen: set[WaitQueue]) -> bool:
        task = cast(Joining, wait.request).awaited()
        if isinstance(task, Thread):
            found.append(task)
        return isinstance(task, Thread)

    def describe(self, request: object) -> str:
        handles, text = cast(Joining, request).handles, "JOIN "
        for place in range(min(len(handles), 3)):
            text += (", " if place else "") + self.kernel.name_of(task_behind(handles[place]))
        return text + ", …" if len(handles) > 3 else text
