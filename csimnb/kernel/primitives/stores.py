"""Stores of items and containers of an amount: room to put into, and stock to get from."""

from __future__ import annotations

from typing import Any, Final

from csimnb.kernel.core.asking import ask
from csimnb.kernel.core.clock import NEVER
from csimnb.kernel.core.context import amount as checked_amount
from csimnb.kernel.core.context import misuse
from csimnb.kernel.core.statistics import Level
from csimnb.kernel.primitives.facilities import LEVEL_POINTS, Facility, whole_capacity
from csimnb.kernel.primitives.kernel import Kernel
from csimnb.kernel.primitives.supplies import Stock, Supply

_ONE: Final[object] = float(1)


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
            self._stock = self._new_stock(kernel)
            self._register(kernel)

    def _new_stock(self, kernel: Kernel) -> Supply:
        return Supply(kernel, self, False)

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
    """Holds up to `capacity` items, and starts with the given `items`.

    They go first in, first out; or, with a function as `key`, least key first.
    """

    def __init__(
        self, capacity: Any = NEVER, items: Any = (), name: str | None = None, key: Any = None
    ) -> None:
        first = list(items)
        self._key = checked_function(key, "key")
        super().__init__(whole_capacity(capacity), float(len(first)), name)
        if len(first) > self._capacity:
            raise misuse(f"{len(first)} items do not fit in a Store of capacity {capacity}.")
        self._first = first
        stock = self._stock
        if stock is not None:
            for item in first:
                stock.receive(item if key is None else (key(item), item), -1)

    def _new_stock(self, kernel: Kernel) -> Supply:
        return Stock(kernel, self, self._key is not None)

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
        """The items that are there to get, next first. Only `put` and `get` change them."""
        if isinstance(self._stock, Stock):
            return tuple(self._stock.values())
        return tuple(self._first if self._key is None else sorted(self._first, key=self._key))

    def put(self, item: object, timeout: object = None) -> Any:
        """Wait for room, and add the item. Return True, or `TIMEOUT`."""
        room = self._supply("put", True)
        if self._key is not None:
            item = ask(room.kernel, room.kernel.task, self._key, item), item
        return room.obtain(_ONE, item, 0.0, timeout)

    def get(self, timeout: object = None, where: object = None) -> Any:
        """Wait for an item, and return it, or `TIMEOUT`. With `where`, the first that suits."""
        stock = self._supply("get", False)
        return stock.obtain(checked_function(where, "where"), None, 0.0, timeout)

    def _arguments(self) -> tuple[object, ...]:
        return self.capacity, self._first, self._given_name, self._key

    def __repr__(self) -> str:
        return f"Store(capacity={self.capacity}, level={self.level}, waiting={self.waiting})"


def checked_function(function: object, name: str) -> Any:
    if function is not None and not callable(function):
        raise misuse(f"{name} takes a function of an item, as in lambda job: …, not {function!r}.")
    return function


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
