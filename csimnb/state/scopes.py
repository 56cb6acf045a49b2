"""The named places outside a simulation that its code can read and set."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from operator import is_
from types import CellType, FunctionType, ModuleType
from typing import Any

from csimnb.kernel import Actor
from csimnb.model.device import Device
from csimnb.source.bytecode import mentions
from csimnb.source.files import is_library_file, is_library_module

ABSENT: Any = object()  # the value of a name that is not bound
_NOTHING: frozenset[str] = frozenset()


def identical(one: Any, other: Any) -> bool:
    """Whether two collections have the very same items, in the same order."""
    return len(one) == len(other) and all(map(is_, one, other))


class Scope:
    """Some names of a module or notebook."""

    def __init__(
        self, space: Any, names: Iterable[str], only_appended: frozenset[str] = _NOTHING
    ) -> None:
        self.space = space
        self.names = names
        self.only_appended = only_appended

    def read(self) -> dict[str, Any]:
        space = self.space
        return {name: space[name] for name in self.names if name in space}

    def write(self, name: str, value: Any) -> None:
        if value is ABSENT:
            self.space.pop(name, None)
        else:
            self.space[name] = value


class Closure(Scope):
    """A function's variables from the functions around it."""

    def read(self) -> dict[str, Any]:
        cells: Mapping[str, CellType] = self.space
        return {name: cell.cell_contents for name, cell in cells.items() if cell != _EMPTY}

    def write(self, name: str, value: Any) -> None:
        if value is ABSENT:
            del self.space[name].cell_contents
        else:
            self.space[name].cell_contents = value


class Members(Scope):
    """The attributes of a class."""

    seen: tuple[Any, ...] = ()

    def read(self) -> dict[str, Any]:
        members = vars(self.space)
        if not identical(members.values(), self.seen):
            self.seen = tuple(members.values())
            self.values = {
                name: value
                for name, value in members.items()
                if (name[:2] != "__" and name != "_abc_impl") or type(value) is FunctionType
            }
        return self.values

    def write(self, name: str, value: Any) -> None:
        if value is ABSENT:
            delattr(self.space, name)
        else:
            setattr(self.space, name, value)


_EMPTY = CellType()


def scopes_of(code: Any) -> list[Any]:
    """What a function or class of the user's leads to. A library's leads nowhere."""
    if isinstance(code, FunctionType):
        return _of_function(code)
    if isinstance(code, ModuleType):
        return _of_module(code, ())
    if code is Device or "__roster__" in vars(code):
        return []
    if is_library_module(code.__module__) and not (issubclass(code, Actor) and code is not Actor):
        return []
    return [Members(code, ()), *(base for base in code.__bases__ if base not in (Device, object))]


def _of_function(function: FunctionType) -> list[Any]:
    code, space = function.__code__, function.__globals__
    if is_library_file(code.co_filename):
        return [vars(function).get("__wrapped__")]
    used = mentions(code)
    names = [name for name in used.globals if not _is_word(space.get(name))]
    found: list[Any] = [Scope(space, names, used.only_appended)] if names else []
    values = [space.get(name) for name in names]
    if function.__closure__:
        cells = dict(zip(code.co_freevars, function.__closure__, strict=True))
        found.append(Closure(cells, (), used.only_appended))
        values += found[-1].read().values()
    for module in (*values, *map(sys.modules.get, used.imports)):
        if type(module) is ModuleType:
            found += _of_module(module, used.attributes)
    return [*found, function.__defaults__, function.__kwdefaults__, vars(function) or None]


def _is_word(value: object) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith("csimnb.kernel")


def _of_module(module: ModuleType, attributes: tuple[str, ...]) -> list[Any]:
    name = module.__name__
    if not is_library_module(name):
        return [Scope(vars(module), attributes)]
    if name == "numpy" and "random" in attributes:
        name = module.random.__name__  # NumPy loads it on first use
    if name == "numpy.random" or name.startswith("scipy"):
        return global_generators()[1:]
    return global_generators()[:1] if name == "random" else []


def global_generators() -> list[Any]:
    """The generator behind `random.random()` and, if it is loaded, that of `numpy.random`."""
    modules = (sys.modules.get(name) for name in ("random", "numpy.random"))
    return [module.random.__self__ for module in modules if hasattr(module, "random")]  # type: ignore[union-attr]
