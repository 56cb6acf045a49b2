"""How much resources, stores and links are used, in one shape for tables, measures and plots."""

from __future__ import annotations

from math import inf, nan
from typing import NamedTuple

from csimnb.kernel.core.statistics import Level
from csimnb.kernel.primitives.capacities import Capacity
from csimnb.kernel.primitives.facilities import ServiceQueue
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.links import Channel
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.stores import Buffer


class Usage(NamedTuple):
    capacity: float
    level: Level  # of the units in use, or of the stock
    queues: list[ServiceQueue]  # of those who acquire or get, and then of any who put
    preempted: int | None = None  # None if it is not preemptive
    changing: Capacity | None = None

    @property
    def gave_up(self) -> int:
        return sum(int(queue.abandoned) for queue in self.queues)

    def available(self, now: float) -> float:
        """The mean capacity, where overtime counts as available."""
        if self.changing is None:
            return self.capacity
        return self.changing.level.mean(now) + self.changing.overtime.mean(now)

    def utilization(self, now: float) -> float:
        available = self.available(now)
        return min(1.0, self.level.mean(now) / available) if 0 < available < inf else nan


def usage(facility: Resource | Buffer) -> Usage:
    """Of one that a simulation owns."""
    if isinstance(facility, Buffer):
        assert facility._stock is not None and facility._room is not None
        return Usage(facility._capacity, facility._level, [facility._stock, facility._room])
    units = facility._units
    assert units is not None
    preempted = int(units.preempted) if facility._preemptive else None
    units.catch_up()
    return Usage(units.capacity, units.in_use, [units], preempted, units.changing)


def link_utilizations(kernel: Kernel, channels: list[Channel]) -> list[float]:
    """The share of the time so far for which each has occupied its link."""
    span = kernel.now - kernel.registry.statistics_since
    ahead = _to_come(kernel, channels)
    return [
        min(1.0, max(0.0, one.busy - ahead.get(one, 0.0)) / span) if span else 0.0
        for one in channels
    ]


def _to_come(kernel: Kernel, channels: list[Channel]) -> dict[Channel, float]:
    """How much of each one's busy time lies ahead. Only a shared wire needs the agenda searched."""
    busy = [one for one in channels if one.wire.free_at > kernel.now and not kernel.closed]
    for one in busy:
        assert one.far_end is not None
        if any(
            back.wire is one.wire and back.in_flight
            for back in one.far_end.ports.channels()
            if back is not one
        ):
            return kernel.network.occupation_to_come(kernel)
    return {one: one.wire.free_at - kernel.now for one in busy}
