"""What one simulation has by name or by device: routines, ports, queues and statistics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.routines import NO_ROUTINE, Census, Routine, checked_routine
from csimnb.kernel.core.statistics import Statistic
from csimnb.kernel.core.waits import Wait, WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.primitives.facilities import Facility
    from csimnb.kernel.primitives.links import Channel, Ports
    from csimnb.kernel.primitives.resources import Hold
    from csimnb.kernel.primitives.synchrons import Synchron


class Registry:
    def __init__(self) -> None:
        self.censuses: dict[object, Census] = {}  # by the class of the live devices
        self.routines: dict[object, Routine] = {}
        self.ports: list[Ports | None] = []  # by device; empty in a model with no links
        self.channels: list[Channel] = []
        self.facilities: list[Facility] = []
        self.named_synchrons: dict[str, Synchron] = {}
        self.statistics: dict[int, dict[str, Statistic]] = {}  # by device, then name
        self.statistics_since = 0.0
        self.abandoned: dict[Hold, None] = {}  # units whose thread ended without releasing them
        self.deadlock: list[Wait] = []  # the last cycle of resources to form
        self.queues: list[WaitQueue] = []  # all that have waiters, and some that had
        self.sweep_at = 1000

    def method(self, running: Routine, function: Any, device: object, threaded: bool) -> Routine:
        """The Routine for a device's method. `running` most often schedules the same one again."""
        owner = type(device)
        routine = running.last_scheduled
        if (
            routine is not None
            and routine.function is function
            and routine.owner is owner
            and routine.threaded == threaded
        ):
            return routine
        key = (function, owner, threaded)
        routine = self.routines.get(key)
        if routine is None:
            if owner not in self.censuses:
                raise misuse(f"{function.__name__} is a routine of another simulation's device.")
            routine = checked_routine(function, owner, self.censuses[owner], threaded)
            self.routines[key] = routine
        if running is not NO_ROUTINE and running.owner is not None:
            running.last_scheduled = routine
        return routine

    def function(self, function: Any, running: Routine, threaded: bool) -> Routine:
        """The Routine for any other callable. It runs on the device that scheduled it."""
        return checked_routine(function, None, running.census, threaded)

    def list_queue(self, queue: WaitQueue) -> None:
        if len(self.queues) >= self.sweep_at:  # let go of synchrons that were made for one use
            for other in self.queues:
                other.listed = other.waiters.size > 0
            self.queues = [other for other in self.queues if other.listed]
            self.sweep_at = 2 * len(self.queues) + 1000
        queue.listed = True
        self.queues.append(queue)

    def queued_waits(self, most: int | None = None) -> list[Wait]:
        """The threads, triggers and calls that are in a queue, longest first; or any `most`."""
        found: list[Wait] = []
        for queue in self.queues:
            if most is not None and len(found) >= most:
                break
            found.extend([wait for wait in queue.waiters.in_order(most) if isinstance(wait, Wait)])
        return sorted(found, key=lambda wait: wait.order)[:most]

    def reset_statistics(self, now: float) -> None:
        self.statistics_since = now
        for by_name in self.statistics.values():
            for statistic in by_name.values():
                statistic.reset(now)
        for census in self.censuses.values():
            census.standing.reset(now)
            census.started = census.switches = census.calls = 0
        for channel in self.channels:
            channel.reset_statistics()
        for facility in self.facilities:
            facility._reset_statistics()
