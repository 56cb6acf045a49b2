"""Resources: units that routines acquire and release, with priorities and preemption."""

from __future__ import annotations

from typing import Any, Final, cast

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import CONTEXT, misuse, number
from csimnb.kernel.core.heap import VACANT, Entry
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.core.threads import QUEUED, Claim, Thread, Wait
from csimnb.kernel.core.waits import interrupt
from csimnb.kernel.primitives.facilities import LEVEL_POINTS, Facility, ServiceQueue
from csimnb.kernel.primitives.kernel import Kernel

_TAKEN_AWAY: Final = -2  # the place of a unit that was preempted


class Resource(Facility):
    """`capacity` units, such as servers, for which routines queue.

        with self.teller:
            DELAY(service)

    If it is `preemptive`, a request takes the unit of a thread with a higher priority value, and
    that thread gets `Interrupted`.
    """

    def __init__(self, capacity: Any = 1, preemptive: Any = False, name: str | None = None) -> None:
        super().__init__(name)
        self._capacity = whole_capacity(capacity)
        self._preemptive = bool(preemptive)
        self._units: Units | None = None
        if self._kernel is not None:
            self._units = Units(self._kernel, self)
            self._register(self._kernel)

    @property
    def capacity(self) -> Any:
        """How many units there are."""
        return self._capacity if self._capacity == NEVER else int(self._capacity)

    @property
    def in_use(self) -> int:
        """How many units are held."""
        return 0 if self._units is None else len(self._units.holds)

    @property
    def waiting(self) -> int:
        """How many threads, triggers and calls queue for a unit."""
        return 0 if self._units is None else self._units.waiters.size

    @property
    def holders(self) -> list[str]:
        """Who holds each unit, as "device.routine", longest first."""
        if self._units is None:
            return []
        return [hold.title() for hold in sorted(self._units.holds, key=lambda hold: hold.order)]

    def acquire(self, priority: object = 0, timeout: object = None) -> Any:
        """Wait for a unit; lower priority values go first. Return False if the time-out comes."""
        return self._queue("acquire").obtain(None, True, number(priority, "the priority"), timeout)

    def release(self) -> None:
        """Give up a unit: the running thread's, or else one left by a call or an ended thread."""
        self._queue("release").release()

    def using(self, priority: object = 0) -> Use:
        """`with resource.using(priority=1):` is `with resource:` at that priority."""
        return Use(self, priority, False)

    def __enter__(self) -> Resource:
        self._acquire_for(None, 0.0)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if CONTEXT.running is not None:  # otherwise the simulation is closing
            self.release()

    def _acquire_for(self, result: object, priority: float) -> object:
        return self._queue("acquire").obtain(None, result, priority, None)

    def _queue(self, word: str) -> Units:
        self._owner(word)
        assert self._units is not None
        return self._units

    def _arguments(self) -> tuple[object, ...]:
        return self.capacity, self._preemptive, self._given_name

    def _reset_statistics(self) -> None:
        if self._units is not None:
            self._units.reset_statistics()

    def __repr__(self) -> str:
        return f"Resource(capacity={self.capacity}, in_use={self.in_use}, waiting={self.waiting})"


def whole_capacity(capacity: object) -> float:
    size = number(capacity, "the capacity")
    if size < 1.0 or (size != NEVER and size != int(size)):
        raise misuse(f"the capacity must be a whole number, 1 or more, not {capacity}.")
    return size


@mypyc_attr(free_list_len=1)
class Use:
    """A `with` on a resource. Rewritten code waits first, and then enters one that `has_unit`."""

    def __init__(self, resource: Resource, priority: object, has_unit: bool) -> None:
        self.resource = resource
        self.priority = priority
        self.has_unit = has_unit

    def acquire_for(self, result: object) -> object:
        return self.resource._acquire_for(result, number(self.priority, "the priority"))

    def __enter__(self) -> Resource:
        if not self.has_unit:
            self.acquire_for(None)
        return self.resource

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.resource.__exit__(kind, error, traceback)


@mypyc_attr(free_list_len=1)
class Hold(Claim):
    """One unit in use. With no thread, it is its device's, and any routine there can release it."""

    def __init__(self, units: Units, place: i64) -> None:
        self.units = units
        self.place = place  # in units.holds; negative once the unit has gone
        self.priority = 0.0
        self.order: i64 = 0
        self.holder = VACANT
        self.thread: Thread | None = None
        self.is_handed_on = False

    def title(self) -> str:
        ended = " (ended)" if self in self.units.registry.abandoned else ""
        return self.units.kernel.title(self.holder) + ended

    def note_armed(self) -> None:
        self.is_handed_on = True

    def outlive(self) -> None:
        """The unit stays with the device: that is how a trigger hands it on to the next routine.

        If the thread set none up after acquiring, it is a mistake, and is noted.
        """
        if self.place >= 0:
            self.units.leave_with_device(self)
            if not self.is_handed_on:
                self.units.registry.abandoned[self] = None

    def is_weaker_than(self, other: Hold) -> bool:
        if self.priority == other.priority:
            return self.order > other.order
        return self.priority > other.priority

    def give_to(self, thread: Thread) -> None:
        self.holder = self.thread = thread
        if thread.claims is None:
            thread.claims = []
        thread.claims.append(self)


