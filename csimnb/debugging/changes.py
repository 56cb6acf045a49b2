"""Exact watches for a replay, which note the event, or the line, that last changed a path."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Container
from types import FrameType
from typing import NamedTuple

from csimnb.debugging.paths import Path
from csimnb.kernel import Kernel, recorder_of
from csimnb.state.walk import Walk, is_data


class Listener:
    """Is told what a replay does, and never stops it."""

    hears: Callable[[FrameType, str], None] | None = None  # each trace event of the user's code

    def after_run(self) -> None:
        """Called between events, before an edit, and at the end."""
        raise NotImplementedError

    def after_edit(self) -> None:
        raise NotImplementedError


class Change(NamedTuple):
    event: int
    time: float
    is_edit: bool


class EventWatch(Listener):
    """`last` is the last event, or edit of the user's, that left the value different."""

    def __init__(self, kernel: Kernel, path: Path) -> None:
        self.kernel, self.path = kernel, path
        self.reading = path.read(kernel)
        self.last: Change | None = None

    def after_run(self) -> None:
        self._look(False)

    def after_edit(self) -> None:
        self._look(True)

    def _look(self, is_edit: bool) -> None:
        before, self.reading = self.reading, self.path.read(self.kernel, self.reading)
        if self.reading is not before:
            self.last = Change(self.kernel.count, self.kernel.now, is_edit)


class Culprit(NamedTuple):
    """The line that made a change. `write` is the serial number of its record, or -1."""

    device: str
    routine: str
    line: int | None
    source: str
    write: int
    cause: int  # the serial number of the routine's last record before it
    task: int  # as in the records


class LineWatch(Listener):
    """Follows one event of a recorded replay. `last` is the last line that changed the value.

    It counts the trace events in `steps`, and compares the value only after the `wanted` ones.
    """

    def __init__(self, kernel: Kernel, path: Path, wanted: range) -> None:
        recorder = recorder_of(kernel)
        assert recorder is not None
        self.kernel, self.recorder, self.path, self.wanted = kernel, recorder, path, wanted
        self.hears = self._hear
        self.reading = path.read(kernel)
        self.last: Culprit | None = None
        self.steps = 0
        self.place: tuple[str, int] | None = None  # the file and line that are running
        self.callers: list[FrameType] = []
        self.records = recorder.total

    def _hear(self, frame: FrameType, event: str) -> None:
        """A trace event tells that what ran since the last one is over."""
        self.after_run()
        if event == "call":
            self.callers.append(frame)
        elif event == "return":
            if self.callers and self.callers[-1] is frame:
                self.callers.pop()
            frame = self.callers[-1] if self.callers else frame
        self.place = frame.f_code.co_filename, frame.f_lineno

    def after_run(self) -> None:
        if self.steps + 1 == self.wanted.start:
            self.after_edit()
        elif self.steps in self.wanted:
            before, self.reading = self.reading, self.path.read(self.kernel, self.reading)
            if self.reading is not before:
                self.last = self._culprit()
        self.steps += 1
        self.records = self.recorder.total

    def after_edit(self) -> None:
        self.reading = self.path.read(self.kernel, self.reading)
        self.records = self.recorder.total

    def _culprit(self) -> Culprit:
        recorder, task = self.recorder, self.kernel.task
        *holders, value = self.path.values(self.kernel)
        fresh = range(max(self.records, recorder.first), recorder.total)
        is_shallow = all(recorder.get(one).target in (0, id(value)) for one in fresh)
        inside = {id(value)} if is_shallow else Walk([value], is_data).steps
        write = self._last_write(fresh, inside, not holders)
        # The line's own write is no cause of the change, and nor is the wait or end that follows.
        own = max(write, self._last_write(fresh, set(map(id, holders)), True))
        if own < 0:
            own = next((one for one in fresh if recorder.get(one).kind in ("block", "end")), -1)
        cause = recorder.get(own).cause if own >= 0 else recorder.previous
        file, line = self.place or ("", None)
        source = linecache.getline(file, line or 0).strip()
        device = self.kernel.devices[task.device].name
        return Culprit(device, task.routine.name, line, source, write, cause, recorder.task)

    def _last_write(self, serials: range, targets: Container[int], or_variable: bool) -> int:
        """The last record of a change to the objects with these ids, or else -1."""
        variable = "variable", self.path.number, self.path.variable
        for serial in reversed(serials):
            record = self.recorder.get(serial)
            is_variable = (
                not record.target and (record.kind, record.device, record.name) == variable
            )
            if record.target in targets or (or_variable and is_variable):
                return serial
        return -1
