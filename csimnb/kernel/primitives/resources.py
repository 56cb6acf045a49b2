"""Resources: units that routines acquire and release, with priorities and preemption."""

from __future__ import annotations

from typing import Any

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import CONTEXT, misuse, number
from csimnb.kernel.core.errors import count_of
from csimnb.kernel.primitives.facilities import Facility, whole_capacity
from csimnb.kernel.primitives.holds import ONE_UNIT, Hold, Request
from csimnb.kernel.primitives.schedules import Schedule
from csimnb.kernel.primitives.scopes import REFUSED, Acquisition, Scope
from csimnb.kernel.primitives.units import Units


class Resource(Facility):
    """`capacity` units, such as servers, for which routines queue. It may be a `Schedule`.

        with self.teller:
            DELAY(service)

    If it is `preemptive`, a request takes the unit of a thread with a higher priority value, and
    that thread gets `Interrupted`.
    """

    def __init__(self, capacity: Any = 1, preemptive: Any = False, name: str | None = None) -> None:
        super().__init__(name)
        self._schedule = _roster(capacity) if isinstance(capacity, Schedule) else None
        self._size = whole_capacity(capacity) if self._schedule is None else 0.0
        self._preemptive = bool(preemptive)
        self._units: Units | None = None
        self._scope = REFUSED
        if self._kernel is not None:
            self._register(self._kernel)
            self._units = Units(self._kernel, self, self._size, self._preemptive)
            self._scope = Holding(self)
            if self._schedule is not None:
                self._units.changing_capacity().follow(self._schedule)

    @property
    def capacity(self) -> Any:
        """How many units there are now. Assign a number or a Schedule to change it; 0 closes it."""
        units = self._units
        if units is None:
            return _shown(self._size) if self._schedule is None else self._schedule.at(0)
        if units.changing is not None:
            units.changing.catch_up()
            if units.kernel.is_asking:
                units.kernel.conditions.ask_again_at(units.changing.next_change)
        return _shown(units.capacity)

    @capacity.setter
    def capacity(self, capacity: Any) -> None:
        schedule = _roster(capacity) if isinstance(capacity, Schedule) else None
        size = whole_capacity(capacity, 0) if schedule is None else 0.0
        units = self._units
        if CONTEXT.running is not None:
            units = self._queue("capacity")
        if units is None:
            self._size = size
            self._schedule = Schedule({0: 0}) if schedule is None and not size else schedule
        elif not units.kernel.closed:
            if schedule is None:
                units.changing_capacity().set(units.kernel.now, size)
            else:
                units.changing_capacity().follow(schedule)
            if CONTEXT.running is None:
                units.registry.resized.append((self, capacity))
                units.fit_capacity(units.record_aside("resize", -1))
            else:
                units.fit_capacity(units.record("resize", -1))

    @property
    def in_use(self) -> int:
        """How many units are held."""
        return 0 if self._units is None else self._units.used

    @property
    def waiting(self) -> int:
        """How many threads, triggers and calls queue for it."""
        return 0 if self._units is None else int(self._units.length.value)

    @property
    def holders(self) -> list[str]:
        """The name of each unit's holder, such as "ed.patient#17", longest first."""
        if self._units is None:
            return []
        holds = sorted(self._units.holds, key=lambda hold: hold.order)
        return [hold.title() for hold in holds for _ in range(hold.count)]

    def acquire(
        self,
        priority: object = 0,
        timeout: object = None,
        units: object = 1,
        preempt: object = True,
    ) -> Any:
        """Wait for `units` at once; lower priority values go first. Return False at a time-out.

        With `preempt=False`, it takes nobody's unit even if the resource is preemptive.
        """
        queue, request = self._queue("acquire"), self._request(units, preempt)
        return queue.obtain(request, None, number(priority, "the priority"), timeout)

    def release(self, units: object = 1) -> None:
        """Give up units: the running thread's, or else those left by a call or an ended thread."""
        self._queue("release").release(_count(units))

    def hand_over(self, units: object = 1) -> Ticket:
        """Give this thread's unit to a ticket, which any routine can `release()`."""
        return Ticket(self, self._queue("hand_over").hand_over(_count(units)))

    def using(
        self,
        priority: object = 0,
        timeout: object = None,
        units: object = 1,
        preempt: object = True,
    ) -> Use:
        """`acquire` and `release` as a `with`, whose `as` is TIMEOUT if it gave up."""
        return Use(self, self._request(units, preempt), number(priority, "the priority"), timeout)

    def __enter__(self) -> Resource:
        self._wait()
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if CONTEXT.running is not None:  # otherwise the simulation is closing
            units = self._queue("release")
            if units.close_scope():
                units.serve(units.kernel.last_mark())

    def _wait(self) -> object:
        return self._queue("acquire").obtain(ONE_UNIT, self._scope, 0.0, None)

    def _request(self, units: object, preempt: object) -> Request:
        count = _count(units)
        if count == 1 and preempt is True:
            return ONE_UNIT
        most = self._queue("acquire").most
        if float(count) > most:
            raise misuse(
                f"{self.name} has at most {count_of(int(most), 'unit')}, so a wait for {count} "
                "would never end. Ask for fewer, or give it a larger capacity."
            )
        return Request(count, bool(preempt))

    def _queue(self, word: str) -> Units:
        self._owner(word)
        assert self._units is not None
        return self._units

    def _arguments(self) -> tuple[object, ...]:
        capacity = _shown(self._size) if self._schedule is None else self._schedule
        return capacity, self._preemptive, self._given_name

    def _reset_statistics(self) -> None:
        if self._units is not None:
            self._units.reset_statistics()

    def __repr__(self) -> str:
        return f"Resource(capacity={self.capacity}, in_use={self.in_use}, waiting={self.waiting})"


