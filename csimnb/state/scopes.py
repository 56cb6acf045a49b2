"""What code leads to: the globals, closures, classes and modules that it can read and set."""

from __future__ import annotations

import builtins
import sys
from gc import get_referents
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from csimnb.kernel import Actor
from csimnb.model.device import Device
from csimnb.source.bytecode import Mentions, mentions
from csimnb.source.files import is_library_module, is_users
from csimnb.state.values import ABSENT, CODE, is_library_class


class Variable:
    """A global, or a variable of a closure. `variable` gives the one object for each."""

    def __init__(self, space: dict[str, Any] | CellType, name: str) -> None:
        self.space = space
        self.name = name

    def get(self) -> Any:
        if isinstance(self.space, dict):
            return self.space.get(self.name, ABSENT)
        try:
            return self.space.cell_contents
        except ValueError:
            return ABSENT

    def set(self, value: Any) -> None:
        if not isinstance(self.space, dict):
            self.space.cell_contents = value
            if value is ABSENT:
                del self.space.cell_contents
        elif value is ABSENT:
            self.space.pop(self.name, None)
        else:
            self.space[self.name] = value


_variables: WeakValueDictionary[tuple[int, str], Variable] = WeakValueDictionary()


def variable(space: dict[str, Any] | CellType, name: str) -> Variable:
    key = id(space), name
    return _variables.get(key) or _variables.setdefault(key, Variable(space, name))


class OnlyAppendedTo(NamedTuple):
    """A function's use of a variable for nothing but `name.append(…)` or `name.extend(…)`."""

    variable: Variable


class AnyVariable:
    """Stands for all that code can reach by computing a name."""


ANY_VARIABLE = AnyVariable()
NOT_IMPORTED = object()  # stands for a module that a function has yet to import
_COMPUTE_NAMES = (eval, exec, globals)


def reach_of_function(function: FunctionType) -> tuple[Any, ...]:
    code, space = function.__code__, function.__globals__
    cells = list(map(variable, function.__closure__ or (), code.co_freevars))
    if not is_users(function):  # its globals are the library's own, but it may wrap the user's
        return vars(function).get("__wrapped__"), *([] if _is_published(function) else cells)
    used = mentions(code)
    modules = [sys.modules.get(name) for name in used.imports]
    found: list[Any] = [NOT_IMPORTED] if None in modules else []
    for one in (*(variable(space, name) for name in used.globals), *cells):
        value = one.get()
        if value is ABSENT:
            value = vars(builtins).get(one.name)
        if type(value) is ModuleType:
            modules.append(value)
        if any(value is builtin for builtin in _COMPUTE_NAMES):
            found.append(ANY_VARIABLE)
        elif value is builtins.__import__:
            found.append(NOT_IMPORTED)
        elif not _is_vocabulary(value):
            found.append(OnlyAppendedTo(one) if one.name in used.only_appended else one)
    for module in filter(None, modules):
        if not is_library_module(module.__name__):
            found += (variable(vars(module), name) for name in used.attributes)
        elif module.__name__ == "numpy" and "random" in used.attributes:
            found.append(module.random)  # NumPy loads it on first use
        found.append(module)
    return *found, function.__defaults__, function.__kwdefaults__


def named_by(function: FunctionType, used: Mentions) -> list[Any]:
    """All that a function's reach depends on. It is much quicker to get."""
    return [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        *get_referents(*function.__closure__ or ()),
        *map(function.__globals__.get, used.globals),
        *map(sys.modules.get, used.imports),
    ]


def _is_published(function: FunctionType) -> bool:
    """Whether a library defines it, as opposed to making it for a caller."""
    module = sys.modules.get(function.__module__)
    is_there = module is not None and vars(module).get(function.__name__) is function
    return is_there and is_library_module(function.__module__)


def _is_vocabulary(value: object) -> bool:
    return callable(value) and str(getattr(value, "__module__", "")).startswith("csimnb.kernel")


def reach_of_module(module: ModuleType) -> tuple[Any, ...]:
    name, space = module.__name__, vars(module)
    if not is_library_module(name):
        return tuple(variable(space, one) for one in space if not one.startswith("__"))
    return (module.random.__self__,) if name in _GENERATOR_MODULES else ()


_GENERATOR_MODULES = ("random", "numpy.random")


def global_generators() -> list[Any]:
    """The generator behind `random.random()` and, if it is loaded, that of `numpy.random`."""
    modules = map(sys.modules.get, _GENERATOR_MODULES)
    return [module.random.__self__ for module in modules if module and hasattr(module, "random")]


def libraries_in(objects: list[Any]) -> set[str]:
    """The libraries that these objects come from, but for the builtins and csimnb."""
    modules = {
        one.__name__
        if isinstance(one, ModuleType)
        else str((one if isinstance(one, CODE) else type(one)).__module__)
        for one in objects
    }
    packages = {name.partition(".")[0] for name in modules if is_library_module(name)}
    unknown = {"unknown"} if any(one is NOT_IMPORTED for one in objects) else set()
    return packages - {"builtins", "csimnb"} | unknown


def generators_open_to(libraries: set[str]) -> list[Any]:
    """The global generators that these could draw from. Python's own libraries do not use NumPy."""
    if not libraries:
        return []
    return global_generators()[:1] if libraries <= sys.stdlib_module_names else global_generators()


def is_users_class(cls: type) -> bool:
    if issubclass(cls, Actor):
        return cls not in Device.__mro__ and "__roster__" not in vars(cls)
    return not is_library_class(cls)


def members_of(cls: type) -> dict[str, Any]:
    """The attributes of a class, without those that Python keeps for itself."""
    return {
        name: value
        for name, value in sorted(
            vars(cls).items()
        )  # in one order, whether or not it has been pickled
        if (name[:1] != "_" or not (name[-1] == "_" or name == "_abc_impl"))
        or type(value) is FunctionType
    }
