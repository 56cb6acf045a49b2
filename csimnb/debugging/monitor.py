"""Deciding, while a kernel runs, where it stops: at breakpoints, or at the goal of a step."""

from __future__ import annotations

from collections.abc import Iterable
from math import inf
from types import FrameType
from typing import Any, NamedTuple

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.changes import Listener
from csimnb.debugging.moment import Spot
from csimnb.debugging.paths import Reading
from csimnb.kernel import (
    Entry,
    Kernel,
    Probe,
    TaskFilter,
    name_when_run,
    next_event,
    task_of,
)
from csimnb.source.bytecode import begins_line, first_offset
from csimnb.source.files import is_machinery, is_users_code
from csimnb.source.transform import original_of

EVERY_TASK = TaskFilter(0, 2**31 - 1, "", 0.0)
ANY_LINE = Spot(None, 0, 1)


class Hit(NamedTuple):
    point: Breakpoint
    why: str
    events: int
    now: float
    spot: Spot | None = None


class Memory:
    """What breakpoints carry from one stretch of a run to the next."""

    def __init__(self) -> None:
        self.readings: dict[Breakpoint, Reading] = {}
        self.holding: set[Breakpoint] = set()  # the conditions that were true when last asked


class BreakpointMonitor:
    """Watches one stretch of a run, while entered.

    `goal` is a line to pause on, or tasks to stop before. Breakpoints on the next event are
    `spared` if the event count is that. One that only `notes` its hits never stops for them.
    """

    def __init__(
        self,
        kernel: Kernel,
        points: Iterable[Breakpoint] = (),
        simulation: object = None,
        memory: Memory | None = None,
        goal: Spot | list[TaskFilter] | None = None,
        spared: int = -1,
        notes: bool = False,
        listener: Listener | None = None,
    ) -> None:
        self.listener = listener
        self.kernel = kernel
        self.probe: Probe | None = None
        self.simulation = simulation
        self.goal = goal
        self.spared = spared
        self.at_start = kernel.count == 0 and spared != 0
        self.notes = notes
        self.hits: list[Hit] = []
        self.spot: Spot | None = None  # where it paused
        self.error: BaseException | None = None  # of a condition
        self.points: dict[str, list[Breakpoint]] = {}
        for point in points:
            self.points.setdefault(point.kind, []).append(point)
        self.on_lines = [one for one in self._of("line") + self._of("event") if one.lines]
        memory = memory or Memory()
        midway = memory.readings if kernel.paused is not None else {}
        self.readings = memory.readings = {
            point: midway.get(point) or self._read(point) for point in self._of("watch")
        }
        self.holding = memory.holding
        self.checked = kernel.count - (kernel.paused is not None)
        self.visits: dict[tuple[int, int], int] = {}
        self.visited_in = kernel.count

    def _of(self, kind: str) -> list[Breakpoint]:
        return self.points.get(kind, [])

    def __enter__(self) -> BreakpointMonitor:
        if not self.points and self.goal is None and self.listener is None:
            return self
        kernel, goal = self.kernel, self.goal
        probe = self.probe = Probe(kernel, self._before, self._at_line, self._follows)
        probe.events = [task_filter for point in self._of("event") for task_filter in point.filters]
        probe.traced = [task_filter for point in self.on_lines for task_filter in point.traced]
        lines = probe.tracer.lines = {line for point in self.on_lines for _, line in point.lines}
        if isinstance(goal, list):
            probe.events += goal
        elif goal is not None:
            probe.traced = [EVERY_TASK]
            probe.tracer.lines = None if goal is ANY_LINE else lines | {goal.line}
        if self.listener is not None and self.listener.hears is not None:
            probe.traced, probe.tracer.hears = [EVERY_TASK], self.listener.hears
        every_event = self._of("watch") or self._of("condition") or self.listener
        probe.alarm = 0.0 if every_event else self._next_time()
        kernel.attach_guard(probe)
        return self

    def __exit__(self, *exception: object) -> None:
        if self.probe is not None:
            self.probe.retire()
            self.probe = None
            self.kernel.attach_guard(None)

    def finish(self, until: float, look_ahead: bool = False) -> None:
        """Look at what the last event did, and at the next event or the time up to `until`."""
        kernel = self.kernel
        if kernel.paused is not None or kernel.error or not self.points or self._stops():
            return
        if look_ahead and (upcoming := next_event(kernel)):
            self._before(upcoming)
        elif not self._after_event():
            self._by_time(until)

    def prime(self) -> None:
        """Note the conditions that hold already: each stops the run only when it next comes to."""
        self.holding.update(filter(self._holds, self._of("condition")))

    # Between events

    def _before(self, entry: Entry) -> bool:
        if self.listener is not None:
            self.listener.after_run()
        task = task_of(entry)
        stops = self._after_event()
        if self._next_time() <= entry.time and (stops or self._by_time(entry.time)):
            return True
        if isinstance(self.goal, list) and any(one.passes(task, entry.time) for one in self.goal):
            return True
        if self.kernel.count != self.spared:
            for point in self._of("event"):
                if self._matches(point, point.filters, task, entry.time):
                    title = point.thread or self.kernel.title(task)
                    self._hit(point, f"{title} runs next, at time {entry.time:.10g}")
        return self._stops()

    def _after_event(self) -> bool:
        kernel = self.kernel
        if kernel.count == self.checked:
            return False
        self.checked = kernel.count
        for point, old in self.readings.items():
            new = self.readings[point] = self._read(point, old)
            if new.hash != old.hash:
                name = f"{point.device}.{point.variable}"
                how = f"from {old.text} to" if old.text != new.text else "inside"
                self._hit(point, f"{name} changed {how} {new.text}")
        for point in self._of("condition"):
            if kernel.now < (point.time or 0.0) or not self._holds(point):
                self.holding.discard(point)
            elif point not in self.holding:
                self.holding.add(point)
                self._hit(point, "")
        return self._stops()

    def _next_time(self) -> float:
        if "time" not in self.points:
            return inf
        now, times = self.kernel.now, (point.time or 0.0 for point in self._of("time"))
        return min((t for t in times if t > now or (t == now == 0 and self.at_start)), default=inf)

    def _by_time(self, reached: float) -> bool:
        while (time := self._next_time()) <= reached < inf and not self._stops():
            self.kernel.move_clock(time)
            self.at_start = False
            self._hit(next(one for one in self._of("time") if one.time == time), "")
        return self._stops()

    def _read(self, point: Breakpoint, last: Reading | None = None) -> Reading:
        assert point.path is not None
        return point.path.read(self.kernel, last)

    # Inside events

    def _follows(self, frame: FrameType) -> bool:
        code = original_of(frame.f_code)
        hears_all = self.listener is not None and self.listener.hears is not None
        if self.goal is ANY_LINE or hears_all:
            routine: Any = self.kernel.task.routine.code
            if code is not routine and code.co_name.startswith("<") and not hears_all:
                return False  # a comprehension
            if code.co_filename == getattr(routine, "co_filename", None):
                return not is_machinery(code)
            return is_users_code(code, frame.f_globals)
        goal = self.goal.code if isinstance(self.goal, Spot) else None
        return code is goal or any(code is one for p in self.on_lines for one, _ in p.lines)

    def _at_line(self, frame: FrameType) -> bool:
        kernel, code, line = self.kernel, original_of(frame.f_code), frame.f_lineno
        if not kernel.is_running() or not begins_line(frame.f_code, line, frame.f_lasti):
            return False
        if kernel.count != self.visited_in:
            self.visited_in = kernel.count
            self.visits.clear()
        nth = self.visits[id(code), line] = self.visits.get((id(code), line), 0) + 1
        spot = Spot(code, line, nth)
        for point in self.on_lines:
            here = any(one is code and number == line for one, number in point.lines)
            if point.line is None:  # a routine, on being called like any other function
                is_called = kernel.task.routine.code is not code
                here = here and is_called and frame.f_lasti == first_offset(frame.f_code)
            if here and self._matches(point, point.traced, kernel.task, kernel.now):
                self._hit(point, "", spot)
        if self._stops() or self.goal is ANY_LINE or self.goal == spot:
            self.spot = spot
            return True
        return False

    # Both

    def _matches(
        self, point: Breakpoint, filters: list[TaskFilter], task: Entry, time: float
    ) -> bool:
        return (
            any(task_filter.passes(task, time) for task_filter in filters)
            and (point.thread is None or point.thread == name_when_run(self.kernel, task))
            and self._holds(point)
        )

    def _holds(self, point: Breakpoint) -> bool:
        if point.when is None:
            return True
        try:  # outside the run, so that the recorder does not take it for a routine
            return bool(
                self.kernel.call_outside(point.when, *[self.simulation] * point.takes_simulation)
            )
        except Exception as error:  # it must not reach the routine on whose stack this runs
            error.add_note(f"In the condition of breakpoint {point.id}.")
            self.error = self.error or error
            return False

    def _hit(self, point: Breakpoint, why: str, spot: Spot | None = None) -> None:
        if self.notes:
            del self.hits[:-10]
        self.hits.append(Hit(point, why, self.kernel.count, self.kernel.now, spot))

    def _stops(self) -> bool:
        return not self.notes and (bool(self.hits) or self.error is not None)
