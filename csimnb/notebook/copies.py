"""Copies of classes. A type is never changed, because a simulation may be running it."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from functools import cached_property, lru_cache
from types import CellType, FunctionType, GetSetDescriptorType, MemberDescriptorType
from typing import Any

_OF_ONE_CLASS = ("__successor__", "_abc_impl", "__abstractmethods__")
_CACHED = type(lru_cache(len))


def members_of(kind: type) -> dict[str, Any]:
    """What a class's own body defined."""
    made_by_python = GetSetDescriptorType | MemberDescriptorType
    return {
        name: value
        for name, value in vars(kind).items()
        if name not in _OF_ONE_CLASS and not isinstance(value, made_by_python)
    }


def copy_class(
    kind: type,
    bases: tuple[type, ...],
    members: Mapping[str, Any],
    newer: Mapping[type, type | None],
) -> Any:
    """A class like `kind`, with these bases and members.

    A routine holds its class in its closure, for `super()`, and may hold its bases there. In the
    copy it holds what `newer` gives for each of them, where None stands for the copy itself.
    """
    rebinder = _Rebinder({**newer, kind: None})
    body = {name: rebinder.rebind(value) for name, value in members.items()}
    body |= {"__qualname__": kind.__qualname__, "__classcell__": rebinder.own_class}
    metaclass: Any = type(kind)
    return metaclass(kind.__name__, bases, body)


class _Rebinder:
    def __init__(self, newer: Mapping[type, type | None]) -> None:
        self.own_class = CellType()  # Python fills it in as it makes the class
        self.cells = {
            id(old): self.own_class if new is None else CellType(new) for old, new in newer.items()
        }
        self.rebound: dict[int, Any] = {}

    def rebind(self, value: Any) -> Any:
        """`value`; or, if an old class is to be found in it, a copy that has the newer one."""
        if id(value) not in self.rebound:
            self.rebound[id(value)] = value  # which ends the recursion of a function that recurses
            self.rebound[id(value)] = self._copy(value)
        return self.rebound[id(value)]

    def _copy(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, classmethod | staticmethod):
            return type(value)(self.rebind(value.__func__))
        if type(value) is property:
            get, put, delete = map(self.rebind, (value.fget, value.fset, value.fdel))
            return property(get, put, delete, value.__doc__)
        if isinstance(value, cached_property):
            return cached_property(self.rebind(value.func))
        if isinstance(value, _CACHED):
            return lru_cache(**value.cache_parameters())(self.rebind(value.__wrapped__))
        if hasattr(type(value), "__get__") and hasattr(value, "__dict__"):  # a decorator's object
            parts = {name: self.rebind(part) for name, part in vars(value).items()}
            if any(part is not vars(value)[name] for name, part in parts.items()):
                value = copy(value)
                vars(value).update(parts)
        return value

    def _function(self, function: FunctionType) -> FunctionType:
        before = function.__closure__ or ()
        closure = tuple(map(self._cell, before))
        if all(new is old for new, old in zip(closure, before, strict=True)):
            return function
        code, names = function.__code__, function.__globals__
        twin = FunctionType(code, names, function.__name__, function.__defaults__, closure)
        for name in ("__qualname__", "__module__", "__doc__", "__kwdefaults__", "__annotations__"):
            setattr(twin, name, getattr(function, name))
        vars(twin).update({name: self.rebind(part) for name, part in vars(function).items()})
        return twin

    def _cell(self, cell: CellType) -> CellType:
        try:
            value = cell.cell_contents
        except ValueError:  # a variable that has no value yet
            return cell
        if id(value) in self.cells:
            return self.cells[id(value)]
        rebound = self.rebind(value)
        return cell if rebound is value else CellType(rebound)
