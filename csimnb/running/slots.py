"""Which attributes of a live device get slots.

In a small model, `self.random` and the bound routines do, which saves a tenth of a call's time. In
a large one the variables do, which saves half of its memory.
"""

from __future__ import annotations

from types import FunctionType
from typing import Any

from csimnb.model.device import Device

SMALL = 5000  # devices
_SEES_SLOTS = {"type", "vars", "__class__", "__dict__", "__setattr__"}


def _members(kind: type[Device]) -> dict[str, Any]:
    bases = [base for base in reversed(kind.__mro__) if base not in Device.__mro__]
    return {name: member for base in bases for name, member in vars(base).items()}


def _names_used(members: dict[str, Any]) -> dict[str, set[str]]:
    return {
        name: set(member.__code__.co_names)
        for name, member in members.items()
        if isinstance(member, FunctionType)
    }


def can_have_slots(kind: type[Device]) -> bool:
    """Whether the type's own code could not tell: a slot hides `type(self).variable`."""
    members = _members(kind)
    return not any(isinstance(member, classmethod) for member in members.values()) and all(
        _SEES_SLOTS.isdisjoint(names) for names in _names_used(members).values()
    )


def shortcuts_of(kind: type[Device]) -> tuple[str, ...]:
    """`random`, if the type's routines use it, and the routines that they may schedule."""
    uses = _names_used(_members(kind))
    scheduled = set().union(*(names for names in uses.values() if any(map(_schedules, names))))
    draws = any("random" in names for names in uses.values())
    routines = (name for name in uses if name in scheduled and not name.startswith("__"))
    return (*["random"] * draws, *routines)


def _schedules(word: str) -> bool:
    return word.startswith(("TRIGGER_", "CALL_", "SET_WAITING_"))


def fill_shortcuts(device: Any, names: tuple[str, ...]) -> None:
    for name in names:
        setattr(device, name, getattr(super(type(device), device), name))
