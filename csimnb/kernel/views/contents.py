"""The values that a kernel holds besides its devices' variables, for a fingerprint."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.errors import KERNEL_FOLDER
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Thread, Wait
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.links import Channel, Inbox
from csimnb.kernel.primitives.supplies import Supply
from csimnb.kernel.primitives.synchrons import Resumes, Synchron
from csimnb.kernel.views.tasks import lines_of

Subject = str | tuple[int, str]  # words, or the device and routine that have some locals
STREAMS = 1000  # so many devices' own generators are compared, beside what they have drawn


def contents(kernel: Kernel) -> Iterator[tuple[Subject, Iterable[Any]]]:
    registry = kernel.registry
    tasks: list[Entry] = [*sorted(kernel.standing, key=lambda thread: thread.number)]
    if kernel.paused is not None and not isinstance(kernel.task, Thread):
        tasks.append(kernel.task)
    for task in tasks:
        yield (task.device, task.routine.name), [task.var, *_places(kernel, task)]
    pending = [*kernel.agenda.in_order(), *kernel.queues.waits()]
    yield "the pending events and messages", _held(pending)
    backlogs = (one.far_end.backlog for one in kernel.network.channels if one.far_end)
    yield "the waiting messages", (item.value for line in backlogs for item in line.in_order())
    for facility in (*registry.facilities(kernel.devices), *registry.named_synchrons.values()):
        queue = facility._queue if isinstance(facility, Synchron) else None
        resumes = [item.value for item in queue.backlog.in_order()] if queue else []
        yield "the synchrons, resources and stores", [facility, *resumes]
    for device, by_name in registry.statistics.items():
        moments = [(one.count, one.average, one.squares) for one in by_name.values()]
        yield f"the statistics of {kernel.devices[device].name}", moments
    for device, states in registry.states.items():
        spent = [
            (one.time, one.entries) for state in states.values() for one in state.values.values()
        ]
        yield f"the states of {kernel.devices[device].name}", spent
    streams = (device._random for device in kernel.devices[:STREAMS])
    yield "the draws from self.random", streams


def _places(kernel: Kernel, task: Entry) -> Iterator[tuple[Any, ...]]:
    """Locals go by name, since their order in `f_locals` depends on when it was read before."""
    for frame, line in lines_of(kernel, task):
        if not frame.f_code.co_filename.startswith(KERNEL_FOLDER):
            values = frame.f_locals
            yield line, *(values[name] for name in sorted(values) if name.isidentifier())


def _held(entries: Iterable[Entry]) -> Iterator[Any]:
    for entry in entries:
        yield entry.time
        yield entry.var.value if isinstance(entry.var, Item) else entry.var
        item = entry.reserved if isinstance(entry, Wait) else None
        if item is not None and isinstance(item.queue, Inbox | Resumes | Supply):
            yield item.value
        if isinstance(entry, Thread) and isinstance(entry.queue, Channel | Supply):
            yield entry.payload
