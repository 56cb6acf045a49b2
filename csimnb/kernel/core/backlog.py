"""What queues hand out, and the line in which it waits for a taker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mypy_extensions import i64, mypyc_attr

if TYPE_CHECKING:
    from csimnb.kernel.core.waits import WaitQueue


@mypyc_attr(free_list_len=1)
class Item:
    """A message, a resume, a stored item, a unit of a resource, or room for something."""

    def __init__(self, queue: WaitQueue, value: Any, order: i64, cause: i64) -> None:
        self.queue = queue
        self.value = value
        self.order = order
        self.cause = cause  # the record that brought it about
        self.since = 0.0
        self.behind: Item | None = None


class Backlog:
    """Items by their order. Nearly all join at the back; one given back returns to its place."""

    def __init__(self) -> None:
        self.first: Item | None = None
        self.last: Item | None = None
        self.size: i64 = 0

    def push(self, item: Item) -> None:
        self.size += 1
        first, last = self.first, self.last
        if first is None or last is None:
            self.first = self.last = item
        elif item.order > last.order:
            last.behind = self.last = item
        elif item.order < first.order:
            item.behind = first
            self.first = item
        else:
            while first.behind is not None and first.behind.order < item.order:
                first = first.behind
            item.behind = first.behind
            first.behind = item

    def pop(self) -> Item | None:
        item = self.first
        if item is not None:
            self.size -= 1
            self.first = item.behind
            item.behind = None
            if not self.size:
                self.last = None
        return item

    def in_order(self, most: int | None = None) -> list[Item]:
        items: list[Item] = []
        item = self.first
        while item is not None and (most is None or len(items) < most):
            items.append(item)
            item = item.behind
        return items
