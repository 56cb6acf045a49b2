"""Keeping a value as it is now, at a bounded cost, and without running any of the user's code."""

from __future__ import annotations

from collections import OrderedDict, deque
from dataclasses import fields, is_dataclass
from enum import Enum
from inspect import getattr_static
from numbers import Integral, Rational
from sys import getsizeof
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
from csimnb.kernel.core.times import Time
from csimnb.kernel.primitives.messages import Message

WIDTH: Final = 200  # characters of a text
SHOWN: Final = 8  # items of a collection, or fields of an object
_DEPTH: Final = 3
_RECENT: Final = 61
_INNER: Final = 3  # collections and objects that are looked into, in one recorded value
_TIME: Final[object] = Time
COLLECTIONS: Final[Any] = (list, tuple, OrderedDict, dict, deque, set, frozenset, bytearray)
_NAMED: Final[Any] = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_BUILTIN_DESCRIPTORS: Final[Any] = (GetSetDescriptorType, MemberDescriptorType)
_SPECIAL_TYPES: Final[Any] = (float, int, str, bytes, Actor, Message, Entry)
_UNSET: Final = object()

# The forms of a Snapshot.
LABEL: Final = 0  # `parts` is its text
DEVICE: Final = 1  # `parts` is the roster, and `size` its number
COLLECTION: Final = 2  # `parts` has its items; for a dict, keys and values in turn
ENDING: Final = 3  # of a sequence: `parts` is its last item
OBJECT: Final = 4  # `parts` has the names and values of its first fields, in turn
# Other ways to keep a type.
_AS_IT_IS: Final = 5
_ARRAY: Final = 6
_BY_NAME: Final = 7
_SPECIAL: Final = 8


@mypyc_attr(acyclic=True)
class Snapshot:
    """What is kept of a value that could change. `parts` is None if it was not looked into."""

    def __init__(self, form: i64, kind: Any, size: i64, parts: Any) -> None:
        self.form = form
        self.kind = kind
        self.size = size
        self.parts = parts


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
            return _SPECIAL
        if issubclass(kind, (Enum, slice)):
            return _AS_IT_IS
        if issubclass(kind, _NAMED):
            return _BY_NAME
        if not self.is_tracked or type(kind.__getattribute__) is FunctionType:
            return LABEL
        if self.base is not None:
            return COLLECTION
        if not is_library or kind is SimpleNamespace:
            return OBJECT
        if kind.__hash__ is not None and kind.__hash__ is not object.__hash__:
            return _AS_IT_IS  # by Python's rule, what hashes by value does not change
        return _ARRAY if hasattr(kind, "__array_finalize__") else LABEL


def _plain_fields(kind: Any) -> list[str]:
    """Those of a dataclass, unless reading one could run code of the user's."""
    if not is_dataclass(kind) or hasattr(kind, "__getattr__"):
        return []
    names = [field.name for field in fields(kind)]
    members = [type(getattr_static(kind, name, None)) for name in names]
    is_plain = all(one is MemberDescriptorType or not hasattr(one, "__get__") for one in members)
    return names if is_plain else []


_NO_SHAPE: Final = Shape(Snapshot, False)


