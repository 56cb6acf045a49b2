"""The recorder: a bounded ring of what happened, each record with its cause and its line.

It keeps raw values, and leaves text and line numbers to whoever reads it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.frames import caller
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.core.waits import READY, Thread
from csimnb.kernel.primitives.links import Message
from csimnb.kernel.recording.values import capture
from csimnb.kernel.recording.variables import Variables

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Kernel


@mypyc_attr(acyclic=True)
class Record:
    """It holds only numbers, text and code, so the collector need not track a million of them."""

    def __init__(self) -> None:
        self.kind = ""
        self.name = ""
        self.value: object = None
        self.time = 0.0
        self.arrived = 0.0
        self.event: i64 = 0
        self.task: i64 = 0  # the number of the event that started its thread or call
        self.cause: i64 = -1
        self.routine = ""
        self.code: object = None
        self.offset: i32 = -1  # in the bytecode; -1 stands for the routine's first line
        self.device: i32 = -1
        self.peer: i32 = -1
        self.threaded = False


_LOST: Final = Record()


class Recorder:
    """Records are known by serial number. The last `room` of them are kept."""

    def __init__(self, kernel: Kernel, room: i64) -> None:
        self.kernel = kernel
        self.room = room
        self.ring: list[Record] = []
        self.total: i64 = 0
        self.oldest: i64 = 0  # its place in the ring
        self.task: i64 = 0
        self.previous: i64 = -1  # the running task's last record
        self.variables = Variables(kernel)

    def get(self, serial: i64) -> Record:
        """The record, or a blank one if it is no longer kept."""
        if serial < 0 or serial < self.total - self.room:
            return _LOST
        return self.ring[serial % self.room]

    def latest(self, count: i64) -> list[Record]:
        """The last `count` records that are kept, oldest first."""
        first = self.total - min(count, i64(len(self.ring)))
        return [self.get(serial) for serial in range(first, self.total)]

    def add(self, kind: str, name: str, value: object) -> Record:
        if self.total < self.room:
            record = Record()
            self.ring.append(record)
        else:
            record = self.ring[self.oldest]
            self.oldest = self.oldest + 1 if self.oldest + 1 < self.room else 0
        kernel = self.kernel
        task = kernel.task
        record.kind = kind
        record.name = name
        record.value = value
        record.time = kernel.now
        record.event = kernel.count
        record.task = self.task
        record.cause = self.previous
        record.routine = task.routine.name
        record.threaded = task.routine.threaded
        record.device = task.device
        record.peer = record.offset = -1
        record.code = None
        self.previous = self.total
        self.total += 1
        return record

    def add_here(self, kind: str, name: str, value: object) -> Record:
        """Add a record at the line that called the kernel."""
        self.variables.find_changes()
        record = self.add(kind, name, value)
        frame = caller()
        if frame is not None:
            record.code = frame.f_code
            record.offset = frame.f_lasti
        return record

    def add_variable(
        self, device: i32, name: str, value: object, code: object, offset: i32
    ) -> None:
        """Add a change of a variable. With no `code`, it is no routine's doing."""
        previous = self.previous
        record = self.add("variable", name, capture(value))
        record.device = device
        if code is None or CONTEXT.running is not self.kernel:
            record.task = record.cause = -1
            record.routine = ""
            record.threaded = False
            self.previous = previous
        else:
            record.code = code
            record.offset = offset

    def start(self, task: Entry, cause: i64) -> None:
        self.task = self.kernel.count
        self.variables.enter(task.device)
        self.previous = cause
        self.add("start", "start", task.routine.name).code = task.routine.code

    def end(self) -> None:
        self.variables.find_changes()
        self.add("end", "end", self.kernel.task.routine.name)

    def block(self, what: str, detail: object) -> i64:
        self.add_here("block", what, detail)
        return self.previous

    def wake(self, thread: Thread) -> None:
        self.task = thread.number
        self.variables.enter(thread.device)
        self.previous = thread.cause
        how = ""
        if thread.interrupts:
            how = "interrupted"
        elif thread.queue is None:
            how = "preempted" if thread.state == READY else ""
        elif thread.reserved is None:
            how = "TIMEOUT"
        self.add("wake", "wake", how)

    def take_queued(self, resume: i64) -> None:
        self.add_here("wake", "wake", "queued").cause = resume

    def arm(self, routine: Routine) -> i64:
        self.add_here("arm", "trigger" if routine.threaded else "call", routine.name)
        return self.previous

    def resume(self, word: str, target: str) -> i64:
        self.add_here("resume", word, target)
        return self.previous

    def resource(self, verb: str, name: str, cause: i64) -> i64:
        record = self.add_here("resource", verb, name)
        if cause >= 0:
            record.cause = cause
        return self.previous

    def send(self, peer: i32, label: str, data: object) -> i64:
        self.add_here("send", label, capture(data)).peer = peer
        return self.previous

    def receive(self, peer: i32, message: Message, send: i64) -> i64:
        sent = self.get(send)  # its value, so that the two still pair up in a .sr file
        value = capture(message.data) if sent is _LOST else sent.value
        record = self.add_here("receive", message.type, value)
        record.peer = peer
        record.cause = send
        record.arrived = message.arrived
        return self.previous

    def log(self, name: str, value: Any) -> None:
        self.add_here("log", name, capture(value))
