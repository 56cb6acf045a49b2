"""The state of some objects and of all that they lead to, to be compared or put back in place."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from math import inf
from types import MethodType
from typing import Any, NamedTuple

from csimnb.kernel import Actor
from csimnb.state.kinds import (
    ATOMS,
    DEVICE,
    LEAF,
    OBJECT,
    SCOPE,
    SIZE,
    TUPLE,
    UNREWINDABLE,
    Cursor,
    Ending,
    Kind,
    is_constant,
    kind_of,
)

GLANCE = 1000  # how many values a glance looks at
_PER_OBJECT = 5  # an object costs as much as so many numbers
_SMALL = 40
_GLANCED_ENDING = Ending(20)
_LOG_ENDING = Ending(2000)


class Saved(NamedTuple):
    owner: Any
    kind: Kind
    state: Any


class Snapshot:
    """`objects` has everything met, in an order that depends only on how they refer to each other.

    With a `budget`, it is a glance, which costs about that much however large the objects are.
    Unless it is `thorough`, it keeps only the end of a list that code does nothing but add to.
    Devices are followed only as roots, and `leaves` and objects whose ids are `known` not at all.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        budget: float = inf,
        thorough: bool = False,
        known: Container[int] = (),
        leaves: tuple[type, ...] = (),
    ) -> None:
        self.objects: list[Any] = []
        self.saved: list[Saved] = []
        self.met: dict[int, Any] = {}  # the known objects that it came to
        self.places: dict[int, int] = {}
        self.size = 0
        self.is_whole = True  # whether it left nothing out
        self._budget = budget
        self._known = known
        self._logs: list[Any] | None = None if thorough else []
        self._queue(roots)
        self.roots = [] if known else self.objects.copy()
        for place, value in enumerate(self.objects):  # it grows meanwhile
            if not isinstance(value, leaves):
                self._save(value, place < len(self.roots))
        for log in self._logs or ():
            if id(log) not in self.places:
                self._queue([log])
                ending = _LOG_ENDING if budget == inf else _GLANCED_ENDING
                self.saved.append(Saved(log, ending, ending.save(log)))
                self.is_whole = False

    def _queue(self, values: Iterable[Any]) -> None:
        places, objects = self.places, self.objects
        for value in values:
            if type(value) not in ATOMS and id(value) not in places:
                if id(value) in self._known:
                    self.met[id(value)] = value
                else:
                    places[id(value)] = len(objects)
                    objects.append(value)

    def _save(self, value: Any, is_root: bool) -> None:
        kind = kind_of(value)
        if kind is LEAF:
            if not (is_root and isinstance(value, Actor)):
                return
            kind = DEVICE
        is_data = (kind.changes and kind is not SCOPE) or kind is TUPLE
        size = _size(value) if is_data else 0
        # Names are always looked at, and small values for longer than large ones.
        if is_data and self.size > 2 * self._budget:
            self.is_whole = False
            return
        if size > _SMALL and self.size + size > self._budget:
            kind = _GLANCED_ENDING if type(value) is list else SIZE if kind.changes else LEAF
            size, self.is_whole = 0, False
        self.size += size + _PER_OBJECT * is_data
        state = kind.save(value)
        if kind.changes:
            self.saved.append(Saved(value, kind, state))
        parts: Any = kind.parts(state)
        if kind is SCOPE and value.only_appended and self._logs is not None:
            logs = {name for name in value.only_appended if type(state.get(name)) is list}
            self._logs += [part for name, part in state.items() if name in logs]
            parts = [part for name, part in state.items() if name not in logs]
        if size < 8 or not is_constant(parts):
            self._queue(parts)
        if kind is OBJECT:
            self._queue([type(value)])

    def changed(self) -> list[Saved]:
        """The objects that are no longer as they were saved."""
        return [one for one in self.saved if one.kind.differs(one.owner, one.state)]

    def restore(self, swap: Swaps | None = None, leaving: Container[int] = ()) -> None:
        """Put every object back, but for those with these ids."""
        swap = swap or Swaps()
        for owner, kind, state in self.saved:
            if isinstance(kind, Cursor) and kind.differs(owner, state):
                swap.table[id(owner)] = kind.save(state)
        for owner, kind, state in self.saved:
            if not isinstance(kind, Cursor) and id(owner) not in leaving:
                kind.restore(owner, state, swap)

    def beyond_restoring(self) -> Iterator[Any]:
        """The objects that cannot be put back as they were."""
        yield from (one for one in self.objects if kind_of(one) is UNREWINDABLE)
        for owner, kind, state in self.saved:
            if isinstance(kind, Ending) and not kind.can_restore(owner, state):
                yield owner

    def name(self, value: object) -> str:
        """The name or key under which it was met."""
        for _, kind, state in self.saved:
            if isinstance(state, dict) and kind.parts(state):
                for key, part in state.items():
                    if part is value or getattr(part, "__self__", None) is value:
                        return f"{key} ({type(value).__name__})"
        return f"a {type(value).__name__}"


def _size(value: Any) -> int:
    if isinstance(value, list | tuple | dict | set | frozenset) or hasattr(type(value), "maxlen"):
        return len(value)
    if hasattr(type(value), "shape") and hasattr(type(value), "size") and value.shape:
        return int(value.size) // 20 if hasattr(value, "tobytes") else int(value.size) + GLANCE // 4
    return len(value) // 20 if hasattr(type(value), "buffer_info") else 0


class Swaps:
    """Replaces objects of an earlier run with their counterparts in a replay."""

    def __init__(self, devices: list[Any] | None = None) -> None:
        self.table: dict[int, Any] = {}
        self.devices = devices

    def __call__(self, value: Any) -> Any:
        if id(value) in self.table:
            return self.table[id(value)]
        if isinstance(value, Actor):
            device: Any = value
            if self.devices and device.__roster__ is self.devices[0].__roster__:
                return self.devices[value._number]
        elif type(value) is tuple and not ATOMS.issuperset(map(type, value)):
            items = tuple(map(self, value))
            return value if all(a is b for a, b in zip(items, value, strict=True)) else items
        elif type(value) is MethodType and (owner := self(value.__self__)) is not value.__self__:
            return MethodType(value.__func__, owner)
        return value