class Keeper:
    """`bytes` adds up about how much memory the values that it keeps take.

    With no `is_library`, what it keeps is for reading at once, so it keeps more.
    """

    def __init__(self, is_library: Any) -> None:
        self.is_library = is_library
        self.shapes: dict[object, Shape] = {}
        self.recent = [_NO_SHAPE] * _RECENT  # by the type's address, which is quicker than a dict
        self.bytes: i64 = 0
        self.inner: i64 = 0

    def keep(self, value: object) -> object:
        if self._is_small(value):
            return value
        self.inner = 1000 if self.is_library is None else _INNER
        return self._keep_other(value, _DEPTH)

    def keep_changed(self, shape: Shape, collection: Any, adds: bool) -> object:
        """Of the objects in a changed collection, only one that may be new is looked into."""
        self.inner = 2 if adds else 1
        if shape.form != COLLECTION:
            return self._keep(collection, _DEPTH)
        self.bytes += 64
        if shape.is_sequence and (size := shape.length(collection)):
            last = shape.last_of(collection)
            if size > SHOWN or self.shape_of(type(last)).form == OBJECT:
                return self._ending(shape, size, last, _DEPTH)
        return self._collection(shape, collection, _DEPTH)

    def shape_of(self, kind: Any) -> Shape:
        slot = (i64(id(kind)) >> 4) % _RECENT
        if self.recent[slot].kind is not kind:
            shape = self.shapes.get(kind)
            if shape is None:
                is_library = self.is_library is not None and self.is_library(str(kind.__module__))
                shape = self.shapes[kind] = Shape(kind, is_library)
            self.recent[slot] = shape
        return self.recent[slot]

    def _is_small(self, value: object) -> bool:
        """Whether it is a plain number or a short text, which can be kept as it is."""
        if type(value) is float or value is None:
            self.bytes += 24
            return True
        if isinstance(value, int):
            self.bytes += 24
            return -(1 << 60) < value < 1 << 60 or value.bit_length() < 3 * WIDTH
        if isinstance(value, str) and len(value) <= WIDTH:
            self.bytes += 24 + len(value)
            return True
        return False

    def _keep(self, value: object, depth: i64) -> object:
        return value if self._is_small(value) else self._keep_other(value, depth)

    def _keep_other(self, value: Any, depth: i64) -> object:
        kind: object = type(value)
        if kind is _TIME:  # the collector tracks a Time
            self.bytes += 24
            time: float = value
            return time + 0.0
        self.bytes += 64
        if kind is tuple and self._is_flat(value):
            return value
        shape = self.shape_of(kind)
        form = shape.form
        if form == COLLECTION:
            return self._collection(shape, value, depth)
        if form == _SPECIAL:
            return self._special(value, depth)
        if form == _BY_NAME:
            return _label(str(getattr(value, "__name__", shape.kind.__name__)))
        if form == _AS_IT_IS:
            self.bytes += shape.size or _size_of(value)
            return value
        if self.is_library is None and has_own_text(shape.kind):
            return value
        if form == OBJECT and depth > 0 and self.inner > 0:
            return self._object(shape, value, depth)
        if form == _ARRAY and value.size <= SHOWN and not value.dtype.hasobject:
            self.bytes += 128 + value.nbytes
            return value.copy()
        return shape.unseen

    def _special(self, value: Any, depth: i64) -> object:
        if isinstance(value, Snapshot):
            self.bytes += 16 * SHOWN
        elif isinstance(value, (str, bytes)):
            self.bytes += min(len(value), WIDTH)
            return value[: WIDTH + 1]
        elif isinstance(value, int):
            return _label(f"<an int of {value.bit_length():,} bits>")
        elif isinstance(value, Message):
            return Snapshot(OBJECT, Message, 1, ("data", self._keep(value.data, depth - 1)))
        elif isinstance(value, Entry):
            return _label(repr(value))
        elif not isinstance(value, float):
            return Snapshot(DEVICE, None, value._number, value.__roster__)
        return value

    def _object(self, shape: Shape, value: Any, depth: i64) -> Snapshot:
        if shape.fields:  # asking for an object's __dict__ makes one, and slows the object down
            parts = self._fields(shape.fields, value, depth)
            if parts is not None:
                return Snapshot(OBJECT, shape.kind, len(shape.fields), parts)
        found: dict[object, object] = value.__dict__ if shape.has_dict else {}
        if shape.slots:
            found = {**_slot_values(shape.slots, value), **found}
        return Snapshot(OBJECT, shape.kind, len(found), self._pairs(found, depth))

    def _fields(self, names: list[str], value: object, depth: i64) -> object:
        """None if one of them is not set."""
        count: i64 = min(len(names), SHOWN)
        kept: list[object] = [None] * (2 * count)
        self.inner -= 1
        self.bytes += 48 * count
        for place in range(count):
            part = getattr(value, names[place], _UNSET)
            if part is _UNSET:
                self.inner += 1
                return None
            kept[2 * place] = names[place]
            kept[2 * place + 1] = self._keep(part, depth - 1)
        return tuple(kept)

    def _collection(self, shape: Shape, value: Any, depth: i64) -> Snapshot:
        """It is read through its builtin base, as a subclass's methods could do anything."""
        base, size = shape.base, shape.length(value)
        if size > SHOWN:
            if shape.is_sequence:
                return self._ending(shape, size, shape.last_of(value), depth)
            if not shape.is_mapping or self.is_library is not None:
                return Snapshot(COLLECTION, shape.kind, size, ())
            items = list(next(reversed(base.items(value))))
        elif shape.kind is dict:
            return Snapshot(COLLECTION, dict, size, self._pairs(value, depth))
        elif shape.is_mapping:
            items = [part for pair in base.items(value) for part in pair]
        else:
            items = list(value if shape.kind is base else base.__iter__(value))
        return Snapshot(COLLECTION, shape.kind, size, self._items(items, depth))

    def _ending(self, shape: Shape, size: i64, last: object, depth: i64) -> Snapshot:
        if depth <= 0 or self.inner <= 0:
            return Snapshot(COLLECTION, shape.kind, size, None)
        self.inner -= 1
        return Snapshot(ENDING, shape.kind, size, self._keep(last, depth - 1))

    def _is_flat(self, items: tuple[object, ...]) -> bool:
        if len(items) > SHOWN:
            return False
        for item in items:
            if not (self._is_small(item) or (isinstance(item, float) and type(item) is not _TIME)):
                return False
        return True

    def _items(self, items: list[object], depth: i64) -> object:
        if not items:
            return ()
        if depth <= 0 or self.inner <= 0:
            return None
        self.inner -= 1
        place: i64 = len(items)
        while place > 0:  # from the end, as the newest are the most telling
            place -= 1
            items[place] = self._keep(items[place], depth - 1)
        return tuple(items)

    def _pairs(self, found: dict[object, object], depth: i64) -> object:
        if found and (depth <= 0 or self.inner <= 0):
            return None
        self.inner -= 1
        kept: list[object] = [None] * (2 * min(len(found), SHOWN))
        self.bytes += 24 * i64(len(kept))
        place: i64 = 0
        for key, item in found.items():
            if place == 2 * SHOWN:
                break
            is_name = isinstance(key, str) and len(key) <= 32
            kept[place] = key if is_name else self._keep(key, depth - 1)
            kept[place + 1] = self._keep(item, depth - 1)
            place += 2
        return tuple(kept)


def has_own_text(kind: Any) -> bool:
    return kind.__repr__ is not object.__repr__ and not hasattr(kind, "__dataclass_fields__")


def _label(text: str) -> Snapshot:
    return Snapshot(LABEL, None, 0, text)


def _size_of(value: Any) -> i64:
    if isinstance(value, Rational):
        return getsizeof(value.numerator) + getsizeof(value.denominator)
    return getsizeof(value)


def _slot_values(slots: list[Any], value: object) -> dict[object, object]:
    found: dict[object, object] = {}
    for slot in slots:
        try:
            found[slot.__name__] = slot.__get__(value)
        except AttributeError:  # it is not set
            continue
    return found
