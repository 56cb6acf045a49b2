"""The state of some objects and of all that they lead to, to be compared or put back in place."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from math import inf
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from csimnb.kernel import Actor
from csimnb.state.catalogue import DEVICE, LENGTH, LIST, VARIABLE, kinds_of
from csimnb.state.kinds import Cursor, Kind
from csimnb.state.scopes import OnlyAppendedTo
from csimnb.state.values import ATOMS, are_constant, is_constant

CODE = (FunctionType, BuiltinMethodType, ModuleType, type)  # deepcopy does not copy these
_PER_OBJECT = 5  # an object costs as much as so many numbers
_SMALL = 20


class Saved(NamedTuple):
    owner: Any
    kind: Kind
    state: Any

    def differs(self) -> bool:
        return self.kind.differs(self.owner, self.state)

    def as_now(self) -> Saved:
        return Saved(self.owner, self.kind, self.kind.save(self.owner)) if self.differs() else self


Step = tuple[Any, Kind, int]  # how the walk came to an object: its holder, and which of its parts


class Snapshot:
    """A walk from `roots`, nearest first. Devices are entered only as roots, and objects whose ids
    are `known` not at all.

    With a `budget`, it costs about that much, and objects that do not fit are `left_out`. So are
    the items of a long list that code does nothing but add to, as they are out of its reach.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        budget: float = inf,
        known: Container[int] = (),
        enters_code: bool = True,
    ) -> None:
        self.objects: list[Any] = []
        self.steps: dict[int, Step | None] = {}  # by id, for each of the objects
        self.saved: list[Saved] = []
        self.left_out: list[Any] = []
        self.logs: list[tuple[Any, Saved]] = []  # those long lists, each with its variable
        self.met: dict[int, Any] = {}  # the known objects that it came to
        self.pinned: set[int] = set()  # ids of objects that are held by something unchangeable
        self.size = 0.0
        self._budget, self._known, self._enters_code = budget, known, enters_code
        self._walked = 0
        self._appended: list[tuple[OnlyAppendedTo, Step]] = []
        for root in roots:
            if not is_constant(type(root)):
                self._meet(root, None)
        self._walk()
        logs = []
        for (variable,), step in self._appended:  # it grows meanwhile
            if type(variable.get()) is list and len(variable.get()) > _SMALL:
                logs.append((variable, step))
            else:
                self._meet(variable, step)
                self._walk()
        for variable, step in logs:
            self._add_log(variable, step)

    def _meet(self, value: Any, step: Step | None) -> bool:
        key = id(value)
        if key in self.steps:
            return False
        if key in self._known:
            self.met[key] = value
            return False
        self.steps[key] = step
        self.objects.append(value)
        return True

    def _walk(self) -> None:
        while self._walked < len(self.objects):
            value = self.objects[self._walked]
            self._walked += 1
            if isinstance(value, Actor) and self.steps[id(value)] is None:
                self._save(value, DEVICE)
            elif self._enters_code or not isinstance(value, CODE):
                for kind in kinds_of(value):
                    self._save(value, kind)

    def _save(self, value: Any, kind: Kind) -> None:
        if kind.size is not None:
            size = kind.size(value)  # small values are taken for longer than large ones
            total = self.size + size + _PER_OBJECT
            if total > self._budget * (2 if size <= _SMALL else 1):
                self._leave_out(value)
                return
            self.size = total
        state = kind.save(value)
        if kind.can_change:
            self.saved.append(Saved(value, kind, state))
        parts = kind.parts(state)
        if ATOMS.issuperset(map(type, parts)) or (len(parts) > 8 and are_constant(parts)):
            return
        for index, part in enumerate(parts):
            cls = type(part)
            if cls is OnlyAppendedTo:
                self._appended.append((part, (value, kind, index)))
            elif cls not in ATOMS and not is_constant(cls):
                self._meet(part, (value, kind, index))
                if not kind.can_change:
                    self.pinned.add(id(part))

    def _leave_out(self, value: Any) -> None:
        self.left_out.append(value)
        if type(value) is list:
            self.saved.append(Saved(value, LENGTH, LENGTH.save(value)))

    def _add_log(self, variable: Any, step: Step) -> None:
        log = variable.get()
        if self._meet(variable, step):
            self.saved.append(Saved(variable, VARIABLE, (log,)))
            if self._meet(log, (variable, VARIABLE, 0)):
                self._leave_out(log)
                if self._budget == inf:
                    self.saved[-1] = Saved(log, LIST, LIST.save(log))
                    self.logs.append((variable, self.saved[-1]))

    def changed(self) -> list[Saved]:
        """The objects that are no longer as they were saved."""
        return [one for one in self.saved if one.kind.differs(one.owner, one.state)]

    def catch_up(self, changed: list[Saved]) -> bool:
        """Save these again, if they lead nowhere new and have not grown. Return whether so."""
        fresh = {}
        for old in changed:
            state = old.kind.save(old.owner)
            parts = (*old.kind.parts(old.state), *old.kind.parts(state))
            if len(state) > len(old.state) or not are_constant(parts):
                return False
            fresh[id(old)] = Saved(old.owner, old.kind, state)
        self.saved = [fresh.get(id(one), one) for one in self.saved]
        return True

    def way_to(self, value: object) -> Iterator[Step]:
        """The steps from a root to this object, the last one first."""
        while step := self.steps[id(value)]:
            yield step
            value = step[0]


def follow(value: Any, way: Iterable[tuple[Kind, int]]) -> Any:
    """The object that these steps lead to."""
    for kind, part in way:
        value = kind.parts(kind.read(value))[part]
        if type(value) is OnlyAppendedTo:
            value = value.variable
    return value


def restore(saved: list[Saved], swap: Swaps | None = None) -> None:
    """Put these objects back as they were saved."""
    swap = swap or Swaps()
    for one in saved:
        if isinstance(one.kind, Cursor) and one.differs():
            swap.table[id(one.owner)] = one.kind.duplicate(one.state.copy)
    for owner, kind, state in saved:
        if not isinstance(kind, Cursor):
            kind.restore(owner, state, swap)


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
