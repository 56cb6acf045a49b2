"""Noticing changes of shared variables, for the recorder.

An assignment is seen as it happens. A change in place is found by comparing digests, and is put
down to the last line that read the variable. Comparing a large value after every event would make a
run quadratic, so a large value is compared in full only as often as its events pay for.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from mypy_extensions import i32, i64

from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.frames import caller
from csimnb.kernel.core.routines import NOT_VARIABLES, Actor
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.recording.values import Digest, can_change_in_place, is_atom, length_of

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Kernel

EXACT_SIZE: Final = 250  # a value of up to so many parts is compared every time
_UNSET: Final = object()
_set_attribute: Final[Any] = object.__setattr__


class Tracker:
    """One variable whose value can change in place."""

    def __init__(self, device: i32, name: str, value: object) -> None:
        self.device = device
        self.name = name
        self.value = value
        self.length = length_of(value)
        self.size = self.length
        self.hash: i64 = -1  # unknown
        self.credit: i64 = 0
        self.code: object = None  # where it was last read, in this event
        self.offset: i32 = -1
        if self.size <= EXACT_SIZE:
            self.has_changed()

    def has_changed(self) -> bool:
        length = length_of(self.value)
        resized = length != self.length
        self.size += length - self.length
        self.length = length
        self.credit += 8 if self.code is None else 100
        if self.size > EXACT_SIZE and resized:
            self.hash, self.credit = -1, 0
            return True
        if self.size > EXACT_SIZE and self.credit < self.size:
            return False
        digest, before = Digest(self.value), self.hash
        self.hash, self.size, self.credit = digest.hash, digest.size, 0
        return resized or (before >= 0 and before != self.hash)


_NONE_TRACKED: Final[dict[str, Tracker]] = {}  # shared by most devices, and never filled


class Variables:
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.trackers: list[dict[str, Tracker] | None] = [None] * len(kernel.devices)
        self.own: dict[str, Tracker] = {}  # the running device's
        self.borrowed: list[Tracker] = []  # other devices' that the running routine has read

    def enter(self, device: i32) -> None:
        self.own = self._trackers_of(device)
        if self.own:
            for tracker in self.own.values():
                tracker.code = None

    def _trackers_of(self, number: i32) -> dict[str, Tracker]:
        trackers = self.trackers[i64(number)]
        return self._meet(number) if trackers is None else trackers

    def _meet(self, number: i32) -> dict[str, Tracker]:
        """Record a device's first values. That waits for its first event, so building is quick."""
        self.trackers[number] = _NONE_TRACKED
        device = self.kernel.devices[number]
        for name, value in list(device.__dict__.items()):
            if name not in NOT_VARIABLES:
                self._track(device, name, value)
                self._record(number, name, value, None, -1)
        return self._trackers_of(number)

    def _track(self, device: Actor, name: str, value: object) -> None:
        number = device._number
        trackers = self._trackers_of(number)
        if can_change_in_place(value):
            if trackers is _NONE_TRACKED:
                trackers = self.trackers[number] = {}
                if number == self.kernel.task.device:
                    self.own = trackers
            trackers[name] = Tracker(number, name, value)
            live: Any = type(device)
            if live.__readable__ and name not in live.__dict__:
                setattr(live, name, _reader(self, name))
        elif trackers:
            trackers.pop(name, None)

    def _record(self, device: i32, name: str, value: object, code: object, offset: i32) -> None:
        recorder = self.kernel.recorder
        if recorder is not None and not isinstance(value, Facility) and not self.kernel.closed:
            recorder.add_variable(device, name, value, code, offset)

    def is_too_large(self, device: int, name: str) -> bool:
        """Whether a change of this variable in place could have been missed."""
        tracker = (self.trackers[device] or _NONE_TRACKED).get(name)
        return tracker is not None and tracker.size > EXACT_SIZE

    def detach(self) -> None:
        """Unhook from the devices' classes. Compiled, the collector cannot see that cycle."""
        live: Any
        for live in self.kernel.registry.censuses:
            for name, hook in dict(live.__dict__).items():
                if name == "__setattr__" or isinstance(hook, property):
                    delattr(live, name)

    def assign(self, device: Actor, name: str, value: object, setter: Any) -> None:
        """What `self.name = value` does while recording."""
        number = device._number
        self._trackers_of(number)
        if self.own and CONTEXT.running is self.kernel:
            self.find_changes()
        fields: dict[str, object] = device.__dict__
        before = fields.get(name, _UNSET)
        if before is not _UNSET and setter is _set_attribute:
            fields[name] = value
        else:  # it may be a property, or the type may have a __setattr__ of its own
            setter(device, name, value)
            value = before if name in NOT_VARIABLES else fields.get(name, before)
        if before is value or (is_atom(value) and type(value) is type(before) and value == before):
            return
        self._track(device, name, value)
        frame = caller()
        if frame is None:
            self._record(number, name, value, self.kernel.task.routine.code, -1)
        else:
            self._record(number, name, value, frame.f_code, frame.f_lasti)

    def read(self, device: Actor, name: str) -> None:
        if CONTEXT.running is not self.kernel:
            return
        trackers = self._trackers_of(device._number)
        tracker = trackers.get(name)
        frame = caller()
        if tracker is None or frame is None:
            return
        if trackers is not self.own and tracker not in self.borrowed:
            self.borrowed.append(tracker)
        elif tracker.code is not None and (
            tracker.size <= 32 or tracker.length != length_of(tracker.value)
        ):
            self._check(tracker)
        tracker.code = frame.f_code
        tracker.offset = frame.f_lasti

    def find_changes(self) -> None:
        if self.own:
            for tracker in self.own.values():
                self._check(tracker)
        while self.borrowed:
            self._check(self.borrowed.pop())

    def _check(self, tracker: Tracker) -> None:
        if tracker.has_changed():
            code, offset = tracker.code, tracker.offset
            if code is None:  # it was changed through another name
                code, offset = self.kernel.task.routine.code, -1
            self._record(tracker.device, tracker.name, tracker.value, code, offset)


def assigner(variables: Variables, setter: object) -> Any:
    """A `__setattr__` for the devices of a recorded simulation."""

    def assign(device: Actor, name: str, value: object) -> None:
        variables.assign(device, name, value, setter)

    return assign


def _reader(variables: Variables, name: str) -> property:
    """Stands in the class for a tracked variable, to see which line reads it."""

    def get(device: Any) -> object:
        value = device.__dict__.get(name, _UNSET)
        if value is _UNSET:
            raise AttributeError(f"{device.name} has no variable {name!r}")
        variables.read(device, name)
        return value

    def put(device: Any, value: object) -> None:
        device.__dict__[name] = value

    def delete(device: Any) -> None:
        del device.__dict__[name]

    return property(get, put, delete)
