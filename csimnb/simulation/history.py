"""The recorder's records, as a Trace."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from csimnb.kernel.recorder import Record, Recorder
from csimnb.kernel.values import text
from csimnb.simulation.source import place
from csimnb.trace import Trace, from_history

_COMMANDS = {"variable": "P", "send": "S", "receive": "R"}


def wording(record: Record) -> tuple[str, str]:
    """A record's name and value."""
    if record.kind == "block":
        detail = "" if record.value is None else " " + text(record.value)
        return "block", record.name + detail
    if record.kind == "arm":
        return "arm", f"{record.name} {record.value}"
    return record.name, text(record.value)


def trace_of(recorder: Recorder, most: int | None = None) -> Trace:
    """The last `most` records, or all that are kept."""
    kernel = recorder.kernel
    records = recorder.latest(recorder.room if most is None else most)
    dropped = recorder.total - len(records)

    def column(field: str, dtype: Any) -> Any:
        return np.fromiter(map(attrgetter(field), records), dtype, len(records))

    device, peer, kind = column("device", int), column("peer", int), column("kind", object)
    cause, task = column("cause", int) - dropped, column("task", int)
    numbers = np.union1d(device, peer[peer >= 0])
    names = np.array([kernel.devices[number].name for number in numbers], object)
    words = np.array([wording(record) for record in records], object).reshape(-1, 2)
    receives = np.flatnonzero((kind == "receive") & (cause >= 0))
    match = np.full(len(records), -1)
    match[receives], match[cause[receives]] = cause[receives], receives
    history = pd.DataFrame(
        {
            "processor": names[np.searchsorted(numbers, device)],
            "realtime": column("event", int),
            "thread": np.where(column("threaded", bool), "P", "S").astype(object),
            "command": np.array([_COMMANDS.get(one, "E") for one in kind], object),
            "peer": np.where(peer >= 0, names[np.searchsorted(numbers, peer)], None),
            "name": words[:, 0],
            "value": words[:, 1],
            "time": column("time", float),
            "match": pd.arrays.IntegerArray(match, match < 0),
            "kind": kind,
            "task": task,
            "routine": column("routine", object),
            "cause": pd.arrays.IntegerArray(cause, cause < 0),
            **_places(records, task, kind),
            "arrived": np.where(kind == "receive", column("arrived", float), np.nan),
        }
    )
    return from_history(history, list(names), dropped=dropped, now=kernel.now)


def _places(records: list[Record], task: Any, kind: Any) -> dict[str, Any]:
    """The file, line and source columns. A thread wakes on the line where it blocked."""
    codes: dict[int, object] = {}
    known: dict[tuple[int, int], int] = {}
    blocked_at: dict[int, int] = {}
    rows = []
    for record, number, what in zip(records, task.tolist(), kind, strict=True):
        code = record.code
        codes[id(code)] = code
        row = known.setdefault((id(code), record.offset), len(known))
        if what == "block":
            blocked_at[number] = row
        elif what == "wake":
            row = blocked_at.pop(number, row)
        rows.append(row)
    places = [place(codes[key], offset) for key, offset in known]
    found = np.array(places, object).reshape(-1, 3)[np.array(rows, int)]
    lines = pd.array([line for _, line, _ in places], dtype="Int64").take(rows)
    return {"file": found[:, 0], "line": lines, "source": found[:, 2]}
