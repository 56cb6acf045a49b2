"""Threads, triggers and calls: where each is in its code, and what it waits for."""

from __future__ import annotations

import linecache
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType, GeneratorType
from typing import Any, NamedTuple

from csimnb.kernel.core.frames import outside_kernel
from csimnb.kernel.core.heap import VACANT, Entry
from csimnb.kernel.core.threads import DELAYED, RUNNING, Thread, Wait
from csimnb.kernel.primitives.holds import Hold
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.probe import Probe
from csimnb.kernel.recording.values import text


class Waiter(NamedTuple):
    """A standing thread, or an armed trigger or call: its line is where it will continue.

    `thread` is its name, `var` its thread variable as text, and `holds` the resources that it has.
    """

    device: str
    routine: str
    kind: str
    waiting_for: str
    since: float
    line: int | None
    file: str
    thread: str = ""
    var: str = ""
    holds: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line or 0).strip()

    def __str__(self) -> str:
        line = f" (line {self.line})" if self.line else ""
        var = (
            f" ({self.var[:40]}{'…' * (len(self.var) > 40)})"
            if self.var not in ("", self.thread)
            else ""
        )
        return f"{self.thread}{var} waits in {self.waiting_for}{line}"


def last_task(kernel: Kernel) -> Entry | None:
    """The thread or call that is running, or that ran last."""
    return None if kernel.task is VACANT else kernel.task


def next_event(kernel: Kernel) -> Entry | None:
    return kernel.agenda.first() if kernel.agenda.size else None


def is_midway(kernel: Kernel) -> bool:
    """Whether a routine is paused, or stands at a line while a breakpoint's condition is asked."""
    return _running_frame(kernel) is not None


def _running_frame(kernel: Kernel) -> FrameType | None:
    guard = kernel.guard
    frame: FrameType | None = guard.tracer.frame if isinstance(guard, Probe) else None
    if frame is None and kernel.paused is not None:
        frame = kernel.paused.__self__.gr_frame
    return frame


def lines_of(kernel: Kernel, task: Entry) -> list[tuple[FrameType, int]]:
    """A task's frames and their lines, outermost first. The kernel's own may be among them."""
    if task is kernel.task and kernel.error is not None:
        return list(traceback.walk_tb(kernel.error.__traceback__))
    top = _running_frame(kernel) if task is kernel.task else None
    if top is None and isinstance(task, Thread):
        if task.extras.worker is None:
            return [(frame, frame.f_lineno) for frame in _suspended(task.generator)]
        top = task.extras.worker.greenlet.gr_frame
    return [] if top is None else list(traceback.walk_stack(top))[::-1]


def _suspended(generator: Any) -> Iterator[FrameType]:
    while type(generator) is GeneratorType and generator.gi_frame is not None:
        yield generator.gi_frame
        generator = generator.gi_yieldfrom


def waiting_frame(kernel: Kernel, task: Entry) -> FrameType | None:
    """The frame that called the kernel, in a thread."""
    lines = lines_of(kernel, task) if isinstance(task, Thread) else []
    return outside_kernel(lines[-1][0]) if lines else None


def kind_of(task: Entry) -> str:
    return "thread" if isinstance(task, Thread) else "trigger" if task.routine.threaded else "call"


def describe(kernel: Kernel, task: Entry) -> Waiter:
    frame, code = waiting_frame(kernel, task), task.routine.code
    line, file = None, ""
    if frame is not None:
        line, file = frame.f_lineno, frame.f_code.co_filename
    elif isinstance(code, CodeType):
        line, file = code.co_firstlineno, code.co_filename
    device = kernel.devices[task.device].name
    state = kind_of(task), _awaited(task), task.since, line, file
    var = "" if task.var is None else text(task.var)
    return Waiter(device, task.routine.name, *state, kernel.name_of(task), var, _held_by(task))


def _held_by(task: Entry) -> tuple[str, ...]:
    claims = task.extras.claims or () if isinstance(task, Thread) else ()
    holds = (one for one in claims if isinstance(one, Hold) and one.count)
    return tuple(dict.fromkeys(hold.units.facility.name for hold in holds))


def _awaited(task: Entry) -> str:
    if not isinstance(task, Wait):
        return f"time {task.time:.10g}"
    if task.state == DELAYED:
        return f"DELAY until {task.time:.10g}"
    if task.queue is None:
        return "running" if task.state == RUNNING else "its turn"
    deadline = "" if task.timer is None else f" until {task.timer.time:.10g}"
    return task.queue.describe(task.request) + deadline


def livelock_suspects(kernel: Kernel) -> list[str]:
    """The routines that ran last in an instant with too many events."""
    return list(kernel.suspects)


def abandoned_units(kernel: Kernel) -> str:
    """A clause on threads that ended while they held a unit; empty if there are none."""
    for hold in kernel.registry.abandoned:
        others = len(kernel.registry.abandoned) - 1
        return (
            f"{kernel.name_of(hold.holder)} ended while still holding {hold.units.facility.name}"
            + (f", and {others:,} more did the like" if others else "")
        )
    return ""
