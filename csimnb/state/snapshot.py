"""The state of some objects and of all that they lead to, to be compared or put back in place."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from math import inf
from types import MethodType
from typing import Any, NamedTuple

from csimnb.kernel import Actor
from csimnb.state.catalogue import DEVICE, LENGTH, LIST, VARIABLE, kinds_of
from csimnb.state.kinds import Cursor, Kind
from csimnb.state.values import ATOMS, are_constant
from csimnb.state.walk import Step, Walk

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


class Snapshot(Walk):
    """A walk that saves each object's state. Devices are entered only as roots.

    With a `budget`, it costs about that much, and objects that do not fit are `left_out`. So are
    the items of a long list that code does nothing but add to, as they are out of its reach.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        enters: Callable[[Any], bool] | None = None,
        known: Container[int] = (),
        budget: float = inf,
    ) -> None:
        self.saved: list[Saved] = []
        self.references: list[Saved] = []  # the states that cannot be set, such as a tuple's
        self.left_out: list[Any] = []
        self.logs: list[tuple[Any, Saved]] = []  # those long lists, each with its variable
        self.only_appended: set[int] = set()  # the ids of the variables of such lists, long or not
        self.size = 0.0
        self._budget = budget
        self._appended: list[tuple[Any, Step]] = []
        super().__init__(roots, enters, known)
        logs = []
        for variable, step in self._appended:  # it grows meanwhile
            if id(variable) not in self.steps:
                self.only_appended.add(id(variable))
            if type(variable.get()) is list and len(variable.get()) > _SMALL:
                logs.append((variable, step))
            else:
                self._meet(variable, step)
                self._walk()
        for variable, step in logs:
            self._add_log(variable, step)

    def _enter(self, value: Any) -> None:
        is_device = isinstance(value, Actor) and self.steps[id(value)] is None
        for kind in (DEVICE,) if is_device else kinds_of(value):
            if kind.size is not None:
                size = kind.size(value)  # small values are taken for longer than large ones
                total = self.size + size + _PER_OBJECT
                if total > self._budget * (2 if size <= _SMALL else 1):
                    self._leave_out(value)
                    continue
                self.size = total
            state = kind.save(value)
            (self.saved if kind.can_change else self.references).append(Saved(value, kind, state))
            if not ATOMS.issuperset(map(type, parts := kind.parts(state))):
                self._meet_parts(value, kind, parts)

    def _meet_appended(self, variable: Any, step: Step) -> None:
        self._appended.append((variable, step))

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

    def caught_up(self, changed: list[Saved]) -> Snapshot | None:
        """A snapshot with these saved again; None if they lead elsewhere now, or have grown."""
        if not changed:
            return self
        fresh = {}
        for old in changed:
            state = old.kind.save(old.owner)
            parts = (*old.kind.parts(old.state), *old.kind.parts(state))
            if len(state) > len(old.state) or not are_constant(parts):
                return None
            fresh[id(old)] = Saved(old.owner, old.kind, state)
        new = object.__new__(Snapshot)
        vars(new).update(vars(self), saved=[fresh.get(id(one), one) for one in self.saved])
        return new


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
