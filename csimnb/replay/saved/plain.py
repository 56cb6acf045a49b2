"""Plain values as JSON and back, with their types kept. Decoding one runs no code of the file's."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from math import inf, isfinite
from typing import Any

import numpy as np

from csimnb.kernel import Schedule, Time

MOST_DEPTH = 50
_MOST_BITS = 4000  # Python refuses to write a much longer int in decimal
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, deque)}
_MUTABLE = (list, dict, set, deque)
_NUMPY = {kind.__name__: kind for kind in {np.dtype(code).type for code in "?bBhHiIlLqQefd"}}


def _write_schedule(schedule: Schedule) -> Any:
    return [list(schedule.steps.items()), schedule.period]


# For each type that is written as one JSON value: how to write it, and how to read it.
_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    float: (repr, float),
    Time: (float, Time),
    Schedule: (_write_schedule, lambda pair: Schedule(dict(pair[0]), pair[1])),
    bytes: (bytes.hex, bytes.fromhex),
    Decimal: (str, Decimal),
    Fraction: (lambda one: [one.numerator, one.denominator], lambda pair: Fraction(*pair[:2])),
    date: (date.isoformat, date.fromisoformat),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    timedelta: (lambda one: [one.days, one.seconds, one.microseconds], lambda it: timedelta(*it)),
}
_READERS = {kind.__name__: read for kind, (_, read) in _SCALARS.items()} | _NUMPY


class NotPlain(Exception):
    """The value has a part of some other type, or is too large or too deep."""


class Encoder:
    """It numbers the lists, dicts, sets and deques that it writes, and writes each only once.

    `earlier` has, by id, contents to write in place of a collection's present ones.
    """

    def __init__(self, most: float = inf, earlier: Mapping[int, Any] | None = None) -> None:
        self.parts_left = most
        self.earlier = earlier or {}
        self.numbers: dict[int, int] = {}

    def __call__(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        self.parts_left -= 1
        is_too_long = kind is int and value.bit_length() > _MOST_BITS
        if self.parts_left < 0 or depth > MOST_DEPTH or is_too_long:
            raise NotPlain
        if value is None or kind in (bool, int, str) or (kind is float and isfinite(value)):
            return value
        if kind in _SCALARS and getattr(value, "tzinfo", None) is None:
            return {kind.__name__: _SCALARS[kind][0](value)}
        if isinstance(value, np.generic) and kind.__name__ in _NUMPY:
            return {kind.__name__: self(value.item(), depth)}
        if id(value) in self.numbers:
            return {"same": self.numbers[id(value)]}
        data = self._collection(value, depth + 1)
        if kind in _MUTABLE:
            self.numbers[id(value)] = len(self.numbers)
        return data

    def _collection(self, value: Any, depth: int) -> Any:
        kind, items = type(value), self.earlier.get(id(value), value)
        if kind is dict:
            return {"dict": [[self(one, depth) for one in pair] for pair in items.items()]}
        if kind is list:
            return [self(one, depth) for one in items]
        if kind in _COLLECTIONS.values() and getattr(value, "maxlen", None) is None:
            return {kind.__name__: [self(one, depth) for one in items]}
        raise NotPlain


class Decoder:
    """`made` has the collections so far, by their numbers."""

    def __init__(self) -> None:
        self.made: list[Any] = []

    def __call__(self, data: Any) -> Any:
        if type(data) not in (list, dict):
            return data
        ((name, content),) = data.items() if type(data) is dict else [("list", data)]
        if name == "same":
            return self.made[content]
        if name in _READERS:
            return _READERS[name](self(content) if name in _NUMPY else content)
        if name == "dict":
            value: Any = {self(key): self(item) for key, item in content}
        else:
            value = _COLLECTIONS[name](map(self, content))
        if type(value) in _MUTABLE:
            self.made.append(value)
        return value


def encode(value: object, most: float = inf) -> Any:
    """JSON for a value of at most so many parts."""
    return Encoder(most)(value)


def decode(data: Any) -> Any:
    return Decoder()(data)
