"""Finding the random generators that a model, or a function that builds one, leads to."""

from __future__ import annotations

import gc
import sys
from collections import Counter, deque
from collections.abc import Iterator
from random import SystemRandom
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakSet

from csimnb import Resource
from csimnb.model.device import Device, latest
from csimnb.model.model import Model
from csimnb.running.generators import generator_types, global_generators
from csimnb.running.reachable import Search, parts_of
from csimnb.simulation.simulation import Simulation
from csimnb.source.files import is_library_module, is_users

Named = tuple[str, Any]

_NOT_ENTERED = (ModuleType, FrameType, SystemRandom, Simulation, Device)
_CODE = (type, FunctionType)
_PLAIN = frozenset({int, float, str, bool, type(None), Resource})


class Found(NamedTuple):
    generator: Any
    name: tuple[str, int]  # the variable that leads to it, and its place among those of that name
    in_code: bool  # whether only a function leads to it, so that simulations do not copy it


class Finder:
    def __init__(self) -> None:
        self._without: WeakSet[Any] = WeakSet()  # functions and classes that lead to none

    def find(self, root: object) -> list[Found]:
        """The same generators have the same names in every process. The global ones are omitted."""
        named = _of_model(root) if isinstance(root, Model) else [("", root)]
        values = deque((name, one) for name, one in named if not self._leads_to_none(one))
        if not values:
            return []
        search, kinds, skipped = Search(), generator_types(), global_generators()
        found: list[Found] = []
        counts = Counter[str]()
        code: list[Any] = []
        in_functions = deque[Named]()
        while values or in_functions:
            in_code = not values
            queue = values or in_functions
            name, value = queue.popleft()
            search.look_in(value)
            for one in search:
                if isinstance(one, _NOT_ENTERED) or self._leads_to_none(one):
                    continue
                if isinstance(one, kinds):
                    if one not in skipped:
                        found.append(Found(one, (name, counts[name]), in_code))
                        counts[name] += 1
                elif isinstance(one, FunctionType):
                    code.append(one)
                    in_functions.extend(_of_function(one))
                elif isinstance(one, type):
                    code.append(one)
                    queue.extend(_of_class(one))
                elif isinstance(one, Model):
                    queue.extend(_of_model(one))
                else:
                    search.look_in(parts_of(one) or gc.get_referents(one))
        if not found:
            self._without.update(code)
        return found

    def _leads_to_none(self, value: object) -> bool:
        kind = type(value)
        return kind in _PLAIN or (issubclass(kind, _CODE) and value in self._without)


def _of_model(model: Model) -> Iterator[Named]:
    for group in model.roster.groups:
        yield "", latest(group.kind)
        for index, values in ((None, group.values), *group.exceptions.items()):
            owner = group.name if index is None else group.member(index)
            yield from ((f"{owner}.{name}", value) for name, value in values.items())


def _of_class(kind: type) -> Iterator[Named]:
    is_device_type = issubclass(kind, Device) and kind is not Device
    if is_device_type or not is_library_module(kind.__module__):
        for name, value in sorted(vars(kind).items()):
            if not name.startswith("__") or isinstance(value, FunctionType):
                yield f"{kind.__name__}.{name}", value
        yield "", (latest(kind), kind.__bases__) if is_device_type else kind.__bases__


def _of_function(function: FunctionType) -> Iterator[Named]:
    """Its attributes, defaults and closure, and whatever it names in the user's modules."""
    yield from vars(function).items()
    if not is_users(function):
        return
    yield function.__name__, (function.__defaults__, function.__kwdefaults__)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    yield from ((name, gc.get_referents(cell)) for name, cell in cells.items())
    names = dict.fromkeys(_names_in(function.__code__))
    spaces = [function.__globals__]
    modules = [*gc.get_referents(*cells.values()), *map(sys.modules.get, names)]
    for space in spaces:  # which grows as modules turn up
        used = {name: space[name] for name in names if name in space}
        yield from used.items()
        for module in (*modules, *used.values()):
            is_own = type(module) is ModuleType and not is_library_module(module.__name__)
            if is_own and all(vars(module) is not other for other in spaces):
                spaces.append(vars(module))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
