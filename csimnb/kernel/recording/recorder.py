"""The recorder: a bounded log of what happened, each record with its cause and its place.

It keeps raw values, and leaves text and line numbers to whoever reads it.
"""

from __future__ import annotations

from traceback import walk_stack
from typing import Any, Final, cast

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.actors import NOT_VARIABLES, Actor, variables_of
from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.frames import caller
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.instruments import Observer, Row, Visit
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.core.threads import DELAYED, READY, Thread
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.recording.entities import Life, Log, Stay
from csimnb.kernel.recording.snapshots import Keeper
from csimnb.kernel.recording.stands import Stands
from csimnb.kernel.recording.values import is_atom

_UNSET: Final = object()
_BYTES_EACH: Final = 120  # that the values of a full record may take, on average
_LEAST_BYTES: Final = 1_000_000
_CHUNK: Final = 128  # records; the collector stops tracking a tuple of them, but never a list


@mypyc_attr(acyclic=True)
class Record:
    """It holds only snapshots, text and code, so the collector need not track a million of them."""

    def __init__(
        self, kind: str, name: str, value: object, code: object, kernel: Scheduler
    ) -> None:
        running = kernel.task
        self.kind = kind
        self.name = name
        self.value = value
        self.detail: object = None  # a message's arrival time, or the keys in a write's name
        self.routine = running.routine.name
        self.code = code  # or a Place
        self.time = kernel.now
        self.event = kernel.count
        self.task: i64 = -1  # the number of the event that started its thread or call
        self.cause: i64 = -1
        self.target: i64 = 0  # the id of an object that it changed in place
        self.offset: i32 = -1  # in the bytecode; -1 stands for the routine's first line
        self.device = running.device
        self.peer: i32 = -1
        self.threaded = running.routine.threaded


