"""The devices of a model: groups by name, and numbers for the devices in them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from csimnb.kernel import ModelError, suggest
from csimnb.model.device import Device, latest

_MEMBER = re.compile(r"(.+)\[(0|[1-9][0-9]*)\]")


class ByIndex(NamedTuple):
    """A value for each device of a group."""

    values: list[Any]


class Group(NamedTuple):
    """What one `add` or `add_many` made. A million devices are still one Group."""

    name: str
    kind: type[Device]
    size: int
    indexed: bool
    values: Mapping[str, Any]
    exceptions: dict[int, Mapping[str, Any]] = {}  # values given to single members

    def member(self, index: int) -> str:
        return f"{self.name}[{index}]" if self.indexed else self.name


class Roster:
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.places: dict[str, int] = {}  # of each group, by name
        self.firsts: list[int] = []  # the number of each group's first device
        self.size = 0
        self.found: dict[str, Sequence[int]] = {}  # by `numbers`; each run of a hunt asks again

    def copy(self) -> Roster:
        other = Roster()
        other.groups, other.places = self.groups.copy(), self.places.copy()
        other.firsts, other.size = self.firsts.copy(), self.size
        return other

    def __getstate__(self) -> dict[str, Any]:
        # An older type may pickle by name, and so lose the link to its successor.
        groups = [group._replace(kind=latest(group.kind)) for group in self.groups]
        return {**vars(self), "groups": groups, "found": {}}

    def add(self, group: Group) -> None:
        self.places[group.name] = len(self.groups)
        self.groups.append(group)
        self.firsts.append(self.size)
        self.size += group.size
        self.found.clear()

    def locate(self, number: int) -> tuple[int, int]:
        """The place of a device's group, and its index there."""
        place = bisect_right(self.firsts, number) - 1
        return place, number - self.firsts[place]

    def name(self, number: int) -> str:
        place, index = self.locate(number)
        return self.groups[place].member(index)

    def names(self) -> Iterator[str]:
        return (group.member(index) for group in self.groups for index in range(group.size))

    def place_of(self, name: str) -> int | slice:
        """The number of a device, or those of the devices that `add_many` gave this name."""
        place = self.places.get(name)
        if place is None or not self.groups[place].indexed:
            return self.number(name)
        return slice(self.firsts[place], self.firsts[place] + self.groups[place].size)

    def numbers(self, name: str) -> Sequence[int]:
        """Those of a device, of all in a group, or of all in a module or a group of modules."""
        if not isinstance(name, str):
            raise ModelError(f'a device is named by a string, such as "node[1]", not by {name!r}.')
        if name not in self.found:
            self.found[name] = self._find_numbers(name)
        return self.found[name]

    def _find_numbers(self, name: str) -> Sequence[int]:
        try:
            place = self.place_of(name)
        except ModelError:
            inside = re.compile(re.escape(name) + r"(\[\d+\])?/")
            groups = [group.name for group in self.groups if inside.match(group.name)]
            if not groups:
                raise
            return tuple(number for group in groups for number in self.numbers(group))
        return range(self.size)[place] if isinstance(place, slice) else (place,)

    def number(self, name: str) -> int:
        """The number of the device with this name."""
        place = self.places.get(name)
        if place is not None and not self.groups[place].indexed:
            return self.firsts[place]
        member = _MEMBER.fullmatch(str(name))
        if member and member[1] in self.places:
            place = self.places[member[1]]
            if self.groups[place].indexed and int(member[2]) < self.groups[place].size:
                return self.firsts[place] + int(member[2])
        place = self.places.get(str(name).rpartition("[")[0], place)
        if place is not None and self.groups[place].indexed:
            group = self.groups[place]
            hint = f"There are {group.size}, counted from {group.member(0)}."
        else:
            hint = suggest(name, self.names(), "devices")
        raise ModelError(f"There is no device {name!r}. {hint}")
