"""Keeping a value as it is now, at a bounded cost, and without running any of the user's code."""

from __future__ import annotations

from collections import OrderedDict, deque
from enum import Enum
from itertools import islice
from numbers import Rational
from sys import getsizeof
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, Final

from mypy_extensions import i64, mypyc_attr

from csimnb.kernel.core.actors import Actor
from csimnb.kernel.core.heap import Entry
from csimnb.kernel.primitives.messages import Message

WIDTH: Final = 200  # characters of a text
SHOWN: Final = 8  # items of a collection, or fields of an object
_DEPTH: Final = 3
_INNER: Final = 4  # collections and objects that are looked into, in one recorded value
_LARGEST: Final = 1 << 600
COLLECTIONS: Final[Any] = (list, tuple, OrderedDict, dict, deque, set, frozenset, bytearray)
_NAMED: Final[Any] = (type, FunctionType, BuiltinFunctionType, MethodType, ModuleType)
_LIST: Final[object] = list
_TUPLE: Final[object] = tuple
_DICT: Final[object] = dict

# The forms of a Snapshot.
LABEL: Final = 0  # `parts` is its text
DEVICE: Final = 1  # `parts` is the roster, and `size` its number
COLLECTION: Final = 2  # `parts` is a tuple or dict of all its items, or of the two at each end
OBJECT: Final = 3  # `parts` is a dict of its first fields
# Other ways to keep a type.
_AS_IT_IS: Final = 4
_ARRAY: Final = 5
_BY_NAME: Final = 6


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
        self.has_dict = bool(kind.__dictoffset__)
        self.slots: list[Any] = [
            member
            for base in reversed(kind.__mro__)
            if "__slots__" in vars(base)
            for member in vars(base).values()
            if type(member) is MemberDescriptorType
        ]
        self.form = self._form(is_library)

    def _form(self, is_library: bool) -> i64:
        kind = self.kind
        if issubclass(kind, (Enum, slice, int)):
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
        return _ARRAY if hasattr(kind, "__array_interface__") else LABEL


