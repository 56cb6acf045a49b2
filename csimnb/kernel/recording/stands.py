"""The places where threads stand, summed over the whole run, however little of it is kept."""

from __future__ import annotations

from typing import Any, Final

from librt.vecs import append, vec
from mypy_extensions import i32, i64

from csimnb.kernel.core.frames import Place, span_at
from csimnb.kernel.core.routines import Routine
from csimnb.kernel.recording.storage import BLANK

_STILL: Final = 1 << 62


class Stand:
    """A place at which the threads of one device type wait."""

    def __init__(self, place: Place, census: object, device: i32, routine: str, wait: str) -> None:
        self.place = place
        self.census = census
        self.device = device  # one of those that stood here
        self.routine = routine
        self.wait = wait
        self.stack: list[Any] = []  # the code of the first thread that kept a stack here
        self.block = self.wake = BLANK  # those of its last two records
        self.threads: i64 = 0
        self.peak: i64 = 0
        self.peak_elsewhere: i64 = 0  # the most threads that have stood at other places at once
        self.thread_time = 0.0
        self.changed_at = 0.0
        self.changed_in: i64 = -1  # the number of that change

    def time_stood(self, now: float) -> float:
        return self.thread_time + float(self.threads) * (now - self.changed_at)


class Stands:
    def __init__(self) -> None:
        self.found: dict[tuple[object, Place], Stand] = {}
        self.places: dict[tuple[int, int], Place] = {}  # of frames, by code and offset
        self.by_span: dict[object, Place] = {}  # a call's offset changes as Python specializes it
        self.since = 0.0
        self.threads: i64 = 0
        self.peak: i64 = 0
        self.changes: i64 = 0
        self.last_reached = vec[i64]([_STILL])  # for each count, the last change that had it

    def place_of(self, frame: Any) -> Place:
        code = frame.f_code
        key = id(code), frame.f_lasti
        place = self.places.get(key)
        if place is None:
            span = span_at(code, key[1])
            place = self.places[key] = self.by_span.setdefault((id(code), span), Place(code, span))
        return place

    def at(self, place: Place, routine: Routine, device: i32, wait: str) -> Stand:
        stand = place.note  # the last one found there, by any simulation
        if isinstance(stand, Stand) and stand.census is routine.census:
            return stand
        key = routine.census, place
        found = self.found.get(key)
        if found is None:
            found = self.found[key] = Stand(place, routine.census, device, routine.name, wait)
        place.note = found
        return found

    def arrive(self, stand: Stand, now: float) -> None:
        self._before_change(stand, now)
        stand.threads += 1
        stand.peak = max(stand.peak, stand.threads)
        self.threads += 1
        if self.threads < len(self.last_reached):
            self.last_reached[self.threads] = _STILL
        else:
            self.last_reached = append(self.last_reached, _STILL)
        self.peak = max(self.peak, self.threads)

    def leave(self, stand: Stand, now: float) -> None:
        self._before_change(stand, now)
        stand.threads -= 1
        self.last_reached[self.threads] = self.changes - 1
        self.threads -= 1

    def _before_change(self, stand: Stand, now: float) -> None:
        self.settle(stand)
        stand.thread_time = stand.time_stood(now)
        stand.changed_at = now
        self.changes += 1
        stand.changed_in = self.changes

    def settle(self, stand: Stand) -> None:
        """Bring `peak_elsewhere` up to date: since its last change, the stand's own count held."""
        count = stand.peak_elsewhere + stand.threads + 1
        while count <= self.peak and self.last_reached[count] >= stand.changed_in:
            stand.peak_elsewhere += 1
            count += 1

    def reset(self, now: float) -> None:
        self.since, self.peak = now, self.threads
        self.last_reached = self.last_reached[: self.threads + 1]
        for stand in self.found.values():
            stand.peak, stand.peak_elsewhere = stand.threads, 0
            stand.thread_time, stand.changed_at = 0.0, now

    def close(self) -> None:
        for stand in self.found.values():
            stand.place.note = None
