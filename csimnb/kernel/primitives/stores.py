"""Stores of items and containers of an amount: room to put into, and stock to get from."""

from __future__ import annotations

from typing import Any, Final

from mypy_extensions import i64

from csimnb.kernel.core.backlog import Backlog, Item
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import amount as checked_amount
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.core.threads import Wait
from csimnb.kernel.primitives.facilities import LEVEL_POINTS, Facility, ServiceQueue
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.resources import whole_capacity

_ONE: Final[object] = float(1)


class Supply(ServiceQueue):
    """A quantity to wait for: the room in a buffer, or its stock."""

    def __init__(self, kernel: Kernel, buffer: Buffer, is_room: bool) -> None:
        super().__init__(kernel, buffer, "put" if is_room else "get")
        self.buffer = buffer
        self.is_room = is_room
        self.reserved = 0.0
        self.reservations: i64 = 0
        self.items: Backlog | None = None  # a Store's stock
        self.takers: set[int] = set()  # the devices that have made room, to explain a deadlock

    def set_aside(self, request: Any) -> Item | None:
        buffer = self.buffer
        wanted: float = request
        level = buffer._level.value
        available = buffer._capacity - level if self.is_room else level
        if wanted + self.reserved > available + buffer._slack:
            return None
        self.reserved += wanted
        self.reservations += 1
        return Item(self, request, 0, -1) if self.items is None else self.items.pop()

    def take(self, item: Item, payload: object) -> object:
        """Turn room into stock, or stock into room. The payload is what a Store is given."""
        buffer, kernel = self.buffer, self.kernel
        other = buffer._stock if self.is_room else buffer._room
        assert other is not None
        size: float = item.value if self.items is None else 1.0
        self.count_served(item)
        self.settle(size)
        buffer._level.set(kernel.now, buffer._changed_by(size if self.is_room else -size))
        cause = self.record(self.verb, item.cause)
        if other.items is not None:
            other.items.push(Item(other, payload, kernel.next_order(), cause))
        if not self.is_room and buffer._capacity != NEVER:
            self.takers.add(kernel.task.device)
        if other.waiters.size:
            other.serve(cause)
        return True if self.items is None else item.value

    def settle(self, size: float) -> None:
        """End a reservation."""
        self.reservations -= 1
        self.reserved = self.reserved - size if self.reservations else 0.0

    def give_back(self, item: Item) -> None:
        if self.items is None:
            self.settle(item.value)
        else:
            self.items.push(item)
            self.settle(1.0)
        self.serve(-1)

    def answers(self, fired: Wait, request: object) -> bool:
        return fired.queue is self and (fired.reserved is None or fired.request == request)


class Buffer(Facility):
    def __init__(self, capacity: float, level: float, name: str | None) -> None:
        super().__init__(name)
        self._capacity = capacity
        self._initial = level
        self._slack = 0.0  # a shortfall this small is rounding error
        self._room: Supply | None = None
        self._stock: Supply | None = None
        kernel = self._kernel
        self._level = Level(0.0 if kernel is None else kernel.now, LEVEL_POINTS)
        self._level.set(0.0, level)
        if kernel is not None:
            self._room = Supply(kernel, self, True)
            self._stock = Supply(kernel, self, False)
            self._register(kernel)

    @property
    def waiting(self) -> int:
        """How many threads, triggers and calls wait to put or to get."""
        if self._room is None or self._stock is None:
            return 0
        return self._room.waiters.size + self._stock.waiters.size

    def _supply(self, word: str, putting: bool) -> Supply:
        self._owner(word)
        supply = self._room if putting else self._stock
        assert supply is not None
        return supply

    def _size(self, amount: object) -> float:
        """How much room or stock a put or get of `amount` needs."""
        return 1.0

    def _changed_by(self, change: float) -> float:
        return self._level.value + change

    def _reset_statistics(self) -> None:
        if self._room is not None and self._stock is not None:
            self._room.reset_statistics()
            self._stock.reset_statistics()
            self._level.reset(self._room.kernel.now)