class Units(ServiceQueue):
    def __init__(self, kernel: Kernel, resource: Resource) -> None:
        super().__init__(kernel, resource, "acquire")
        self.resource = resource
        self.registry = kernel.registry
        self.holds: list[Hold] = []
        self.threadless: dict[int, list[Hold]] = {}  # by device
        self.in_use = Level(kernel.now, LEVEL_POINTS)
        self.preempted: i64 = 0

    def set_aside(self, request: object) -> Item | None:
        if float(len(self.holds)) >= self.resource._capacity:
            return None
        hold = Hold(self, len(self.holds))
        self.holds.append(hold)
        self.in_use.shift(self.kernel.now, 1.0)
        return Item(self, hold, 0, -1)

    def assign(self, item: Item, wait: Entry, priority: float) -> None:
        hold = _hold_in(item)
        hold.priority = priority
        hold.order = self.kernel.next_order()
        hold.holder = wait
        if isinstance(wait, Thread):
            hold.give_to(wait)

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        item = super().reserve(wait, request, priority)
        if item is None and self.resource._preemptive and priority < self.waiters.first().time:
            victim = self._weakest(wait, priority)
            if victim is not None:
                return self._preempt(victim, wait, priority)
        return item

    def _weakest(self, newcomer: Entry, priority: float) -> Hold | None:
        """The hold with the highest priority value above this one; of equals, the latest."""
        weakest: Hold | None = None
        for hold in self.holds:
            if hold.priority <= priority or hold.thread is None:
                continue
            if hold.thread is newcomer or hold.thread is self.kernel.task:
                continue
            if weakest is None or hold.is_weaker_than(weakest):
                weakest = hold
        return weakest

    def _preempt(self, victim: Hold, wait: Entry, priority: float) -> Item:
        thread = victim.thread
        assert thread is not None
        self._free(victim)
        item = self.set_aside(None)
        assert item is not None
        self.assign(item, wait, priority)
        item.since = self.kernel.now
        self.preempted += 1
        if self._own_hold(thread, True) is None:  # so that its `release` is no mistake
            victim.place = _TAKEN_AWAY
            victim.give_to(thread)
        interrupt(self.kernel, thread, self.resource)
        return item

    def timed_out(self) -> object:
        return False

    def take(self, item: Item, payload: object) -> object:
        self.count_served(item)
        hold, task = _hold_in(item), self.kernel.task
        if not isinstance(task, Thread):
            self.leave_with_device(hold)
        elif hold.thread is None:  # it was reserved for the trigger that started this thread
            hold.give_to(task)
        self.record("acquire", -1)
        return payload

    def leave_with_device(self, hold: Hold) -> None:
        hold.thread = None
        self.threadless.setdefault(hold.holder.device, []).append(hold)

    def release(self) -> None:
        task = self.kernel.task
        hold = self._own_hold(task, False) if isinstance(task, Thread) else None
        if hold is None:
            if isinstance(task, Thread) and self._own_hold(task, True) is not None:
                return
            hold = self._threadless_hold(task.device)
        self._free(hold)
        self.serve(self.record("release", -1))

    def _own_hold(self, thread: Thread, taken_away: bool) -> Hold | None:
        if thread.claims is not None:
            for claim in reversed(thread.claims):
                hold = cast(Hold, claim)
                if hold.units is self and (hold.place == _TAKEN_AWAY) == taken_away:
                    return hold
        return None

    def _threadless_hold(self, device: i32) -> Hold:
        if not self.threadless:
            raise misuse(
                f"it releases {self.resource.name}, but holds no unit of it. Release once for each "
                "acquire that returned True; `with resource:` does both."
            )
        key = int(device) if device in self.threadless else next(iter(self.threadless))
        hold = self.threadless[key].pop(0)
        if not self.threadless[key]:
            del self.threadless[key]
        self.registry.abandoned.pop(hold, None)
        return hold

    def _free(self, hold: Hold) -> None:
        last = self.holds.pop()
        if last is not hold:
            self.holds[hold.place] = last
            last.place = hold.place
        hold.place = -1
        thread = hold.thread
        if thread is not None and thread.claims is not None:
            if thread.claims[-1] is hold:
                thread.claims.pop()
            else:
                thread.claims.remove(hold)
        self.in_use.shift(self.kernel.now, -1.0)

    def give_back(self, item: Item) -> None:
        hold = _hold_in(item)
        if hold.place >= 0:
            self._free(hold)
            self.serve(-1)

    def joined(self, wait: Wait) -> None:
        super().joined(wait)
        if isinstance(wait, Thread) and wait.claims:
            stuck = deadlock_cycle(wait)
            if stuck:
                self.registry.deadlocks.append(stuck)
                self.kernel.stop("deadlock")

    def reset_statistics(self) -> None:
        super().reset_statistics()
        self.in_use.reset(self.kernel.now)
        self.preempted = 0


def _hold_in(item: Item) -> Hold:
    hold = item.value
    assert isinstance(hold, Hold)
    return hold


def deadlock_cycle(start: Thread) -> list[Wait]:
    """The threads that `start` waits for, if they lead back to it and none can ever continue."""
    found: list[Wait] = [start]
    seen: set[Units] = set()
    closes = False
    for thread in found:
        units = thread.queue
        if thread.state != QUEUED or thread.timer is not None or not isinstance(units, Units):
            return []
        if units.resource._preemptive:
            return []
        if units in seen:
            continue
        seen.add(units)
        for hold in units.holds:
            holder = hold.thread
            if holder is None or holder.state != QUEUED:
                return []
            if holder is start:
                closes = True
            else:
                found.append(holder)
    return list(dict.fromkeys(found)) if closes else []
