"""Where records are kept: in columns, as an object for each would take over twice the memory."""

from __future__ import annotations

from typing import Final

from librt.vecs import vec
from mypy_extensions import i32, i64, mypyc_attr

_CHUNK: Final = 256  # records
_BYTES_EACH: Final = 120  # that the values of a full record may take, on average
_LEAST_BYTES: Final = 1_000_000
_FARTHEST: Final = 0x7FFFFFFF  # back to a cause; no record that old is kept


@mypyc_attr(acyclic=True)
class Heading:
    """What the records of one kind, made at one place, have in common."""

    def __init__(
        self, kind: str, name: str, code: object, offset: i32, routine: str, threaded: bool
    ) -> None:
        self.kind = kind
        self.name = name
        self.code = code
        self.routine = routine
        self.offset = offset
        self.threaded = threaded


_BLANK: Final = Heading("", "", None, -1, "", False)
_RECENT: Final = [_BLANK] * 4096


def heading(
    kind: str, name: str, code: object, offset: i32, routine: str, threaded: bool
) -> Heading:
    """A recent one that says the same, or else a new one."""
    mixed = (i64(id(code)) + 3 * i64(id(name)) + 5 * i64(id(routine)) + 7 * i64(id(kind))) >> 4
    slot = (mixed + (mixed >> 12) + i64(offset)) & 4095
    found = _RECENT[slot]
    if (
        found.code is not code
        or found.name is not name
        or found.kind is not kind
        or found.offset != offset
        or found.routine is not routine
        or found.threaded != threaded
    ):
        found = _RECENT[slot] = Heading(kind, name, code, offset, routine, threaded)
    return found


@mypyc_attr(acyclic=True, free_list_len=1)
class Record:
    """One record, as it is read."""

    def __init__(self, shared: Heading, value: object, detail: object) -> None:
        self.kind = shared.kind
        self.name = shared.name
        self.value = value
        self.detail = detail  # a message's arrival time, or the keys in a write's name
        self.routine = shared.routine
        self.code = shared.code  # or a Place
        self.time = 0.0
        self.event: i64 = 0
        self.task: i64 = -1  # the number of the event that started its thread or call
        self.cause: i64 = -1
        self.target: i64 = 0  # the id of an object that it changed in place
        self.offset = shared.offset  # in the bytecode; -1 stands for the routine's first line
        self.device: i32 = -1
        self.peer: i32 = -1
        self.threaded = shared.threaded


LOST: Final = Record(_BLANK, None, None)


@mypyc_attr(acyclic=True)
class Chunk:
    def __init__(self) -> None:
        # A heading, a value and a detail each. The collector stops tracking such a tuple.
        self.objects: tuple[object, ...] = ()
        self.times = vec[float]([0.0] * _CHUNK)
        self.events = vec[i64]([0] * _CHUNK)
        self.tasks = vec[i64]([0] * _CHUNK)
        self.others = vec[i64]([0] * _CHUNK)  # a variable's target, or any other record's peer
        self.causes = vec[i32]([0] * _CHUNK)  # how many records back; 0 for none
        self.devices = vec[i32]([0] * _CHUNK)
        self.bytes: i64 = 0  # that its values take


class Records:
    """They are known by serial number. It keeps the last `room`, or fewer if they are large."""

    def __init__(self, room: i64) -> None:
        self.room = room
        self.total: i64 = 0
        self.newest = Chunk()  # it is being filled, and its objects are in `objects`
        self.objects: list[object] = [None] * (3 * _CHUNK)
        self.full: dict[int, Chunk] = {}
        self.dropped_chunks: i64 = 0
        self.free_bytes: i64 = max(room * _BYTES_EACH, _LEAST_BYTES)

    @property
    def first(self) -> i64:
        """The serial number of the oldest record that is kept."""
        return max(self.total - self.room, self.dropped_chunks * _CHUNK)

    def add(
        self,
        shared: Heading,
        value: object,
        detail: object,
        time: float,
        event: i64,
        task: i64,
        cause: i64,
        device: i32,
        other: i64,
    ) -> bool:
        """Return whether that has filled a chunk. `end_chunk` must then follow."""
        row = self.total & (_CHUNK - 1)
        self.objects[3 * row] = shared
        self.objects[3 * row + 1] = value
        self.objects[3 * row + 2] = detail
        self.newest.times[row] = time
        self.newest.events[row] = event
        self.newest.tasks[row] = task
        self.newest.others[row] = other
        self.newest.causes[row] = 0 if cause < 0 else i32(min(self.total - cause, _FARTHEST))
        self.newest.devices[row] = device
        self.total += 1
        return row == _CHUNK - 1

    def end_chunk(self, size: i64) -> None:
        """`size` is the bytes that its values take."""
        chunk = self.full[self.total // _CHUNK - 1] = self.newest
        chunk.objects, chunk.bytes = tuple(self.objects), size
        self.free_bytes -= size
        self.newest = Chunk()
        while len(self.full) > 1 and (
            self.free_bytes < 0 or (self.dropped_chunks + 1) * _CHUNK <= self.total - self.room
        ):
            self.free_bytes += self.full.pop(self.dropped_chunks).bytes
            self.dropped_chunks += 1

    def get(self, serial: i64) -> Record:
        """The record, or LOST if it is no longer kept."""
        if not self.first <= serial < self.total:
            return LOST
        chunk, row = self._chunk_of(serial), serial & (_CHUNK - 1)
        shared = self._object(chunk, 3 * row)
        assert isinstance(shared, Heading)
        record = Record(shared, self._object(chunk, 3 * row + 1), self._object(chunk, 3 * row + 2))
        record.time = chunk.times[row]
        record.event = chunk.events[row]
        record.task = chunk.tasks[row]
        record.device = chunk.devices[row]
        if chunk.causes[row]:
            record.cause = serial - i64(chunk.causes[row])
        if shared.kind == "variable":
            record.target = chunk.others[row]
        else:
            record.peer = i32(chunk.others[row])
        return record

    def value_of(self, serial: i64) -> object:
        """That of a record which is kept."""
        return self._object(self._chunk_of(serial), 3 * (serial & (_CHUNK - 1)) + 1)

    def _chunk_of(self, serial: i64) -> Chunk:
        is_newest = serial // _CHUNK == self.total // _CHUNK
        return self.newest if is_newest else self.full[serial // _CHUNK]

    def _object(self, chunk: Chunk, place: i64) -> object:
        return self.objects[place] if chunk is self.newest else chunk.objects[place]
