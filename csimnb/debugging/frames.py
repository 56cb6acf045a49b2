"""The frames of a routine that stands, is paused or has failed, and the line that a run is at."""

from __future__ import annotations

import linecache
from types import CodeType, FrameType
from typing import NamedTuple

from csimnb.kernel import (
    Entry,
    Kernel,
    code_of,
    is_midway,
    last_task,
    lines_of,
    place_of,
    recorder_of,
)
from csimnb.source.files import is_library_file, is_machinery
from csimnb.source.transform import original_of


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


def own_lines(kernel: Kernel, task: Entry) -> list[tuple[FrameType, int]]:
    """A task's frames and their lines, outermost first, without the simulator's own."""
    return [(one, line) for one, line in lines_of(kernel, task) if not is_machinery(one.f_code)]


def innermost_own(lines: list[tuple[FrameType, int]]) -> int:
    """The place of the innermost frame that is the user's, or else of the innermost."""
    own = [place for place, (f, _) in enumerate(lines) if not is_library_file(f.f_code.co_filename)]
    return own[-1] if own else len(lines) - 1


def position_of(kernel: Kernel) -> Position | None:
    task = last_task(kernel)
    if task is None or not isinstance(code := task.routine.code, CodeType):
        return None
    lines = own_lines(kernel, task)
    if lines:
        frame, line = lines[innermost_own(lines)]
        file = frame.f_code.co_filename
        state = "failed" if kernel.error else "paused" if is_midway(kernel) else "blocked"
    else:
        file, line, state = code.co_filename, _last_line(kernel, code), "ended"
    return Position(kernel.devices[task.device].name, task.routine.name, file, line, state)


def _last_line(kernel: Kernel, code: CodeType) -> int:
    """The last line of an ended routine that left a record, or else its first."""
    recorder = recorder_of(kernel)
    for record in reversed(recorder.latest(20)) if recorder else ():
        if (recorded := code_of(record)) and original_of(recorded) is code:
            return place_of(record)[1] or code.co_firstlineno
    return code.co_firstlineno
