"""Users' values: a short text for one as it is now, and a digest that tells if it has changed."""

from __future__ import annotations

from collections import deque
from enum import Enum
from itertools import islice
from random import Random
from types import FunctionType, MethodType, ModuleType
from typing import Any, Final

from mypy_extensions import i64

from csimnb.kernel.core.heap import Entry
from csimnb.kernel.core.routines import Actor
from csimnb.kernel.primitives.facilities import Facility
from csimnb.kernel.primitives.links import Message

_WIDTH: Final = 200
_SHOWN: Final = 8
_DEPTH: Final = 30
_COLLECTIONS: Final[Any] = (list, tuple, dict, set, frozenset, deque)
_OPAQUE: Final[Any] = (type, FunctionType, MethodType, ModuleType, Enum, Random, range, complex)


def is_atom(value: object) -> bool:
    return value is None or isinstance(value, (int, float, str, bytes))


def can_change_in_place(value: object) -> bool:
    if is_atom(value) or isinstance(value, (Actor, Facility, Entry)):
        return False
    return not isinstance(value, _OPAQUE) and _is_tracked(value)


def _is_tracked(value: object) -> bool:
    """A class opts out, for a big constant table say, with `__tracked__ = False`."""
    return bool(getattr(type(value), "__tracked__", True))


def length_of(value: Any) -> i64:
    return len(value) if isinstance(value, _COLLECTIONS) else 0


def capture(value: object) -> object:
    """Something whose `text` will always be that of `value` now. It is cheap for numbers."""
    return value if is_atom(value) else text(value)


def text(value: object) -> str:
    """At most 200 characters, however large the value, and never an address."""
    if isinstance(value, float):
        return format(value, ".15g") if value != 0.0 else "0"
    shown = value if isinstance(value, str) else _show(value, 3)
    return shown if len(shown) <= _WIDTH else shown[: _WIDTH - 1] + "…"


def _show(value: Any, depth: int) -> str:
    if isinstance(value, float):
        return format(value, ".15g")
    if isinstance(value, (str, bytes)):
        return repr(value[:_WIDTH])
    try:
        return _show_object(value, depth)
    except Exception:  # a broken __repr__ must not fail a run only because it is recorded
        return f"<{type(value).__name__}>"


def _show_object(value: Any, depth: int) -> str:
    if value is None or isinstance(value, (int, Enum)):
        return str(value)
    if isinstance(value, Actor):
        device: Any = value
        return str(device.name)
    kind: Any = type(value)
    if isinstance(value, Message):
        return f"Message({_show(value.data, depth - 1)})"
    if isinstance(value, _COLLECTIONS) and not hasattr(kind, "_fields"):
        return _show_collection(value, depth)
    if callable(value) and hasattr(value, "__name__"):
        return str(value.__name__)
    if kind.__repr__ is object.__repr__ or hasattr(kind, "__dataclass_fields__"):
        fields = _fields(value)
        if depth <= 0 or isinstance(value, _OPAQUE):
            return f"{kind.__name__}(…)"
        parts = [f"{name}={_show(fields[name], depth - 1)}" for name in islice(fields, _SHOWN)]
        return f"{kind.__name__}({', '.join(parts)}{', …' if len(fields) > _SHOWN else ''})"
    shown = str(value) if hasattr(kind, "dtype") else repr(value)
    return f"<{kind.__name__}>" if " at 0x" in shown else " ".join(shown.split())


def _show_collection(value: Any, depth: int) -> str:
    size = len(value)
    unordered = isinstance(value, (set, frozenset))
    ends = "{}" if unordered or isinstance(value, dict) else "()" if type(value) is tuple else "[]"
    if size and depth <= 0:
        return f"{ends[0]}…{ends[1]}"
    if size <= _SHOWN:
        parts = _show_items(value, list(value), depth)
        comma = "," if size == 1 and ends == "()" else ""
        return ends[0] + ", ".join(sorted(parts) if unordered else parts) + comma + ends[1]
    if unordered:
        return f"{{…}} ({size} items)"
    head = _show_items(value, list(islice(value, 2)), depth)
    tail = _show_items(value, list(islice(reversed(value), 2)), depth)
    return f"{ends[0]}{head[0]}, {head[1]}, …, {tail[1]}, {tail[0]}{ends[1]} ({size} items)"


def _show_items(collection: Any, items: list[Any], depth: int) -> list[str]:
    if isinstance(collection, dict):
        return [f"{_show(key, depth - 1)}: {_show(collection[key], depth - 1)}" for key in items]
    return [_show(item, depth - 1) for item in items]


def _fields(value: Any) -> dict[str, Any]:
    fields: dict[str, Any] = getattr(value, "__dict__", None) or {}
    slots = getattr(type(value), "__slots__", ())
    if slots and not fields:
        return {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return fields if isinstance(fields, dict) else {}


class Digest:
    """A hash of everything in a value, by content. `size` is how many parts it had."""

    def __init__(self, value: object) -> None:
        self.hash: i64 = 0
        self.size: i64 = 0
        self.seen: set[int] | None = None
        try:
            self._add(value, 0)
        except Exception:  # an odd object must not fail a run only because it is recorded
            self._mix(11)

    def _mix(self, part: i64) -> None:
        self.hash = (self.hash * 1000003 + part + (part >> 31) + 1) & 0xFFFFFFFFFFFFFFF

    def _add(self, value: Any, depth: int) -> None:
        self.size += 1
        if is_atom(value):
            # hash(-1) is hash(-2), and a NaN's hash is its address.
            part = hash(value) if value == value else 7
            self._mix(-1 if part == -2 and value == -1 else part)
        elif isinstance(value, Actor):
            self._mix(i64(value._number))
        elif isinstance(value, (Facility, Entry)) or depth > _DEPTH:
            self._mix(3)
        elif isinstance(value, _OPAQUE):
            self._mix(hash(text(value)))
        elif not isinstance(value, (list, tuple, dict)) and not _is_tracked(value):
            self._mix(5)
        elif depth == 0 or self._is_new(value):
            self._add_parts(value, depth + 1)

    def _is_new(self, value: object) -> bool:
        if isinstance(value, tuple):  # equal tuples may or may not be one object
            return True
        if self.seen is None:
            self.seen = set()
        if id(value) in self.seen:
            return False
        self.seen.add(id(value))
        return True

    def _add_parts(self, value: Any, depth: int) -> None:
        self._mix(length_of(value))
        if isinstance(value, dict):
            for key, item in value.items():
                self._add(key, depth)
                self._add(item, depth)
        elif isinstance(value, (set, frozenset)):
            before = self.hash
            total: i64 = 0
            for item in value:  # summed, as their order is arbitrary
                self.hash = 0
                self._add(item, depth)
                total = (total + self.hash * self.hash) & 0xFFFFFFFFFFFFFFF
            self.hash = before
            self._mix(total)
        elif isinstance(value, _COLLECTIONS):
            for item in value:
                self._add(item, depth)
        elif isinstance(value, Message):
            self._add(value.data, depth)
        elif hasattr(type(value), "to_numpy"):  # a pandas object, whose own fields are caches
            self._add_parts(value.to_numpy(), depth)
        elif hasattr(type(value), "dtype") and value.dtype.hasobject:  # its bytes are addresses
            self._add(value.tolist(), depth)
        elif isinstance(value, bytearray) or hasattr(type(value), "tobytes"):
            data = bytes(value) if isinstance(value, bytearray) else value.tobytes()
            self.size += len(data) >> 5
            self._mix(hash(data))
        else:
            self._add_parts(_fields(value), depth)
