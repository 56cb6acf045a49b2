"""Crashes by chance, each just after a device has told others what it may then forget."""

from __future__ import annotations

from math import floor
from typing import Any

from mypy_extensions import i64

from csimnb.kernel.core.instruments import Hook
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.outages import Outage, Timetable


class CrashesByChance(Hook):
    """After an event that sends or starts something, its device may crash for the time `down`.

    It does so at the next multiple of that time, as a given crash would, so it can be given too.
    """

    def __init__(
        self,
        timetable: Timetable,
        devices: set[int],
        chance: float,
        down: float,
        end: float,
        draw: Any,
    ) -> None:
        self.timetable = timetable
        self.devices = devices
        self.chance = chance
        self.down = down
        self.end = end
        self.draw = draw
        self.asked_after: i64 = 0
        self.latest: dict[int, float] = {}  # by device, the time of its last crash

    def between_events(self) -> None:
        kernel = self.timetable.owner
        if self.asked_after == kernel.count or not kernel.actions_in_event:
            return
        self.asked_after = kernel.count
        device = int(kernel.task.device)
        if device not in self.devices or kernel.network.faults.is_exact:
            return
        drawn: float = self.draw()
        if drawn < self.chance:
            steps = float(floor(kernel.rounder.round(kernel.now / self.down)))
            at = kernel.round_time((steps + 1.0) * self.down)
            until = kernel.round_time((steps + 2.0) * self.down)
            if kernel.now < at < until <= self.end and self.latest.get(device) != at:
                self.latest[device] = at
                self.timetable.add_drawn(Outage(-1, True, {device: 0}, at, until))


def add_crashes_by_chance(
    kernel: Kernel, devices: set[int], chance: float, down: float, end: float, draw: Any
) -> None:
    if kernel.timetable is None:
        kernel.timetable = Timetable(kernel, [])
    kernel.add_hook(CrashesByChance(kernel.timetable, devices, chance, down, end, draw))
