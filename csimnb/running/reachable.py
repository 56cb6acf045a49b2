"""Finding the objects inside a value, however deep they lie."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

_NOWHERE = SimpleNamespace(write=id)


class Search(pickle.Pickler):
    """Yields each object once, other than numbers, text and the built-in containers.

    A pickler looks through those, since it is many times faster than a loop in Python. Any other
    object is looked into only if the caller passes its parts to `look_in`.
    """

    def __init__(self) -> None:
        super().__init__(_NOWHERE, 5, buffer_callback=lambda buffer: False)
        self._pending: list[Any] = []
        self._found: list[Any] = []

    def look_in(self, value: object) -> None:
        self._pending.append(value)

    def __iter__(self) -> Iterator[Any]:
        while self._pending:
            pending, self._pending, self._found = self._pending, [], []
            self.dump(pending)
            yield from self._found

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        self._found.append(value)
        return tuple, ()


def parts_of(value: Any) -> list[Any] | None:
    """What a copy or pickle of the object would be made from; None if it has no such recipe."""
    try:
        recipe = value.__reduce_ex__(5)
    except Exception:
        return None
    if isinstance(recipe, str):
        return None
    return [*recipe[1:3], *(list(items) for items in recipe[3:5] if items is not None)]
