"""ALL_OF: a unit of each of several resources, taken at one moment."""

from __future__ import annotations

from typing import Any, cast

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.context import CONTEXT, misuse, number
from csimnb.kernel.core.deadlocks import check_for_deadlock
from csimnb.kernel.core.heap import Entry, Heap, precedes
from csimnb.kernel.core.instruments import Visit
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.core.waits import WaitQueue
from csimnb.kernel.primitives.holds import Hold, Request
from csimnb.kernel.primitives.kernel import Kernel, running
from csimnb.kernel.primitives.preemption import interrupt_victims
from csimnb.kernel.primitives.resources import Resource
from csimnb.kernel.primitives.scopes import REFUSED, Acquisition, Scope
from csimnb.kernel.primitives.units import NONE_PARKED, Units, serve_together


class Combination(WaitQueue):
    """Those who wait for the same resources.

    A stand-in for the first of them is parked at one resource that it lacks. So a release looks at
    one waiter of each combination, however long the queues are.
    """

    def __init__(self, kernel: Kernel, resources: tuple[Resource, ...]) -> None:
        super().__init__(kernel)
        self.resources = resources
        distinct = list(dict.fromkeys(resources))
        self.members = [one._queue("ALL_OF") for one in distinct]
        self.requests = [one._request(resources.count(one), True) for one in distinct]
        self.scope = HoldingAll(self)
        self.stand_in = Wait(-1, NO_ROUTINE, None)
        self.parked_at: Units | None = None
        self.label = ""

    def _lacking(self, wait: Entry, priority: float, is_queued: bool) -> Units | None:
        for place in range(len(self.members)):
            units = self.members[place]
            units.catch_up()
            first = units.first_waiter()
            if first and (precedes(first, wait) if is_queued else first.time <= priority):
                return units
            if not units.has_room(self.requests[place], wait, priority):
                return units
        return None

    def _item(self, wait: Entry, priority: float, since: float) -> Item:
        holds = [
            self.members[place].hold_for(self.requests[place].count, wait, priority, since)
            for place in range(len(self.members))
        ]
        item = Item(self, holds, 0, -1)
        item.since = since
        return item

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        if self._lacking(wait, priority, False) is not None:
            return None
        item = self._item(wait, priority, self.kernel.now)
        if self.members[0].registry.victims:
            interrupt_victims(self.members[0], -1)
            serve_together(self.members, -1)
        return item

    def try_first(self, caller: Units, cause: i64) -> None:
        """Serve the first waiter, or else park it at what it lacks."""
        wait = self.first_waiter()
        assert wait is not None
        lacking = self._lacking(wait, wait.time, True)
        if lacking is not None:
            self._park(lacking)
            return
        item = self._item(wait, wait.time, wait.since)
        item.cause = cause
        for units in self.members:
            units.length.shift(self.kernel.now, -1.0)
        self.grant(wait, item)
        self._park(caller)  # which is serving, and so will try the next
        if caller.registry.victims:
            interrupt_victims(caller, caller.record_aside("preempt", cause))
            serve_together(self.members, cause)

    def _park(self, units: Units | None) -> None:
        stand_in, before, first = self.stand_in, self.parked_at, self.first_waiter()
        if before is not None:
            before.parked.remove(stand_in)
            before.update_capacity()
        self.parked_at = stand_in.var = None
        if units is not None and first is not None:
            stand_in.var, stand_in.time, stand_in.order = first, first.time, first.order
            stand_in.request = self.request_of(units)
            if units.parked is NONE_PARKED:
                units.parked = Heap()
            units.parked.push(stand_in)
            self.parked_at = units
            units.update_capacity()

    def request_of(self, units: Units) -> Request:
        return self.requests[self.members.index(units)]

    def joined(self, wait: Wait) -> None:
        for units in self.members:
            units.length.shift(self.kernel.now, 1.0)
        if wait is self.waiters.first():
            self._park(self._lacking(wait, wait.time, True))
        check_for_deadlock(self.kernel, wait)

    def gave_up(self, wait: Wait) -> None:
        for place in range(len(self.members)):
            self.members[place].count_unserved(wait, self.requests[place].count)
        units = self.parked_at
        if units is not None and self.stand_in.var is wait:
            self._park(units)
            units.serve(-1)

    def waiting_visits(self) -> list[Visit]:
        return [
            units.visit_of(cast(Wait, wait), self.request_of(units).count)
            for wait in self.waiters.entries()
            for units in self.members
        ]

    def take(self, item: Item, payload: object) -> object:
        for hold in cast(list[Hold], item.value):
            hold.units.take_hold(hold, item.since, payload is not None)
        return True if payload is None else payload

    def timed_out(self, payload: object) -> object:
        return False if payload is None else REFUSED

    def give_back(self, item: Item) -> None:
        for hold in cast(list[Hold], item.value):
            hold.units.cancel_hold(hold)
        serve_together(self.members, -1)

    def answers(self, fired: Wait, request: object) -> bool:
        queue = fired.queue
        return isinstance(queue, Combination) and queue.resources == self.resources

    def leave(self, is_scoped: bool) -> None:
        """Free all before serving any, or those who wait for just one would always win."""
        cause: i64 = -1
        for place in range(len(self.members)):
            units = self.members[place]
            if not is_scoped:
                units.free_own(self.requests[place].count)
                cause = units.record("release", -1)
            elif units.close_scope():
                cause = self.kernel.last_mark()
        serve_together(self.members, cause)

    def add_blockers(self, wait: Wait, found: list[Wait], seen: set[WaitQueue]) -> bool:
        for place in range(len(self.members)):  # one that stays out of reach is enough
            ahead: list[Wait] = []
            if self.members[place].add_those_ahead(wait, self.requests[place].count, ahead, set()):
                found.extend(ahead)
                return True
        return False

    def describe(self, request: object) -> str:
        self.label = self.label or "ALL_OF " + ", ".join([one.title() for one in self.members])
        return self.label


