"""One kernel runs at a time, and each is closed on the OS thread that its greenlets belong to."""

from __future__ import annotations

import sys
from threading import RLock

from csimnb.kernel import Kernel, Recorder
from csimnb.running.ctrl_c import HELD_CTRL_C

TURN = RLock()  # the vocabulary finds the running kernel in a global, which is quicker than a local
_unclosed: list[Kernel] = []


def close_when_possible(kernel: Kernel | None = None) -> None:
    """Close this kernel, and any left over. The collector may call from any OS thread."""
    if kernel is not None:
        _unclosed.append(kernel)
    if _unclosed:
        with HELD_CTRL_C:
            if TURN.acquire(blocking=False):
                try:
                    _close_waiting()
                finally:
                    TURN.release()


def _close_waiting() -> None:
    tracer = sys.gettrace()  # ending a thread that a trace function has paused unsets it
    try:
        for waiting in _unclosed.copy():
            if waiting in _unclosed and waiting.can_close_here():
                _unclosed.remove(waiting)
                waiting.close()
    finally:
        if sys.gettrace() is not tracer:
            sys.settrace(tracer)


class RecordOwner:
    """Frees a record that can no longer be read, as it is dropped or given another.

    A kernel is full of cycles, and a record takes too few objects to set the collector off.
    """

    recorder: Recorder | None = None

    def replace(self, recorder: Recorder | None) -> None:
        if self.recorder is not None and self.recorder is not recorder:
            self.recorder.forget()
        self.recorder = recorder

    def __del__(self) -> None:
        self.replace(None)
