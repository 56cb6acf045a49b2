"""The chain of events behind a change, as a table."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from csimnb.dataframes import frame
from csimnb.kernel import (
    KEY,
    Record,
    Recorder,
    Write,
    actor_of,
    loss_of,
    name_of,
    place_of,
    text,
    thread_of,
)

GIVEN = " (given, not set by a routine)"
_WAKES = {"TIMEOUT": "times out", "queued": "takes a queued resume"}
_LOSSES = {
    "link": "this message was lost on its link",
    "partition": "this message was lost to a partition",
    "crash": "this message was lost to a crash",
    "buffer": "this message was dropped by a full buffer",
}
_FAULTS = {"crash": "crashes", "restart": "restarts", "duplicate": "its link duplicates it"}


class Row(NamedTuple):
    event: int
    time: float
    device: str
    routine: str
    what: str
    line: int | None = None
    source: str = ""
    thread: str = ""  # none for a call
    var: str = ""


def table(rows: Iterable[Row]) -> pd.DataFrame:
    types = {"event": int, "time": float, "device": str, "routine": str, "what": str}
    return frame(rows, None, **types, line=int | None, source=str, thread=str, var=str)


def chain(recorder: Recorder, change: Row, cause: int, most: int) -> list[Row]:
    """A change after its causes. It begins with "…" if `most`, or the record's limit, cuts it."""
    rows, effect = [change], None
    while cause >= recorder.first:
        record = recorder.get(cause)
        is_copy = record.kind == "send" and recorder.get(record.cause).name == "duplicate"
        is_copy = is_copy and recorder.get(record.cause).kind == "fault"
        if (record.kind != "wake" or record.value) and not is_copy:  # these would say nothing
            if len(rows) == most or (row := row_of(recorder, cause)) is None:
                break
            if record.kind == "send" and (effect is None or effect.device == record.device):
                row = _with_loss(row, recorder, cause, change.event)
            rows.append(row)
        cause, effect = record.cause, record
    if cause >= 0:
        rows[-1] = rows[-1]._replace(what=f"… {rows[-1].what}")
    return rows[::-1]


def _with_loss(row: Row, recorder: Recorder, send: int, event: int) -> Row:
    """A send's row, saying so if its message had been lost by that event."""
    loss = loss_of(recorder, send, event)
    return row if loss is None else row._replace(what=f"{row.what}: {_LOSSES[str(loss.value)]}")


def row_of(recorder: Recorder, serial: int) -> Row | None:
    """None if the records that tell whose routine made it have gone."""
    record, actor, devices = (
        recorder.get(serial),
        actor_of(recorder, serial),
        recorder.kernel.devices,
    )
    if actor < 0:
        return None
    _, line, source = place_of(record)
    what = _what(record, devices[record.peer].name if record.peer >= 0 else "")
    is_as_written = isinstance(record.code, Write) and KEY in record.code.owner
    if actor != record.device and not is_as_written:
        what = f"{devices[record.device].name}.{what}"
    row = Row(record.event, record.time, devices[actor].name, record.routine, what, line, source)
    return with_thread(row, recorder, record.task, serial) if record.threaded else row


def with_thread(row: Row, recorder: Recorder, task: int, serial: int) -> Row:
    """`task` is as in the records, and the thread had not ended before record `serial`."""
    name, var = (row.routine and thread_of(recorder, task, serial)) or ("", None)
    return row._replace(thread=name, var="" if var is None else text(var))


def _what(record: Record, peer: str) -> str:
    name, value = name_of(record), text(record.value)
    match record.kind:
        case "variable" if record.task < 0 <= record.cause:
            return f"{name} = {value} (its first value)"
        case "fault" if name in ("lost", "dropped"):
            return _LOSSES[value]
        case "fault" if name in _FAULTS:
            return _FAULTS[name]
        case "variable":
            return f"{name} = {value}" + GIVEN * (record.task < 0)
        case "send":
            return f"sends {value} to {peer}"
        case "receive":
            return f"receives {value} from {peer}"
        case "block":
            return f"waits in {name}" if record.value is None else f"{name} {value}"
        case "wake":
            return _WAKES.get(value, f"is {value}")
        case "start":
            return "starts"
        case "arm":
            return f"sets a {name} of {value}"
        case "log":
            return f"logs {name} {value}".rstrip()
    return f"{name} {value}"
