"""How the height of a lane is shared among its axis, its threads and its rows of labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from csimnb.plots.diagram.sheet import View
from csimnb.plots.diagram.threads import MAX_TRACKS
from csimnb.trace.columns import Floats

ROW = 11.0  # points for a line of labels, or a thread
CORE = 8.0  # either side of the axis, for marks
_MAX_ROWS = 3  # of labels on one side
_THINNEST_TRACK = 2.5


def comfortable_pitch(tracks: int) -> float:
    """Return the height of a lane with room for two rows of labels each side, threads aside."""
    return 2 * CORE + ROW * (min(tracks, MAX_TRACKS) + (3 if tracks else 4)) + 8


@dataclass(frozen=True)
class Lanes:
    """The measures of every lane in a view, in points down from its axis."""

    view: View
    shift: float  # of the axis from the middle of its lane
    core: float
    above: int  # rows of labels
    below: float  # room for tracks and rows
    track: float  # the height of one
    tracks: int

    @classmethod
    def fitted(cls, view: View, tracks: int) -> "Lanes":
        """Share out the pitch of a view whose busiest lane has that many tracks."""
        tracks = min(tracks, MAX_TRACKS)
        core = min(CORE, view.pitch / (4 if tracks else 2))
        room = view.pitch - 2 * core
        for_threads = room - ROW if room >= ROW + min(tracks * 4, ROW) else room
        track = max(_THINNEST_TRACK, min(ROW, for_threads / max(tracks, 1)))
        tracks = min(tracks, int(for_threads / track + 1e-6))
        rows = int((room - tracks * track) / ROW + 1e-6)
        above = min(_MAX_ROWS, (rows + 1) // 2 if not tracks else rows - rows // 3)
        below = tracks * track + min(_MAX_ROWS, rows - above) * ROW
        return cls(view, (above * ROW - below) / 2, core, above, below, track, tracks)

    def axis(self, level: ArrayLike) -> Floats:
        """Return how far down the sheet the axes of those lanes are."""
        return self.view.down(level) + self.shift

    def middle_of_track(self, track: ArrayLike) -> Floats:
        """Return how far below its axis a thread runs."""
        return (
            self.core + (np.asarray(track, np.float64) + 0.5) * self.track - min(2, self.core / 4)
        )

    def rows(self, depth: int) -> tuple[list[float], list[float]]:
        """Return the middles of the label rows above and below a lane with `depth` threads."""
        threads = min(depth, self.tracks) * self.track
        count = min(_MAX_ROWS, int((self.below - threads) / ROW + 1e-6))
        return (
            [-(self.core + (row + 0.5) * ROW) for row in range(self.above)],
            [self.core + threads + (row + 0.5) * ROW for row in range(count)],
        )
