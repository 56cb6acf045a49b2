"""Answering `why` from the record alone.

A device hears of every assignment to its variables, so the record is exact for a value that is
directly in one, and that cannot change in place. A library can change any other value unrecorded.
"""

from __future__ import annotations

from enum import Enum
from typing import Any

from csimnb.debugging.paths import Path, hash_of
from csimnb.debugging.why import Row, chain, row_of
from csimnb.kernel import (
    WIDTH,
    Kernel,
    ModelError,
    Record,
    Recorder,
    is_atom,
    is_same,
    last_assignment,
    last_write,
    recorder_of,
    text,
)
from csimnb.state.values import ABSENT, is_constant

_UNASSIGNED = "it was deleted, or set without an assignment"


class CannotTell(ModelError):
    """Why the record is not enough."""


def from_record(kernel: Kernel, path: Path, most: int) -> list[Row]:
    recorder, value = recorder_of(kernel), path.values(kernel)[-1]
    if recorder is None:
        raise CannotTell("this simulation keeps no record")
    if path.steps or (value is not ABSENT and not _is_immutable(value)):
        raise CannotTell(f"{path.variable} can be changed in place")
    serial = last_assignment(recorder, path.number, path.variable, recorder.total)
    if serial < 0:
        if recorder.first:
            raise CannotTell("its last change is older than the records that are kept")
        if value is ABSENT or not recorder.has_met[path.number]:
            return []
    if serial < 0 or value is ABSENT or not is_same(recorder.get(serial).value, value):
        raise CannotTell(_UNASSIGNED)
    serial = _last_change(recorder, path, serial)
    row = row_of(recorder, serial)
    if row is None:
        raise CannotTell("the records of that event are no longer all kept")
    return chain(recorder, row, recorder.get(serial).cause, most)


def last_recorded_write(kernel: Kernel, path: Path) -> Row | None:
    """The last one under the variable's name. It need not have been the last change."""
    recorder = recorder_of(kernel)
    serial = last_write(recorder, path.number, path.variable) if recorder else -1
    return row_of(recorder, serial) if recorder and serial >= 0 else None


def _last_change(recorder: Recorder, path: Path, serial: int) -> int:
    """As for a watch, an event that leaves the value as it found it has not changed it."""
    get = recorder.get
    change, last = -1, get(serial)  # the event's last real change, and its last assignment
    while True:
        one, earlier = get(serial), last_assignment(recorder, path.number, path.variable, serial)
        if earlier < 0:
            if recorder.first:
                raise CannotTell("its earlier values are no longer in the record")
            return serial if change < 0 else change
        before = get(earlier)
        if _differ(before, one):
            change = max(change, serial)
        elif _is_repeated(before.value, one.value):
            raise CannotTell(_UNASSIGNED)
        if before.event != last.event or min(before.task, last.task) < 0:  # an edit stands alone
            if _differ(before, last):
                return change
            change, last = -1, before
        serial = earlier


def _is_repeated(old: object, new: object) -> bool:
    """Whether the recorder would have left it out, had nothing come between."""
    return is_atom(new) and type(old) is type(new) and old == new


def _differ(one: Record, other: Record) -> bool:
    if _is_whole(one.value) and _is_whole(other.value):
        return hash_of(one.value) != hash_of(other.value)
    if text(one.value) == text(other.value):
        raise CannotTell("the record keeps only a part of so large a value")
    return True


def _is_immutable(value: Any) -> bool:
    if type(value) in (tuple, frozenset):
        return all(map(_is_immutable, value))
    return isinstance(value, Enum) or is_constant(type(value))


def _is_whole(kept: object) -> bool:
    """Whether what the record has kept is the value itself."""
    return _is_immutable(kept) and not (isinstance(kept, str | bytes) and len(kept) > WIDTH)
