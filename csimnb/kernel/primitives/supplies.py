"""What the customers of a store or container wait for: room, an amount, or an item."""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING, Any

from mypy_extensions import i64

from csimnb.kernel.core.asking import ask, first_accepting
from csimnb.kernel.core.backlog import Backlog, Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.primitives.facilities import ServiceQueue
from csimnb.kernel.primitives.kernel import Kernel

if TYPE_CHECKING:
    from csimnb.kernel.primitives.stores import Buffer


class Supply(ServiceQueue):
    """A quantity to wait for, strictly in turn: the room in a buffer, or a container's stock."""

    def __init__(self, kernel: Kernel, buffer: Buffer, is_room: bool) -> None:
        super().__init__(kernel, buffer, "put" if is_room else "get")
        self.buffer = buffer
        self.is_room = is_room
        self.reserved = 0.0
        self.reservations: i64 = 0
        self.takers: set[int] = set()  # the devices that have made room, to explain a deadlock

    def _set_aside(self, request: Any, since: float) -> Item | None:
        buffer = self.buffer
        wanted: float = request
        level = buffer._level.value
        available = buffer._capacity - level if self.is_room else level
        if wanted + self.reserved > available + buffer._slack:
            return None
        self.reserved += wanted
        self.reservations += 1
        item = Item(self, request, 0, -1)
        item.since = since
        return item

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        return None if self.waiters.size else self._set_aside(request, self.kernel.now)

    def serve(self, cause: i64) -> None:
        while (wait := self.first_waiter()) is not None:
            item = self._set_aside(wait.request, wait.since)
            if item is None:
                return
            item.cause = cause
            self.length.shift(self.kernel.now, -1.0)
            self.grant(wait, item)

    def take(self, item: Item, payload: object) -> object:
        size: float = item.value
        self._settle(size)
        self.move(item, size, payload)
        return True

    def move(self, item: Item, size: float, payload: object) -> None:
        """Turn room into stock, or stock into room. The payload is what a Store is given."""
        buffer, kernel = self.buffer, self.kernel
        other = buffer._stock if self.is_room else buffer._room
        assert other is not None
        self.count_served(item)
        buffer._level.set(kernel.now, buffer._changed_by(size if self.is_room else -size))
        if not self.is_room and buffer._capacity != NEVER:
            self.takers.add(kernel.task.device)
        other.receive(payload, self.record(self.verb, item.cause))

    def receive(self, payload: object, cause: i64) -> None:
        """Called when there is more of this."""
        if self.waiters.size:
            self.serve(cause)

    def _settle(self, size: float) -> None:
        self.reservations -= 1
        self.reserved = self.reserved - size if self.reservations else 0.0

    def give_back(self, item: Item) -> None:
        self._settle(item.value)
        self.serve(-1)

    def answers(self, fired: Wait, request: object) -> bool:
        return fired.queue is self and (fired.reserved is None or fired.request == request)


class Stock(Supply):
    """A store's items. A request is a filter or None. No item that is here suits any waiter.

    If it `is_keyed`, an item's value is a pair of the key and what was put.
    """

    def __init__(self, kernel: Kernel, buffer: Buffer, is_keyed: bool) -> None:
        super().__init__(kernel, buffer, False)
        self.is_keyed = is_keyed
        self.line = Backlog()
        self.by_key: list[tuple[Any, ...]] = []  # a heap of key, order and item

    def _value(self, item: Item) -> object:
        return item.value[1] if self.is_keyed else item.value

    def values(self) -> list[object]:
        if self.is_keyed:
            return [self._value(entry[2]) for entry in sorted(self.by_key)]
        return [item.value for item in self.line.in_order()]

    def _suits(self, wait: Entry, where: object, item: Item) -> bool:
        return where is None or bool(ask(self.kernel, wait, where, self._value(item)))

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        item = self._pop_least(wait, request) if self.is_keyed else self._pop_oldest(wait, request)
        if item is not None:
            item.since = self.kernel.now
        return item

    def _pop_oldest(self, wait: Entry, where: object) -> Item | None:
        line = self.line
        before = line.first
        if before is None or self._suits(wait, where, before):
            return line.pop()
        while (item := before.behind) is not None:
            if self._suits(wait, where, item):
                before.behind, item.behind = item.behind, None
                line.size -= 1
                if line.last is item:
                    line.last = before
                return item
            before = item
        return None

    def _pop_least(self, wait: Entry, where: object) -> Item | None:
        heap = self.by_key
        if not heap:
            return None
        item: Item = heap[0][2]
        if self._suits(wait, where, item):
            heapq.heappop(heap)
            return item
        heap.sort()  # it is still a heap, and the next sort is quick
        for place in range(1, len(heap)):
            later: Item = heap[place][2]
            if self._suits(wait, where, later):
                del heap[place]
                return later
        return None

    def receive(self, payload: object, cause: i64) -> None:
        self.give_back(Item(self, payload, self.kernel.next_order(), cause))

    def give_back(self, item: Item) -> None:
        waiters = self.waiters
        wait = first_accepting(self.kernel, waiters, self._value(item)) if waiters.size else None
        if wait is not None:
            item.since = wait.since
            self.length.shift(self.kernel.now, -1.0)
            self.grant(wait, item)
        elif self.is_keyed:
            heapq.heappush(self.by_key, (item.value[0], item.order, item))
        else:
            self.line.push(item)

    def serve(self, cause: i64) -> None:
        """No waiter holds up another."""

    def take(self, item: Item, payload: object) -> object:
        self.move(item, 1.0, None)
        return self._value(item)

    def answers(self, fired: Wait, request: object) -> bool:
        item = fired.reserved
        return fired.queue is self and (item is None or self._suits(fired, request, item))
