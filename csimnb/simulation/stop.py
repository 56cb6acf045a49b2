"""Stop: why a run stopped, in one sentence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from csimnb.kernel import (
    Entry,
    Kernel,
    Waiter,
    abandoned_units,
    count_of,
    crashed_devices,
    describe,
    livelock_suspects,
    lost_on_the_way_to,
    need_of,
    newest_resource_cycle,
    queued_tasks,
)
from csimnb.simulation.deadlock import find_deadlock_cycle
from csimnb.wording import listed

if TYPE_CHECKING:
    from csimnb.debugging.breakpoints import Breakpoint

__all__ = ["Stop", "Waiter", "stop_of"]

_OPENINGS = {
    "finished": "Finished at",
    "until": "Ran until",
    "step": "Stepped to",
    "breakpoint": "Stopped at",
    "halt": "Halted at",
    "paused": "Paused at",
    "deadlock": "Deadlock at",
    "livelock": "Livelock at",
    "violation": "Violation at",
}


@dataclass(frozen=True, repr=False)
class Stop:
    """What `run` and `step` return. It prints as one sentence.

    `reason` is "finished", "until", "step", "breakpoint", "halt", "paused", "deadlock",
    "livelock" or "violation". When events have run out, `waiting` has those who still wait (the
    first thousand), and in a deadlock `cycle` has those who wait for each other, each for the next,
    and `time` is when that began. `breakpoint` is the one that stopped the run, if one did, and
    `check` names the one that was violated.
    """

    reason: str
    time: float
    event_count: int
    detail: str = ""
    waiting: tuple[Waiter, ...] = ()
    cycle: tuple[Waiter, ...] = ()
    breakpoint: Breakpoint | None = None
    check: str | None = None

    def __repr__(self) -> str:
        events = count_of(self.event_count, "event")
        detail = f": {self.detail}" if self.detail else ""
        return f"{_OPENINGS[self.reason]} time {self.time:.10g}, after {events}{detail}."


def stop_of(kernel: Kernel, reason: str, detail: str = "", point: Breakpoint | None = None) -> Stop:
    """The Stop for a kernel that has just stopped for this reason."""
    time, tasks = kernel.now, list[Entry]()
    if reason == "deadlock":
        tasks = newest_resource_cycle(kernel)
    elif reason in ("finished", "until"):
        tasks = find_deadlock_cycle(kernel, reason == "finished")
    cycle = tuple(describe(kernel, task) for task in tasks)
    queued = queued_tasks(kernel) if cycle or reason == "finished" else []
    waiting = tuple(describe(kernel, task) for task in queued[:1000])
    if cycle:
        reason, detail, time = "deadlock", _cycle(tasks, cycle), max(one.since for one in cycle)
        detail += f"; the run went on to time {kernel.now:.10g}" * (kernel.now > time)
    elif waiting:
        detail = "no events are left, and " + listed(waiting, len(queued))
    elif reason == "finished" and kernel.devices and not kernel.count:
        detail = "no device has a start_up routine, so nothing began"
    elif reason == "livelock":
        suspects = livelock_suspects(kernel) or ["the arrival of messages"]
        detail = (
            f"{listed(suspects, len(suspects))} kept going while no time "
            "passed; add a DELAY to the loop, or raise livelock_limit if this is intended"
        )
    elif reason == "halt":
        detail = f"{kernel.title(kernel.task)} called halt()"
    faults = _faults(kernel, tasks) if waiting else []
    detail = "; ".join(filter(None, [detail, *faults, abandoned_units(kernel)]))
    return Stop(reason, time, kernel.count, detail, waiting, cycle, point)


def _faults(kernel: Kernel, cycle: list[Entry]) -> Iterator[str]:
    """Clauses on what may have left them waiting."""
    if lost := lost_on_the_way_to(kernel, {task.device for task in cycle}):
        yield f"{count_of(lost, 'message')} to them {'was' if lost == 1 else 'were'} lost"
    if down := crashed_devices(kernel):
        names = [kernel.devices[device].name for device in down[:3]]
        yield f"{listed(names, len(down))} {'has' if len(down) == 1 else 'have'} crashed"


def _cycle(tasks: list[Entry], cycle: tuple[Waiter, ...]) -> str:
    places = {task: place for place, task in enumerate(tasks)}
    steps = []
    for place, one in enumerate(cycle[:5]):
        after = (place + 1) % len(cycle)
        need = need_of(tasks[place])
        holders = [places[task] for task in need.holders if task in places]
        if holders and after not in holders:  # several hold it, so it is not a plain ring
            after = holders[0]
        whom = cycle[after].device if need.ports and not holders else cycle[after].thread
        whom = "itself" if after == place and (holders or not need.ports) else whom
        holds = f" while it holds {listed(one.holds, len(one.holds))}" if one.holds else ""
        steps.append(f"{one} for {whom}{holds}")
    sentence = listed(steps, len(cycle), 5)
    if len(cycle) == 1 and cycle[0].holds and need_of(tasks[0]).holders:
        sentence += "; if another routine is to release its units, pass them on with hand_over()"
    return sentence
