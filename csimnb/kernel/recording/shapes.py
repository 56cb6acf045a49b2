"""What is kept of a value that could change, and how that is decided for each type."""

from __future__ import annotations

from collections import OrderedDict, deque
from dataclasses import fields, is_dataclass
from enum import Enum
from inspect import getattr_static
from numbers import Integral
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, Final, cast

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.primitives.messages import Message

SHOWN: Final = 8  # items of a collection, or fields of an object
COLLECTIONS: Final[Any] = (list, tuple, OrderedDict, dict, deque, set, frozenset, bytearray)
_NAMED: Final[Any] = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_BUILTIN_DESCRIPTORS: Final[Any] = (GetSetDescriptorType, MemberDescriptorType)
_SPECIAL_TYPES: Final[Any] = (float, int, str, bytes, Actor, Message, Entry)

# The forms of a Snapshot.
LABEL: Final = 0  # `parts` is its text
DEVICE: Final = 1  # `parts` is the roster, and `size` its number
COLLECTION: Final = 2  # `parts` has its items; for a dict, its values, and `names` its keys
ENDING: Final = 3  # of a sequence: `parts` is its last item
OBJECT: Final = 4  # `parts` has the values of its first fields
# Other ways to keep a type.
AS_IT_IS: Final = 5
ARRAY: Final = 6
BY_NAME: Final = 7
SPECIAL: Final = 8


@mypyc_attr(acyclic=True)
class Snapshot:
    """What is kept of a value that could change. `parts` is None if it was not looked into."""

    def __init__(self, form: i64, kind: Any, size: i64, parts: Any, names: Any = ()) -> None:
        self.form = form
        self.kind = kind
        self.size = size
        self.parts = parts
        self.names = names


class Shape:
    """How the values of one type are kept."""

    def __init__(self, kind: Any, is_library: bool) -> None:
        self.kind = kind
        self.is_tracked = bool(getattr(kind, "__tracked__", True))
        self.base: Any = next((one for one in COLLECTIONS if issubclass(kind, one)), None)
        self.is_mutable = issubclass(kind, (list, dict, deque, set, bytearray))
        self.is_mapping = issubclass(kind, dict)
        self.is_sequence = issubclass(kind, (list, tuple, deque, bytearray))
        self.size: i64 = 64 if issubclass(kind, (Enum, Integral)) else 0  # if all are alike
        dicts = [vars(base)["__dict__"] for base in kind.__mro__ if "__dict__" in vars(base)]
        self.has_dict = bool(dicts) and type(dicts[0]) in _BUILTIN_DESCRIPTORS
        self.slots: list[Any] = [
            member
            for base in reversed(kind.__mro__)
            if "__slots__" in vars(base)
            for member in vars(base).values()
            if type(member) is MemberDescriptorType
        ]
        self.fields = _plain_fields(kind)
        self.shown_fields = self.fields[:SHOWN]
        self.form = self._form(is_library)
        self.unseen = Snapshot(OBJECT, kind, 1, None)

    def length(self, collection: Any) -> i64:
        if self.kind is list:
            return len(cast(list[object], collection))
        size: i64 = len(collection) if self.kind is self.base else self.base.__len__(collection)
        return size

    def last_of(self, sequence: Any) -> object:
        if self.kind is list:
            return cast(list[object], sequence)[-1]
        return sequence[-1] if self.kind is self.base else self.base.__getitem__(sequence, -1)

    def _form(self, is_library: bool) -> i64:
        kind = self.kind
        if issubclass(kind, _SPECIAL_TYPES) or kind is Snapshot:
            return SPECIAL
        if issubclass(kind, (Enum, slice)):
            return AS_IT_IS
        if issubclass(kind, _NAMED):
            return BY_NAME
        if not self.is_tracked or type(kind.__getattribute__) is FunctionType:
            return LABEL
        if self.base is not None:
            return COLLECTION
        if not is_library or kind is SimpleNamespace:
            return OBJECT
        if kind.__hash__ is not None and kind.__hash__ is not object.__hash__:
            return AS_IT_IS  # by Python's rule, what hashes by value does not change
        return ARRAY if hasattr(kind, "__array_finalize__") else LABEL


def _plain_fields(kind: Any) -> tuple[str, ...]:
    """Those of a dataclass, unless reading one could run code of the user's."""
    if not is_dataclass(kind) or hasattr(kind, "__getattr__"):
        return ()
    names = tuple([field.name for field in fields(kind)])
    members = [type(getattr_static(kind, name, None)) for name in names]
    is_plain = all(one is MemberDescriptorType or not hasattr(one, "__get__") for one in members)
    return names if is_plain else ()
