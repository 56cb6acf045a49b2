"""The class of a simulation's devices: a subclass of their type, with a slot for each variable.

Slots halve a device's memory, and Python reads them several times as fast as an attribute that
hides a class's. They do not show: `vars(device)` and `type(device).variable` answer as usual.
"""

from __future__ import annotations

from collections.abc import MutableMapping
from functools import lru_cache
from typing import Any

from csimnb.kernel import Actor, variables_of
from csimnb.model.device import Device

_INSTANCE_DICT = next(vars(one)["__dict__"] for one in Device.__mro__ if "__dict__" in vars(one))


def live_class(kind: type[Device], variables: tuple[str, ...], **constants: object) -> Any:
    """`constants` are further attributes of the class."""
    variables = tuple(filter(str.isidentifier, variables))
    slots: dict[str, object] = {}
    hooks = ("__setattr__", "__getattribute__", "__getattr__")
    has_hooks = not all(vars(base).keys().isdisjoint(hooks) for base in kind.__mro__[:-1])
    body = {
        "__slots__": variables,
        "__slotted__": slots,
        "__direct__": frozenset(() if has_hooks else variables),  # nothing hears of their use
        "__added__": _INSTANCE_DICT,
        "__dict__": _ALL_VARIABLES,
        "__class_values__": {},
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        **constants,
    }
    metaclass: type = type(kind)
    live = _metaclass(metaclass, variables)(kind.__name__, (kind,), body)
    slots.update({name: vars(live)[name] for name in variables})
    return live


def record_assignments(live: Any, recorder: object) -> None:
    live.__recorder__, live.__setter__ = recorder, staticmethod(live.__setattr__)
    live.__setattr__ = Actor._assign


class _Variables(dict[str, Any]):
    """What `vars(device)` returns. A change to it is made to the device too."""

    def __init__(self, device: Device) -> None:
        super().__init__(variables_of(device))
        self.device = device

    def __setitem__(self, name: str, value: object) -> None:
        super().__setitem__(name, value)
        device: Any = self.device
        if name in device.__direct__:  # the same, but the recorder sees it
            setattr(device, name, value)
        elif name in device.__slotted__:
            device.__slotted__[name].__set__(device, value)
        else:
            device.__added__[name] = value

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        object.__delattr__(self.device, name)

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)

    _mapping: Any = MutableMapping
    update, setdefault, pop = _mapping.update, _mapping.setdefault, _mapping.pop


_ALL_VARIABLES = property(_Variables)


@lru_cache(maxsize=256)
def _metaclass(base: type, variables: tuple[str, ...]) -> Any:
    """Its properties come before the slots. Python itself calls a metaclass's `mro`."""
    return type(
        base.__name__, (base,), {name: _class_value(name) for name in variables if name != "mro"}
    )


def _class_value(name: str) -> property:
    def get(live: Any) -> object:
        own = live.__class_values__
        return own[name] if name in own else getattr(live.__base__, name)

    def put(live: Any, value: object) -> None:
        live.__class_values__[name] = value

    return property(get, put)
