"""The debugger's view into the event loop. A run with no probe pays one test an event.

A probe only filters: it calls the debugger for the few events and lines that may be a stop.
"""

from __future__ import annotations

from typing import Any

from mypy_extensions import i32

from csimnb.kernel.core.frames import caller
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.instruments import Guard
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.tracer import LineTracer


def task_of(entry: Entry) -> Entry:
    """The thread or call that an event runs. An arrival runs none, and stands for itself."""
    if entry.routine is NO_ROUTINE:
        timed_out = entry.var
        if isinstance(timed_out, Wait):
            return timed_out
    return entry


class TaskFilter:
    """Passes the tasks of some devices, with some routine (or any, if ""), from some time on."""

    def __init__(self, first: i32, last: i32, routine: str, time: float) -> None:
        self.first = first
        self.last = last
        self.routine = routine
        self.time = time

    def passes(self, task: Entry, time: float) -> bool:
        return (
            self.first <= task.device <= self.last
            and time >= self.time
            and task.routine is not NO_ROUTINE
            and (not self.routine or task.routine.name == self.routine)
        )


class Probe(Guard):
    """`before(entry)` and `at_line(frame)` say whether to stop; `follows(frame)`, what to trace."""

    def __init__(self, kernel: Scheduler, before: Any, at_line: Any, follows: Any) -> None:
        self.kernel = kernel
        self.before = before
        self.tracer = LineTracer(kernel, "breakpoint", follows, at_line)
        self.alarm = float("inf")  # `before` sees every event from this time on
        self.events: list[TaskFilter] = []  # and those that one of these passes
        self.traced: list[TaskFilter] = []  # the tasks that can reach a wanted line
        self.is_first = True  # the task that it enters first may have been paused

    def stops_before(self, entry: Entry) -> bool:
        if entry.time >= self.alarm or _passes(self.events, task_of(entry), entry.time):
            return bool(self.before(entry))
        return False

    def enter(self, task: Entry) -> None:
        if _passes(self.traced, task, self.kernel.now):
            # Only a paused routine or a kept stack has frames already, and asking for none is slow.
            has_frames = self.is_first or self.kernel.peak_stacks > 0
            self.tracer.start(caller() if has_frames else None)
        self.is_first = False

    def leave(self) -> None:
        self.tracer.stop()

    def retire(self) -> None:
        self.tracer.retire()
        self.before = None


def _passes(filters: list[TaskFilter], task: Entry, time: float) -> bool:
    for task_filter in filters:  # noqa: SIM110 (a loop compiles to less)
        if task_filter.passes(task, time):
            return True
    return False
