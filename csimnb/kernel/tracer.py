"""The one line tracer: it pauses a routine at a line, for a breakpoint or for Ctrl-C."""

from __future__ import annotations

import sys
from typing import Any, Final

from csimnb.kernel.core.scheduler import Scheduler

_settrace: Final[Any] = sys.settrace
_gettrace: Final[Any] = sys.gettrace


class _Both:
    """A frame's trace function that serves another tool, such as coverage.py, and then us."""

    def __init__(self, theirs: Any, ours: Any) -> None:
        self.theirs = theirs
        self.ours = ours

    def __call__(self, frame: Any, event: object, argument: object) -> None:
        # Either call can replace the frame's trace function, and so free this object.
        theirs, ours = self.theirs, self.ours
        theirs(frame, event, argument)
        ours(frame, event, argument)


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
        self.last_code: object = None  # that was asked about, which is quicker to ask again
        self.follows_last = False
        self.is_on = False
        self.outer_tracer: Any = None  # another tool's, which goes on hearing of everything
        self.call_tracer: Any = self.on_call
        self.line_tracer: Any = self.on_line

    def start(self, frame: Any) -> None:
        """Call this on the routine's own greenlet: Python 3.11 keeps "is traced" for each."""
        if self.is_on:
            return
        self.outer_tracer = _gettrace()
        if frame is not None:
            self._follow_stack(frame)
        self.is_on = True
        _settrace(self.call_tracer)

    def _follow_stack(self, frame: Any) -> None:
        """Follow the frames that are running already, outermost first, as if called now."""
        running: list[Any] = []
        while frame is not None:
            if self._follows(frame):
                running.append(frame)
            frame = frame.f_back
        while running:
            frame = running.pop()
            theirs = frame.f_trace
            frame.f_trace = self._beside(theirs.theirs if isinstance(theirs, _Both) else theirs)
            if self.hears is not None:
                self.hears(frame, "call")

    def _beside(self, theirs: Any) -> object:
        """The trace function for a frame that another tool may have one for."""
        is_ours = isinstance(getattr(theirs, "__self__", None), LineTracer)
        return self.line_tracer if theirs is None or is_ours else _Both(theirs, self.line_tracer)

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
        if code is self.last_code:
            return self.follows_last
        known = self.followed.get(id(code))
        if known is None:
            known = self.followed[id(code)] = bool(self.follows(frame))
            self.codes.append(code)
        self.last_code, self.follows_last = code, known
        return known

    def on_call(self, frame: Any, event: object, argument: object) -> object:
        theirs = None
        if self.outer_tracer is not None:
            theirs = self.outer_tracer(frame, event, argument)
            _settrace(self.call_tracer)  # coverage.py takes a call as its cue to put itself back
        if not (self.is_on and self._follows(frame)):
            return theirs
        if self.hears is not None:
            self.hears(frame, event)
        return self.line_tracer if theirs is None else self._beside(theirs)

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
            # call_tracing, or all other tracing would stay off for as long as this one is paused.
            sys.call_tracing(self._pause, ())
            _ = frame.f_locals  # Python 3.11 is about to write these back, so they must be fresh

    def _pause(self) -> None:
        self.stop()  # here, as the caller's greenlet takes "is traced" over from this one
        self.kernel.pause(self.reason)
