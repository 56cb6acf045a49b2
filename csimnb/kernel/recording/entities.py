"""What the recorder keeps of threads, visits and states that are over, while their records last."""

from __future__ import annotations

from typing import Any, cast

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.instruments import Row, Visit
from csimnb.kernel.core.threads import Thread, thread_name


class Log:
    """Rows in the order they ended. Each is dropped with the record that was then the newest."""

    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.total: i64 = 0
        self.prune_at: i64 = 1000

    def add(self, row: Row, newest: i64, oldest: i64) -> None:
        row.mark = newest
        self.rows.append(row)
        self.total += 1
        if len(self.rows) >= self.prune_at:
            del self.rows[: self._first_kept(oldest)]
            self.prune_at = len(self.rows) + len(self.rows) // 16 + 1000

    def _first_kept(self, oldest: i64) -> i64:
        place: i64 = 0
        while place < len(self.rows) and self.rows[place].mark < oldest:
            place += 1
        return place

    def kept(self, oldest: i64) -> list[Row]:
        return self.rows[self._first_kept(oldest) :]


@mypyc_attr(acyclic=True)
class Life(Row):
    """A thread's."""

    def __init__(self, thread: Thread, now: float) -> None:
        self.mark: i64 = 0
        self.device = thread.device
        self.routine = thread.routine.name
        self.tag = thread.extras.tag
        self.task = thread.number
        self.started = now
        self.ended = -1.0
        self.waited = 0.0  # in any wait but a DELAY
        self.is_queued = False
        self.var: object = None  # as it was in the end


@mypyc_attr(acyclic=True)
class Stay(Row):
    """A device's, in one value of a STATE."""

    def __init__(self, device: i32, name: str, place: i64, start: float, end: float) -> None:
        self.mark: i64 = 0
        self.device = device
        self.name = name
        self.place = place  # of the value, among those that the state has had
        self.start = start
        self.end = end


def device_names(devices: list[Any], numbers: list[int]) -> list[str]:
    names: dict[int, str] = {number: devices[number].name for number in set(numbers)}
    return [names[number] for number in numbers]


def life_columns(devices: list[Any], rows: list[Row]) -> dict[str, list[Any]]:
    lives = [cast(Life, row) for row in rows]
    names = device_names(devices, [life.device for life in lives])
    return {
        "thread": [thread_name(names[at], one.routine, one.tag) for at, one in enumerate(lives)],
        "var": [life.var for life in lives],
        "started": [life.started for life in lives],
        "ended": [life.ended for life in lives],
        "waited": [life.waited for life in lives],
        "device": names,
        "routine": [life.routine for life in lives],
        "task": [life.task for life in lives],
    }


def visit_columns(devices: list[Any], rows: list[Row]) -> dict[str, list[Any]]:
    visits = [cast(Visit, row) for row in rows]
    names = device_names(devices, [visit.device for visit in visits])
    return {
        "thread": [thread_name(names[at], one.routine, one.tag) for at, one in enumerate(visits)],
        "resource": [visit.resource for visit in visits],
        "asked": [visit.asked for visit in visits],
        "got": [visit.got for visit in visits],
        "left": [visit.left for visit in visits],
        "outcome": [visit.outcome for visit in visits],
        "units": [visit.units for visit in visits],
        "priority": [visit.priority for visit in visits],
        "device": names,
        "task": [visit.task for visit in visits],
        "early": [visit.early for visit in visits],
        "order": [visit.order for visit in visits],
    }
