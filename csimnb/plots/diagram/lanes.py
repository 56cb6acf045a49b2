"""How a view's height is shared among the lanes' axes, their threads and their rows of labels."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from csimnb.plots.diagram.sheet import View
from csimnb.trace.columns import Floats, Ints

ROW = 11.0  # points for a line of labels, or a thread
MAX_TRACKS = 24  # threads drawn side by side on one lane
_CORE = 8.0  # either side of the axis, for marks
_MAX_ROWS = 3  # of labels on one side
_THINNEST_TRACK = 2.5
_THINNEST_CORE = 1.5
_ROUNDING = 1e-6


def comfortable_height(lanes: int, depth: Counter[int]) -> float:
    """Return the points that so many lanes want, with `depth` threads side by side on each."""
    tracks = sum(min(count, MAX_TRACKS) for count in depth.values())
    return lanes * (2 * _CORE + ROW * (3 if tracks else 4) + 8) + ROW * tracks


class Lanes:
    """The measures of the lanes in a view. Each has the same room, plus a track for each thread.

    `core` is the room for marks each side of an axis, `track` the height of a track, and `tracks`
    the most that a lane may have.
    """

    def __init__(self, view: View, levels: range, depth: Counter[int]) -> None:
        self.view, self._levels = view, levels
        self.core = min(_CORE, view.pitch / (5 if depth else 2))
        spare = view.pitch - ROW - _THINNEST_TRACK * bool(depth)
        self.has_row = spare >= 2 * _THINNEST_CORE  # labels come before room for marks
        self.core = min(self.core, spare / 2) if self.has_row else self.core
        room = view.pitch - 2 * self.core
        for_threads = room - ROW if self.has_row else room * 0.65  # or else a gap
        wanted = np.array([depth[level] for level in levels] or [0])
        self.tracks = min(MAX_TRACKS, int(wanted.max()))
        while wanted.clip(0, self.tracks).mean() * _THINNEST_TRACK > for_threads + _ROUNDING:
            self.tracks -= 1
        counts = wanted.clip(0, self.tracks)
        self.track = min(ROW, for_threads / counts.mean()) if counts.any() else ROW
        self._threads = counts * self.track

        room -= self._threads.mean()
        rows = min(int(room / ROW + _ROUNDING), 2 * _MAX_ROWS)
        self._below = rows // 2 if not depth else max(rows // 3, rows - _MAX_ROWS)
        self._above = rows - self._below
        surplus = self._threads - self._threads.mean()
        centred = ((self._above - self._below) * ROW - self._threads.mean()) / 2
        self._shifts = centred + np.cumsum(surplus) - surplus

    def axis(self, level: ArrayLike) -> Floats:
        """Return how far down the sheet the axes of those lanes are."""
        index = np.asarray(level, dtype=np.int64) - self._levels.start
        axes: Floats = self.view.down(level) + self._shifts.take(index, mode="clip")
        return axes

    def middle_of_track(self, track: ArrayLike) -> Floats:
        """Return how far below its axis a thread runs."""
        return self.core * 0.75 + (np.asarray(track, np.float64) + 0.5) * self.track

    def label_rows(self, level: int) -> dict[int, list[float]]:
        """Return the middles of a lane's rows of labels: above (-1), on (0) and below (1) it."""
        axis, threads = float(self.axis(level)), self._threads[level - self._levels.start]
        rows = {
            -1: [axis - self.core - (row + 0.5) * ROW for row in range(self._above)],
            0: [axis] if self.core >= _CORE - 1 else [],
            1: [axis + self.core + threads + (row + 0.5) * ROW for row in range(self._below)],
        }
        reach = (self.view.height - ROW) / 2 + _ROUNDING
        return {
            side: [y for y in middles if abs(y - self.view.height / 2) <= reach]
            for side, middles in rows.items()
        }

    def threads_height(self, level: Ints) -> Floats:
        """Return how much room the tracks of those lanes take."""
        heights: Floats = self._threads.take(level - self._levels.start, mode="clip")
        return heights

    def has_threads(self, level: int) -> bool:
        """Return whether tracks lie between a lane's axis and the labels below it."""
        return bool(self._threads[level - self._levels.start])
