"""Export in the Trace Event JSON format, which Perfetto opens."""

import json
from collections.abc import Iterator
from itertools import islice
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from csimnb.trace.columns import NONE, Floats, Ints, starts_of_runs
from csimnb.trace.text import StrPath, replacing

if TYPE_CHECKING:
    from csimnb.trace.trace import Trace

_MICROSECONDS = 1000  # in one unit of an axis, so that realtime reads true
_LATEST = 1e12  # microseconds, past which a float no longer tells nanoseconds apart
_BATCH = 100  # events that are encoded at once
_CATEGORIES = {"P": "variable", "E": "event", "S": "send", "R": "receive"}
_THREADS = {"P": "computation", "S": "service"}
_THREADS_OF_A_RUN = {"P": "threads", "S": "calls"}


def write_perfetto(trace: "Trace", path: StrPath, axis: str) -> None:
    """Write a process for each processor, a slice for each record and a flow for each arrow."""
    start, length = _slices(trace, trace.coordinates(axis), axis == "causal")
    scale = _scale(start, length)
    start, length = start * scale, length * scale
    about = {"axis": axis, "microseconds_per_unit": scale, "notes": trace.notes}
    with replacing(path) as scratch, scratch.open("w", encoding="ascii") as file:
        file.write(f'{{"otherData": {json.dumps(about)},\n')
        file.write('"traceEvents": [')
        events, comma = _events(trace, start.tolist(), length.tolist()), ""
        while batch := list(islice(events, _BATCH)):
            file.write(f"{comma}\n{json.dumps(batch)[1:-1]}")
            comma = ","
        file.write("\n]}\n")


def _slices(trace: "Trace", places: Floats, is_causal: bool) -> tuple[Floats, Floats]:
    """Each record's start and length. None overlap on a track, since a flow binds by its time."""
    if not len(places):
        return places, places
    known = ~np.isnan(places)
    places = np.where(known, places, places[known].min() if known.any() else 0)
    room = _gaps(places, trace.lane)
    finite = room[np.isfinite(room)]
    usual = np.median(finite) if len(finite) else 0
    widest = 1 if is_causal else max(usual, np.ptp(places) / 100) or 1
    effects = np.flatnonzero(trace.parent != NONE)
    causes = trace.parent[effects]
    lags = places[effects] - places[causes]
    np.minimum.at(room, causes[lags > 0], lags[lags > 0])  # so that no flow runs backwards
    start = _spread(places, trace.position, room.clip(max=widest))
    tracks = trace.lane * len(trace.thread.words) + trace.thread.codes
    return start, 0.8 * _gaps(start, tracks).clip(max=widest)


def _gaps(places: Floats, groups: Ints) -> Floats:
    """How far it is from each place to the next greater one in its group."""
    order = np.lexsort((places, groups))
    new = starts_of_runs(groups[order], places[order])
    firsts = order[new]
    gaps = np.append(np.diff(places[firsts]), np.inf)
    gaps[:-1][np.diff(groups[firsts]) != 0] = np.inf
    result = np.empty(len(places))
    result[order] = gaps[np.cumsum(new) - 1]
    return result


def _spread(places: Floats, positions: Ints, room: Floats) -> Floats:
    """Set out the records at each place in causal order, within the least room that any has."""
    at_place = pd.DataFrame({"position": positions, "room": room}).groupby(places)
    step = at_place["position"].rank("dense")
    share = (step - 1) / step.groupby(places).transform("max")
    shifts: Floats = (share * at_place["room"].transform("min")).to_numpy(float)
    return places + shifts


def _scale(start: Floats, length: Floats) -> int:
    """Microseconds in one unit: more than usual if slices would be lost in Perfetto's rounding."""
    if not len(start):
        return _MICROSECONDS
    scale, usual, latest = _MICROSECONDS, np.median(length), np.abs(start + length).max()
    while usual * scale < 1 and latest * scale * 1000 < _LATEST:
        scale *= 1000
    return scale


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
    is_lost = trace.is_lost.tolist()
    for row, parent in enumerate(trace.parent.tolist()):
        details = {"row": row, "value": values[row], "origin": trace.origin(row)}
        if peers[row]:
            details |= {"peer": peers[row], "matched": matches[row] != NONE}
        if is_lost[row]:
            details["lost"] = values[trace.loss[row]]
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
