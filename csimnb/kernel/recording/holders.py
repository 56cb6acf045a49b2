"""Which variable holds an object, so that a change to the object is recorded under that name."""

from __future__ import annotations

from typing import Final

from mypy_extensions import i32, i64

_SLOTS: Final = 251


class Holder:
    """Its device is -1 if several have the object."""

    def __init__(self, target: i64, device: i32, name: str) -> None:
        self.target = target  # the object's id; 0 once it is no longer held
        self.device = device
        self.name = name


_NEVER_USED: Final = Holder(0, -1, "")


class Holders:
    def __init__(self) -> None:
        self.by_id: dict[int, Holder] = {}
        self.latest = [_NEVER_USED] * _SLOTS  # by a hash of the id, which spares most lookups

    def of(self, value: object) -> Holder | None:
        latest = self.latest[_slot(value)]
        if latest is _NEVER_USED:
            return None
        return latest if latest.target == id(value) else self.by_id.get(id(value))

    def add(self, value: object, device: i32, name: str) -> None:
        holder = self.of(value)
        if holder is None:
            self.by_id[id(value)] = self.latest[_slot(value)] = Holder(id(value), device, name)
        else:
            holder.device, holder.name = device if holder.device == device else i32(-1), name

    def remove(self, value: object, device: i32, name: str) -> None:
        """That variable no longer has the object."""
        holder = self.of(value)
        if holder is not None and holder.device == device and holder.name == name:
            holder.target = 0
            del self.by_id[id(value)]


def _slot(value: object) -> i64:
    return (i64(id(value)) >> 4) % _SLOTS
