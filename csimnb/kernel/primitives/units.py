"""The units of a resource: who holds them, and who is served next."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, cast

from mypy_extensions import i32, i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.deadlocks import check_for_deadlock
from csimnb.kernel.core.errors import count_of
from csimnb.kernel.core.heap import VACANT, Entry, Heap, precedes
from csimnb.kernel.core.instruments import Visit
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.core.threads import QUEUED, Claim, Thread, Wait, owner_of
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.capacities import Capacity
from csimnb.kernel.primitives.facilities import LEVEL_POINTS, Facility, ServiceQueue
from csimnb.kernel.primitives.holds import Hold, Request
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.preemption import can_free, evict, interrupt_victims, was_preempted
from csimnb.kernel.primitives.scopes import REFUSED

if TYPE_CHECKING:
    from csimnb.kernel.primitives.combinations import Combination

NONE_PARKED: Final = Heap()  # shared by the resources that are in no ALL_OF, and never filled


class Units(ServiceQueue):
    """The payload of a wait is None for `acquire`, and for a `with` the manager to enter."""

    def __init__(self, kernel: Kernel, resource: Facility, size: float, preemptive: bool) -> None:
        super().__init__(kernel, resource, "acquire")
        self.registry = kernel.registry
        self.capacity = size
        self.most = max(size, 1.0)  # the greatest capacity that it has had, or is scheduled to have
        self.changing: Capacity | None = None
        self.preemptive = preemptive
        self.used: i64 = 0
        self.holds: list[Hold] = []
        self.weakest = -NEVER  # no hold has a higher priority value
        self.threadless: dict[int, list[Hold]] = {}  # by device
        self.parked = NONE_PARKED  # stand-ins for the ALL_OF waits that lack this resource
        self.counted_from = kernel.now
        self.in_use = Level(kernel.now, LEVEL_POINTS)
        self.preempted: i64 = 0

    # Capacity

    def catch_up(self) -> None:
        if self.changing is not None:
            self.changing.catch_up()

    def update_capacity(self) -> None:
        if self.changing is not None:
            self.changing.catch_up()
            self.changing.update()

    def changing_capacity(self) -> Capacity:
        if self.changing is None:
            self.changing = Capacity(self)
        self.changing.catch_up()
        return self.changing

    def land(self, item: Item) -> None:
        self.changing_capacity().alarm.set(NEVER)
        self.fit_capacity(self.record_aside("reschedule", -1))

    def fit_capacity(self, cause: i64) -> None:
        if self.preemptive:
            evict(self, 0, VACANT, -NEVER)
            interrupt_victims(self, cause)
        self.serve(cause)

    def _count(self, change: i64) -> None:
        self.catch_up()
        self.used += change
        self.in_use.set(self.kernel.now, float(self.used))
        if self.changing is not None:
            self.changing.update()

    # Serving

    def has_room(self, request: Request, request_by: Entry, priority: float) -> bool:
        """Whether enough units are free, or can be preempted."""
        lacking = float(self.used + request.count) - self.capacity
        if lacking <= 0.0:
            return True
        return (
            self.preemptive and request.preempts and can_free(self, lacking, request_by, priority)
        )

    def hold_for(self, count: i64, holder: Entry, priority: float, since: float) -> Hold:
        """Set aside units that there is room for. `interrupt_victims` must follow."""
        if self.preemptive:
            evict(self, count, holder, priority)
            self.weakest = max(self.weakest, priority)
        hold = Hold(self, count, holder, priority)
        self.holds.append(hold)
        self._count(count)
        if isinstance(holder, Thread):
            hold.give_to(holder)
        observer = self.kernel.observer
        if observer is not None:
            has_queued = isinstance(holder, Wait) and holder.state == QUEUED
            order = holder.order if has_queued else hold.order
            visit = hold.visit = Visit(holder, self.title(), count, priority, since, order)
            visit.got, visit.outcome = self.kernel.now, "holding"
            observer.begin_visit(visit)
        return hold

    def visit_of(self, wait: Wait, count: i64) -> Visit:
        """That of a request which is in a queue."""
        return Visit(owner_of(wait), self.title(), count, wait.time, wait.since, wait.order)

    def waiting_visits(self) -> list[Visit]:
        waits = cast(list[Wait], self.waiters.entries())
        return [self.visit_of(wait, cast(Request, wait.request).count) for wait in waits]

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        if self.waiters.size and self.waiters.first().time <= priority:
            return None
        self.catch_up()
        wanted = cast(Request, request)
        if not self.has_room(wanted, wait, priority):
            return None
        item = self._item(wanted, wait, priority, self.kernel.now)
        if self.preemptive and self.registry.victims:
            interrupt_victims(self, -1)
            self.serve(-1)  # they may have held more than was wanted
        return item

    def _item(self, request: Request, holder: Entry, priority: float, since: float) -> Item:
        item = Item(self, self.hold_for(request.count, holder, priority, since), 0, -1)
        item.since = since
        return item

    def serve(self, cause: i64) -> None:
        while self.waiters.size or self.parked.size:
            wait = self.next_in_line()
            if wait is None:
                break
            self.admit(wait, cause)
        self.update_capacity()

    def next_in_line(self) -> Wait | None:
        """Waiters go strictly in turn, but may pass an ALL_OF that cannot be served."""
        self.catch_up()
        first, parked = self.waiters.first(), self.parked.first()
        if isinstance(parked, Wait) and precedes(parked, first) and self._has_room_for(parked):
            return parked
        return first if isinstance(first, Wait) and self._has_room_for(first) else None

    def _has_room_for(self, wait: Wait) -> bool:
        return self.has_room(cast(Request, wait.request), owner_of(wait), wait.time)

    def admit(self, wait: Wait, cause: i64) -> None:
        if wait.queue is None:  # it is parked
            cast("Combination", owner_of(wait).queue).try_first(self, cause)
            return
        item = self._item(cast(Request, wait.request), owner_of(wait), wait.time, wait.since)
        item.cause = cause
        self.length.shift(self.kernel.now, -1.0)
        self.grant(wait, item)
        if self.preemptive and self.registry.victims:
            interrupt_victims(self, self.record_aside("preempt", cause))

    # Taking

    def take(self, item: Item, payload: object) -> object:
        self.take_hold(cast(Hold, item.value), item.since, payload is not None)
        return True if payload is None else payload

    def take_hold(self, hold: Hold, since: float, is_scoped: bool) -> None:
        kernel = self.kernel
        self.wait.add(kernel.now, kernel.now - since)
        task = kernel.task
        hold.is_scoped, hold.due, hold.site = is_scoped, hold.count, kernel.site
        if isinstance(task, Thread):
            if hold.thread is None:  # it was reserved for the trigger that started this thread
                hold.give_to(task)
        elif is_scoped:
            self.registry.claims_of_call.append(hold)
        else:
            self.leave_with_device(hold)
        visit = hold.visit
        if visit is not None:
            if visit.task < 0:  # a call's, or a trigger's that has only now started
                visit.task = kernel.count
                visit.tag = task.extras.tag if isinstance(task, Thread) else None
            self.record("acquire", -1)

    def timed_out(self, payload: object) -> object:
        return False if payload is None else REFUSED

    def answers(self, fired: Wait, request: object) -> bool:
        if fired.queue is not self:
            return False
        wanted, reserved = cast(Request, request), cast(Request, fired.request)
        return fired.reserved is None or wanted.count == reserved.count

    def leave_with_device(self, hold: Hold) -> None:
        hold.thread = None
        self.threadless.setdefault(hold.holder.device, []).append(hold)

    # Giving up units

    def _claims(self) -> list[Claim] | None:
        task = self.kernel.task
        return task.extras.claims if isinstance(task, Thread) else self.registry.claims_of_call

    def open_empty_scope(self) -> None:
        """Begin a `with` that has timed out, so that its end releases nothing."""
        task = self.kernel.task
        hold = Hold(self, 0, task, 0.0)
        hold.is_scoped = True
        if isinstance(task, Thread):
            hold.give_to(task)
        else:
            self.registry.claims_of_call.append(hold)

    def close_scope(self) -> bool:
        """End the innermost `with`. Return whether it freed units: `serve` must then follow."""
        claims, used = self._claims(), self.used
        place = i64(-1) if claims is None else i64(len(claims)) - 1
        while claims is not None and place >= 0:
            hold = cast(Hold, claims[place])
            if hold.units is self and hold.is_scoped:
                claims.pop(place)
                missing = hold.due - hold.count
                if hold.count:
                    self.vacate(hold, hold.count, "served")
                if missing:  # the body may have acquired them again
                    later = self._held_among(claims[place:])
                    self.free_own(min(missing, later) if hold.was_preempted else missing)
                if self.used == used:
                    return False
                self.kernel.site = hold.site  # which spares the recorder a look at the stack
                self.record("release", -1)
                self.kernel.site = None
                return True
            place -= 1
        self.free_own(1)  # another routine entered it
        self.record("release", -1)
        return True

    def release(self, count: i64) -> None:
        self.free_own(count)
        self.serve(self.record("release", -1))

    def free_own(self, count: i64) -> None:
        """Free the running thread's units, or else those left by a call or an ended thread."""
        claims = self._claims()
        if count > 1 and not was_preempted(self, claims):
            self._require(count, "releases")
        while count:
            hold = self._own_hold(claims)
            if hold is None:
                if was_preempted(self, claims):
                    return
                self._require(count, "releases")
                hold = self._threadless_hold(self.kernel.task.device)
            freed = min(count, hold.count)
            count -= freed
            self.vacate(hold, freed, "served")
            self._drop_if_empty(hold)

    def hand_over(self, count: i64) -> list[Hold]:
        """Make some of the running routine's units nobody's, for `release_holds` to free."""
        self._require(count, "hands over")
        handed: list[Hold] = []
        while count:
            hold = self._own_hold(self._claims()) or self._threadless_hold(self.kernel.task.device)
            part = Hold(self, min(count, hold.count), hold.holder, hold.priority)
            part.order, part.visit = hold.order, hold.visit
            self.holds.append(part)
            handed.append(part)
            count -= part.count
            hold.due -= part.count
            self._shrink(hold, part.count)
            self._drop_if_empty(hold)
        self.record("hand_over", -1)
        return handed

    def release_holds(self, holds: list[Hold]) -> None:
        for hold in holds:
            self.vacate(hold, hold.count, "served")
        self.serve(self.record("release", -1))

    def give_back(self, item: Item) -> None:
        self.cancel_hold(cast(Hold, item.value))
        self.serve(-1)

    def cancel_hold(self, hold: Hold) -> None:
        """Undo a reservation that was never taken. `serve` must follow."""
        if hold.count:
            self.abandoned += 1
            if hold.visit is not None:
                hold.visit.got = NEVER
            self.vacate(hold, hold.count, "gave_up")
            if hold.thread is not None:
                self._drop_if_empty(hold)

    def _own_hold(self, claims: list[Claim] | None) -> Hold | None:
        if claims is not None:
            for claim in reversed(claims):
                hold = cast(Hold, claim)
                if hold.units is self and hold.count:
                    return hold
        return None

    def _held_among(self, claims: list[Claim] | None) -> i64:
        held: i64 = 0
        if claims is not None:
            for claim in claims:
                hold = cast(Hold, claim)
                if hold.units is self:
                    held += hold.count
        return held

    def _threadless_hold(self, device: i32) -> Hold:
        holds = self.threadless.get(device)
        return (holds or next(iter(self.threadless.values())))[0]

    def _require(self, count: i64, verb: str) -> None:
        """Raise a ModelError unless the running routine may give up so many units."""
        held = self._held_among(self._claims())
        for holds in self.threadless.values():
            for hold in holds:
                held += hold.count
                if held >= count:
                    return
        if held >= count:
            return
        name = self.facility.name
        what = name if count == 1 else f"{count} units of {name}"
        holds_now = f"only {count_of(held, 'unit')}" if held else "no unit"
        advice = "Release once for each acquire that returned True; `with resource:` does both."
        for hold in self.holds:
            if hold.thread is not None and hold.thread is not self.kernel.task:
                advice = (
                    f"{hold.title()} holds one. To pass a unit on, have its holder call "
                    "ticket = resource.hand_over(); any routine can then ticket.release()."
                )
                break
            if hold.thread is None and not held:
                advice = "A unit that was handed over is freed by its ticket: ticket.release()."
        raise misuse(f"it {verb} {what}, but holds {holds_now} of it. {advice}")

    def vacate(self, hold: Hold, count: i64, outcome: str) -> None:
        self._shrink(hold, count)
        self._count(-count)
        visit, observer = hold.visit, self.kernel.observer
        if visit is not None and observer is not None:
            visit.give_up(self.kernel.now, count, outcome)
            if not visit.held:
                observer.end_visit(visit, True)

    def _shrink(self, hold: Hold, count: i64) -> None:
        hold.count -= count
        if not hold.count:
            last = self.holds.pop()
            if last is not hold:
                self.holds[hold.place] = last
                last.place = hold.place

    def _drop_if_empty(self, hold: Hold) -> None:
        if hold.count or hold.is_scoped:
            return
        thread = hold.thread
        if thread is None:
            device = hold.holder.device
            self.threadless[device].pop(0)
            if not self.threadless[device]:
                del self.threadless[device]
            self.registry.abandoned.pop(hold, None)
        elif thread.extras.claims is not None:
            if thread.extras.claims[-1] is hold:
                thread.extras.claims.pop()
            else:
                thread.extras.claims.remove(hold)

    # Waiting

    def joined(self, wait: Wait) -> None:
        self.length.shift(self.kernel.now, 1.0)
        self.update_capacity()
        check_for_deadlock(self.kernel, wait)

    def gave_up(self, wait: Wait) -> None:
        self.count_unserved(wait, cast(Request, wait.request).count)
        self.serve(-1)  # the next in line may want less

    def served_elsewhere(self, wait: Wait) -> None:
        self._leave_queue(wait, cast(Request, wait.request).count, "withdrawn")
        self.serve(-1)

    def count_unserved(self, wait: Wait, count: i64) -> None:
        self.abandoned += 1
        self._leave_queue(wait, count, "gave_up")

    def _leave_queue(self, wait: Wait, count: i64, outcome: str) -> None:
        kernel = self.kernel
        self.length.shift(kernel.now, -1.0)
        if kernel.observer is not None:
            visit = self.visit_of(wait, count)
            visit.give_up(kernel.now, count, outcome)
            kernel.observer.end_visit(visit, False)

    def add_blockers(self, wait: Wait, found: list[Wait], seen: set[WaitQueue]) -> bool:
        return self.add_those_ahead(wait, cast(Request, wait.request).count, found, seen)

    def add_those_ahead(
        self, wait: Wait, count: i64, found: list[Wait], seen: set[WaitQueue]
    ) -> bool:
        if self.preemptive or (self.changing is not None and self.changing.schedule is None):
            return False  # a unit may be taken away, or whoever resized it may add one
        if float(self.used + count) <= self.most:  # it waits for its turn, or for more capacity
            first = self.first_waiter()
            if first is None or not precedes(first, wait):
                return False
            found.append(owner_of(first))
        elif self not in seen:
            seen.add(self)
            for hold in self.holds:
                if hold.thread is None or hold.thread.state != QUEUED:
                    return False
                found.append(hold.thread)
        return True

    def reset_statistics(self) -> None:
        super().reset_statistics()
        now = self.counted_from = self.kernel.now
        self.in_use.reset(now)
        self.preempted = 0
        if self.changing is not None:
            self.changing.catch_up()
            self.changing.level.reset(now)
            self.changing.overtime.reset(now)


def serve_together(resources: list[Units], cause: i64) -> None:
    """Serve the waiters of several resources as one line."""
    while True:
        first: Wait | None = None
        server = resources[0]
        for units in resources:
            wait = units.next_in_line()
            if wait is not None and (first is None or precedes(wait, first)):
                first, server = wait, units
        if first is None:
            break
        server.admit(first, cause)
    for units in resources:
        units.update_capacity()
