"""Values that never change, and telling whether two values are the same."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache
from itertools import chain
from operator import is_
from types import BuiltinMethodType, FunctionType, ModuleType
from typing import Any

from csimnb.kernel import Actor
from csimnb.source.files import is_library_module

ABSENT: Any = object()  # the value of a name or key that is not there
ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
CODE = (FunctionType, BuiltinMethodType, ModuleType, type)  # deepcopy does not copy these
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9  # CPython's flags of a type
_IMMUTABLE = {f"builtins.{name}" for name in ("int", "float", "complex", "str", "bytes", "range")}
_IMMUTABLE |= {"datetime.date", "datetime.time", "datetime.timedelta", "decimal.Decimal"}
_IMMUTABLE |= {"numpy.number", "numpy.bool", "numpy.datetime64", "numpy.dtype"}
_IMMUTABLE |= {"fractions.Fraction", "pathlib.PurePath", "re.Pattern"}


def lineage(cls: type) -> list[str]:
    """Names such as "numpy.ndarray" for a class and its bases, so that no library is imported."""
    return [f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in cls.__mro__]


def is_library_class(cls: type) -> bool:
    is_compiled = not cls.__flags__ & _HEAP_TYPE or cls.__flags__ & _IMMUTABLE_TYPE
    module: object = cls.__module__  # in some compiled types, it is a descriptor
    return bool(is_compiled) or not isinstance(module, str) or is_library_module(module)


def is_constant(cls: Any) -> bool:
    """Whether this type's values never change, and lead to nothing that does."""
    # A cache must not hold a device's class, which leads to its whole simulation.
    return cls in ATOMS or (not issubclass(cls, Actor) and _is_immutable(cls))


@lru_cache(maxsize=1024)
def _is_immutable(cls: type) -> bool:
    return is_library_class(cls) and not _IMMUTABLE.isdisjoint(lineage(cls))


def are_constant(values: Iterable[Any]) -> bool:
    """Whether a collection holds only constants, or only tuples of them. It is quick."""
    types = set(map(type, values))
    if types == {tuple}:
        types = set(map(type, chain.from_iterable(values)))
    return types <= ATOMS or all(map(is_constant, types))


def same(one: Any, other: Any) -> bool:
    """Whether these are one object, or equal constants of one type."""
    if one is other:
        return True
    cls = type(one)
    if cls is not type(other):
        return False
    if cls is tuple:
        return same_items(one, other)
    return bool(one == other) if cls in ATOMS else is_constant(cls) and repr(one) == repr(other)


def same_items(one: Collection[Any], other: Collection[Any]) -> bool:
    return len(one) == len(other) and (all(map(is_, one, other)) or all(map(same, one, other)))
