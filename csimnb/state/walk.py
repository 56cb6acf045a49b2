"""The one walk over users' values: finding the objects that some others lead to."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from types import FunctionType
from typing import Any

from csimnb.state.catalogue import kinds_of
from csimnb.state.kinds import Kind
from csimnb.state.scopes import OnlyAppendedTo
from csimnb.state.values import ATOMS, CODE, are_constant, is_constant

_BUILT_IN = frozenset({list, dict, tuple, set, FunctionType})  # the commonest that are not constant

Step = tuple[Any, Kind, int]  # how the walk came to an object: its holder, and which of its parts


def is_data(value: object) -> bool:
    return not isinstance(value, CODE)


class Walk:
    """The `objects` that `roots` lead to, nearest first, but for constants. It copies nothing.

    It looks into those that it `enters`, or else into all. It passes over those whose ids are
    `known`.
    """

    def __init__(
        self,
        roots: Iterable[Any],
        enters: Callable[[Any], bool] | None = None,
        known: Container[int] = (),
    ) -> None:
        self.objects: list[Any] = []
        self.steps: dict[int, Step | None] = {}  # by id, for each of the objects
        self.met: dict[int, Any] = {}  # the known objects that it came to
        self._enters, self._known = enters, known
        self._walked = 0
        for root in roots:
            if not is_constant(type(root)):
                self._meet(root, None)
        self._walk()

    def _meet(self, value: Any, step: Step | None) -> bool:
        key = id(value)
        if key in self.steps:
            return False
        if key in self._known:
            self.met[key] = value
            return False
        self.steps[key] = step
        self.objects.append(value)
        return True

    def _walk(self) -> None:
        objects, enters = self.objects, self._enters
        while self._walked < len(objects):
            value = objects[self._walked]
            self._walked += 1
            if enters is None or enters(value):
                self._enter(value)

    def _enter(self, value: Any) -> None:
        for kind in kinds_of(value):
            if not ATOMS.issuperset(map(type, parts := kind.held(value))):
                self._meet_parts(value, kind, parts)

    def _meet_parts(self, value: Any, kind: Kind, parts: Sequence[Any]) -> None:
        if len(parts) > 8 and are_constant(parts):
            return
        for index, part in enumerate(parts):
            cls = type(part)
            if cls in ATOMS or id(part) in self.steps:
                continue
            if cls is OnlyAppendedTo:
                self._meet_appended(part.variable, (value, kind, index))
            elif cls in _BUILT_IN or not is_constant(cls):
                self._meet(part, (value, kind, index))

    def _meet_appended(self, variable: Any, step: Step) -> None:
        self._meet(variable, step)

    def way_to(self, value: object) -> Iterator[Step]:
        """The steps from a root to this object, the last one first."""
        while step := self.steps[id(value)]:
            yield step
            value = step[0]


def follow(value: Any, way: Iterable[tuple[Kind, int]]) -> Any:
    """The object that these steps lead to."""
    for kind, part in way:
        value = kind.parts(kind.read(value))[part]
        if type(value) is OnlyAppendedTo:
            value = value.variable
    return value
