"""Panning and zooming a live diagram, within its trace."""

import numpy as np

from csimnb.plots.diagram import Diagram
from csimnb.trace.columns import NONE

_READABLE_LANE, _READABLE_RECORD = 28.0, 9.0  # points of height and of width that labels need
_FEWEST_PLACES = 16  # in view round a record that has been found
_DEEPEST = 1e-9  # of the size of the coordinates, so that a view's ends stay distinct floats


class Navigation:
    """Moves a diagram's limits, and has it drawn again."""

    def __init__(self, diagram: Diagram) -> None:
        self.diagram, self._ax, self._canvas = diagram, diagram.ax, diagram.ax.figure.canvas
        self._lanes_are_chosen = False

    @property
    def lanes(self) -> range:
        """The places from the top of the lanes in view."""
        bottom, top = self._ax.get_ylim()
        return range(round(top + 0.5), round(bottom + 0.5))

    def keep_lanes(self, lanes: range) -> None:
        """Show the lanes that the user has chosen, and as many from now on at any zoom."""
        if lanes != self.lanes:
            self._lanes_are_chosen = True
            self.show_lanes(lanes.start, len(lanes))

    def show_all_lanes(self) -> None:
        """Show every lane, until zooming in makes room for labels."""
        self._lanes_are_chosen = False
        self.show_lanes(0, len(self.diagram.selection.names))

    def show_all(self) -> None:
        """Show every lane from end to end."""
        self._ax.set_xlim(self.diagram.full_range())
        self.show_all_lanes()

    def zoom(self, factor: float, about: tuple[float, float] | None = None) -> None:
        """Magnify the view, keeping `about` where it is: by default, the chosen record.

        Lanes grow only until they have room for labels.
        """
        (left, right), lanes = self._ax.get_xlim(), self.lanes
        low, high = self.diagram.full_range()
        if about is None and (focus := self.diagram.focus) and self.is_in_view(focus.row):
            about = self._place(focus.row)
        x, y = about or ((left + right) / 2, (lanes.start + lanes.stop - 1) / 2)
        least = max(abs(low), abs(high)) * _DEEPEST
        least = least if self.diagram.selection.axis == "time" else max(least, 4)
        span = min(max((right - left) / factor, least), high - low)
        self.show_span(x - (x - left) * span / (right - left), span)
        if not self._lanes_are_chosen:
            count = max(round(len(lanes) / factor), min(len(lanes), self._readable_lanes()))
            self.show_lanes(y + 0.5 - (y + 0.5 - lanes.start) * count / len(lanes), count)

    def is_in_view(self, row: int) -> bool:
        """Return whether a record lies within the limits."""
        (x, level), (left, right) = self._place(row), self._ax.get_xlim()
        return left <= x <= right and level in self.lanes

    def show_record(self, row: int) -> None:
        """Bring a record to the middle, and zoom in until there is room for its label."""
        selection, (x, level) = self.diagram.selection, self._place(row)
        if level != NONE:
            count = min(len(self.lanes), self._readable_lanes())
            self.show_lanes(level - count // 2, count)
        if np.isnan(x):
            return
        in_lanes = (selection.level >= self.lanes.start) & (selection.level < self.lanes.stop)
        distance = np.abs(selection.x[selection.shown & in_lanes[selection.trace.lane]] - x)
        distance = distance[distance > 0]
        left, right = self._ax.get_xlim()
        span, room = right - left, int(self._size()[0] / _READABLE_RECORD)
        if len(distance) > room:
            least = _FEWEST_PLACES if selection.axis == "causal" else 0
            span = min(span, max(2 * np.partition(distance, room)[room], least))
        self.show_span(x - span / 2, span)

    def _place(self, row: int) -> tuple[float, int]:
        selection = self.diagram.selection
        return float(selection.x[row]), int(selection.levels(np.array(row)))

    def _size(self) -> tuple[float, float]:
        """Of the lanes' area, in points at the usual size of text."""
        view = (self.diagram.painter or self.diagram.painted()).view
        return view.width, view.height

    def _readable_lanes(self) -> int:
        return max(2, int(self._size()[1] / _READABLE_LANE))

    def show_lanes(self, first: float, count: int) -> None:
        """Show so many lanes, from about that one down."""
        total = max(1, len(self.diagram.selection.names))
        count = max(1, min(count, total))
        first = max(0, min(round(first), total - count))
        self._ax.set_ylim(first + count - 0.5, first - 0.5)
        self._canvas.draw_idle()

    def centre(self, x: float) -> None:
        """Bring that place on the x axis to the middle."""
        left, right = self._ax.get_xlim()
        self.show_span(x - (right - left) / 2, right - left)

    def show_span(self, left: float, span: float) -> None:
        """Show that stretch of the x axis, or the nearest that is within the trace."""
        low, high = self.diagram.full_range()
        left = max(low, min(left, high - span))
        self._ax.set_xlim(left, left + span)
        self._canvas.draw_idle()
