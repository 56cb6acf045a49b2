"""The threads and calls of a simulation that a view shows."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.looks import Look
from csimnb.plots.diagram.selection import Selection
from csimnb.plots.diagram.sheet import View
from csimnb.trace.activity import Spans
from csimnb.trace.columns import NONE, Ints


class Bar(NamedTuple):
    """A thread's life, one of its waits, or a call. `row` is a record of it."""

    look: Look
    row: int
    level: int
    task: int
    left: float
    right: float


@dataclass
class Threads:
    """Bars, and a track under its lane for each thread. `depth` counts the tracks of a lane."""

    bars: list[Bar] = field(default_factory=list)
    track: dict[int, int] = field(default_factory=dict)
    depth: Counter[int] = field(default_factory=Counter)

    def looks(self) -> set[Look]:
        """Return the looks of the bars."""
        return {bar.look for bar in self.bars}


def threads_in_view(selection: Selection, view: View, levels: range) -> Threads:
    """Find the bars in view. Threads that overlap get different tracks."""
    trace, run = selection.trace, selection.trace.run
    assert run is not None
    threads = Threads()

    def visible(spans: Spans, rows: Ints) -> list[tuple[int, int, int, float, float]]:
        left = np.where(spans.begin == NONE, -np.inf, selection.x[spans.begin])
        right = np.where(spans.end == NONE, np.inf, selection.x[spans.end])
        near = np.flatnonzero((left <= view.right) & (right >= view.left))
        rows, level = rows[near], selection.levels(rows[near])
        kept = (level >= levels.start) & (level < levels.stop)
        low, high = selection.extent
        margin = (high - low) * 0.02
        ends = (np.clip(end[near], low - margin, high + margin) for end in (left, right))
        columns = (rows, level, run.task[rows], *ends)
        found = zip(*(column[kept].tolist() for column in columns), strict=True)
        return sorted(found, key=lambda bar: (bar[3], bar[0]))

    waits = [
        bar
        for bar in visible(run.activity.waits, run.activity.waits.row)
        if selection.shown[bar[0]]
    ]
    waiting = {bar[2] for bar in waits}
    free: dict[int, list[int]] = defaultdict(list)
    busy: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for life in visible(run.activity.lives, run.activity.member):
        row, level, task, left, right = life
        if not (selection.shown[row] or task in waiting):
            continue
        if trace.thread[row] == "S":
            threads.bars.append(Bar(looks.CALL, *life))
            continue
        while busy[level] and busy[level][0][0] < left:
            heapq.heappush(free[level], heapq.heappop(busy[level])[1])
        track = heapq.heappop(free[level]) if free[level] else len(busy[level])
        heapq.heappush(busy[level], (right, track))
        threads.track[task] = track
        threads.depth[level] = max(threads.depth[level], track + 1)
        threads.bars.append(Bar(looks.THREAD, *life))
    for wait in waits:
        known = run.kind[wait[0]] == "block"
        look = looks.look_of_wait(trace.value[wait[0]]) if known else looks.ON_UNKNOWN
        threads.bars.append(Bar(look, *wait))
    return threads