class Keeper:
    """`bytes` is about how much memory the last value that it kept takes.

    With no `is_library`, what it keeps is for reading at once, so objects are kept as they are.
    """

    def __init__(self, is_library: Any) -> None:
        self.is_library = is_library
        self.shapes: dict[object, Shape] = {}
        self.last = Shape(object, False)
        self.bytes: i64 = 0
        self.inner: i64 = 0

    def keep(self, value: object) -> object:
        self.bytes = 0
        self.inner = 1000 if self.is_library is None else _INNER
        return self._keep(value, _DEPTH)

    def shape_of(self, kind: Any) -> Shape:
        if kind is not self.last.kind:
            shape = self.shapes.get(kind)
            if shape is None:
                is_library = self.is_library is not None and self.is_library(kind.__module__)
                shape = self.shapes[kind] = Shape(kind, is_library)
            self.last = shape
        return self.last

    def _is_small(self, value: object) -> bool:
        """Whether it is a number or a short text, which is kept as it is."""
        if isinstance(value, float) or value is None:
            self.bytes += 32
        elif isinstance(value, str):
            self.bytes += 32 + len(value)
            return len(value) <= WIDTH
        elif isinstance(value, int):
            self.bytes += 32
            return -_LARGEST < value < _LARGEST
        else:
            return False
        return True

    def _keep(self, value: Any, depth: i64) -> object:
        before = self.bytes
        if self._is_small(value) or isinstance(value, Snapshot):
            return value
        self.bytes = before + 64
        kind: object = type(value)
        if kind is _TUPLE and self._is_flat(value):
            return value
        if kind is _LIST or kind is _TUPLE:
            return self._sequence(kind, value, len(value), depth)
        if kind is _DICT:
            return self._mapping(kind, value, dict, depth)
        if isinstance(value, (str, bytes)):
            self.bytes += min(len(value), WIDTH)
            return value[: WIDTH + 1]
        if isinstance(value, int):
            return _label(f"<an int of {value.bit_length():,} bits>")
        if isinstance(value, Actor):
            device: Any = value
            return Snapshot(DEVICE, None, i64(value._number), device.__roster__)
        if isinstance(value, Message):
            return Snapshot(OBJECT, Message, 1, {"data": self._keep(value.data, depth - 1)})
        if isinstance(value, Entry):
            return _label(repr(value))
        return self._by_shape(self.shape_of(kind), value, depth)

    def _by_shape(self, shape: Shape, value: Any, depth: i64) -> object:
        kind, form, base = shape.kind, shape.form, shape.base
        if form == COLLECTION:
            if issubclass(base, dict):
                return self._mapping(kind, value, base, depth)
            size: i64 = base.__len__(value)
            if size <= SHOWN:
                return self._sequence(kind, list(base.__iter__(value)), size, depth)
            if issubclass(base, (set, frozenset)):
                return Snapshot(COLLECTION, kind, size, ())
            item = base.__getitem__
            ends = [item(value, 0), item(value, 1), item(value, -2), item(value, -1)]
            return self._sequence(kind, ends, size, depth)
        if form == _BY_NAME:
            return _label(str(value.__name__))
        if form == _AS_IT_IS:
            self.bytes += _size_of(value)
            return value
        if self.is_library is None and has_own_text(kind):
            return value
        if form == OBJECT:
            return self._object(shape, value, depth)
        if form == _ARRAY and value.size <= SHOWN and not value.dtype.hasobject:
            self.bytes += 128 + value.nbytes
            return value.copy()
        return Snapshot(OBJECT, kind, 1, None)

    def _is_flat(self, items: tuple[object, ...]) -> bool:
        if len(items) > SHOWN:
            return False
        for item in items:  # noqa: SIM110 (a loop compiles to less)
            if not self._is_small(item):
                return False
        return True

    def _may_enter(self, depth: i64) -> bool:
        self.inner -= 1
        self.bytes += 64
        return depth > 0 and self.inner >= 0

    def _sequence(self, kind: object, items: Any, size: i64, depth: i64) -> Snapshot:
        if size and not self._may_enter(depth):
            return Snapshot(COLLECTION, kind, size, None)
        kept: list[object] = list(items) if size <= SHOWN else [*items[:2], *items[-2:]]
        for place in range(len(kept) - 1, -1, -1):  # the newest are the most telling
            kept[place] = self._keep(kept[place], depth - 1)
        return Snapshot(COLLECTION, kind, size, tuple(kept))

    def _mapping(self, kind: object, value: Any, base: Any, depth: i64) -> Snapshot:
        size: i64 = len(value) if kind is _DICT else dict.__len__(value)
        if size and not self._may_enter(depth):
            return Snapshot(COLLECTION, kind, size, None)
        if kind is not _DICT or size > SHOWN:
            pairs = base.items(value)
            if size > SHOWN:
                pairs = [*islice(pairs, 2), *list(islice(reversed(pairs), 2))[::-1]]
            return Snapshot(COLLECTION, kind, size, self._pairs(pairs, depth))
        return Snapshot(COLLECTION, kind, size, self._small_dict(value, depth))

    def _small_dict(self, value: dict[object, object], depth: i64) -> object:
        self.bytes += 160
        for key, item in value.items():
            if not (self._is_small(key) and self._is_small(item)):
                return self._pairs(value.items(), depth)
        return value.copy()

    def _pairs(self, pairs: Any, depth: i64) -> dict[object, object]:
        self.bytes += 160
        kept: dict[object, object] = {}
        for key, item in pairs:
            name = key if self._is_small(key) else _hashable(self._keep(key, depth - 1))
            kept[name] = self._keep(item, depth - 1)
        return kept

    def _object(self, shape: Shape, value: Any, depth: i64) -> Snapshot:
        if not self._may_enter(depth):
            return Snapshot(OBJECT, shape.kind, 1, None)
        fields: dict[object, object] = value.__dict__ if shape.has_dict else {}
        if shape.slots:
            fields = {**_slot_values(shape.slots, value), **fields}
        size: i64 = len(fields)
        if size <= SHOWN:
            return Snapshot(OBJECT, shape.kind, size, self._small_dict(fields, depth))
        return Snapshot(OBJECT, shape.kind, size, self._pairs(islice(fields.items(), SHOWN), depth))


def has_own_text(kind: Any) -> bool:
    return kind.__repr__ is not object.__repr__ and not hasattr(kind, "__dataclass_fields__")


def _label(text: str) -> Snapshot:
    return Snapshot(LABEL, None, 0, text)


def _hashable(kept: Any) -> object:
    return kept if type(kept).__hash__ is not None else _label(f"<{type(kept).__name__}>")


def _size_of(value: Any) -> i64:
    if isinstance(value, Rational):
        return getsizeof(value.numerator) + getsizeof(value.denominator)
    return 0 if isinstance(value, Enum) else getsizeof(value)


def _slot_values(slots: list[Any], value: object) -> dict[object, object]:
    found: dict[object, object] = {}
    for slot in slots:
        try:
            found[slot.__name__] = slot.__get__(value)
        except AttributeError:  # it is not set
            continue
    return found
