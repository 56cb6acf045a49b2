"""The one line tracer: it pauses a routine at a line, for a breakpoint or for Ctrl-C."""

from __future__ import annotations

import sys
from typing import Any, Final

from csimnb.kernel.core.scheduler import Scheduler

_settrace: Final[Any] = sys.settrace
_gettrace: Final[Any] = sys.gettrace


class LineTracer:
    """`follows(frame)` says whose lines to hear of, and `at_line(frame)` whether to pause there."""

    def __init__(self, kernel: Scheduler, reason: str, follows: Any, at_line: Any) -> None:
        self.kernel = kernel
        self.reason = reason
        self.follows = follows
        self.at_line = at_line
        self.lines: set[int] | None = None  # the wanted line numbers, if not all
        self.hears: Any = None  # is called with each frame and trace event that is followed
        self.followed: dict[int, bool] = {}  # by the id of the code
        self.codes: list[object] = []  # keeps those ids taken
        self.frame: Any = None  # while `at_line` looks at it
        self.is_on = False
        self.outer_tracer: object = None
        self.call_tracer: Any = self.on_call
        self.line_tracer: Any = self.on_line

    def start(self, frame: Any) -> None:
        """Call this on the routine's own greenlet: Python 3.11 keeps "is traced" for each."""
        if self.is_on:
            return
        self._follow_stack(frame)
        self.outer_tracer = _gettrace()
        self.is_on = True
        _settrace(self.call_tracer)

    def _follow_stack(self, frame: Any) -> None:
        """Follow the frames that are running already, as if they were called now."""
        running: list[Any] = []
        while frame is not None:
            running.append(frame)
            frame = frame.f_back
        for frame in reversed(running):
            if self._follows(frame):
                frame.f_trace = self.line_tracer
                if self.hears is not None:
                    self.hears(frame, "call")

    def stop(self) -> None:
        if self.is_on:
            self.is_on = False
            if _gettrace() is self.call_tracer:
                _settrace(self.outer_tracer)

    def retire(self) -> None:
        """Let go of the callbacks: standing frames still refer to this tracer."""
        self.stop()
        self.follows = self.at_line = self.hears = self.call_tracer = self.line_tracer = None

    def _follows(self, frame: Any) -> bool:
        code = frame.f_code
        known = self.followed.get(id(code))
        if known is None:
            known = self.followed[id(code)] = bool(self.follows(frame))
            self.codes.append(code)
        return known

    def on_call(self, frame: Any, event: object, argument: object) -> object:
        if not (self.is_on and self._follows(frame)):
            return None
        if self.hears is not None:
            self.hears(frame, event)
        return self.line_tracer

    def on_line(self, frame: Any, event: str, argument: object) -> None:
        if not self.is_on:
            return
        if self.hears is not None and self._follows(frame):
            self.hears(frame, event)
        if event != "line" or (self.lines is not None and frame.f_lineno not in self.lines):
            return
        if not self._follows(frame):
            return
        self.frame = frame
        try:
            pauses = self.at_line(frame)
        finally:
            self.frame = None
        if pauses:
            self.stop()
            # call_tracing, or all other tracing would stay off for as long as this one is paused.
            sys.call_tracing(self.kernel.pause, (self.reason,))
            _ = frame.f_locals  # Python 3.11 is about to write these back, so they must be fresh