def _shown(capacity: float) -> object:
    if capacity == NEVER:
        return capacity
    return int(capacity)


def _roster(schedule: Schedule) -> Schedule:
    if not schedule._is_whole:
        raise misuse(f"a capacity must be a whole number at all times, unlike {schedule!r}.")
    return schedule


def _count(units: object) -> i64:
    count = number(units, "the number of units")
    if not 1.0 <= count < 1e18 or count != float(i64(count)):
        raise misuse(f"the number of units must be a whole number, 1 or more, not {units}.")
    return i64(count)


@mypyc_attr(free_list_len=1)
class Holding(Scope):
    def __init__(self, resource: Resource) -> None:
        self.resource = resource

    def __enter__(self) -> Any:
        return self.resource

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.resource.__exit__(kind, error, traceback)


@mypyc_attr(free_list_len=1)
class Use(Acquisition):
    def __init__(
        self, resource: Resource, request: Request, priority: float, timeout: object
    ) -> None:
        self.resource = resource
        self.request = request
        self.priority = priority
        self.timeout = timeout

    def wait(self) -> object:
        units = self.resource._queue("acquire")
        return units.obtain(self.request, self.resource._scope, self.priority, self.timeout)

    def __enter__(self) -> Any:
        if self.wait() is not REFUSED:
            return self.resource
        self.resource._queue("acquire").open_empty_scope()
        return REFUSED.__enter__()

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.resource.__exit__(kind, error, traceback)


class Ticket:
    """Units that were handed over. It can travel in a message or a store."""

    def __init__(self, resource: Resource, holds: list[Hold]) -> None:
        self._resource = resource
        self._holds = holds

    @property
    def resource(self) -> Resource:
        """Whose units they are."""
        return self._resource

    def release(self) -> None:
        """Give the units back, from any routine."""
        units, holds = self._resource._queue("release"), self._holds
        if not holds:
            raise misuse(
                f"this ticket for {self._resource.name} has been released already. Release each "
                "ticket once."
            )
        self._holds = []
        units.release_holds(holds)

    def __deepcopy__(self, memo: object) -> Ticket:
        return self  # a copy of an entity must not double its units

    def __repr__(self) -> str:
        return f"<{'' if self._holds else 'released '}ticket for {self._resource.name}>"
