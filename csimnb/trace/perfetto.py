"""Export in the Trace Event JSON format, which Perfetto opens."""

import json
from collections.abc import Iterator
from itertools import islice
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from csimnb.trace.columns import NONE, Floats, latest, starts_of_runs
from csimnb.trace.text import StrPath, replacing

if TYPE_CHECKING:
    from csimnb.trace.trace import Trace

_MICROSECONDS = 1000  # in one unit of any axis, so that realtime reads true
_BATCH = 100  # events that are encoded at once
_CATEGORIES = {"P": "variable", "E": "event", "S": "send", "R": "receive"}
_THREADS = {"P": "computation", "S": "service"}
_THREADS_OF_A_RUN = {"P": "threads", "S": "calls"}


def write_perfetto(trace: "Trace", path: StrPath, axis: str) -> None:
    """Write a process for each processor, a slice for each record and a flow for each arrow."""
    start, length = _slices(trace, trace.coordinates(axis))
    with replacing(path) as scratch, scratch.open("w", encoding="ascii") as file:
        file.write(f'{{"otherData": {json.dumps({"axis": axis, "notes": trace.notes})},\n')
        file.write('"traceEvents": [')
        events, comma = _events(trace, start.tolist(), length.tolist()), ""
        while batch := list(islice(events, _BATCH)):
            file.write(f"{comma}\n{json.dumps(batch)[1:-1]}")
            comma = ","
        file.write("\n]}\n")


def _slices(trace: "Trace", places: Floats) -> tuple[Floats, Floats]:
    """Share out the room among records at one place: a flow binds to the slice at its time."""
    known = ~np.isnan(places)
    places = np.where(known, places, places[known].min() if known.any() else 0)
    room = np.diff(np.unique(places)).min(initial=1) * _MICROSECONDS
    order = np.lexsort((trace.position, places))
    new = starts_of_runs(places[order])
    group = np.cumsum(new) - 1
    step = np.cumsum(starts_of_runs(places[order], trace.position[order]), dtype=np.int64)
    step -= step[latest(new)]
    steps = np.zeros(len(places), dtype=np.int64)
    np.maximum.at(steps, group, step + 1)
    start, length = np.empty(len(places)), np.empty(len(places))
    length[order] = room / steps[group]
    start[order] = places[order] * _MICROSECONDS + step * length[order]
    return start, 0.8 * length


def _events(trace: "Trace", start: list[float], length: list[float]) -> Iterator[dict[str, Any]]:
    threads = _THREADS_OF_A_RUN if trace.run else _THREADS

    def track(lane: int, thread: str) -> dict[str, int]:
        return {"pid": 3 * lane + 1, "tid": 3 * lane + (2 if thread == "P" else 3)}

    for lane, processor in enumerate(trace.processors):
        yield {"ph": "M", "name": "process_name", **track(lane, "P"), "args": {"name": processor}}
        for thread, title in threads.items():
            yield {"ph": "M", "name": "thread_name", **track(lane, thread), "args": {"name": title}}

    lanes, times, matches = trace.lane.tolist(), trace.time.tolist(), trace.match.tolist()
    columns = trace.thread, trace.command, trace.peer, trace.name, trace.value
    thread_of, commands, peers, names, values = (one.objects().tolist() for one in columns)
    for row, parent in enumerate(trace.parent.tolist()):
        details = {"row": row, "value": values[row], "origin": trace.origin(row)}
        if peers[row]:
            details |= {"peer": peers[row], "matched": matches[row] != NONE}
        if isfinite(times[row]):
            details["time"] = times[row]
        category = _CATEGORIES[commands[row]]
        title = f"{names[row]}{'=' if category == 'variable' else ' '}{values[row]}"
        yield {
            "ph": "X",
            "name": title.strip(),
            "cat": category,
            "ts": start[row],
            "dur": length[row],
            **track(lanes[row], thread_of[row]),
            "args": details,
        }
        if parent != NONE:
            kind = "message" if category == "receive" else "cause"
            flow = {"name": names[parent], "cat": kind, "id": row}
            for end, phase in ((parent, {"ph": "s"}), (row, {"ph": "f", "bp": "e"})):
                yield {**phase, **flow, "ts": start[end], **track(lanes[end], thread_of[end])}
