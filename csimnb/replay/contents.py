"""The values that a kernel holds besides its devices' variables, for a fingerprint."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from csimnb.debugging.frames import lines_of
from csimnb.kernel import (
    Entry,
    Item,
    Kernel,
    Synchron,
    Wait,
)

Subject = str | tuple[int, str]  # words, or the device and routine that have some locals
STREAMS = 1000  # so many devices' own generators are compared, beside what they have drawn


def contents(kernel: Kernel) -> Iterator[tuple[Subject, Iterable[Any]]]:
    registry = kernel.registry
    for thread in kernel.threads():
        places = [(line, *frame.f_locals.values()) for frame, line in lines_of(kernel, thread)]
        yield (thread.device, thread.routine.name), [thread.var, *places]
    if kernel.paused is not None:
        places = [tuple(frame.f_locals.values()) for frame, _ in lines_of(kernel, kernel.task)]
        yield (kernel.task.device, kernel.task.routine.name), places
    pending = [*kernel.agenda.in_order(), *registry.queued_waits()]
    yield "the pending events and messages", _held(pending)
    backlogs = (channel.far_end.backlog for channel in registry.channels if channel.far_end)
    yield "the waiting messages", (item.value for line in backlogs for item in line.in_order())
    for facility in (*registry.facilities, *registry.named_synchrons.values()):
        queue = facility._queue if isinstance(facility, Synchron) else None
        resumes = [item.value for item in queue.backlog.in_order()] if queue else []
        yield "the synchrons, resources and stores", [facility, *resumes]
    for device, by_name in registry.statistics.items():
        moments = [(one.count, one.average, one.squares) for one in by_name.values()]
        yield f"the statistics of {kernel.devices[device].name}", moments
    streams = (device._random for device in kernel.devices[:STREAMS])
    yield "the draws from self.random", streams


def _held(entries: Iterable[Entry]) -> Iterator[Any]:
    for entry in entries:
        yield entry.time
        yield entry.var.value if isinstance(entry.var, Item) else entry.var
        if isinstance(entry, Wait) and entry.reserved is not None:
            yield entry.reserved.value
