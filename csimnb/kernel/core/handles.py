"""From a trigger's handle to its thread: names, early interrupts, results and JOIN.

Once a trigger has started, its handle's `slot` is STARTED, and its `var` is the thread.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Final, cast

from mypy_extensions import i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.deadlocks import check_for_deadlock
from csimnb.kernel.core.errors import Interrupted
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import DONE, Thread, Wait, owner_of
from csimnb.kernel.core.waits import WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler

STARTED: Final = -2
_FEW_RESULTS: Final = 16
_references: Final[Any] = sys.getrefcount


def task_behind(handle: Entry) -> Entry:
    """The thread that a handle has started, or else the handle."""
    return cast(Entry, handle.var) if handle.slot == STARTED else handle


def is_over(handle: Entry) -> bool:
    """Whether its thread has ended, or it was cancelled."""
    task = task_behind(handle)
    return task.state == DONE if isinstance(task, Thread) else task.slot < 0


def checked_handles(kernel: Scheduler, word: str, given: tuple[object, ...]) -> list[Entry]:
    handles: list[Entry] = []
    for handle in given:
        if not isinstance(handle, Entry):
            raise misuse(
                f"{word} takes what TRIGGER_THREAD returned, and {handle!r} is no handle. Give a "
                "time-out by name."
            )
        if not handle.routine.threaded:
            raise misuse(f"{handle!r} has no thread to wait for. Start it with the TRIGGER form.")
        if word in ("JOIN", "WAIT_ANY") and task_behind(handle) is kernel.task:
            raise misuse(
                "a thread cannot join itself, as it would never end. Pass another's handle."
            )
        handles.append(handle)
    return handles


class Note:
    """What few threads have, and so a Thread has no room for."""

    def __init__(self) -> None:
        self.name: str | None = None
        self.interrupts: list[Interrupted] | None = None
        self.joiners: dict[Wait, i64] = {}  # each with the place of this one among its handles


class Handles(WaitQueue):
    """As a queue, it holds everyone who is in a JOIN. The request is a list of handles."""

    def __init__(self, kernel: Scheduler) -> None:
        super().__init__(kernel)
        self.notes: dict[Entry, Note] = {}  # by the trigger until it starts, then by the thread
        self.awaited: dict[Wait, Entry] = {}  # the handle that each waiter waits for now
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
                thread.tag = note.name
            thread.interrupts = note.interrupts
            if note.joiners:
                self.notes[thread] = note

    def keep_result(self, thread: Entry, result: object) -> None:
        """The collector cannot see through a handle, so a result kept there could never be freed.

        It is kept here instead, until nothing else refers to its thread.
        """
        if len(self.results) >= self.prune_at:
            self.results[Entry(-1, thread.routine, None)] = None  # nothing else refers to this one
            counts = [_references(one) for one in self.results]
            pairs = zip(self.results.items(), counts, strict=True)
            self.results = dict([pair for pair, count in pairs if count > counts[-1]])
            self.prune_at = 2 * len(self.results) + _FEW_RESULTS
        self.results[thread] = result

    def end(self, task: Entry) -> None:
        """Called when a thread returns, or a trigger is cancelled."""
        note = self.notes.pop(task, None)
        if note is None:
            return
        kernel = self.kernel
        for wait, place in list(note.joiners.items()):
            if self.awaited.pop(wait, None) is None:
                continue  # a stand-in whose WAIT_ANY has just ended
            handles = cast(list[Entry], wait.request)
            if self._watch(wait, handles, place + 1):
                check_for_deadlock(kernel, wait)
                continue
            cause: i64 = -1
            if kernel.observer is not None:
                cause = kernel.observer.act("resume", "join", kernel.name_of(owner_of(wait)), -1)
            self.grant(wait, Item(self, handles, 0, cause))

    def _watch(self, wait: Wait, handles: list[Entry], first: i64) -> bool:
        """Have the wait hear of the end of the first that is not over. Return False if all are."""
        for place in range(first, len(handles)):
            if not is_over(handles[place]):
                self.note_on(task_behind(handles[place])).joiners[wait] = place
                self.awaited[wait] = handles[place]
                return True
        return False

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        for handle in cast(list[Entry], request):
            if not is_over(handle):
                return None
        return Item(self, request, 0, -1)

    def joined(self, wait: Wait) -> None:
        self._watch(wait, cast(list[Entry], wait.request), 0)
        check_for_deadlock(self.kernel, wait)

    def gave_up(self, wait: Wait) -> None:
        note = self.notes.get(task_behind(self.awaited.pop(wait)))
        if note is not None:
            del note.joiners[wait]

    def take(self, item: Item, payload: object) -> object:
        """The payload is True if a list is wanted even for one handle."""
        handles = cast(list[Entry], item.value)
        if len(handles) == 1 and payload is None:
            return self.results.get(task_behind(handles[0]))
        return [self.results.get(task_behind(handle)) for handle in handles]

    def give_back(self, item: Item) -> None:
        """A thread that has ended is there for everyone."""

    def answers(self, fired: Wait, request: object) -> bool:
        return fired.queue is self and fired.request == request

    def add_blockers(self, wait: Wait, found: list[Wait], seen: set[WaitQueue]) -> bool:
        handle = self.awaited.get(wait)
        task = None if handle is None else task_behind(handle)
        if isinstance(task, Thread):
            found.append(task)
        return isinstance(task, Thread)

    def describe(self, request: object) -> str:
        handles = cast(list[Entry], request)
        names = [self.kernel.name_of(task_behind(handle)) for handle in handles[:3]]
        return "JOIN " + ", ".join(names) + (", …" if len(handles) > 3 else "")
