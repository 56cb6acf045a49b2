"""Ctrl-C that leaves a simulation fit to continue."""

from __future__ import annotations

import signal
import sys
import threading
from time import monotonic
from types import FrameType
from typing import Any

from csimnb.kernel import KERNEL_FOLDER, Kernel

PATIENCE = 0.5  # seconds for the running event to finish


class CtrlC:
    """While entered, Ctrl-C stops the kernel after the running event, and sets `pressed`.

    A routine that does not come back in time is paused at its next line. One that is stuck in a
    library gets a KeyboardInterrupt from a later press.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.pressed = False
        self._pressed_at = 0.0
        self._handler: Any = None
        self._tracer: Any = None
        self._frames: list[tuple[FrameType, Any]] = []

    def __enter__(self) -> CtrlC:
        if threading.current_thread() is threading.main_thread():
            self._handler = signal.signal(signal.SIGINT, self._press)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
        if self._frames:
            sys.settrace(self._tracer)
            for frame, tracer in self._frames:
                frame.f_trace = tracer

    def _press(self, number: int, frame: FrameType | None) -> None:
        self.kernel.stop_soon()
        if not self.pressed:
            self.pressed, self._pressed_at = True, monotonic()
            self._follow(frame)
        elif monotonic() > self._pressed_at + 2 * PATIENCE and self.kernel.is_in_routine():
            raise KeyboardInterrupt

    def _follow(self, frame: FrameType | None) -> None:
        """Trace the routine's own frames. A signal handler must not switch greenlets itself."""
        frames = []
        while frame is not None:
            if not frame.f_code.co_filename.startswith(KERNEL_FOLDER):
                frames.append(frame)
            frame = frame.f_back
        if frames and self.kernel.is_in_routine():
            own = [one for one in frames if one.f_globals is frames[-1].f_globals]
            self._tracer = sys.gettrace()
            self._frames = [(one, one.f_trace) for one in own]
            for one in own:
                one.f_trace = self._line
            sys.settrace(lambda frame, event, argument: None)

    def _line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line" and monotonic() > self._pressed_at + PATIENCE:
            # call_tracing, or all other tracing would stay off for as long as this one is paused.
            sys.call_tracing(self.kernel.pause, ("paused",))
            return None
        return self._line
