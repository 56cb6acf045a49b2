"""A resource's capacity, once it changes: by assignment, or by a schedule."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mypy_extensions import i64

from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.core.waits import Alarm
from csimnb.kernel.primitives.facilities import LEVEL_POINTS
from csimnb.kernel.primitives.schedules import Schedule

if TYPE_CHECKING:
    from csimnb.kernel.primitives.units import Units


class Capacity:
    """A scheduled change is an event only if it could start or stop someone's service.

    The others are made up for when the resource is next used or read, so they keep no run alive.
    """

    def __init__(self, units: Units) -> None:
        self.units = units
        self.level = Level(units.counted_from, LEVEL_POINTS)
        self.level.set(units.counted_from, units.capacity)
        self.overtime = Level(units.counted_from, LEVEL_POINTS)  # units in use beyond it
        self.schedule: Schedule | None = None
        self.step: i64 = 0
        self.next_change = NEVER
        self.lowest = 0.0  # of the schedule
        self.highest = 0.0
        self.alarm = Alarm(units, units.facility._device)

    def follow(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.lowest, self.highest = min(schedule._values), max(schedule._values)
        self.units.most = max(self.units.most, self.highest)
        now = self.units.kernel.now
        self.step = schedule._step_at(now)
        self.next_change = schedule._time_of(self.step + 1)
        self.set(now, schedule._value_of(self.step))

    def set(self, time: float, capacity: float) -> None:
        self.units.capacity = capacity
        self.units.most = max(self.units.most, capacity)
        self.level.set(time, capacity)
        self._count_overtime(time)

    def _count_overtime(self, time: float) -> None:
        overtime = max(0.0, float(self.units.used) - self.units.capacity)
        if overtime != self.overtime.value:
            self.overtime.set(time, overtime)

    def catch_up(self) -> None:
        schedule = self.schedule
        while schedule is not None and self.next_change <= self.units.kernel.now:
            self.step += 1
            self.set(self.next_change, schedule._value_of(self.step))
            self.next_change = schedule._time_of(self.step + 1)

    def update(self) -> None:
        """Call this after a change in who holds or waits."""
        units = self.units
        self._count_overtime(units.kernel.now)
        if self.alarm.time() <= units.kernel.now:
            return  # it is about to ring
        can_start = (units.waiters.size or units.parked.size) and units.capacity < self.highest
        can_stop = units.preemptive and min(float(units.used), units.capacity) > self.lowest
        self.alarm.set(self.next_change if can_start or can_stop else NEVER)
