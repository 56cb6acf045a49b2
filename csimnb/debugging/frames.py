"""The frames of a routine that stands, is paused or has failed, and the line that a run is at."""

from __future__ import annotations

import linecache
import traceback
from types import CodeType, FrameType
from typing import Any, NamedTuple

from csimnb.kernel import DONE, VACANT, Entry, Kernel, Thread, line_at
from csimnb.source.files import is_library_file, is_machinery


class Position(NamedTuple):
    """Where a run is. `state` is "paused" (before the line), "failed", "blocked" or "ended"."""

    device: str
    routine: str
    file: str
    line: int
    state: str

    @property
    def source(self) -> str:
        """The text of the line."""
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        source = f" ({self.source})" if self.source else ""
        return f"{self.device}.{self.routine}, line {self.line}{source}"


def lines_of(kernel: Kernel, task: Entry) -> list[tuple[FrameType, int]]:
    """A task's frames and their lines, outermost first, without the simulator's own."""
    found: list[tuple[FrameType, int]] = []
    if task is kernel.task and kernel.error is not None:
        found = list(traceback.walk_tb(kernel.error.__traceback__))
    else:
        top: Any = None
        if task is kernel.task and kernel.paused is not None:
            top = kernel.paused.__self__.gr_frame
        elif isinstance(task, Thread) and task.state != DONE and not kernel.closed:
            top = task.worker.greenlet.gr_frame
        while top is not None:
            found.insert(0, (top, top.f_lineno))
            top = top.f_back
    return [(frame, line) for frame, line in found if not is_machinery(frame.f_code)]


def innermost_own(lines: list[tuple[FrameType, int]]) -> int:
    """The place of the innermost frame that is the user's, or else of the innermost."""
    own = [place for place, (f, _) in enumerate(lines) if not is_library_file(f.f_code.co_filename)]
    return own[-1] if own else len(lines) - 1


def position_of(kernel: Kernel) -> Position | None:
    task = kernel.task
    code = task.routine.code
    if task is VACANT or not isinstance(code, CodeType):
        return None
    lines = lines_of(kernel, task)
    if lines:
        frame, line = lines[innermost_own(lines)]
        file = frame.f_code.co_filename
        state = "failed" if kernel.error else "paused" if kernel.paused else "blocked"
    else:
        file, line, state = code.co_filename, _last_line(kernel, code), "ended"
    return Position(kernel.devices[task.device].name, task.routine.name, file, line, state)


def _last_line(kernel: Kernel, code: CodeType) -> int:
    """The last line of an ended routine that left a record, or else its first."""
    recorder = kernel.recorder
    for record in reversed(recorder.latest(20)) if recorder else ():
        if record.code is code:
            return line_at(code, record.offset)
    return code.co_firstlineno
