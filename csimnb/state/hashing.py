"""Hashing values by content."""

from __future__ import annotations

import marshal
from collections.abc import Iterable
from enum import Enum
from types import MethodType
from typing import Any

from csimnb.kernel import (
    Actor,
    Digest,
    Entry,
    Facility,
    Store,
    text,
)
from csimnb.state.kinds import ATOMS, CODE, LEAF, Data, is_constant, kind_of


class Hasher:
    """Hashes values by content. An object that it has met before counts only as that object."""

    def __init__(self) -> None:
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []
        self.done = 0

    def __call__(self, values: Iterable[Any]) -> int:
        tokens = [value if type(value) in ATOMS else self._token(value) for value in values]
        result = hash(marshal.dumps(tokens, 2))
        while self.done < len(self.objects):
            result = hash((result, self._content(self.objects[self.done])))
            self.done += 1
        return result

    def _token(self, value: Any) -> Any:
        if type(value) in ATOMS:
            return value
        if isinstance(value, Actor):
            return ["device", value._number]
        if type(value) is MethodType:
            return [value.__name__, self._token(value.__self__)]
        if isinstance(value, tuple) and len(value) < 20:  # equal ones may or may not be one object
            return tuple(map(self._token, value))
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return [self.numbers[id(value)]]

    def _content(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return Digest(value).hash
        if type(value) in (list, tuple, dict) and _is_plain(value):
            return marshal.dumps(value, 2)  # version 2 does not depend on what is shared
        kind = kind_of(value)
        if isinstance(kind, Data):
            return kind.plain(kind.save(value))
        if kind is CODE:
            return value.__name__
        if isinstance(value, Store):
            parts = list(value.items)
        elif kind is LEAF:
            hashes: object = type(value).__hash__
            by_value = hashes is not None and hashes is not object.__hash__
            shows = by_value or isinstance(value, Facility | Entry | Enum)
            return (repr if isinstance(value, float) else text)(value) if shows else 0
        else:
            state = kind.save(value)
            parts = [*state, *state.values()] if isinstance(state, dict) else state
        return marshal.dumps([type(value).__name__, *map(self._token, parts)], 2)


def _is_plain(value: Any) -> bool:
    return is_constant(value) and (type(value) is not dict or is_constant(value.values()))


def content_hash(value: object) -> int:
    return Hasher()([value])
