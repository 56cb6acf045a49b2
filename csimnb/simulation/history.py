"""The recorder's records, as a Trace."""

from __future__ import annotations

from collections.abc import Container, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from csimnb.kernel import KEY, Record, Recorder, name_of, place_of, text
from csimnb.trace import Trace
from csimnb.trace.columns import NONE, Ints, Words, numbered
from csimnb.trace.history import from_history

_COMMANDS = {"variable": "P", "send": "S", "receive": "R"}


class History(NamedTuple):
    """The arguments of `from_history`."""

    columns: dict[str, Any]
    processors: list[str]
    dropped: int
    now: float


def trace_of(recorder: Recorder, most: int | None = None) -> Trace:
    return from_history(*history_of(recorder, most))


def comparable_history(recorder: Recorder, notebook: Container[int]) -> History:
    """With a column, "compared", that is 1 for the records which another run must repeat.

    Those are what routines did, but for their changes to the objects whose ids are in `notebook`:
    a log there may have other runs' rows in it.
    """
    history, records = history_of(recorder), recorder.latest(recorder.room)
    compared = (one.task >= 0 and one.target not in notebook for one in records)
    history.columns["compared"] = np.fromiter(compared, np.int64, len(records))
    return history


def history_of(recorder: Recorder, most: int | None = None) -> History:
    """The last `most` records, or all that are kept."""
    kernel = recorder.kernel
    records = recorder.latest(recorder.room if most is None else most)
    dropped = recorder.total - len(records)

    def column(field: str, dtype: Any = np.int64) -> Any:
        return np.fromiter(_each(field, records), dtype, len(records))

    device, peer, task = column("device"), column("peer"), column("task")
    numbers = np.flatnonzero(np.bincount(np.append(device, peer[peer >= 0])))
    names = [kernel.devices[number].name for number in numbers]
    kind = Words.of_text(_each("kind", records))
    cause = np.maximum(column("cause") - dropped, NONE)
    is_receive = kind.among(["receive"])
    receives = np.flatnonzero(is_receive & (cause != NONE))
    match = np.full(len(records), NONE)
    match[receives], match[cause[receives]] = cause[receives], receives
    arrived = np.full(len(records), np.nan)
    of_messages = np.flatnonzero(kind.among(["send", "receive", "fault"]))
    arrived[of_messages] = [records[row].detail for row in of_messages]  # None becomes NaN
    history = {
        "processor": Words(np.searchsorted(numbers, device), names),
        "realtime": column("event"),
        "thread": Words(column("threaded"), ["S", "P"]),
        "command": kind.map(lambda word: _COMMANDS.get(word, "E")),
        "peer": Words(np.where(peer >= 0, np.searchsorted(numbers, peer), NONE), names),
        "name": Words.of_text(_names(records)),
        "value": Words.of_text(_values(records)),
        "time": column("time", float),
        "match": match,
        "kind": kind,
        "task": task,
        "routine": Words.of_text(_each("routine", records)),
        "cause": cause,
        **_places(records, column("offset")),
        "arrived": arrived,
    }
    return History(history, names, dropped, kernel.now)


def _each(field: str, records: list[Record]) -> Iterator[Any]:
    return map(attrgetter(field), records)


def _names(records: list[Record]) -> list[str]:
    return [
        one.kind
        if one.kind in ("block", "arm")
        else one.name
        if KEY not in one.name or one.kind != "variable"
        else name_of(one)
        for one in records
    ]


def _values(records: list[Record]) -> Iterator[str]:
    for record in records:
        if record.kind not in ("block", "arm"):
            yield text(record.value)
        else:
            yield record.name if record.value is None else f"{record.name} {text(record.value)}"


def _places(records: list[Record], offset: Ints) -> dict[str, Any]:
    """The file, line and source columns."""
    code, _ = numbered(map(id, _each("code", records)))  # equal code may be of different files
    keys = code * (offset.max(initial=0) + 2) + offset + 1
    _, firsts, site = np.unique(keys, return_index=True, return_inverse=True)
    places = [place_of(records[row]) for row in firsts]
    return {
        "file": Words.of_text(file for file, _, _ in places).take(site),
        "line": np.array([NONE if line is None else line for _, line, _ in places], np.int64)[site],
        "source": Words.of_text(source for _, _, source in places).take(site),
    }
