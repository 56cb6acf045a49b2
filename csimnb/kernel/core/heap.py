"""The ordered collection that holds the agenda and every queue of waiters."""

from __future__ import annotations

import heapq
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.routines import NO_ROUTINE, Routine


@mypyc_attr(acyclic=True, free_list_len=1)
class Entry:
    """A place in a heap. As itself, it is a timed trigger or call, and the user's handle on it.

    It takes 80 bytes, as the collector does not track it: `retire` breaks its cycles instead.
    """

    def __init__(self, device: i32, routine: Routine, var: object) -> None:
        self.time = 0.0  # in a queue of waiters, the priority
        self.order: i64 = 0
        self.since = 0.0
        self.cause: i64 = -1  # the record that brought it about
        self.routine = routine
        self.var = var
        self.device = device
        self.slot: i32 = -1

    def retire(self) -> None:
        self.var = None
        if self.routine.owner is None:
            self.routine.release()

    def __repr__(self) -> str:
        return f"<{'trigger' if self.routine.threaded else 'call'} {self.routine.name}>"


def _vacancy() -> Entry:
    entry = Entry(-1, NO_ROUTINE, None)
    entry.time = NEVER
    entry.order = 0x7FFFFFFFFFFFFFFF
    return entry


VACANT: Final = _vacancy()


def precedes(one: Entry, other: Entry) -> bool:
    return one.time < other.time or (one.time == other.time and one.order < other.order)


class Heap:
    """A binary heap by (time, order). Entries know their slot, so any of them can be removed."""

    def __init__(self) -> None:
        self.slots = vec[Entry]()  # never shrinks: most queues swing between 0 and 1 entries
        self.size: i64 = 0
        self.arranged = True

    def first(self) -> Entry:
        """The least entry, or VACANT."""
        return self.slots[i64(0)] if self.size else VACANT

    def holds(self, entry: Entry) -> bool:
        slot = i64(entry.slot)
        return 0 <= slot < self.size and self.slots[slot] is entry

    def push(self, entry: Entry) -> None:
        if self.size == len(self.slots):
            self.slots = append(self.slots, entry)
        self.size += 1
        self._rise(entry, self.size - 1)

    def append(self, entry: Entry) -> None:
        """Add an entry without looking at the others. `arrange` must come before `first`."""
        if self.size == len(self.slots):
            self.slots = append(self.slots, entry)
        else:
            self.slots[self.size] = entry
        entry.slot = i32(self.size)
        self.size += 1
        self.arranged = False

    def arrange(self) -> None:
        if not self.arranged:
            self.arranged = True
            for slot in range(i64(1), self.size):
                self._rise(self.slots[slot], slot)

    def remove(self, entry: Entry) -> None:
        slots = self.slots
        hole = i64(entry.slot)
        entry.slot = -1
        self.size -= 1
        size = self.size
        last = slots[size]
        slots[size] = VACANT
        if hole == size:
            return
        if hole > 0 and precedes(last, slots[(hole - 1) >> 1]):
            self._rise(last, hole)
            return
        child = 2 * hole + 1
        while child < size:
            least = slots[child]
            other = slots[child + 1]  # VACANT if there is no second child
            if precedes(other, least):
                least = other
                child += 1
            if precedes(last, least):
                break
            slots[hole] = least
            least.slot = i32(hole)
            hole = child
            child = 2 * hole + 1
        slots[hole] = last
        last.slot = i32(hole)

    def empty(self) -> None:
        """Forget every entry, and free the slots."""
        self.slots, self.size = vec[Entry](), 0

    def _rise(self, entry: Entry, hole: i64) -> None:
        slots = self.slots
        while hole > 0:
            above = (hole - 1) >> 1
            parent = slots[above]
            if not precedes(entry, parent):
                break
            slots[hole] = parent
            parent.slot = i32(hole)
            hole = above
        slots[hole] = entry
        entry.slot = i32(hole)

    def entries(self) -> list[Entry]:
        """Every entry, in no particular order."""
        return [self.slots[slot] for slot in range(self.size)]

    def in_order(self, most: int | None = None) -> list[Entry]:
        """The entries, least first. Asking for the first few costs only those few."""
        if most is None or most >= self.size:
            return sorted(self.entries(), key=lambda entry: (entry.time, entry.order))
        self.arrange()
        found: list[Entry] = []
        frontier: list[tuple[float, int, int]] = [(0.0, 0, 0)]
        while len(found) < most:
            slot = heapq.heappop(frontier)[2]
            found.append(self.slots[slot])
            for child in range(2 * slot + 1, min(2 * slot + 3, int(self.size))):
                heapq.heappush(frontier, (self.slots[child].time, self.slots[child].order, child))
        return found
