"""Hashing values by content. A hash is the same in every process."""

from __future__ import annotations

import marshal
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from itertools import chain
from types import BuiltinMethodType, MethodType
from typing import Any

from csimnb.kernel import Actor, Entry, Facility, Store, Time, text
from csimnb.state.catalogue import LIST, kinds_of
from csimnb.state.kinds import Entries, Fields, Kind, Unordered
from csimnb.state.values import ATOMS, CODE, are_constant, is_constant


def _bytes(tokens: Any) -> bytes:
    return marshal.dumps(tokens, 2)  # version 2 does not depend on what is shared


class Hasher:
    """An object that it has met before counts only as that object, and so does a `known` one.

    `known` gives a number for the id of each. `states` has, by id and kind, earlier states to hash
    in place of the present ones.
    """

    def __init__(
        self,
        known: Mapping[int, int] | None = None,
        states: Mapping[tuple[int, Kind], Any] | None = None,
    ) -> None:
        self.known, self.states = known or {}, states or {}
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []
        self.done = 0

    def __call__(self, values: Iterable[Any]) -> int:
        return self._finish(self._tokens(values))

    def of_state(self, owner: object, kind: Kind) -> int:
        """The hash of one kind of state of an object, whether or not the object is known."""
        return self._finish(self._state(owner, kind))

    def _finish(self, tokens: Any) -> int:
        digest = blake2b(_bytes(tokens), digest_size=8)
        while self.done < len(self.objects):
            digest.update(_bytes(self._content(self.objects[self.done])))
            self.done += 1
        return int.from_bytes(digest.digest())

    def _tokens(self, values: Iterable[Any]) -> list[Any]:
        return [
            one if type(one) in ATOMS else float(one) if type(one) is Time else self._token(one)
            for one in values
        ]

    def _token(self, value: Any) -> Any:
        cls = type(value)
        if isinstance(value, float) and not getattr(value, "__dict__", None):
            return float(value)
        if cls is tuple:  # equal ones may or may not be one object
            return tuple(self._tokens(value))
        if is_constant(cls):
            return ["constant", repr(value)]
        if isinstance(value, Actor):
            return ["device", value._number]
        if cls is MethodType or cls is BuiltinMethodType:
            return ["method", getattr(value, "__name__", ""), self._token(value.__self__)]
        if isinstance(value, CODE):
            return ["code", value.__name__]
        if id(value) in self.known:
            return ["known", self.known[id(value)]]
        if id(value) not in self.numbers:
            self.numbers[id(value)] = len(self.objects)
            self.objects.append(value)
        return [self.numbers[id(value)]]

    def _content(self, value: Any) -> list[Any]:
        if isinstance(value, Store):
            return self._tokens(value.items)
        if isinstance(value, Facility | Entry):
            return [text(value)]
        return [type(value).__name__, *(self._state(value, kind) for kind in kinds_of(value))]

    def _state(self, owner: Any, kind: Kind) -> Any:
        key = id(owner), kind
        state = self.states[key] if key in self.states else kind.read(owner)
        if isinstance(kind, Entries):
            return self._tokens(chain(state, state.values()))
        if isinstance(kind, Fields):
            names = sorted(name for name in state if name not in kind.caches)
            return names, self._tokens(map(state.get, names))
        if isinstance(kind, Unordered):
            state = sorted(state, key=self._rank)
        elif kind is LIST and len(state) > 8 and (cells := _cells_of_rows(state)):
            return "rows", list(map(len, state)), self._tokens(cells)
        return self._tokens(state)

    def _rank(self, member: Any) -> bytes:
        """An order for the members of a set that does not depend on their addresses."""
        if type(member) in ATOMS:
            return _bytes(member)
        if type(member) is tuple:
            return b"".join(map(self._rank, member))
        kinds = kinds_of(member)
        if not kinds or id(member) in self.numbers or id(member) in self.known:
            return _bytes(self._token(member))
        parts = (part for kind in kinds for part in kind.parts(kind.read(member)))
        return _bytes(self._tokens(part for part in parts if is_constant(type(part))))


def _cells_of_rows(rows: tuple[Any, ...]) -> list[Any]:
    """All that is in a log of flat dicts or tuples, which is quicker to hash at once; or []."""
    types = set(map(type, rows))
    if types != {tuple} and types != {dict}:
        return []
    cells = list(chain.from_iterable(rows))
    if types == {dict}:
        cells += chain.from_iterable(map(dict.values, rows))
    return cells if are_constant(cells) else []


def content_hash(value: object) -> int:
    return Hasher()([value])
