"""A device type's routines."""

import inspect
from types import CodeType

from csimnb.model.device import Device


def routines_of(kind: type) -> dict[str, CodeType]:
    """Return the code of each of a type's routines, by name."""
    found: dict[str, CodeType] = {}
    for base in kind.__mro__:
        if base not in Device.__mro__:
            for name, value in vars(base).items():
                if inspect.isfunction(value):
                    found.setdefault(name, inspect.unwrap(value).__code__)
    return found
