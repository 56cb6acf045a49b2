"""The recorder: a bounded ring of what happened, each record with its cause and its place.

It keeps raw values, and leaves text and line numbers to whoever reads it.
"""

from __future__ import annotations

from traceback import walk_stack
from typing import Any, Final, cast

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.actors import NOT_VARIABLES, Actor, variables_of
from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.frames import Place, caller
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.instruments import Observer
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.core.threads import READY, Thread
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.recording.snapshots import Keeper
from csimnb.kernel.recording.stands import Stand, Stands
from csimnb.kernel.recording.values import is_atom

_UNSET: Final = object()
_BYTES_EACH: Final = 120  # that the values of a full ring may take, on average
_LEAST_BYTES: Final = 1_000_000


@mypyc_attr(acyclic=True)
class Record:
    """It holds only snapshots, text and code, so the collector need not track a million of them."""

    def __init__(self) -> None:
        self.kind = ""
        self.name = ""
        self.value: object = None
        self.detail: object = None  # a message's arrival time, or the keys in a write's name
        self.routine = ""
        self.code: object = None  # or a Place
        self.time = 0.0
        self.event: i64 = 0
        self.task: i64 = 0  # the number of the event that started its thread or call
        self.cause: i64 = -1
        self.target: i64 = 0  # the id of an object that it changed in place
        self.offset: i32 = -1  # in the bytecode; -1 stands for the routine's first line
        self.device: i32 = -1
        self.peer: i32 = -1
        self.bytes: i32 = 0
        self.threaded = False


_LOST: Final = Record()


class Holder:
    """The variable that holds an object. Its device is -1 if several have it."""

    def __init__(self, device: i32, name: str) -> None:
        self.device = device
        self.name = name


