"""A short text for a value, or for a snapshot of one."""

from __future__ import annotations

from enum import Enum
from typing import Any

from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.recording.shapes import (
    COLLECTION,
    COLLECTIONS,
    DEVICE,
    ENDING,
    LABEL,
    OBJECT,
    Snapshot,
)
from csimnb.kernel.recording.snapshots import WIDTH, Keeper, has_own_text


def is_atom(value: object) -> bool:
    return value is None or isinstance(value, (int, str, bytes, float))


def text(value: object) -> str:
    """At most 200 characters, however large the value, and never an address."""
    if isinstance(value, float):
        return format(value, ".15g") if value != 0.0 else "0"
    try:
        shown = str(value) if isinstance(value, str) else _show(Keeper(None).keep(value))
    except Exception:  # an odd object must not fail a table that shows it
        shown = f"<{type(value).__name__}>"
    return shown if len(shown) <= WIDTH else shown[: WIDTH - 1] + "…"


def quoted_text(value: object) -> str:
    return repr(text(value)) if isinstance(value, str) else text(value)


def is_same(one: Any, other: Any) -> bool:
    """Whether two kept values read alike."""
    return _is_equal(one, other) or text(one) == text(other)


def _is_equal(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, Snapshot):
        if not isinstance(other, Snapshot) or one.kind is not other.kind or one.size != other.size:
            return False
        if one.form != other.form or not _is_equal(one.names, other.names):
            return False
        return one.form == DEVICE or _is_equal(one.parts, other.parts)
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(
            _is_equal(one[at], other[at]) for at in range(len(one))
        )
    return is_atom(one) and bool(one == other)


def _show(kept: Any) -> str:
    if isinstance(kept, float):
        return format(kept, ".15g")
    if kept is None or isinstance(kept, (int, Enum)):
        return str(kept)
    if isinstance(kept, (str, bytes)):
        return repr(kept[:WIDTH])
    if type(kept) is tuple:
        return _show_collection(tuple, len(kept), kept, ())
    if isinstance(kept, slice):
        ends = [kept.start, kept.stop] + ([] if kept.step is None else [kept.step])
        return ":".join(["" if end is None else text(end) for end in ends])
    if not isinstance(kept, Snapshot):
        return _own_text(kept)
    if kept.form == LABEL:
        return str(kept.parts)
    if kept.form == DEVICE:
        return str(kept.parts.name(kept.size))
    if kept.form == OBJECT:
        return _show_object(kept)
    if kept.form == ENDING:
        return _show_collection(kept.kind, kept.size, (kept.parts,), ())
    names = getattr(kept.kind, "_fields", ())
    if kept.parts and len(names) == len(kept.parts):
        return _show_fields(kept.kind, list(zip(names, kept.parts, strict=True)), kept.size)
    return _show_collection(kept.kind, kept.size, kept.parts, kept.names)


def _own_text(value: Any) -> str:
    kind = type(value)
    try:
        shown = str(value) if hasattr(kind, "dtype") else repr(value)
    except Exception:
        return f"<{kind.__name__}>"
    return f"<{kind.__name__}>" if " at 0x" in shown else " ".join(shown.split())


def _show_collection(kind: Any, size: int, parts: Any, keys: Any) -> str:
    unordered = issubclass(kind, (set, frozenset))
    ends = "{}" if unordered or issubclass(kind, dict) else "()" if kind is tuple else "[]"
    if parts is None:
        return f"{ends[0]}…{ends[1]}"
    if issubclass(kind, dict):
        items = [f"{_show(key)}: {_show(item)}" for key, item in zip(keys, parts, strict=True)]
    else:
        items = [_show(item) for item in parts]
    if len(items) < size:
        return f"{ends[0]}{', '.join(['…', *items])}{ends[1]} ({size} items)"
    comma = "," if size == 1 and ends == "()" else ""
    return ends[0] + ", ".join(sorted(items) if unordered else items) + comma + ends[1]


def _show_object(kept: Snapshot) -> str:
    if kept.parts is None:
        return f"{kept.kind.__name__}(…)"
    if kept.kind is Message:
        return f"Message({_show(kept.parts[0])})"
    if has_own_text(kept.kind):
        try:
            return _own_text(_rebuilt(kept))
        except (LookupError, TypeError, AttributeError):
            pass  # too little of it was kept, so its fields are shown
    return _show_fields(kept.kind, list(zip(kept.names, kept.parts, strict=True)), kept.size)


def _show_fields(kind: Any, fields: list[Any], size: int) -> str:
    parts = [f"{name}={_show(value)}" for name, value in fields]
    return f"{kind.__name__}({', '.join(parts)}{', …' if size > len(parts) else ''})"


def _rebuilt(kept: Any) -> Any:
    """A stand-in for the value, for its own `__repr__` to describe."""
    if not isinstance(kept, Snapshot):
        return kept
    kind = kept.kind
    if kind is None or kept.parts is None or kept.form == ENDING or hasattr(kind, "__del__"):
        raise LookupError
    parts = [_rebuilt(item) for item in kept.parts]
    if kept.form == OBJECT or issubclass(kind, dict):
        parts = list(zip(map(_rebuilt, kept.names), parts, strict=True))
    if len(parts) < kept.size or (kept.form == COLLECTION and kind not in COLLECTIONS):
        raise LookupError
    if kept.form == COLLECTION:
        return kind(parts)
    plain: Any = kind if kind.__module__ == "types" else object
    value = plain.__new__(kind)
    for name, part in parts:
        plain.__setattr__(value, name, part)
    return value
