"""Who waits for what, on which line, and whether anything can ever end the wait."""

from __future__ import annotations

import linecache
from collections import defaultdict
from types import CodeType, FrameType
from typing import NamedTuple

from csimnb.kernel import (
    DELAYED,
    RUNNING,
    Entry,
    Kernel,
    Ports,
    Thread,
    Units,
    Wait,
    outside_kernel,
)


class Waiter(NamedTuple):
    """A standing thread, or an armed trigger or call: its line is where it will continue."""

    device: str
    routine: str
    kind: str
    waiting_for: str
    since: float
    line: int | None
    file: str

    @property
    def source(self) -> str:
        return linecache.getline(self.file, self.line or 0).strip()

    def __str__(self) -> str:
        line = f" (line {self.line})" if self.line else ""
        return f"{self.device}.{self.routine} waits in {self.waiting_for}{line}"


def frame_of(thread: Thread) -> FrameType | None:
    """The innermost frame of the user's in a thread that is not running."""
    return outside_kernel(thread.worker.greenlet.gr_frame)


def kind_of(task: Entry) -> str:
    return "thread" if isinstance(task, Thread) else "trigger" if task.routine.threaded else "call"


def describe(kernel: Kernel, task: Entry) -> Waiter:
    frame = frame_of(task) if isinstance(task, Thread) else None
    code = task.routine.code
    line, file = None, ""
    if frame is not None:
        line, file = frame.f_lineno, frame.f_code.co_filename
    elif isinstance(code, CodeType):
        line, file = code.co_firstlineno, code.co_filename
    device = kernel.devices[task.device].name
    return Waiter(device, task.routine.name, kind_of(task), _awaited(task), task.since, line, file)


def _awaited(task: Entry) -> str:
    if not isinstance(task, Wait):
        return f"time {task.time:.10g}"
    if task.state == DELAYED:
        return f"DELAY until {task.time:.10g}"
    if task.queue is None:
        return "running" if task.state == RUNNING else "its turn"
    deadline = "" if task.timer is None else f" until {task.timer.time:.10g}"
    return task.queue.describe(task.request) + deadline


def deadlocked(waits: list[Wait]) -> list[Wait]:
    """A cycle among these waits, when no event is left; or an empty list.

    A wait that several devices could end counts only if all of them are stuck too. So a server
    that listens to a finished source, as well as to its idle workers, is idle, not deadlocked.
    """
    awaited = {wait: _awaited_devices(wait) for wait in waits}
    stuck: dict[int, dict[Wait, None]] = defaultdict(dict)
    dependants: dict[int, list[Wait]] = defaultdict(list)
    for wait, devices in awaited.items():
        if devices:
            stuck[wait.device][wait] = None
        for device in devices:
            dependants[device].append(wait)
    idle = [device for device in dependants if device not in stuck]
    while idle:
        for wait in dependants[idle.pop()]:
            if wait in stuck.get(wait.device, ()):
                del stuck[wait.device][wait]
                if not stuck[wait.device]:
                    del stuck[wait.device]
                    idle.append(wait.device)
    path: dict[int, Wait] = {}
    device = next(iter(stuck), -1)
    while stuck and device not in path:
        path[device] = next(iter(stuck[device]))
        device = awaited[path[device]][0]
    return list(path.values())[list(path).index(device) :] if path else []


def _awaited_devices(wait: Wait) -> list[int]:
    queue = wait.queue
    if isinstance(queue, Units) and any(hold.thread is None for hold in queue.holds):
        return []  # no thread stands behind that unit, so there is nobody to wait for
    if isinstance(queue, Ports) and _listens(queue, wait.request):
        return []
    return [] if queue is None else queue.awaited_devices(wait.request)


def _listens(ports: Ports, request: object) -> bool:
    """Whether it would take anything from anyone, as an idle router does: it awaits no one."""
    chosen = set(request) if isinstance(request, list) else ports.inboxes
    return len(chosen) == len(ports.inboxes) > 1
