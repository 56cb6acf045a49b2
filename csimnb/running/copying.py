"""Giving each simulation, and each device, its own copy of the model's values."""

from __future__ import annotations

from copy import copy, deepcopy
from random import Random
from types import BuiltinMethodType, ModuleType
from typing import Any

from csimnb.kernel import (
    Facility,
    ModelError,
    is_atom,
)
from csimnb.model.device import REQUIRED, Device
from csimnb.model.roster import ByIndex

Memo = dict[int, Any]


def fill(device: Device, defaults: dict[str, Any], given: dict[str, Any], shared: Memo) -> None:
    """Set a new device's variables. `shared` has the copies that its simulation has made."""
    own: Memo = {}
    for name, default in defaults.items():
        value = given.get(name, default)
        if value is REQUIRED:
            raise ModelError(
                f"{device.name}: {type(device).__name__}.{name} has no value. Give it one in the "
                f"type, or where the device is added: {name}=…."
            )
        try:
            if isinstance(value, ByIndex):
                value = _copy_given(value.values[device.index], shared, own)
            elif name not in given:
                value = _copy_object(value, own)
            else:
                if isinstance(value, Facility) and id(value) in shared:
                    _name_as_shared(shared[id(value)], name, shared)
                value = _copy_given(value, shared, own)
        except (TypeError, RecursionError) as error:
            raise ModelError(
                f"{device.name}.{name} cannot be copied ({error}), and each simulation needs its "
                "own copy. Make the value in start_up, or give its class a __deepcopy__."
            ) from None
        setattr(device, name, value)


def _name_as_shared(facility: Facility, variable: str, shared: Memo) -> None:
    """Call it "repairman" rather than "machine[0].repairman", unless another has that name."""
    taken = shared.setdefault(id(Facility), {})
    if not facility._name and taken.setdefault(variable, facility) is facility:
        facility._name = variable


def _copy_object(value: Any, memo: Memo) -> Any:
    if is_atom(value) or isinstance(value, ModuleType):
        return value
    if isinstance(value, BuiltinMethodType) and isinstance(value.__self__, Random):
        return getattr(deepcopy(value.__self__, memo), value.__name__)  # deepcopy would share it
    return deepcopy(value, memo)


def _copy_given(value: Any, shared: Memo, own: Memo) -> Any:
    """Lists, dicts and sets are copied for each device; anything else, once for the simulation."""
    if not isinstance(value, list | dict | set):
        return _copy_object(value, shared)
    key = -id(value)  # apart from the keys that deepcopy puts in `own`
    if key not in own:
        result = own[key] = copy(value)
        if isinstance(result, list):
            result[:] = [_copy_given(item, shared, own) for item in value]
        elif isinstance(result, dict) and isinstance(value, dict):
            result.clear()
            for name, item in value.items():
                result[_copy_object(name, shared)] = _copy_given(item, shared, own)
        elif isinstance(result, set):
            result.clear()
            result.update(_copy_object(item, shared) for item in value)
    return own[key]
