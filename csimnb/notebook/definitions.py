"""A notebook's device types, as their cells are run and run again."""

from __future__ import annotations

from collections.abc import Iterator
from types import FunctionType
from typing import Any, TypeGuard
from weakref import WeakKeyDictionary

from csimnb.model.device import Device, declared_variables, latest, supersede
from csimnb.notebook.copies import copy_class, members_of
from csimnb.notebook.scopes import run_scope
from csimnb.wording import ModelError, suggest


def is_type(value: object) -> TypeGuard[type[Device]]:
    return isinstance(value, type) and issubclass(value, Device) and value is not Device


class Definitions:
    """Makes each new definition of a type the one that models, subclasses and names refer to."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self._defined: dict[str, type[Device]] = {}
        self._from_threads: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()

    def find(self, name: str) -> type[Device]:
        """The type of this name."""
        kind = self.names.get(name)
        if is_type(kind):
            return latest(kind)
        if name in self.names:
            raise ModelError(
                f"{name} is not a device type of yours. Define one in a %%device cell, or as a "
                "subclass of Device."
            )
        known = [name for name, value in self.names.items() if is_type(value) and name[0] != "_"]
        raise ModelError(
            f"There is no device type {name!r}. {suggest(name, known, 'types')} "
            "Run the %%device cell that defines it first."
        )

    def earlier(self, name: str) -> type[Device] | None:
        """The type that a definition of `name` would replace. An imported one is not replaced."""
        kind = self.names.get(name)
        if is_type(kind) and (kind.__module__, kind.__name__) == (self.names["__name__"], name):
            return latest(kind)
        return latest(self._defined[name]) if name in self._defined else None

    def named(self, *kinds: Any) -> set[str]:
        """The names of these types and their bases, where the notebook has them by those names."""
        return {
            base.__name__
            for kind in kinds
            for base in kind.__mro__
            if self.names.get(base.__name__) is base and is_type(base)
        }

    def define(self, new: Any) -> Any:
        """Take in a class that a cell has just made, and return what its name is to mean."""
        if not is_type(new):
            return new
        name, old = new.__name__, self.earlier(new.__name__)
        if old is not None and not issubclass(new, old):
            # After `del Server`, the type starts afresh.
            threads = self._from_threads.get(old, set()) if name in self.names else set()
            kept = threads - vars(new).keys() - getattr(new, "__annotations__", {}).keys()
            if kept:
                members = members_of(new) | {routine: vars(old)[routine] for routine in kept}
                bare, new = new, copy_class(new, new.__bases__, members, {old: None})
                supersede(bare, new)
            self._replace(old, new, kept)
        self._defined[name] = new
        return new

    def define_in_scope(self, scope: FunctionType) -> Any:
        return self.define(run_scope(scope))

    def add_routine(self, kind: type[Device], name: str, scrap: type) -> None:
        """Replace `kind` with a copy that has this routine of the class `scrap`."""
        if name in declared_variables(kind):
            raise ModelError(
                f"{kind.__name__}.{name} is a variable. Give the routine another name."
            )
        # A private name is mangled, so the routine is found by what it is.
        routine = {key: value for key, value in members_of(scrap).items() if callable(value)}
        members = members_of(kind) | routine | {"__module__": self.names["__name__"]}
        new = copy_class(kind, kind.__bases__, members, {scrap: None})
        self._replace(kind, new, self._from_threads.get(kind, set()) | routine.keys())

    def _replace(self, old: type[Device], new: type[Device], threads: set[str]) -> None:
        """Put `new` in the place of `old`, in its subclasses too; or fail and change nothing."""
        newer: dict[Any, Any] = {old: new}
        for kind in sorted(set(_subclasses(old)), key=lambda kind: len(kind.__mro__)):
            bases = tuple(newer.get(base, base) for base in kind.__bases__)
            try:
                newer[kind] = copy_class(kind, bases, members_of(kind), newer)
            except (ModelError, TypeError) as error:
                if self.names.get(kind.__name__) is kind:  # or else it is left from a failed cell
                    raise ModelError(
                        f"This {new.__name__} does not suit its subclass {kind.__name__}: {error}"
                    ) from None
        for kind, successor in newer.items():
            supersede(kind, successor)
            self._from_threads[successor] = self._from_threads.get(kind, set())
        self._from_threads[new] = threads
        for name, value in list(self.names.items()):
            if is_type(value) and value in newer:
                self.names[name] = newer[value]


def _subclasses(kind: type[Device]) -> Iterator[type[Device]]:
    for subclass in kind.__subclasses__():
        if latest(subclass) is subclass and "__roster__" not in vars(subclass):
            yield subclass
            yield from _subclasses(subclass)
