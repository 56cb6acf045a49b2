"""Where records are kept: in columns, as an object for each would take over twice the memory."""

from __future__ import annotations

from typing import Final, cast

from librt.vecs import vec
from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.routines import Routine
from csimnb.kernel.recording.values import is_same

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
        self.chunk: object = None  # the `key` of the last one that had it, and its place there
        self.place: i64 = 0

    def fits(self, name: str, routine: Routine) -> bool:
        """Whether it also serves the next record of its kind and place."""
        is_same = self.name is name and self.routine is routine.name
        return is_same and self.threaded == routine.threaded


BLANK: Final = Heading("", "", None, -1, "", False)
_RECENT: Final = [BLANK] * 4096


def heading(
    kind: str, name: str, code: object, offset: i32, routine: str, threaded: bool
) -> Heading:
    """A recent one that says the same, or else a new one."""
    mixed = (i64(id(code)) + 3 * i64(id(routine)) + 5 * i64(id(kind))) >> 4
    # A name may be made anew for each record, so it moves the slot only a little.
    slot = (mixed + (mixed >> 12) + i64(offset) + (i64(id(name)) >> 4) % 31) & 4095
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


LOST: Final = Record(BLANK, None, None)


@mypyc_attr(acyclic=True)
class Chunk:
    """A record is a time, a value, and four numbers:

    0  its device, and in the low 32 bits how many records back its cause is, or 0
    1  its event, and in two fields of 10 bits the places of its heading and its detail, or 0
    2  its task
    3  a variable's target, or any other record's peer
    """

    def __init__(self) -> None:
        self.times = vec[float]([0.0] * _CHUNK)
        self.numbers = vec[i64]([0] * (4 * _CHUNK))
        # The values, and then the headings and details. The collector stops tracking such a tuple.
        self.objects: tuple[object, ...] = ()
        self.bytes: i64 = 0  # that its values take

    def last_event(self) -> i64:
        return self.numbers[4 * _CHUNK - 3] >> 20


_UNREAD: Final = Chunk()


class Records:
    """They are known by serial number. It keeps the last `room`, or fewer if they are large."""

    def __init__(self, room: i64) -> None:
        self.room = room
        self.total: i64 = 0
        self.newest = Chunk()  # it is being filled, and its objects are in `objects`
        self.objects: list[object] = [None] * _CHUNK
        self.key = object()  # stands for `newest`, without keeping it alive
        self.full: dict[int, Chunk] = {}
        self.dropped_chunks: i64 = 0
        self.free_bytes: i64 = max(room * _BYTES_EACH, _LEAST_BYTES)
        self.known: dict[int, Chunk] = {}  # another run's, which hold records that are to come
        self.known_until: i64 = 0
        self.compares = False
        self.is_known = False  # `newest` is one of those, or is never going to be read
        self.only_counts = False  # and what is added to it is not even looked at
        self.has_differed = False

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
        if self.is_known:
            if not self.only_counts and not self._is_as_known(row, value, time):
                self.has_differed = True
            self.total += 1
            return row == _CHUNK - 1
        if shared.chunk is not self.key:
            shared.chunk, shared.place = self.key, self._keep(shared)
        places = shared.place << 10 if detail is None else shared.place << 10 | self._keep(detail)
        back = i64(0) if cause < 0 else min(self.total - cause, _FARTHEST)
        self.objects[row] = value
        self.newest.times[row] = time
        numbers = self.newest.numbers
        numbers[4 * row] = i64(device) << 32 | back
        numbers[4 * row + 1] = event << 20 | places
        numbers[4 * row + 2] = task
        numbers[4 * row + 3] = other
        self.total += 1
        return row == _CHUNK - 1

    def _keep(self, part: object) -> i64:
        self.objects.append(part)
        return len(self.objects) - 1

    def end_chunk(self, size: i64, event: i64) -> None:
        """`size` is the bytes that its values take."""
        chunk = self.newest
        if not self.is_known:
            chunk.objects, chunk.bytes = tuple(self.objects), size
            self.key = object()
            del self.objects[_CHUNK:]
        if chunk is not _UNREAD:
            self.full[self.total // _CHUNK - 1] = chunk
            self.free_bytes -= chunk.bytes
            self.has_differed |= chunk.last_event() != event
        self._begin_chunk()
        while len(self.full) > 1 and (
            self.free_bytes < 0 or (self.dropped_chunks + 1) * _CHUNK <= self.total - self.room
        ):
            self.free_bytes += self.full.pop(self.dropped_chunks).bytes
            self.dropped_chunks += 1

    def _begin_chunk(self) -> None:
        number = self.total // _CHUNK
        known = _UNREAD if number < self.dropped_chunks else self.known.pop(number, None)
        self.newest = Chunk() if known is None else known
        self.is_known = known is not None
        self.only_counts = known is _UNREAD or (self.is_known and not self.compares)

    # Replaying

    def take_over(self, other: Records, event: i64, compares: bool) -> None:
        """Before any are added: share the full chunks that another run made before this event.

        Their records are not made again. Each is counted and, if it `compares`, its time and value
        are compared.
        """
        self.known = {at: one for at, one in other.full.items() if one.last_event() < event}
        self.known_until = _CHUNK * (max(self.known, default=-1) + 1)
        self.compares = compares
        # Those that will have been dropped by then, as will any receive that quotes one of them.
        self.dropped_chunks = max(0, (self.known_until - 2 * self.room) // _CHUNK)
        self._begin_chunk()

    def has_repeated(self) -> bool:
        """Whether all that was taken over has come, as far as it was looked at."""
        return self.total >= self.known_until and not self.has_differed

    def _is_as_known(self, row: i64, value: object, time: float) -> bool:
        was = self.newest.objects[row]
        if self.newest.times[row] != time:
            return False
        if was is value or (isinstance(was, float) and isinstance(value, float) and was == value):
            return True
        return is_same(was, value)

    # Reading

    def get(self, serial: i64) -> Record:
        """The record, or LOST if it is no longer kept."""
        if not self.first <= serial < self.total:
            return LOST
        chunk, row = self._chunk_of(serial), serial & (_CHUNK - 1)
        numbers = chunk.numbers
        back, places = numbers[4 * row] & _FARTHEST, numbers[4 * row + 1]
        shared = cast(Heading, self._object(chunk, places >> 10 & 1023))
        detail = self._object(chunk, places & 1023) if places & 1023 else None
        record = Record(shared, self._object(chunk, row), detail)
        record.time = chunk.times[row]
        record.device = i32(numbers[4 * row] >> 32)
        record.cause = serial - back if back else i64(-1)
        record.event = places >> 20
        record.task = numbers[4 * row + 2]
        if shared.kind == "variable":
            record.target = numbers[4 * row + 3]
        else:
            record.peer = i32(numbers[4 * row + 3])
        return record

    def value_of(self, serial: i64) -> object:
        """That of a record which is kept."""
        return self._object(self._chunk_of(serial), serial & (_CHUNK - 1))

    def _chunk_of(self, serial: i64) -> Chunk:
        is_newest = serial // _CHUNK == self.total // _CHUNK
        return self.newest if is_newest else self.full[serial // _CHUNK]

    def _object(self, chunk: Chunk, place: i64) -> object:
        return chunk.objects[place] if chunk.objects else self.objects[place]
