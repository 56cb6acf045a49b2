"""Answering `why` by replays with an exact watch.

Comparing a large value after every event, or every line, would take too long. So the watch covers
only the end at first, and more in each further replay, until it has seen a change.
"""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter

from csimnb.debugging.changes import Change, EventWatch, LineWatch
from csimnb.debugging.moment import Moment
from csimnb.debugging.paths import Path
from csimnb.debugging.why import GIVEN, Row, chain, row_of, with_thread
from csimnb.kernel import text
from csimnb.replay.edits import Unrepeatable
from csimnb.replay.rewind import Rewind
from csimnb.state.catalogue import PICKLED, kinds_of
from csimnb.state.hashing import Hasher
from csimnb.state.values import ABSENT

# They size the first window, so that watching it takes about as long as one replay.
_SECONDS_A_REPLAY = 0.05
_SECONDS_AN_EVENT = 2e-6
_GROWTH = 8
_STEPS = 20  # of one event, which cost less to watch than another replay would


class ChangeSearch:
    """The replay that finds the line keeps so many `records`, for the causes."""

    def __init__(self, rewind: Rewind, path: Path, records: int) -> None:
        self.rewind, self.path, self.records = rewind, path, records
        self.value = path.values(rewind.original)[-1]
        started, hasher = perf_counter(), Hasher()
        hasher([self.value])
        seconds = max(perf_counter() - started, 1e-6)
        for one in hasher.objects:
            if PICKLED in kinds_of(one) and not PICKLED.can_restore(one, PICKLED.save(one)):
                raise Unrepeatable(f"a change in a {type(one).__name__} cannot be seen")
        self.reading = path.read(rewind.original)
        replay_seconds = _SECONDS_A_REPLAY + _SECONDS_AN_EVENT * rewind.present.events
        self.window = 1 + int(replay_seconds / seconds)

    def rows(self, most: int) -> list[Row]:
        change = self._last_change()
        if change is None and self.value is ABSENT:
            return []
        if change is None or change.is_edit:
            event, time, _ = change or (0, 0.0, False)
            return [Row(event, time, self.path.device, "", self._what(self.path.device) + GIVEN)]
        first = self.window + _STEPS
        steps, rows = self._follow(change, range(first), most)
        if steps > first:
            tries = (self._follow(change, range(at, steps), most)[1] for at in self._starts(steps))
            rows = next(filter(None, tries), [])
        if not rows:
            raise Unrepeatable(f"it changed in event {change.event:,} of one replay only")
        return rows

    def _what(self, actor: str) -> str:
        name = self.path.name if actor == self.path.device else str(self.path)
        return f"{name} is deleted" if self.value is ABSENT else f"{name} = {text(self.value)}"

    def _starts(self, end: int) -> Iterator[int]:
        window = self.window
        while window < end:
            yield end - window
            window *= _GROWTH
        yield 0

    def _last_change(self) -> Change | None:
        rewind = self.rewind
        for start in self._starts(rewind.present.events):
            with rewind.checked_replay(0) as replay:
                if start:
                    rewind.reach(replay, Moment(start))
                watch = replay.listener = EventWatch(replay.kernel, self.path)
                rewind.reach(replay, rewind.present)
                watch.after_run()
            if watch.reading.hash != self.reading.hash:
                raise Unrepeatable("it was changed at a point that a replay cannot find")
            if watch.last is not None:
                return watch.last
        return None

    def _follow(self, change: Change, wanted: range, most: int) -> tuple[int, list[Row]]:
        """The count of the event's steps, and the chain for the last wanted one with a change."""
        rewind, end = self.rewind, Moment(change.event)
        with rewind.checked_replay(self.records) as replay:
            rewind.reach(replay, Moment(change.event - 1))
            watch = replay.listener = LineWatch(replay.kernel, self.path, wanted)
            rewind.reach(replay, end if end.leads_to(rewind.present) else rewind.present)
            watch.after_run()
            replay.listener = None
            if watch.last is None:
                return watch.steps, []
            device, routine, line, source, write, cause, task = watch.last
            written = row_of(watch.recorder, write) if write >= watch.recorder.first else None
            what = written.what if written else self._what(device)
            row = Row(change.event, change.time, device, routine, what, line, source)
            row = with_thread(row, watch.recorder, task, cause)
            return watch.steps, chain(watch.recorder, row, cause, most)
