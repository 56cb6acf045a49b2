"""Crashes and partitions: the calls that routines make, and those that are set for given times."""

from __future__ import annotations

from math import nextafter
from typing import Any

from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.errors import ModelError
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.waits import LAST_IN_INSTANT, WaitQueue
from csimnb.kernel.primitives.crashes import NOBODY, Crash, restart
from csimnb.kernel.primitives.kernel import Kernel, running


def CRASH(name: object) -> None:
    """End a device's threads, triggers and calls, free its units, and lose its messages.

    `name` is a device's or a group's, or a list of names. It stays down until `RESTART`. A routine
    that crashes its own device ends here.
    """
    _crash_from_routine("CRASH", name)


def RESTART(name: object) -> None:
    """Run a device's `start_up` again, on first values but for those named in its `__durable__`.

    `name` is as for `CRASH`. A device that is up crashes first.
    """
    _crash_from_routine("RESTART", name)


def _crash_from_routine(word: str, name: object) -> None:
    kernel = _acting(word)
    devices, faults = _numbers(kernel, name), kernel.network.faults
    cause = _record(kernel, word, _listed(kernel, devices))
    up = [device for device in devices if device not in faults.down]
    is_own = kernel.task.device in up
    crash = Crash(kernel, up, cause, is_own) if up else None
    if crash is not None:
        crash.carry_out()

    def finish() -> None:
        if crash is not None:
            crash.unwind()
        for device in devices if word == "RESTART" else []:
            if kernel.timetable is not None:
                kernel.timetable.restarts.pop(device, None)
            restart(kernel, device, cause)

    if is_own:
        kernel.leave_routine(finish)
    else:
        finish()


def PARTITION(*groups: object) -> None:
    """Lose every message between the groups, until `HEAL`. Each is a name, or a list of names.

    A device that is in no group still reaches everyone.
    """
    kernel = _acting("PARTITION")
    numbers = [_numbers(kernel, group) for group in groups]
    try:
        sides = sides_of(numbers, kernel.devices[0].__roster__)
    except ModelError as error:
        raise misuse(str(error)) from None
    _partition(kernel, sides, _record(kernel, "PARTITION", _describe(kernel, sides)))


def HEAL() -> None:
    """End every partition, so that messages get through again."""
    kernel = _acting("HEAL")
    cause = _record(kernel, "HEAL", "")
    for sides in list(kernel.network.faults.partitions):
        _heal(kernel, sides, cause)


def _acting(word: str) -> Kernel:
    kernel = running(word)
    if kernel.is_asking:
        raise misuse(f"a filter, a key or a condition cannot call {word}. Have it only look.")
    kernel.count_action()
    return kernel


def _record(kernel: Kernel, word: str, value: str) -> i64:
    return i64(-1) if kernel.observer is None else kernel.observer.act("fault", word, value, -1)


def _numbers(kernel: Kernel, given: Any) -> list[int]:
    numbers: dict[int, None] = {}
    is_one = isinstance(given, str) or not hasattr(given, "__iter__")
    for one in [given] if is_one else list(given):
        try:
            name = one.name if isinstance(one, Actor) else one  # type: ignore[attr-defined]
            numbers.update(dict.fromkeys(kernel.devices[0].__roster__.numbers(name)))
        except ModelError as error:
            raise misuse(str(error)) from None
    return list(numbers)


def sides_of(groups: list[list[int]], roster: Any) -> dict[int, int]:
    """Each device's group in a partition, or a ModelError."""
    if len(groups) < 2:
        raise ModelError('a partition needs two or more groups, such as ["a", "b"] and ["c"].')
    sides: dict[int, int] = {}
    for side, group in enumerate(groups):
        for device in group:
            if sides.setdefault(device, side) != side:
                raise ModelError(
                    f"{roster.name(device)} is in two groups of the partition. Leave it out of "
                    "both if it is to reach both."
                )
    return sides


def _listed(kernel: Kernel, devices: list[int]) -> str:
    names = [kernel.devices[device].name for device in devices[:5]]
    return ", ".join(names) + (", …" if len(devices) > 5 else "")


def _describe(kernel: Kernel, sides: dict[int, int]) -> str:
    groups: dict[int, list[int]] = {}
    for device, side in sides.items():
        groups.setdefault(side, []).append(device)
    return " | ".join([_listed(kernel, group) for group in groups.values()])


def _partition(kernel: Kernel, sides: dict[int, int], cause: i64) -> None:
    network = kernel.network
    network.faults.partitions.append(sides)
    for device, side in sides.items():
        for channel in network.ports_of(kernel, i32(device)).channels():
            assert channel.far_end is not None
            if sides.get(channel.far_end.ports.device, side) != side:
                network.faults.mishaps_of(channel)
    _note_on_each(kernel, sides, "partition", cause)


def _heal(kernel: Kernel, sides: dict[int, int], cause: i64) -> None:
    faults = kernel.network.faults
    standing = [one for one in faults.partitions if one is not sides]
    if len(standing) < len(faults.partitions):
        faults.partitions = standing
        _note_on_each(kernel, sides, "heal", cause)


def _note_on_each(kernel: Kernel, sides: dict[int, int], name: str, cause: i64) -> None:
    if kernel.observer is not None:
        values: dict[int, str] = {}
        for device, side in sides.items():
            if side not in values:
                others = [other for other in sides if sides[other] != side]
                values[side] = "from " + _listed(kernel, others)
            kernel.network.faults.note(i32(device), name, values[side], cause)


