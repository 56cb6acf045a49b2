"""In a small model, each device keeps `self.random` and its bound routines ready in slots.

That saves a tenth of a call's time. A large model is better off without the memory that it takes.
"""

from __future__ import annotations

from types import FunctionType
from typing import Any

from csimnb.model.device import Device

SMALL = 5000  # devices


def shortcuts_of(kind: type[Device]) -> tuple[str, ...]:
    """`random`, if the type's routines use it, and the routines that they may schedule."""
    bases = [base for base in reversed(kind.__mro__) if base not in Device.__mro__]
    members = {name: member for base in bases for name, member in vars(base).items()}
    uses = {
        name: set(member.__code__.co_names)
        for name, member in members.items()
        if isinstance(member, FunctionType) and not name.startswith("__")
    }
    scheduled = set().union(*(names for names in uses.values() if any(map(_schedules, names))))
    draws = any("random" in names for names in uses.values())
    return (*["random"] * draws, *(name for name in uses if name in scheduled))


def _schedules(word: str) -> bool:
    return word.startswith(("TRIGGER_", "CALL_", "SET_WAITING_"))


def fill_shortcuts(device: Any, names: tuple[str, ...]) -> None:
    for name in names:
        setattr(device, name, getattr(super(type(device), device), name))