class Recorder(Observer):
    """Records are known by serial number. It keeps the last `room`, or fewer if they are large."""

    def __init__(self, kernel: Scheduler, room: i64, is_library: Any) -> None:
        self.kernel = kernel
        self.room = room
        self.keeper = Keeper(is_library)
        self.stands = Stands()
        self.ring: list[Record] = []
        self.total: i64 = 0
        self.first: i64 = 0  # the oldest that is kept
        self.next_place: i64 = 0  # in the ring
        self.free_bytes: i64 = max(room * _BYTES_EACH, _LEAST_BYTES)
        self.task: i64 = 0
        self.previous: i64 = -1  # the running task's last record
        self.has_met: list[bool] = [False] * len(kernel.devices)
        self.holders: dict[int, Holder] = {}  # by the id of the object

    def get(self, serial: i64) -> Record:
        """The record, or a blank one if it is no longer kept."""
        return _LOST if serial < self.first else self.ring[serial % self.room]

    def latest(self, count: i64) -> list[Record]:
        """The last `count` records that are kept, oldest first."""
        first = max(self.first, self.total - count)
        return [self.get(serial) for serial in range(first, self.total)]

    def add(self, kind: str, name: str, value: object) -> Record:
        if self.total < self.room:
            record = Record()
            self.ring.append(record)
        else:
            record = self.ring[self.next_place]
            self.next_place = self.next_place + 1 if self.next_place + 1 < self.room else 0
            self.first = max(self.first, self.total - self.room + 1)
            self._empty(record)
        kernel = self.kernel
        task = kernel.task
        record.kind = kind
        record.name = name
        record.value = value
        record.time = kernel.now
        record.event = kernel.count
        record.task = self.task
        record.cause = self.previous
        record.routine = task.routine.name
        record.threaded = task.routine.threaded
        record.device = task.device
        self.previous = self.total
        self.total += 1
        return record

    def _empty(self, record: Record) -> None:
        self.free_bytes += i64(record.bytes)
        record.value = record.detail = record.code = None
        record.peer = record.offset = -1
        record.target = 0
        record.bytes = 0

    def keep(self, record: Record, value: object) -> object:
        """A snapshot for the newest record. Older records make room for it."""
        kept = self.keeper.keep(value)
        size = min(self.keeper.bytes, 1_000_000_000)
        record.bytes += i32(size)
        self.free_bytes -= size
        while self.free_bytes < 0 and self.first < self.total - 1:
            self._empty(self.get(self.first))
            self.first += 1
        return kept

    def add_here(self, kind: str, name: str, value: object) -> Record:
        """Add a record at the line that called the kernel."""
        record = self.add(kind, name, value)
        record.code = self.kernel.site
        if record.code is None:
            frame = caller()
            if frame is not None:
                record.code = frame.f_code
                record.offset = frame.f_lasti
        return record

    # Variables

    def meet(self, number: i32) -> None:
        """Record a device's first values. That waits for its first event, so building is quick."""
        if not self.has_met[i64(number)]:
            self.has_met[i64(number)] = True
            for name, value in variables_of(self.kernel.devices[i64(number)]).items():
                self._assigned(number, name, None, value, False)

    def assign(self, device: Actor, name: str, value: object) -> None:
        live: Any = device
        self.meet(device._number)
        if name in cast(frozenset[str], live.__direct__):
            old = getattr(device, name, _UNSET)
            _set_directly(device, name, value)
        else:  # a property, or the type's own __setattr__, may store something else
            old = _stored(device, name)
            live.__setter__(device, name, value)
            value = _stored(device, name)
        if value is not _UNSET and not _is_no_change(old, value):
            self._assigned(device._number, name, old, value, CONTEXT.running is self.kernel)

    def _assigned(self, device: i32, name: str, old: object, new: object, by_routine: bool) -> None:
        if not is_atom(old):
            holder = self.holders.get(id(old))
            if holder is not None and holder.device == device and holder.name == name:
                del self.holders[id(old)]
        if not is_atom(new):
            if name in NOT_VARIABLES or isinstance(new, Facility):
                return
            holder = self.holders.get(id(new))
            if holder is None or holder.device == device:
                self.holders[id(new)] = Holder(device, name)
            else:
                holder.device, holder.name = -1, name
        if by_routine:
            record = self.add_here("variable", name, None)
        else:
            previous = self.previous
            record = self.add("variable", name, None)
            record.task = record.cause = -1
            record.routine, record.threaded = "", False
            self.previous = previous
        record.device = device
        record.value = self.keep(record, new)

    # What the kernel tells

    def start(self, task: Entry, cause: i64) -> None:
        self.task = self.kernel.count
        self.meet(task.device)
        self.previous = cause
        self.add("start", "start", task.routine.name).code = task.routine.code

    def end(self) -> None:
        self.add("end", "end", self.kernel.task.routine.name)

    def block(self, thread: Thread, what: str, detail: object) -> i64:
        record = self.add("block", what, detail)
        site = self.kernel.site
        frame = None if isinstance(site, Place) else caller()
        place = site if frame is None else self.stands.place_of(frame)
        if isinstance(place, Place):
            record.code = place
            stand = self.stands.at(place, thread.routine, thread.device, what)
            if frame is not None and not stand.stack:
                stand.stack = [one.f_code for one, _ in walk_stack(frame)][::-1]
            self.stands.arrive(stand, self.kernel.now)
            thread.note = stand
        return self.previous

    def wake(self, thread: Thread) -> None:
        self.task = thread.number
        self.previous = thread.cause
        how = ""
        if thread.interrupts is not None:
            how = "interrupted"
        elif thread.queue is None:
            how = "preempted" if thread.state == READY else ""
        elif thread.reserved is None:
            how = "TIMEOUT"
        record = self.add("wake", "wake", how)
        stand = thread.note
        if isinstance(stand, Stand):
            record.code = stand.place
            self.stands.leave(stand, self.kernel.now)
            thread.note = None

    def take_queued(self, resume: i64) -> None:
        self.add_here("wake", "wake", "queued").cause = resume

    def arm(self, routine: Routine) -> i64:
        self.add_here("arm", "trigger" if routine.threaded else "call", routine.name)
        return self.previous

    def act(self, kind: str, verb: str, target: str, cause: i64) -> i64:
        record = self.add_here(kind, verb, target)
        if cause >= 0:
            record.cause = cause
        return self.previous

    def send(self, peer: i32, label: str, data: object) -> i64:
        record = self.add_here("send", label, None)
        record.peer = peer
        record.value = self.keep(record, data)
        return self.previous

    def receive(self, peer: i32, label: str, data: object, arrived: float, send: i64) -> i64:
        sent = self.get(send)
        value = data if sent is _LOST else sent.value  # so that the two pair up in a .sr file
        record = self.add_here("receive", label, value)
        record.peer = peer
        record.cause = send
        record.detail = arrived
        if sent is _LOST:
            record.value = self.keep(record, value)
        else:  # it will outlast the send, so the bytes are now its own
            record.bytes, sent.bytes = sent.bytes, 0
        return self.previous

    def log(self, name: str, value: object) -> None:
        record = self.add_here("log", name, None)
        record.value = self.keep(record, value)

    def reset_statistics(self) -> None:
        self.stands.reset(self.kernel.now)

    def close(self) -> None:
        """Unhook from the devices' classes. Compiled, the collector cannot see that cycle."""
        live: Any
        for live in self.kernel.routines.censuses:
            live.__recorder__ = None
        self.stands.close()


def _set_directly(device: object, name: str, value: object) -> None:
    object.__setattr__(device, name, value)


def _stored(device: Any, name: str) -> object:
    slot = device.__slotted__.get(name)
    if slot is None:
        return device.__added__.get(name, _UNSET)
    try:
        return slot.__get__(device)
    except AttributeError:
        return _UNSET


def _is_no_change(old: object, new: object) -> bool:
    """The same list is a change, since `self.jobs += more` assigns it."""
    if isinstance(old, float) and isinstance(new, float):
        return old == new
    return is_atom(new) and type(old) is type(new) and bool(old == new)
