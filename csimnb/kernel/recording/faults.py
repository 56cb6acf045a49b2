"""Recording faults. Most are no routine's doing, and so stand outside every routine's records."""

from __future__ import annotations

from typing import Any, Final

from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import variables_of
from csimnb.kernel.core.threads import RUNNING, Thread
from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.primitives.unreliable import FaultObserver
from csimnb.kernel.recording.recorder import Recorder
from csimnb.kernel.recording.storage import heading

_UNSET: Final = object()


class FaultRecorder(FaultObserver):
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def note(self, device: i32, name: str, value: str, cause: i64) -> i64:
        self.recorder.meet(device)
        return self.recorder.add_aside("fault", name, value, cause, device, -1)

    def send(self, receiver: i32, message: Message, leaves: float) -> i64:
        recorder = self.recorder
        shared, value = (
            recorder.heading_here("send", message.type),
            recorder.keeper.keep(message.data),
        )
        sender = recorder.kernel.task.device
        return recorder.add_in_full(shared, value, leaves, recorder.previous, sender, i64(receiver))

    def lose(self, receiver: i32, reason: str, arrived: float, send: i64) -> i64:
        self.recorder.meet(receiver)
        shared = heading("fault", "dropped" if reason == "buffer" else "lost", None, -1, "", False)
        return self.recorder._store(shared, reason, arrived, -1, send, receiver, -1)

    def duplicate(self, receiver: i32, message: Message, leaves: float, send: i64) -> i64:
        """The copy has a send of its own, so that each receive has one partner."""
        recorder = self.recorder
        recorder.previous = self.note(recorder.kernel.task.device, "duplicate", message.type, send)
        copy = self.send(receiver, message, leaves)
        recorder.previous = send
        return copy

    def refill(self, device: Any, restart: i64, action: Any) -> None:
        recorder, live, before = self.recorder, type(device), variables_of(device)
        live.__recorder__ = None  # it would take the assignments for a routine's
        try:
            action()
        finally:
            live.__recorder__ = recorder
        number = device._number
        for name, value in variables_of(device).items():
            old = before.get(name, _UNSET)
            if old is not value and recorder.is_change(number, name, old, value):
                recorder.add_aside(
                    "variable", name, recorder.keeper.keep(value), restart, number, 0
                )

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
