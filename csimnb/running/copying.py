"""Giving each simulation, and each device, its own copy of the model's values."""

from __future__ import annotations

import sys
from collections import deque
from contextlib import suppress
from copy import copy, deepcopy
from functools import cache
from importlib.util import find_spec, module_from_spec
from itertools import count, islice
from random import SystemRandom
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

from csimnb.kernel import Facility, ModelError, is_atom
from csimnb.model.device import REQUIRED, Device
from csimnb.model.roster import ByIndex
from csimnb.running.generators import (
    generator_types,
    global_generators,
    reseed,
    stand_in_for,
    state_key,
)
from csimnb.state.catalogue import copy_count
from csimnb.state.walk import Walk

Memo = dict[int, Any]  # deepcopy's: the copy of each object, by the original's id

_NEVER_COPIED = (ModuleType, SystemRandom)


def fill(
    device: Device,
    defaults: dict[str, Any],
    given: dict[str, Any],
    shared: Memo,
    own: Memo | None = None,
) -> None:
    """Set a device's variables. `shared` has its simulation's copies so far, and `own` its own."""
    copier = shared.get(id(_Copier))
    if copier is None:
        copier = shared[id(_Copier)] = _Copier()
    copier.fill(device, defaults, given, {} if own is None else own)


def copy_for_one_run(values: dict[str, Any]) -> dict[str, Any]:
    """Copies that still draw from the global generators. What cannot be copied is passed on."""
    copies = dict(values)
    memo: Memo = {id(generator): generator for generator in global_generators()}
    for name, value in values.items():
        if not is_atom(value) and type(value) is not object:
            with suppress(TypeError, RecursionError):
                attempt = dict(memo)  # a failure would leave half-made copies in it
                copies[name] = _deep_copy(value, _special_parts(value), attempt)
                memo = attempt
    return copies


class _Copier:
    """Makes the copies of one simulation."""

    def __init__(self) -> None:
        self.shared: Memo = {}
        self.facility_names: dict[str, Facility] = {}
        self.special_parts: dict[int, tuple[Any, list[Any]]] = {}  # by id, with the value
        self.copied_generators: set[int] = set()

    def fill(
        self, device: Device, defaults: dict[str, Any], given: dict[str, Any], own: Memo
    ) -> None:
        self.device, self.given, self.own = device, given, own
        self.own_containers: Memo = {}
        for name, default in defaults.items():
            self.variable, self.streams = name, 0  # a given list may need several
            value = given.get(name, default)
            if value is REQUIRED:
                raise ModelError(
                    f"{device.name}: {type(device).__name__}.{name} has no value. Give it one in "
                    f"the type, or where the device is added: {name}=…."
                )
            if isinstance(value, ByIndex):
                value = value.values[device.index]
            if is_atom(value):
                setattr(device, name, value)
                continue
            self.whole = value
            try:
                if name not in given:
                    value = self._copy(value, self.own)
                else:
                    if isinstance(given[name], Facility) and id(value) in self.shared:
                        self._name_as_shared(self.shared[id(value)])
                    value = self._copy_given(value)
            except (TypeError, RecursionError) as error:
                raise ModelError(
                    f"{device.name}.{name} cannot be copied ({error}), and each simulation needs "
                    "its own copy. Make the value in start_up, or give its class a __deepcopy__."
                ) from None
            setattr(device, name, value)

    def _name_as_shared(self, facility: Facility) -> None:
        """Call it "repairman" rather than "machine[0].repairman", unless another has that name."""
        name = self.variable
        if not facility._name and self.facility_names.setdefault(name, facility) is facility:
            facility._name = name

    def _copy_given(self, value: Any) -> Any:
        """Lists, dicts and sets are copied for each device; anything else, once for all."""
        if is_atom(value):
            return value
        if _is_bound(value) and any(value.__self__ is other for other in self.given.values()):
            return getattr(self._copy_given(value.__self__), value.__name__)
        if not isinstance(value, list | dict | set):
            return self._copy(value, self.shared)
        if id(value) not in self.own_containers:
            result = self.own_containers[id(value)] = copy(value)
            if isinstance(result, list):
                result[:] = [self._copy_given(item) for item in value]
            elif isinstance(result, dict) and isinstance(value, dict):
                result.clear()
                for key, item in value.items():
                    result[self._copy(key, self.shared)] = self._copy_given(item)
            elif isinstance(result, set):
                result.clear()
                result.update(self._copy(item, self.shared) for item in value)
            for name, item in getattr(value, "__dict__", {}).items():  # of a subclass
                vars(result)[name] = self._copy_given(item)
        return self.own_containers[id(value)]

    def _copy(self, value: Any, memo: Memo) -> Any:
        if is_atom(value):
            return value
        if id(value) in memo:
            return memo[id(value)]
        if _is_flat(value):
            return memo.setdefault(id(value), copy(value))
        # One look through a whole list of entities is quicker than one through each.
        special = self._special_parts(self.whole) and self._special_parts(value)
        before = len(memo)
        result = _deep_copy(value, special, memo)
        self._separate_generators(memo, len(memo) - before)
        return result

    def _special_parts(self, value: object) -> list[Any]:
        if id(value) not in self.special_parts:
            self.special_parts[id(value)] = value, _special_parts(value)
        return self.special_parts[id(value)][1]

    def _separate_generators(self, memo: Memo, added: int) -> None:
        """Reseed each of the last `added` copies that would repeat another generator's draws."""
        kinds = generator_types()
        newest = list(islice(reversed(memo.items()), added))
        copies = [
            (original, one)
            for original, one in newest
            if isinstance(one, kinds) and id(one) != original
        ]
        if not copies:
            return
        place = self.device.__seed__, self.device.name, self.variable
        global_ids, inner_id = set(map(id, global_generators())), _inner_global_id()
        for original, generator in reversed(copies):
            if original == inner_id and id(global_generators()[-1]) in memo:
                del memo[original]  # it is reseeded through the RandomState around it
            elif original in global_ids or original == inner_id:
                reseed(generator, *place, self.streams)
                self.streams += 1
                for key, one in newest:  # so that the next variable gets a stream of its own
                    if (one.__self__ if type(one) is MethodType else one) is generator:
                        del memo[key]
            elif original in self.copied_generators:
                reseed(generator, *place, state_key(generator))
            self.copied_generators.add(original)


