"""Finding the random generators that a model, or a function that builds one, leads to."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

from csimnb.model.device import latest
from csimnb.model.model import Model
from csimnb.running.generators import Found as Found
from csimnb.running.generators import generators_behind


class Finder:
    def __init__(self) -> None:
        self._without: WeakSet[Any] = WeakSet()  # functions and classes that lead to none

    def find(self, root: object) -> list[Found]:
        named = list(_of_model(root)) if isinstance(root, Model) else [("", root)]
        return generators_behind(named, self._without)


def _of_model(model: Model) -> Iterator[tuple[str, Any]]:
    for group in model.roster.groups:
        yield "", latest(group.kind)
        for index, values in ((None, group.values), *group.exceptions.items()):
            owner = group.name if index is None else group.member(index)
            yield from ((f"{owner}.{name}", value) for name, value in values.items())
