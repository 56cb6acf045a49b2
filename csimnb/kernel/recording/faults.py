"""Recording faults. Most are no routine's doing, and so stand outside every routine's records."""

from __future__ import annotations

from typing import Any

from mypy_extensions import i32, i64

from csimnb.kernel.core.threads import RUNNING, Thread
from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.primitives.unreliable import FaultObserver
from csimnb.kernel.recording.recorder import Recorder


class FaultRecorder(FaultObserver):
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def note(self, device: i32, name: str, value: str, cause: i64) -> i64:
        self.recorder.meet(device)
        return self.recorder.add_aside("fault", name, value, cause, device, -1)

    def duplicate(self, receiver: i32, message: Message, send: i64) -> i64:
        """The copy has a send of its own, so that each receive has one partner."""
        recorder = self.recorder
        recorder.previous = self.note(recorder.kernel.task.device, "duplicate", message.type, send)
        copy = recorder.send(receiver, message.type, message.data)
        recorder.previous = send
        return copy

    def act_as(self, cause: i64, thread: Thread | None, action: Any) -> None:
        recorder = self.recorder
        task, previous = recorder.task, recorder.previous
        if thread is None:
            recorder.task, recorder.previous = -1, cause
        elif thread.state != RUNNING:
            thread.cause = cause
            recorder.wake(thread)
        try:
            action()
            if thread is not None:
                recorder.end()
        finally:
            recorder.task, recorder.previous = task, previous