def _inner_global_id() -> int | None:
    """That of the BitGenerator inside NumPy's global generator."""
    numpy = sys.modules.get("numpy.random")
    return None if numpy is None else id(numpy.get_bit_generator())


def _is_flat(value: Any) -> bool:
    """Whether a shallow copy is a whole one. Most defaults are such, and it is much quicker."""
    if isinstance(value, Facility):
        value = value._arguments()
    elif type(value) is dict:
        value = [*value, *value.values()]
    elif type(value) not in (list, set, tuple, deque):
        return False
    return all(map(is_atom, value))


def _is_bound(value: object) -> bool:
    """Whether it is a built-in method of an object, such as `log.append`."""
    return type(value) is BuiltinMethodType and not isinstance(
        value.__self__, type | ModuleType | None
    )


def _special_parts(value: object) -> list[Any]:
    """The parts that deepcopy gets wrong: built-in methods, counts, modules, global generators."""
    kinds = (type, FunctionType, ModuleType, *generator_types())
    special: list[Any] = []

    def enters(part: object) -> bool:
        if type(part) in (list, dict, tuple):
            return True
        is_global = isinstance(part, kinds) and any(part is one for one in global_generators())
        if is_global or isinstance(part, _NEVER_COPIED) or _is_bound(part) or type(part) is count:
            special.append(part)
        return not isinstance(part, kinds) and not hasattr(type(part), "__deepcopy__")

    Walk([value], enters)
    return special


def _deep_copy(value: Any, special_parts: list[Any], memo: Memo) -> Any:
    if not special_parts:
        return deepcopy(value, memo)
    methods = [part for part in reversed(special_parts) if _is_bound(part)]  # inner ones first
    for part in special_parts:
        if isinstance(part, _NEVER_COPIED):
            memo[id(part)] = part
        elif type(part) is count:  # which Python 3.14 cannot copy
            memo.setdefault(id(part), copy_count(part))
        elif id(part) not in memo and not _is_bound(part):
            memo[id(part)] = stand_in_for(part)
    deep = _deepcopy_that_looks_up_methods() if methods else deepcopy
    for method in methods:
        memo[id(method)] = method
        with suppress(TypeError):  # that of an open file, say, stays bound to it
            memo[id(method)] = getattr(deep(method.__self__, memo), method.__name__)
    result = deep(value, memo)
    for method in methods:  # the next variable's may be bound to another stream
        memo.pop(id(method), None)
    return result


@cache
def _deepcopy_that_looks_up_methods() -> Any:
    """Python 3.14's skips the memo for built-in methods. This changes a second `copy` module."""
    if sys.version_info < (3, 14):
        return deepcopy
    spec: Any = find_spec("copy")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module._atomic_types = module._atomic_types - {BuiltinMethodType}
    return module.deepcopy
