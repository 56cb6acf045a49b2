"""The chain of events behind a variable's last change."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from csimnb.dataframes import frame
from csimnb.kernel import ModelError, Record, Recorder, last_change, name_of, place_of, text

_GIVEN = " (given, not set by a routine)"


def why(recorder: Recorder, device: int, variable: str, most: int) -> pd.DataFrame:
    serial = last_change(recorder, device, variable)
    if serial < 0 and recorder.first:
        raise ModelError(
            f"{variable} has not changed in the last {recorder.total - recorder.first:,} records, "
            "which are all that this simulation keeps. Give Simulation a larger record=…."
        )
    chain = list(islice(_causes(recorder, serial), most + 1))
    rows = [_row(recorder, *link) for link in reversed(chain[:most])]
    if len(chain) > most or (chain and chain[-1][0].cause >= 0 and not chain[-1][1].kind):
        first = rows[0]
        rows[0] = (*first[:4], f"… {first[4]}", *first[5:])
    return frame(
        rows,
        event=int,
        time=float,
        device=str,
        routine=str,
        what=str,
        line=int | None,
        source=str,
    )


def _causes(recorder: Recorder, serial: int) -> Iterator[tuple[Record, Record]]:
    """Each record worth a row, latest first, with its cause."""
    record = recorder.get(serial)
    while record.kind:
        cause = recorder.get(record.cause)
        is_plain_wake = record.kind == "wake" and not record.value
        if not is_plain_wake:
            yield record, cause
        record = cause


def _row(recorder: Recorder, record: Record, cause: Record) -> tuple[Any, ...]:
    devices = recorder.kernel.devices
    _, line, source = place_of(record)
    peer = devices[record.peer].name if record.peer >= 0 else ""
    device = devices[record.device].name
    return record.event, record.time, device, record.routine, _what(record, peer), line, source


def _what(record: Record, peer: str) -> str:
    name, value = name_of(record), text(record.value)
    match record.kind:
        case "variable":
            return f"{name} = {value}" + _GIVEN * (record.task < 0)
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


_WAKES = {"TIMEOUT": "times out", "queued": "takes a queued resume"}
