"""The debugger's view into the event loop. A run with no probe pays one test an event.

A probe only sifts: it calls the debugger for the few events and lines that may be a stop.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i32

from csimnb.kernel.core.frames import caller
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.waits import Wait

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Kernel

_settrace: Final[Any] = sys.settrace
_gettrace: Final[Any] = sys.gettrace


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


class Probe:
    """`before(entry)` and `at_line(frame)` say whether to stop; `follows(code)`, what to trace."""

    def __init__(self, kernel: Kernel, before: Any, at_line: Any, follows: Any) -> None:
        self.kernel = kernel
        self.before = before
        self.at_line = at_line
        self.follows = follows
        self.alarm = float("inf")  # `before` sees every event from this time on
        self.events: list[TaskFilter] = []  # and those that one of these passes
        self.traced: list[TaskFilter] = []  # the tasks that can reach a wanted line
        self.lines: set[int] | None = None  # the wanted line numbers, if not all
        self.followed: dict[int, bool] = {}  # by the id of the code
        self.codes: list[object] = []  # keeps those ids taken
        self.tracing = False
        self.outer_tracer: object = None
        self.call_tracer: Any = self.on_call
        self.line_tracer: Any = self.on_line

    def stops_before(self, entry: Entry) -> bool:
        """Called between events, with the next one still on the agenda."""
        if entry.time >= self.alarm or _passes(self.events, task_of(entry), entry.time):
            return bool(self.before(entry))
        return False

    def enter(self, task: Entry) -> None:
        """Called on a routine's own greenlet, just before it starts or continues."""
        if self.tracing or not _passes(self.traced, task, self.kernel.now):
            return
        frame = caller()
        while frame is not None:
            if self._follows(frame.f_code):
                frame.f_trace = self.line_tracer
            frame = frame.f_back
        self.outer_tracer = _gettrace()
        self.tracing = True
        _settrace(self.call_tracer)  # here, as Python 3.11 keeps "is traced" for each greenlet

    def leave(self) -> None:
        """Called when that routine blocks or ends."""
        if self.tracing:
            self.tracing = False
            _settrace(self.outer_tracer)

    def _follows(self, code: object) -> bool:
        known = self.followed.get(id(code))
        if known is None:
            known = self.followed[id(code)] = bool(self.follows(code))
            self.codes.append(code)
        return known

    def on_call(self, frame: Any, event: object, argument: object) -> object:
        return self.line_tracer if self.tracing and self._follows(frame.f_code) else None

    def on_line(self, frame: Any, event: str, argument: object) -> None:
        if not self.tracing or (self.lines is not None and frame.f_lineno not in self.lines):
            return
        if event == "line" and self._follows(frame.f_code) and self.at_line(frame):
            self.leave()
            # call_tracing, or all other tracing would stay off for as long as this one is paused.
            sys.call_tracing(self.kernel.pause, ("breakpoint",))
            _ = frame.f_locals  # Python 3.11 is about to write these back, so they must be fresh

    def retire(self) -> None:
        """Let go of the debugger: standing frames still refer to this probe."""
        self.leave()
        self.before = self.at_line = self.follows = None
        self.call_tracer = self.line_tracer = None


def _passes(filters: list[TaskFilter], task: Entry, time: float) -> bool:
    for task_filter in filters:  # noqa: SIM110 (a loop compiles to less)
        if task_filter.passes(task, time):
            return True
    return False