_LOST: Final = Record("", "", None, None, Scheduler(None, 0))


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
        self.chunks: dict[int, tuple[tuple[Record, ...], int]] = {}  # with their values' bytes
        self.newest = [_LOST] * _CHUNK  # the chunk that is being filled
        self.total: i64 = 0
        self.dropped_chunks: i64 = 0
        self.free_bytes: i64 = max(room * _BYTES_EACH, _LEAST_BYTES)
        self.task: i64 = 0
        self.previous: i64 = -1  # the running task's last record
        self.has_met: list[bool] = [False] * len(kernel.devices)
        self.holders: dict[int, Holder] = {}  # by the id of the object
        self.standing: list[Life] = []  # in step with the kernel's threads
        self.holding: list[Visit] = []
        self.lives, self.visits, self.stays = Log(), Log(), Log()  # those that are over
        self.at_close: tuple[list[Row], list[Row]] | None = None  # the others

    @property
    def first(self) -> i64:
        """The serial number of the oldest record that is kept."""
        return max(self.total - self.room, self.dropped_chunks * _CHUNK)

    def get(self, serial: i64) -> Record:
        """The record, or a blank one if it is no longer kept."""
        if not self.first <= serial < self.total:
            return _LOST
        if serial // _CHUNK == self.total // _CHUNK:
            return self.newest[serial % _CHUNK]
        return self.chunks[serial // _CHUNK][0][serial % _CHUNK]

    def latest(self, count: i64) -> list[Record]:
        """The last `count` records that are kept, oldest first."""
        first = max(self.first, self.total - count)
        return [self.get(serial) for serial in range(first, self.total)]

    def add(self, kind: str, name: str, value: object, code: object) -> Record:
        record = Record(kind, name, value, code, self.kernel)
        record.task = self.task
        record.cause = self.previous
        self.newest[self.total & (_CHUNK - 1)] = record
        self.previous = self.total
        self.total += 1
        if not self.total & (_CHUNK - 1):
            self._end_chunk()
        return record

    def _end_chunk(self) -> None:
        size, self.keeper.bytes = self.keeper.bytes, 0
        self.chunks[self.total // _CHUNK - 1] = tuple(self.newest), size
        self.free_bytes -= size
        while len(self.chunks) > 1 and (
            self.free_bytes < 0 or (self.dropped_chunks + 1) * _CHUNK <= self.total - self.room
        ):
            self.free_bytes += self.chunks.pop(self.dropped_chunks)[1]
            self.dropped_chunks += 1

    def add_here(self, kind: str, name: str, value: object) -> Record:
        """Add a record at the line that called the kernel."""
        record = self.add(kind, name, value, self.kernel.site)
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
                if self._note_holder(number, name, None, value):
                    self._add_given(number, name, value)

    def assign(self, device: Actor, name: str, value: object) -> None:
        live: Any = device
        number = device._number
        self.meet(number)
        if name in cast(frozenset[str], live.__direct__):
            old = replace_directly(device, name, value)
        else:  # a property, or the type's own __setattr__, may store something else
            old = _stored(device, name)
            live.__setter__(device, name, value)
            value = _stored(device, name)
        if value is _UNSET or not self.is_change(number, name, old, value):
            return
        if CONTEXT.running is self.kernel:
            self.add_here("variable", name, self.keeper.keep(value)).device = number
        else:
            self._add_given(number, name, value)

    def is_change(self, device: i32, name: str, old: object, new: object) -> bool:
        """The same list is a change, since `self.jobs += more` assigns it."""
        if isinstance(new, float) and isinstance(old, float):
            return new != old
        if isinstance(new, int) and isinstance(old, int):
            return type(new) is not type(old) or new != old
        if is_atom(new) and type(old) is type(new):
            return bool(old != new)
        return self._note_holder(device, name, old, new)

    def _note_holder(self, device: i32, name: str, old: object, new: object) -> bool:
        """Return whether the value is one to record."""
        if not is_atom(old):
            holder = self.holders.get(id(old))
            if holder is not None and holder.device == device and holder.name == name:
                del self.holders[id(old)]
        if is_atom(new):
            return name not in NOT_VARIABLES
        if name in NOT_VARIABLES or isinstance(new, Facility):
            return False
        holder = self.holders.get(id(new))
        if holder is None or holder.device == device:
            self.holders[id(new)] = Holder(device, name)
        else:
            holder.device, holder.name = -1, name
        return True

    def _add_given(self, device: i32, name: str, value: object) -> None:
        """Add a value that is no routine's doing."""
        previous = self.previous
        record = self.add("variable", name, self.keeper.keep(value), None)
        record.task = record.cause = -1
        record.routine, record.threaded, record.device = "", False, device
        self.previous = previous

    # What the kernel tells

    def start(self, task: Entry, cause: i64) -> None:
        self.task = self.kernel.count
        self.meet(task.device)
        self.previous = cause
        self.add("start", "start", task.routine.name, task.routine.code)
        if isinstance(task, Thread):
            self.standing.append(Life(task, self.kernel.now))

    def end(self) -> None:
        task = self.kernel.task
        self.add("end", "end", task.routine.name, None)
        if isinstance(task, Thread):
            life = self.standing[i64(task.place)]
            last = self.standing.pop()
            if last is not life:
                self.standing[i64(task.place)] = last
            life.ended = self.kernel.now
            if task.var is not None:
                life.var = self.keeper.keep(task.var)
            self.lives.add(life, self.total - 1, self.first)

    def block(self, thread: Thread, what: str, detail: object) -> i64:
        place = self.kernel.site
        frame = caller() if place is None else None
        if frame is not None:
            place = self.stands.place_of(frame)
        thread.site = place
        self.add("block", what, detail, place)
        if detail is None:  # it is no DELAY
            self.standing[i64(thread.place)].is_queued = True
        if place is not None:
            stand = self.stands.at(place, thread.routine, thread.device, what)
            if frame is not None and not stand.stack:
                stand.stack = [one.f_code for one, _ in walk_stack(frame)][::-1]
            self.stands.arrive(stand, self.kernel.now)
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
        if thread.state != DELAYED:
            life = self.standing[i64(thread.place)]
            if life.is_queued:
                life.is_queued = False
                life.waited += self.kernel.now - thread.since
        place = thread.site
        self.add("wake", "wake", how, place)
        if place is not None:
            self.stands.leave(self.stands.at(place, thread.routine, -1, ""), self.kernel.now)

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

    def aside(self, device: i32, verb: str, resource: str, cause: i64) -> i64:
        previous = self.previous
        record = self.add("resource", verb, resource, None)
        record.task, record.cause = -1, cause
        record.routine, record.threaded, record.device = "", False, device
        self.previous = previous
        return self.total - 1

    def last_mark(self) -> i64:
        return self.previous

    def begin_visit(self, visit: Visit) -> None:
        visit.mark = len(self.holding)
        self.holding.append(visit)

    def end_visit(self, visit: Visit, had_units: bool) -> None:
        if had_units:
            last = self.holding.pop()
            if last is not visit:
                last.mark = visit.mark
                self.holding[last.mark] = last
        self.visits.add(visit, self.total - 1, self.first)

    def leave_state(self, name: str, place: i64, since: float) -> None:
        stay = Stay(self.kernel.task.device, name, place, since, self.kernel.now)
        self.stays.add(stay, self.total, self.first)

    def send(self, peer: i32, label: str, data: object) -> i64:
        self.add_here("send", label, self.keeper.keep(data)).peer = peer
        return self.previous

    def receive(self, peer: i32, label: str, data: object, arrived: float, send: i64) -> i64:
        sent = self.get(send)  # its value, so that the two pair up in a .sr file
        value = self.keeper.keep(data if sent is _LOST else sent.value)
        record = self.add_here("receive", label, value)
        record.peer = peer
        record.cause = send
        record.detail = arrived
        return self.previous

    def log(self, name: str, value: object) -> None:
        self.add_here("log", name, self.keeper.keep(value))

    def reset_statistics(self) -> None:
        self.stands.reset(self.kernel.now)

    def standing_lives(self) -> list[Row]:
        """Copies, as they are now."""
        if self.at_close is not None:
            return self.at_close[0]
        lives: list[Row] = []
        counted, now = self.keeper.bytes, self.kernel.now
        for thread in self.kernel.standing:
            own = self.standing[i64(thread.place)]
            life = Life(thread, own.started)
            life.waited = own.waited + (now - thread.since if own.is_queued else 0.0)
            life.var = self.keeper.keep(thread.var)
            lives.append(life)
        self.keeper.bytes = counted  # looking must not push records out
        return lives

    def open_visits(self) -> list[Row]:
        if self.at_close is not None:
            return self.at_close[1]
        visits: list[Row] = list(self.holding)
        for queue in self.kernel.queues.listed:
            visits.extend(queue.waiting_visits())
        return visits

    def before_close(self) -> None:
        self.at_close = self.standing_lives(), self.open_visits()
        self.standing = []

    def close(self) -> None:
        """Unhook from the devices' classes. Compiled, the collector cannot see that cycle."""
        live: Any
        for live in self.kernel.routines.censuses:
            live.__recorder__ = None
        self.stands.close()


def replace_directly(device: object, name: str, value: object) -> object:
    """Set a variable that nothing of the user's hears of, and return its old value."""
    old = getattr(device, name, _UNSET)
    object.__setattr__(device, name, value)
    return old


def _stored(device: Any, name: str) -> object:
    slot = device.__slotted__.get(name)
    if slot is None:
        return device.__added__.get(name, _UNSET)
    try:
        return slot.__get__(device)
    except AttributeError:
        return _UNSET
