"""Every object outside a simulation that its code can reach, as it was when first reached."""

from __future__ import annotations

from collections.abc import Container, Iterable
from typing import Any

from csimnb.state.kinds import Cursor
from csimnb.state.scopes import ANY_VARIABLE, Variable, global_generators
from csimnb.state.snapshot import Saved, Snapshot, restore
from csimnb.state.values import CODE
from csimnb.state.walk import Walk


class Baseline:
    """It grows when an edit gives the model new objects. A replay restores these in place."""

    def __init__(self, roots: list[Any]) -> None:
        self.roots = roots
        self.snapshots: list[Snapshot] = []
        self.saved: list[Saved] = []
        self.logs: list[tuple[Any, Saved]] = []
        self.numbers: dict[int, int] = {}  # by id, for the objects that every replay shares

    def add(self, snapshot: Snapshot) -> None:
        self.snapshots.append(snapshot)
        self.saved += snapshot.saved
        self.logs += snapshot.logs
        replaced = {id(one.owner) for one in snapshot.saved if isinstance(one.kind, Cursor)}
        for key in snapshot.steps:
            if key not in replaced:
                self.numbers[key] = len(self.numbers)

    def remove_last(self) -> None:
        snapshot = self.snapshots.pop()
        del self.saved[len(self.saved) - len(snapshot.saved) :]
        del self.logs[len(self.logs) - len(snapshot.logs) :]
        for key in snapshot.steps:
            self.numbers.pop(key, None)

    def rows_behind(self, keys: Container[int]) -> list[Any]:
        """The items, so far unsaved, of the logs that the objects with these ids lead to."""
        return [log.state for name, log in self.logs if id(name) in keys or id(log.owner) in keys]

    def as_now(self) -> list[Saved]:
        return [one.as_now() for one in self.saved]

    def put_back(self) -> None:
        """Restore all that can be, whoever changed it."""
        if any(one.differs() for one in self.saved):
            restore([one for one in self.saved if one.kind.can_restore(one.owner, one.state)])

    def unrestorable(self) -> list[Any]:
        """The objects that cannot be put back as they were."""
        references = (one for snapshot in self.snapshots for one in snapshot.references)
        pinned = {id(part) for one in references for part in one.state}  # no copy can replace these
        return [
            one.owner
            for one in self.saved
            if not one.kind.can_restore(one.owner, one.state)
            or (isinstance(one.kind, Cursor) and id(one.owner) in pinned and one.differs())
        ]

    def holders(self, objects: Iterable[Any]) -> list[tuple[str, Any]]:
        """For each object, words for the notebook value that it is part of, and that value."""
        walks = [Walk(self.roots), *self.snapshots]
        return [_holder(one, next(w for w in walks if id(one) in w.steps)) for one in objects]

    def name(self, value: object) -> str:
        return self.holders([value])[0][0]


def _holder(value: Any, walk: Walk) -> tuple[str, Any]:
    if value is ANY_VARIABLE:
        return "whatever eval, exec or globals() may reach", value
    for generator, module in zip(global_generators(), ("random", "numpy.random"), strict=False):
        if value is generator:
            return f"the generator of {module}", value
    if isinstance(value, Variable):
        return value.name, value
    what = type(value).__name__
    for holder, _, _ in walk.way_to(value):
        if isinstance(holder, Variable):
            return f"{holder.name} ({what})", holder
        if isinstance(holder, CODE) and getattr(holder, "__self__", None) is None:
            return f"a {what} in {holder.__name__}", value
        value = holder
    return f"the class {value.__name__}" if isinstance(value, type) else f"a {what}", value
