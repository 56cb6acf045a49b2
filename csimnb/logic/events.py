"""Events, and the list of those still to come."""

from collections.abc import Collection, Iterable
from heapq import heappop, heappush, nsmallest
from itertools import islice
from math import inf

from csimnb.logic.plan import Plan

Event = tuple[int, int, int]  # at this virtual time, this net takes this value
SHOWN = 12  # how many events or nets a repr has room for


class Events:
    """Events that print as `net=value@time`. The text is made only if someone reads it."""

    __slots__ = ("events", "plan")

    def __init__(self, plan: Plan, events: Collection[Event]) -> None:
        self.plan = plan
        self.events = events

    @property
    def time(self) -> int:
        """The time of the earliest."""
        return min(self.events)[0]

    def texts(self) -> Iterable[str]:
        return (f"{self.plan.labels[net]}={value}@{time}" for time, net, value in self.events)

    def __repr__(self) -> str:
        return " ".join(islice(self.texts(), SHOWN)) + " …" * (len(self.events) > SHOWN)


class Agenda:
    """A processor's local event list. A net has at most one event at any one time."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.slots: dict[int, dict[int, Event]] = {}  # by time, then by net
        self.times: list[int] = []  # a heap, which may also have times whose slot has gone

    def add(self, events: Iterable[Event]) -> None:
        slots = self.slots
        for event in events:
            time = event[0]
            if time in slots:
                slots[time][event[1]] = event
            else:
                slots[time] = {event[1]: event}
                heappush(self.times, time)

    def remove(self, events: Iterable[Event]) -> None:
        for time, net, _ in events:
            del self.slots[time][net]
            if not self.slots[time]:
                del self.slots[time]

    def earliest(self) -> float:
        """The time of the first event, or infinity."""
        times = self.times
        while times and times[0] not in self.slots:
            heappop(times)
        return times[0] if times else inf

    def pop(self, time: int) -> Collection[Event]:
        """Take all the events of that time."""
        return self.slots.pop(time, {}).values()

    def __repr__(self) -> str:
        times = nsmallest(SHOWN + 1, self.slots)
        first = [event for time in times for event in islice(self.slots[time].values(), SHOWN + 1)]
        return f"[{Events(self.plan, first)}]"
