"""Calling a filter, a key or a condition. It runs as a call does, so it cannot block."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final, cast

from mypy_extensions import i64

from csimnb.kernel.core.heap import VACANT, Entry, Heap, precedes
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Wait, owner_of

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler

NO_ARGUMENT: Final = object()


def ask(kernel: Scheduler, task: Entry, function: Any, argument: object) -> object:
    """Call a function for a task, on its device."""
    outer = kernel.task, kernel.site, kernel.fired_wait, kernel.is_asking
    kernel.task = Entry(task.device, task.routine, None)
    kernel.site, kernel.fired_wait, kernel.is_asking = None, None, True
    try:
        return function() if argument is NO_ARGUMENT else function(argument)
    finally:
        kernel.task, kernel.site, kernel.fired_wait, kernel.is_asking = outer


def first_accepting(kernel: Scheduler, waiters: Heap, argument: object) -> Wait | None:
    """The first waiter whose request is None, or a function that is true of the argument."""
    first = cast(Wait, waiters.first())
    if first.request is None:
        return first
    outer = kernel.task, kernel.site, kernel.fired_wait, kernel.is_asking
    asker = kernel.task = Entry(-1, NO_ROUTINE, None)
    kernel.site, kernel.fired_wait, kernel.is_asking = None, None, True
    try:
        found = _accepting(asker, waiters, 0, VACANT, argument)
    except BaseException as error:  # it is none of the running routine's, so it fails the run
        found, name = VACANT, kernel.name_of(cast(Entry, asker.var))
        error.add_note(f"In the function that {name} waits on.")
        kernel.fail(error)
    kernel.task, kernel.site, kernel.fired_wait, kernel.is_asking = outer
    return found if isinstance(found, Wait) else None


def _accepting(asker: Entry, waiters: Heap, slot: i64, best: Entry, argument: object) -> Entry:
    """Search the heap from a slot down, for one that precedes `best`."""
    while slot < waiters.size and precedes(waiters.slots[slot], best):
        wait = cast(Wait, waiters.slots[slot])
        function: Any = wait.request
        if function is None:
            return wait
        owner = owner_of(wait)
        asker.device, asker.routine, asker.var = owner.device, owner.routine, owner
        if function() if argument is NO_ARGUMENT else function(argument):
            return wait
        best = _accepting(asker, waiters, 2 * slot + 1, best, argument)
        slot = 2 * slot + 2
    return best
