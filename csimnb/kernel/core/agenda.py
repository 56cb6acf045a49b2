"""The pending events: a calendar of heaps, so that a large model works in a small heap.

Each page holds one stretch of time, and the last page all that is later. A page is put in order
when it is opened. The paging only affects speed: with a poor one, this is a single heap.
"""

from __future__ import annotations

from typing import Final

from mypy_extensions import i64

from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.heap import Entry, Heap

_MOST_PAGES: Final = 1024
_CROWD: Final = 48  # a heap that is smaller than this is quick enough


class Agenda:
    def __init__(self) -> None:
        self.open = Heap()  # the pages before this one are empty
        self.pages = [self.open]
        self.open_page: i64 = 0
        self.last_page: i64 = 0
        self.origin = 0.0
        self.pages_per_time = 0.0
        self.size: i64 = 0
        self.pops_to_repage: i64 = 0  # spreads the cost of paging over many events

    def _page_of(self, time: float) -> i64:
        place = (time - self.origin) * self.pages_per_time
        if not place < float(self.last_page):
            return self.last_page
        return i64(place) if place > 0.0 else i64(0)

    def push(self, entry: Entry) -> None:
        self.size += 1
        if self.last_page == 0:
            self.open.push(entry)
            return
        page = self._page_of(entry.time)
        if page > self.open_page:
            self.pages[page].append(entry)
            return
        self.open_page = page
        self.open = self.pages[page]
        self.open.push(entry)

    def first(self) -> Entry:
        """The next event, or VACANT."""
        while self.open.size == 0 and self.open_page < self.last_page:
            if len(self.open.slots) > _CROWD:
                self.open.empty()
            self.open_page += 1
            self.open = self.pages[self.open_page]
            self.open.arrange()
        return self.open.first()

    def remove_first(self, first: Entry) -> None:
        self.open.remove(first)
        self.size -= 1
        self.pops_to_repage -= 1
        if self.open.size > _CROWD and self.pops_to_repage <= 0 and 8 * self.open.size > self.size:
            self._repage()

    def remove(self, entry: Entry) -> None:
        self.pages[self._page_of(entry.time)].remove(entry)
        self.size -= 1

    def holds(self, entry: Entry) -> bool:
        return self.pages[self._page_of(entry.time)].holds(entry)

    def _repage(self) -> None:
        """Spread the pages over six times the typical wait of an event on the crowded one."""
        crowded = self.open
        stride = crowded.size // 16
        times = sorted([crowded.slots[index * stride].time for index in range(16)])
        span = 6.0 * (times[8] - times[0])
        if not (1e-200 < span < NEVER and times[2] > times[0]):  # mostly ties: paging cannot help
            self.pops_to_repage = self.size // 8 + 64
            return
        moving = [heap for heap in self.pages if heap.size]
        spare = [heap for heap in self.pages if not heap.size]
        self.last_page = min(self.size // 2, _MOST_PAGES)
        self.pages = [spare.pop() if spare else Heap() for _ in range(self.last_page + 1)]
        self.origin = times[0]
        self.pages_per_time = float(self.last_page) / span
        self.open_page = 0
        self.open = self.pages[0]
        self.pops_to_repage = 2 * self.size
        for heap in moving:
            for slot in range(heap.size):
                entry = heap.slots[heap.size - 1 - slot]
                self.pages[self._page_of(entry.time)].append(entry)
            heap.empty()
        self.open.arrange()

    def entries(self) -> list[Entry]:
        """Every event, in no particular order."""
        return [entry for heap in self.pages for entry in heap.entries()]

    def in_order(self, most: int | None = None) -> list[Entry]:
        """The events in running order. Asking for the first few costs only those few."""
        found: list[Entry] = []
        for heap in self.pages[self.open_page :]:
            if most is not None and len(found) >= most:
                break
            found.extend(heap.in_order(None if most is None else most - len(found)))
        return found