class Outage:
    """A given crash, of the devices in `sides`, or partition. `place` is among the given faults.

    One that is drawn during the run has the place -1.
    """

    def __init__(
        self, place: int, is_crash: bool, sides: dict[int, int], at: float, until: float
    ) -> None:
        self.place = place
        self.is_crash = is_crash
        self.sides = sides
        self.at = at
        self.until = until


def _turn(step: tuple[float, bool, Outage]) -> tuple[float, bool, float, int]:
    """Those that end together do so in the order they began, which is that of `sim.faults`."""
    time, begins, outage = step
    return time, begins, outage.at, outage.place


class Timetable(WaitQueue):
    """The given outages. All that begin or end at one time are one event, first in its instant.

    That event runs only if another is to come, or a restart is owed. So it stretches no run.
    """

    def __init__(self, kernel: Kernel, outages: list[Outage]) -> None:
        super().__init__(kernel)
        self.owner = kernel
        self.steps = [(one.at, True, one) for one in outages]  # True where one begins
        self.steps += [(one.until, False, one) for one in outages if one.until != NEVER]
        self.steps.sort(key=_turn, reverse=True)
        self.restarts: dict[int, float] = {}  # of the devices that it has crashed
        self.begun: list[Outage] = []
        self.has_grown = False
        self.alarm = Entry(0, NO_ROUTINE, None)
        self._set_alarm()

    def add_drawn(self, outage: Outage) -> None:
        """Called between events. The run stops, so that `run` can look ahead again."""
        if self.steps:
            self.kernel.agenda.remove(self.alarm)
        self.steps[:0] = [(outage.at, True, outage), (outage.until, False, outage)]
        self.steps.sort(key=_turn, reverse=True)
        self._set_alarm()
        self.has_grown = True
        self.owner.stop_soon()

    def _set_alarm(self) -> None:
        """It takes no number from the order of events, which would differ if none began."""
        entry = self.alarm
        entry.var = Item(self, None, 0, -1) if self.steps else None
        if self.steps:
            time, _, outage = self.steps[-1]
            entry.time, entry.order = max(time, self.kernel.now), -2 * LAST_IN_INSTANT
            entry.device = next(iter(outage.sides), 0)
            self.kernel.agenda.push(entry)

    def is_idle(self) -> bool:
        """Whether the run has nothing left but outages that have yet to begin."""
        agenda, entry = self.kernel.agenda, self.alarm
        if agenda.first() is not entry or min(self.restarts.values(), default=NEVER) != NEVER:
            return False
        agenda.remove(entry)
        is_alone = agenda.first().time == NEVER
        agenda.push(entry)
        return is_alone

    def run(self, until: float, last_event: i64) -> str:
        while True:
            self.has_grown = False
            reason = self._run(until, last_event)
            if not self.has_grown or reason != "step" or self.kernel.count >= last_event:
                return reason

    def _run(self, until: float, last_event: i64) -> str:
        kernel, entry = self.owner, self.alarm
        while self.steps:
            reason = kernel.run_agenda(min(until, nextafter(entry.time, -NEVER)), last_event)
            if reason != "until":
                return reason
            if self.is_idle():
                return "finished"
            if entry.time > until:
                return reason
            if entry.time < kernel.now:  # an edit has revived a run whose clock had moved on
                kernel.agenda.remove(entry)
                self._set_alarm()
            reason = kernel.run_agenda(until, kernel.count + 1)
            if reason != "step" or kernel.count >= last_event:
                return reason
        return kernel.run_agenda(until, last_event)

    def land(self, item: Item) -> None:
        kernel = self.owner
        try:
            while self.steps and self.steps[-1][0] <= kernel.now:
                _, begins, outage = self.steps.pop()
                if begins:
                    self._begin(outage)
                else:
                    self._end(outage)
        except Exception as error:  # from the user's code that copies or sets a first value
            kernel.fail(error)
        self._set_alarm()

    def _begin(self, outage: Outage) -> None:
        kernel = self.owner
        self.begun.append(outage)
        if not outage.is_crash:
            _partition(kernel, outage.sides, -1)
            return
        up = [device for device in outage.sides if device not in kernel.network.faults.down]
        for device in outage.sides:
            if device in self.restarts:  # it stays down for both
                self.restarts[device] = max(self.restarts[device], outage.until)
        self.restarts.update(dict.fromkeys(up, outage.until))
        crash = Crash(kernel, up, -1, False)
        crash.carry_out()
        crash.unwind()

    def _end(self, outage: Outage) -> None:
        if not outage.is_crash:
            _heal(self.owner, outage.sides, -1)
            return
        for device in outage.sides:
            if self.restarts.get(device) == outage.until:
                del self.restarts[device]
                self.kernel.task = Entry(i32(device), NOBODY, None)
                restart(self.owner, device, -1)


def set_outages(kernel: Kernel, outages: list[tuple[int, bool, Any, Any, Any]]) -> None:
    """Each is a place, whether it is a crash, its devices' sides, and its two times."""
    kernel.timetable = Timetable(
        kernel,
        [
            Outage(place, is_crash, sides, kernel.round_time(at), kernel.round_time(until))
            for place, is_crash, sides, at, until in outages
        ],
    )
