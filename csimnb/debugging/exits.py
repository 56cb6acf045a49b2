"""The line at which a routine ended. A run does not record it, but a single step can watch."""

from __future__ import annotations

import dis
import linecache
import re
from collections import deque
from functools import lru_cache
from types import CodeType, FrameType

from csimnb.debugging.changes import Listener
from csimnb.debugging.frames import own_lines
from csimnb.kernel import Kernel, last_task, next_event, task_of
from csimnb.source.bytecode import begins_line
from csimnb.source.transform import original_of

_RETURN = re.compile(r"[^#]*?(^|[:;])\s*return\b")
_REMEMBERED = 10_000  # steps, to which going back may return


@lru_cache(maxsize=4096)
def exits_of(code: CodeType, file: str) -> frozenset[int]:
    """The lines of a routine's `return`s, and its last if it can run off the end."""
    lines = {line for _, _, line in code.co_lines() if line}
    returns = {line for line in lines if _RETURN.match(linecache.getline(file, line))}
    ends = (one for one in dis.get_instructions(code) if one.opname.startswith("RETURN_"))
    runs_off = any(not one.positions or one.positions.lineno not in returns for one in ends)
    return frozenset(returns | {max(lines)} if runs_off else returns)


class LastLines:
    """The last line that a routine ran, in each event that was stepped through."""

    def __init__(self) -> None:
        self._seen: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED)

    def exits(self, kernel: Kernel) -> frozenset[int]:
        """The lines at which the routine that ran last may have ended, given that it has."""
        task = last_task(kernel)
        if task is None or not isinstance(code := task.routine.code, CodeType):
            return frozenset()
        exits = exits_of(code, code.co_filename)
        seen = (line for event, line in reversed(self._seen) if event == kernel.count)
        line = next(seen, None) if len(exits) > 1 else None
        return exits if line is None else frozenset([line])

    def forget_what_is_to_come(self, kernel: Kernel, by_line: bool) -> None:
        """Call it before running on. A step by line cannot skip a line of the paused event."""
        last = kernel.count - (kernel.paused is not None and not by_line)
        while self._seen and self._seen[-1][0] > last:
            self._seen.pop()

    def note_pause(self, kernel: Kernel) -> None:
        for frame, line in own_lines(kernel, kernel.task)[:1]:
            if original_of(frame.f_code) is kernel.task.routine.code:
                self._seen.append((kernel.count, line))

    def listener(self, kernel: Kernel) -> Listener | None:
        """One for the next event, or the rest of the paused one, if its routine has two exits."""
        entry = kernel.task if kernel.paused is not None else next_event(kernel)
        code = None if entry is None else task_of(entry).routine.code
        if isinstance(code, CodeType) and len(exits_of(code, code.co_filename)) > 1:
            return _Watch(kernel, code, self._seen)
        return None


class _Watch(Listener):
    def __init__(self, kernel: Kernel, code: CodeType, seen: deque[tuple[int, int]]) -> None:
        self.kernel, self.code, self.seen = kernel, code, seen
        self.lines: dict[int, int] = {}  # by the id of the frame, as a routine may call itself

    def hears(self, frame: FrameType, event: str) -> None:
        code, line = frame.f_code, frame.f_lineno
        if original_of(code) is not self.code:
            return
        if event == "call" or (event == "line" and begins_line(code, line, frame.f_lasti)):
            self.lines[id(frame)] = line
        elif event == "return" and (last := self.lines.pop(id(frame), None)):
            self.seen.append((self.kernel.count, last))

    def after_run(self) -> None:
        pass
