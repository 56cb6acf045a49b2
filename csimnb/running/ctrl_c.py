"""Ctrl-C that leaves a simulation fit to continue."""

from __future__ import annotations

import signal
import threading
from time import monotonic
from types import FrameType
from typing import Any

from csimnb.kernel import Kernel, LineTracer
from csimnb.source.files import is_library_file

PATIENCE = 0.5  # seconds for the running event to finish


class HeldCtrlC:
    """While entered, Ctrl-C only sets `pressed`. Leaving the outermost `with` raises it.

    A KeyboardInterrupt at just any line would leave a simulation half changed. So nothing may be
    changed before the handler is set, or be left to put right after it has been removed.
    """

    def __init__(self) -> None:
        self.pressed = False
        self.pressed_at = 0.0
        self.listener: StopOnCtrlC | None = None
        self._depth = 0
        self._handler: Any = None

    def __enter__(self) -> None:
        if _gets_signals():
            if not self._depth:
                self.pressed = False
                self._handler = signal.signal(signal.SIGINT, self._press)
            self._depth += 1

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if _gets_signals():
            self._depth -= 1
            if not self._depth:
                signal.signal(signal.SIGINT, self._handler or signal.SIG_DFL)
                if self.pressed and kind is not KeyboardInterrupt:
                    raise KeyboardInterrupt

    def _press(self, number: int, frame: FrameType | None) -> None:
        if not self.pressed:
            self.pressed, self.pressed_at = True, monotonic()
        elif monotonic() > self.pressed_at + 2 * PATIENCE and self._is_in_users_code(frame):
            raise KeyboardInterrupt
        if self.listener is not None:
            self.listener.stop(frame)

    def _is_in_users_code(self, frame: FrameType | None) -> bool:
        if self.listener is not None and self.listener.kernel.is_in_routine():
            return True
        return frame is not None and not is_library_file(frame.f_code.co_filename)


HELD_CTRL_C = HeldCtrlC()


def _gets_signals() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class StopOnCtrlC:
    """While entered, inside `HELD_CTRL_C`, Ctrl-C stops the kernel after the running event.

    A routine that does not come back in time is paused at its next line. One that is stuck in a
    library gets a KeyboardInterrupt from a later press.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self._outer = HELD_CTRL_C.listener
        self._tracer: LineTracer | None = None

    @property
    def pressed(self) -> bool:
        return HELD_CTRL_C.pressed and HELD_CTRL_C.listener is self

    def __enter__(self) -> StopOnCtrlC:
        if _gets_signals():
            HELD_CTRL_C.listener = self
        return self

    def __exit__(self, *exception: object) -> None:
        if HELD_CTRL_C.listener is self:
            HELD_CTRL_C.listener = self._outer
        if self._tracer is not None:
            self._tracer.retire()

    def stop(self, frame: FrameType | None) -> None:
        """A signal handler must not switch greenlets itself, so a tracer does the pausing."""
        self.kernel.stop_soon()
        if self._tracer is None and self.kernel.is_in_routine():
            self._tracer = LineTracer(self.kernel, "paused", _is_users, _is_overdue)
            self._tracer.start(frame)


def _is_users(frame: FrameType) -> bool:
    return not is_library_file(frame.f_code.co_filename)


def _is_overdue(frame: FrameType) -> bool:
    return monotonic() > HELD_CTRL_C.pressed_at + PATIENCE
