"""The recorder: a bounded log of what happened, each record with its cause and its place.

It keeps raw values, and leaves text and line numbers to whoever reads it.
"""

from __future__ import annotations

from traceback import walk_stack
from typing import Any, Final, cast

from mypy_extensions import i32, i64

from csimnb.kernel.core.actors import NOT_VARIABLES, Actor, variables_of
from csimnb.kernel.core.context import CONTEXT
from csimnb.kernel.core.frames import Place, caller
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.instruments import Observer, Row, Visit
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.core.threads import DELAYED, DONE, READY, Thread
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.recording.entities import Life, Log, Stay
from csimnb.kernel.recording.holders import Holders
from csimnb.kernel.recording.snapshots import IdleKeeper, Keeper
from csimnb.kernel.recording.stands import Stands
from csimnb.kernel.recording.storage import BLANK, Heading, Record, Records, heading
from csimnb.kernel.recording.values import is_atom

_UNSET: Final = object()


class Recorder(Observer):
    def __init__(self, kernel: Scheduler, room: i64, is_library: Any) -> None:
        self.kernel = kernel
        self.room = room
        self.keeper = self.own_keeper = Keeper(is_library)
        self.idle_keeper: Keeper | None = None  # in its place while records are only counted
        self.stands = Stands()
        self.records = Records(room)
        self.noted_places: list[Place] = []  # each has a heading, which refers back to it
        self.task: i64 = 0
        self.previous: i64 = -1  # the running task's last record
        self.has_met: list[bool] = [False] * len(kernel.devices)
        self.holders = Holders()
        self.standing: list[Life] = []  # in step with the kernel's threads
        self.holding: list[Visit] = []
        self.lives, self.visits, self.stays = Log(), Log(), Log()  # those that are over
        self.at_close: tuple[list[Row], list[Row]] | None = None  # the others

    @property
    def total(self) -> i64:
        """How many records have been made, and so the serial number of the next."""
        return self.records.total

    @property
    def first(self) -> i64:
        """The serial number of the oldest record that is kept."""
        return self.records.first

    def get(self, serial: i64) -> Record:
        """The record, or a blank one if it is no longer kept."""
        return self.records.get(serial)

    def latest(self, count: i64) -> list[Record]:
        """The last `count` records that are kept, oldest first."""
        first = max(self.first, self.total - count)
        return [self.get(serial) for serial in range(first, self.total)]

    # Adding

    def heading_at(self, kind: str, name: str, code: object) -> Heading:
        routine = self.kernel.task.routine
        return heading(kind, name, code, -1, routine.name, routine.threaded)

    def heading_here(self, kind: str, name: str) -> Heading:
        """That of a record at the line that called the kernel."""
        if self.records.is_known:
            return BLANK
        site, task = self.kernel.site, self.kernel.task
        has_ended = isinstance(task, Thread) and task.state == DONE
        frame = caller() if site is None and not has_ended else None
        if frame is None:
            return self.heading_at(kind, name, site)
        routine = task.routine
        return heading(kind, name, frame.f_code, frame.f_lasti, routine.name, routine.threaded)

    def add(self, shared: Heading, value: object) -> i64:
        """Add what the running routine does next, and return its serial number."""
        return self.add_in_full(shared, value, None, self.previous, self.kernel.task.device, -1)

    def add_in_full(
        self, shared: Heading, value: object, detail: object, cause: i64, device: i32, other: i64
    ) -> i64:
        """`other` is a variable's target, or any other record's peer."""
        self.previous = self._store(shared, value, detail, self.task, cause, device, other)
        return self.previous

    def add_aside(
        self, kind: str, name: str, value: object, cause: i64, device: i32, other: i64
    ) -> i64:
        """Add something that is no routine's doing."""
        shared = heading(kind, name, None, -1, "", False)
        return self._store(shared, value, None, -1, cause, device, other)

    def _store(
        self,
        shared: Heading,
        value: object,
        detail: object,
        task: i64,
        cause: i64,
        device: i32,
        other: i64,
    ) -> i64:
        now, event = self.kernel.now, self.kernel.count
        if self.records.add(shared, value, detail, now, event, task, cause, device, other):
            self.records.end_chunk(self.own_keeper.bytes, event)
            self._begin_chunk()
        return self.records.total - 1

    def _begin_chunk(self) -> None:
        self.own_keeper.bytes = 0
        idle = self.idle_keeper
        self.keeper = idle if idle is not None and self.records.only_counts else self.own_keeper

    def take_over(self, other: Recorder, event: i64, compares: bool) -> None:
        """For a replay that has yet to start. See `Records.take_over`."""
        self.records.take_over(other.records, event, compares)
        self.idle_keeper = IdleKeeper(self.keeper.is_library)
        self._begin_chunk()

    def has_repeated(self) -> bool:
        return self.records.has_repeated()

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
            self.add_assignment(self.heading_here("variable", name), value, number)
        else:
            self._add_given(number, name, value)

    def add_assignment(self, shared: Heading, value: object, device: i32) -> None:
        self.add_in_full(shared, self.keeper.keep(value), None, self.previous, device, 0)

    def is_change(self, device: i32, name: str, old: object, new: object) -> bool:
        """The same list is a change, since `self.jobs += more` assigns it."""
        if isinstance(new, int) and isinstance(old, int):
            return type(new) is not type(old) or new != old
        if isinstance(new, float) and isinstance(old, float):
            return new != old
        if is_atom(new) and type(old) is type(new):
            return bool(old != new)
        return self._note_holder(device, name, old, new)

    def _note_holder(self, device: i32, name: str, old: object, new: object) -> bool:
        """Return whether the value is one to record."""
        if not is_atom(old):
            self.holders.remove(old, device, name)
        if is_atom(new):
            return name not in NOT_VARIABLES
        if name in NOT_VARIABLES or isinstance(new, Facility):
            return False
        self.holders.add(new, device, name)
        return True

    def _add_given(self, device: i32, name: str, value: object) -> None:
        self.add_aside("variable", name, self.keeper.keep(value), -1, device, 0)

    # What the kernel tells

    def start(self, task: Entry, cause: i64) -> None:
        self.task = self.kernel.count
        self.meet(task.device)
        self.previous = cause
        self.add(self.heading_at("start", "start", task.routine.code), task.routine.name)
        if isinstance(task, Thread):
            self.standing.append(Life(task, self.kernel.now))

    def end(self) -> None:
        task = self.kernel.task
        self.add(self.heading_at("end", "end", None), task.routine.name)
        if isinstance(task, Thread):
            life = self.standing[i64(task.place)]
            last = self.standing.pop()
            if last is not life:
                self.standing[i64(task.place)] = last
            life.ended = self.kernel.now
            if task.var is not None:
                life.var = self.own_keeper.keep(task.var)
            self.lives.add(life, self.total - 1, self.first)

    def block(self, thread: Thread, what: str, detail: object) -> i64:
        place = self.kernel.site
        frame = caller() if place is None else None
        if frame is not None:
            place = self.stands.place_of(frame)
        thread.site = place
        if detail is None:  # it is no DELAY
            self.standing[i64(thread.place)].is_queued = True
        if place is None:
            return self.add(self.heading_at("block", what, None), detail)
        stand = self.stands.at(place, thread.routine, thread.device, what)
        if frame is not None and not stand.stack:
            stand.stack = [one.f_code for one, _ in walk_stack(frame)][::-1]
        self.stands.arrive(stand, self.kernel.now)
        if not stand.block.fits(what, thread.routine):
            stand.block = self.heading_at("block", what, place)
        return self.add(stand.block, detail)

    def wake(self, thread: Thread) -> None:
        self.task = thread.number
        self.previous = thread.cause
        how = ""
        if thread.extras.interrupts is not None:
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
        if place is None:
            self.add(self.heading_at("wake", "wake", None), how)
            return
        stand = self.stands.at(place, thread.routine, -1, "")
        self.stands.leave(stand, self.kernel.now)
        if not stand.wake.fits("wake", thread.routine):
            stand.wake = self.heading_at("wake", "wake", place)
        self.add(stand.wake, how)

    def take_queued(self, resume: i64) -> None:
        shared = self.heading_here("wake", "wake")
        self.add_in_full(shared, "queued", None, resume, self.kernel.task.device, -1)

    def arm(self, routine: Routine) -> i64:
        shared = self.heading_here("arm", "trigger" if routine.threaded else "call")
        return self.add(shared, routine.name)

    def act(self, kind: str, verb: str, target: str, cause: i64) -> i64:
        shared, device = self.heading_here(kind, verb), self.kernel.task.device
        return self.add_in_full(
            shared, target, None, self.previous if cause < 0 else cause, device, -1
        )

    def aside(self, device: i32, verb: str, resource: str, cause: i64) -> i64:
        return self.add_aside("resource", verb, resource, cause, device, -1)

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
        shared, value = self.heading_here("send", label), self.keeper.keep(data)
        return self.add_in_full(
            shared, value, None, self.previous, self.kernel.task.device, i64(peer)
        )

    def receive(self, peer: i32, label: str, data: object, arrived: float, send: i64) -> i64:
        # It has the value of the send, so that the two pair up in a .sr file.
        is_kept = not self.records.only_counts and send >= self.first
        value = self.keeper.keep(self.records.value_of(send) if is_kept else data)
        shared = self.heading_here("receive", label)
        return self.add_in_full(shared, value, arrived, send, self.kernel.task.device, i64(peer))

    def log(self, name: str, value: object) -> None:
        self.add(self.heading_here("log", name), self.keeper.keep(value))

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

    def forget(self) -> None:
        """Free all that is over."""
        self.records = Records(0)
        self.lives, self.visits, self.stays = Log(), Log(), Log()

    def before_close(self) -> None:
        self.at_close = self.standing_lives(), self.open_visits()
        self.standing = []

    def close(self) -> None:
        """Unhook from the devices' classes and code. Compiled, the collector misses such cycles."""
        live: Any
        for live in self.kernel.routines.censuses:
            live.__recorder__ = None
        for place in self.noted_places:
            place.note = None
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