class Store(Buffer):
    """Holds up to `capacity` items, first in, first out. It starts with the given `items`."""

    def __init__(self, capacity: Any = NEVER, items: Any = (), name: str | None = None) -> None:
        first = list(items)
        super().__init__(whole_capacity(capacity), float(len(first)), name)
        if len(first) > self._capacity:
            raise misuse(f"{len(first)} items do not fit in a Store of capacity {capacity}.")
        self._first = first
        stock = self._stock
        if stock is not None:
            stock.items = Backlog()
            for item in first:
                stock.items.push(Item(stock, item, stock.kernel.next_order(), -1))

    @property
    def capacity(self) -> Any:
        """How many items it can hold."""
        return self._capacity if self._capacity == NEVER else int(self._capacity)

    @property
    def level(self) -> int:
        """How many items it holds."""
        return int(self._level.value)

    @property
    def items(self) -> tuple[Any, ...]:
        """The items that are there to get, oldest first. Only `put` and `get` change them."""
        if self._stock is None or self._stock.items is None:
            return tuple(self._first)
        return tuple([item.value for item in self._stock.items.in_order()])

    def put(self, item: object, timeout: object = None) -> Any:
        """Wait for room, and add the item. Return True, or `TIMEOUT`."""
        return self._supply("put", True).obtain(_ONE, item, 0.0, timeout)

    def get(self, timeout: object = None) -> Any:
        """Wait for an item, and return the oldest, or `TIMEOUT`."""
        return self._supply("get", False).obtain(_ONE, None, 0.0, timeout)

    def _arguments(self) -> tuple[object, ...]:
        return self.capacity, self._first, self._given_name

    def __repr__(self) -> str:
        return f"Store(capacity={self.capacity}, level={self.level}, waiting={self.waiting})"


class Container(Buffer):
    """Holds an amount, such as fuel, from 0 to `capacity`. It starts at `level`."""

    def __init__(self, capacity: Any = NEVER, level: Any = 0, name: str | None = None) -> None:
        size = checked_amount(capacity, "the capacity")
        super().__init__(size, checked_amount(level, "the level"), name)
        if self._initial > size or self._initial == NEVER:
            raise misuse(f"a level of {level} does not fit in a Container of capacity {capacity}.")

    @property
    def capacity(self) -> float:
        """How much it can hold."""
        return self._capacity

    @property
    def level(self) -> float:
        """How much it holds."""
        return self._level.value

    def put(self, amount: object, timeout: object = None) -> Any:
        """Wait until all of the amount fits, and add it. Return True, or `TIMEOUT`."""
        return self._supply("put", True).obtain(self._size(amount), None, 0.0, timeout)

    def get(self, amount: object, timeout: object = None) -> Any:
        """Wait until all of the amount is there, and remove it. Return True, or `TIMEOUT`."""
        return self._supply("get", False).obtain(self._size(amount), None, 0.0, timeout)

    def _changed_by(self, change: float) -> float:
        # In decimal, like time: ten puts of 0.1 make exactly 1.
        before = self._level.value
        larger = max(before, before + change)
        self._slack = max(self._slack, larger * 1e-14)
        assert self._kernel is not None
        after = self._kernel.amounts.to_precision_of(larger, before + change)
        return min(max(after, 0.0), self._capacity)

    def _size(self, amount: object) -> float:
        size = checked_amount(amount, "the amount")
        if size > self._capacity or size == NEVER:
            raise misuse(
                f"{self.name} holds at most {self._capacity:g}, so a wait for {amount} would never "
                "end. Move less at a time, or raise its capacity."
            )
        return size

    def _arguments(self) -> tuple[object, ...]:
        return self._capacity, self._initial, self._given_name

    def __repr__(self) -> str:
        return (
            f"Container(capacity={self._capacity:g}, level={self.level:g}, waiting={self.waiting})"
        )
