"""Threads that wait for one another's units, or for one another to end, found as that begins."""

from __future__ import annotations

from typing import TYPE_CHECKING

from csimnb.kernel.core.threads import QUEUED, Thread, Wait

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Scheduler
    from csimnb.kernel.core.waits import WaitQueue


def check_for_deadlock(kernel: Scheduler, wait: Wait) -> None:
    """Stop the run if this new wait closes a cycle. It takes a thread that another can wait for."""
    notes = kernel.handles.notes
    if isinstance(wait, Thread) and (wait.extras.claims or (notes and wait in notes)):
        stuck = deadlock_cycle(wait)
        if stuck:
            kernel.deadlocks.append(stuck)
            kernel.stop("deadlock")


def deadlock_cycle(start: Thread) -> list[Wait]:
    """The threads that `start` waits for, if they lead back to it and none can ever continue."""
    found: list[Wait] = [start]
    stuck: dict[Wait, None] = {}
    seen: set[WaitQueue] = set()
    for thread in found:
        if thread in stuck:
            continue
        queue = thread.queue
        if thread.state != QUEUED or thread.timer is not None or queue is None:
            return []
        if not isinstance(thread, Thread) or not queue.add_blockers(thread, found, seen):
            return []
        stuck[thread] = None
    return list(stuck) if start in found[1:] else []
