"""Changing the capacity of a resource, store or container in a copy of a model."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

from csimnb.kernel import Container, ModelError, Resource, Store
from csimnb.model.device import declared_variables, latest
from csimnb.model.roster import ByIndex, Group, Roster

HAS_CAPACITY = (Resource, Store, Container)


class _Separate(ByIndex):
    """A copy of the type's default for each device, which no other device may come to share."""


def resize(roster: Roster, place: int, variable: str, capacities: dict[int, Any]) -> None:
    """Give these members of a group a new capacity. Devices that share one go on sharing it."""
    group = roster.groups[place]
    name = f"{group.name}.{variable}"
    if variable not in group.values:
        defaults = declared_variables(latest(group.kind))
        default = defaults.pop(variable)
        if isinstance(default, HAS_CAPACITY):
            _check_not_held(name, [default], defaults.values())
        own = _Separate([copy(default) for _ in range(group.size)])
        group = roster.groups[place] = group._replace(values={**group.values, variable: own})
    olds, resized = [], {}
    for index, capacity in capacities.items():
        old = group.exceptions.get(index, {}).get(variable, group.values[variable])
        olds.append(old := old.values[index] if isinstance(old, ByIndex) else old)
        if not isinstance(old, HAS_CAPACITY):
            raise ModelError(f"{name} is not a Resource, Store or Container: it has no capacity.")
        settings: Any = old._arguments()[1:]
        try:
            resized[id(old)] = type(old)(capacity, *settings)
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None
    roster.groups = [
        it._replace(values=_swap(it.values, resized), exceptions=_swap(it.exceptions, resized))
        for it in roster.groups
    ]
    given = (values for it in roster.groups for values in (it.values, *it.exceptions.values()))
    _check_not_held(name, olds, (value for values in given for value in values.values()))


def _check_not_held(name: str, olds: list[Any], values: Iterable[Any]) -> None:
    """Refuse if a value would keep an old one, and so part from the devices with the new one."""
    reached: dict[int, Any] = {}
    for value in values:
        with suppress(TypeError):  # a module, say, which a simulation does not copy either
            deepcopy(value, reached)
    if any(id(old) in reached for old in olds):
        raise ModelError(
            f"{name} is also held inside another value, where its capacity cannot be changed. "
            "Write a function that builds the model for a given capacity."
        )


def unshared(group: Group) -> Group:
    """The group for one more copy of its module."""
    values = {
        name: _Separate(list(map(copy, value.values))) if isinstance(value, _Separate) else value
        for name, value in group.values.items()
    }
    return group._replace(values=values)


def _swap(value: Any, resized: dict[int, Any]) -> Any:
    """The value with the resized ones in it; itself, if it holds none of them."""
    if not isinstance(value, list | tuple | dict):
        return resized.get(id(value), value)
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    changed = {key: new for key, old in parts if (new := _swap(old, resized)) is not old}
    if not changed:
        return value
    result: Any = list(value) if isinstance(value, tuple) else copy(value)
    for key, new in changed.items():
        result[key] = new
    return getattr(value, "_make", tuple)(result) if isinstance(value, tuple) else result