@mypyc_attr(free_list_len=1)
class HoldingAll(Scope):
    def __init__(self, combination: Combination) -> None:
        self.combination = combination

    def __enter__(self) -> Any:
        return self.combination.resources

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if CONTEXT.running is not None:  # otherwise the simulation is closing
            self.combination.leave(True)


@mypyc_attr(free_list_len=1)
class AllOf(Acquisition):
    def __init__(self, combination: Combination, priority: float, timeout: object) -> None:
        self.combination = combination
        self.priority = priority
        self.timeout = timeout

    def wait(self) -> object:
        return self._obtain(self.combination.scope)

    def _obtain(self, payload: object) -> object:
        self.combination.resources[0]._owner("ALL_OF")
        return self.combination.obtain(None, payload, self.priority, self.timeout)

    def acquire(self) -> Any:
        """Wait for them all, without a `with`. Return False if the time-out comes."""
        return self._obtain(None)

    def release(self) -> None:
        """Give them all up."""
        running("release")
        self.combination.leave(False)

    def __enter__(self) -> Any:
        scope = cast(Scope, self.wait())
        if scope is REFUSED:
            for units in self.combination.members:
                units.open_empty_scope()
        return scope.__enter__()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.combination.scope.__exit__(kind, error, traceback)


def ALL_OF(*resources: object, priority: object = 0, timeout: object = None) -> AllOf:
    """`with ALL_OF(a, b) as got:` takes a unit of each at one moment, and holds none until then.

    `got` is TIMEOUT if the time-out came first. A resource that is named twice gives two units.
    """
    return AllOf(combination_of("ALL_OF", resources), number(priority, "the priority"), timeout)


def combination_of(word: str, resources: tuple[Any, ...]) -> Combination:
    kernel = running(word)
    for resource in resources:
        if not isinstance(resource, Resource):
            raise misuse(
                f"{word} takes resources, and {resource!r} is none. Give a priority or a time-out "
                "by name, and a list as *resources."
            )
    if not resources:
        raise misuse(f"{word} needs at least one resource, as in ALL_OF(self.bed, self.nurse).")
    registry = kernel.registry
    found = registry.combinations.get(resources)
    if found is None:
        if len(registry.combinations) >= registry.prune_combinations_at:
            kept = {key: one for key, one in registry.combinations.items() if one.waiters.size}
            registry.combinations, registry.prune_combinations_at = kept, 2 * len(kept) + 1000
        found = registry.combinations[resources] = Combination(kernel, resources)
    return found
