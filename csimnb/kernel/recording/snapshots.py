"""Keeping a value as it is now, at a bounded cost, and without running any of the user's code."""

from __future__ import annotations

from itertools import islice
from numbers import Rational
from sys import getsizeof
from typing import Any, Final

from mypy_extensions import i64

from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.times import Time
from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.recording.shapes import (
    ARRAY,
    AS_IT_IS,
    BY_NAME,
    COLLECTION,
    DEVICE,
    ENDING,
    LABEL,
    OBJECT,
    SHOWN,
    SPECIAL,
    Shape,
    Snapshot,
)

WIDTH: Final = 200  # characters of a text
_DEPTH: Final = 3
_RECENT: Final = 61
_INNER: Final = 3  # collections and objects that are looked into, in one recorded value
_TIME: Final[object] = Time
_BLANKS: Final[list[list[object]]] = [[None] * size for size in range(SHOWN + 1)]
_NO_KEYS: Final[list[tuple[object, ...]]] = [(None,) * size for size in range(SHOWN + 1)]
_UNSET: Final = Snapshot(LABEL, None, 0, "<not set>")


_NO_SHAPE: Final = Shape(Snapshot, False)


class Keeper:
    """`bytes` adds up about how much memory the values that it keeps take.

    With no `is_library`, what it keeps is for reading at once, so it keeps more.
    """

    def __init__(self, is_library: Any) -> None:
        self.is_library = is_library
        self.shapes: dict[object, Shape] = {}
        self.recent = [_NO_SHAPE] * _RECENT  # by the type's address, which is quicker than a dict
        self.last_keys = _NO_KEYS.copy()  # by their number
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
        if form == SPECIAL:
            return self._special(value, depth)
        if form == BY_NAME:
            return _label(str(getattr(value, "__name__", shape.kind.__name__)))
        if form == AS_IT_IS:
            self.bytes += shape.size or _size_of(value)
            return value
        if self.is_library is None and has_own_text(shape.kind):
            return value
        if form == OBJECT and depth > 0 and self.inner > 0:
            return self._object(shape, value, depth)
        if form == ARRAY and value.size <= SHOWN and not value.dtype.hasobject:
            self.bytes += 128 + i64(value.nbytes)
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
            return Snapshot(OBJECT, Message, 1, (self._keep(value.data, depth - 1),), ("data",))
        elif isinstance(value, Entry):
            return _label(repr(value))
        elif not isinstance(value, float):
            return Snapshot(DEVICE, None, value._number, value.__roster__)
        return value

    def _object(self, shape: Shape, value: Any, depth: i64) -> Snapshot:
        if shape.fields:  # asking for an object's __dict__ makes one, and slows the object down
            self.inner -= 1
            self.bytes += 48 + 8 * i64(len(shape.shown_fields))
            parts = tuple(
                self._keep(getattr(value, name, _UNSET), depth - 1) for name in shape.shown_fields
            )
            return Snapshot(OBJECT, shape.kind, len(shape.fields), parts, shape.shown_fields)
        found: dict[object, object] = value.__dict__ if shape.has_dict else {}
        if shape.slots:
            found = {**_slot_values(shape.slots, value), **found}
        return self._mapping(OBJECT, shape.kind, len(found), found, depth)

    def _collection(self, shape: Shape, value: Any, depth: i64) -> Snapshot:
        """It is read through its builtin base, as a subclass's methods could do anything."""
        base, size = shape.base, shape.length(value)
        if size > SHOWN:
            if shape.is_sequence:
                return self._ending(shape, size, shape.last_of(value), depth)
            if not shape.is_mapping or self.is_library is not None:
                return Snapshot(COLLECTION, shape.kind, size, ())
            return self._pairs(shape.kind, size, [next(reversed(base.items(value)))], depth)
        if shape.kind is dict:
            return self._mapping(COLLECTION, dict, size, value, depth)
        if shape.is_mapping:
            return self._pairs(shape.kind, size, list(base.items(value)), depth)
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

    def _pairs(self, kind: Any, size: i64, pairs: list[Any], depth: i64) -> Snapshot:
        parts = self._items([pair[1] for pair in pairs], depth)
        keys = () if parts is None else tuple(self._keep(pair[0], depth - 1) for pair in pairs)
        return Snapshot(COLLECTION, kind, size, parts, keys)

    def _mapping(
        self, form: i64, kind: Any, size: i64, found: dict[object, object], depth: i64
    ) -> Snapshot:
        """Rows and objects mostly have the keys of the last one of their size, and share those."""
        count = min(size, SHOWN)
        if count and (depth <= 0 or self.inner <= 0):
            return Snapshot(form, kind, size, None)
        self.inner -= 1
        self.bytes += 48 + 8 * count
        values, keys = _BLANKS[count].copy(), self.last_keys[count]
        is_same = True
        place: i64 = 0
        for key, item in found.items():
            if place == count:
                break
            is_same = is_same and key is keys[place]
            values[place] = self._keep(item, depth - 1)
            place += 1  # noqa: SIM113 (`enumerate` would box it)
        parts = tuple(values)
        if not is_same:
            self.bytes += 48 + 8 * count
            keys = self.last_keys[count] = tuple(
                self._keep(key, depth - 1) for key in list(islice(found, count))
            )
        return Snapshot(form, kind, size, parts, keys)


class IdleKeeper(Keeper):
    """For a replay whose records are only counted."""

    def keep(self, value: object) -> object:
        return None

    def keep_changed(self, shape: Shape, collection: Any, adds: bool) -> object:
        return None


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
