"""`diagram`, and the object that lays it out afresh for each view."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from csimnb.plots.diagram import frame, ruler
from csimnb.plots.diagram.detail import DetailPainter
from csimnb.plots.diagram.folded import FoldedPainter
from csimnb.plots.diagram.labels import is_crowd
from csimnb.plots.diagram.lanes import ROW, comfortable_height
from csimnb.plots.diagram.looks import Look
from csimnb.plots.diagram.painter import Painter
from csimnb.plots.diagram.pointing import record_at
from csimnb.plots.diagram.scene import MAX_MARKS, Focus, find_scene
from csimnb.plots.diagram.selection import Filter, HasTrace, Selection, select, trace_of
from csimnb.plots.diagram.sheet import Sheet, View
from csimnb.plots.diagram.thread_lanes import and_threads, with_lanes
from csimnb.plots.diagram.threads import threads_in_view
from csimnb.plots.headings import Headings, headings_of, place_headings
from csimnb.plots.locator import AxesLocator
from csimnb.plots.recorded import ends_of
from csimnb.plots.style import new_figure, text_scale
from csimnb.trace import Trace

_EDGE = 8.0  # points around the whole diagram
_FRAME = 70.0  # about what the legend, the ruler and the notes take of the height
_SMALLEST = 20.0  # points of width or height for the lanes, however little room there is
_LEAST_ROOM = 260.0, 110.0  # points of width and height, below which everything shrinks
_LEAST_MAGNIFIED = 0.7
_LONGEST_NOTES = ["9,999 labels left out", "9,999 threads not drawn"]


def diagram(
    source: Trace | HasTrace,
    variables: Filter = None,
    events: Filter = None,
    messages: Filter = None,
    processors: Filter = None,
    axis: str = "causal",
    ax: Axes | None = None,
    *,
    window: tuple[float | None, float | None] | None = None,
    legend: bool = True,
    threads: Filter = None,
    lanes: Filter = None,
) -> Figure:
    """Draw the cause-effect diagram of a simulation or a trace, and return the figure.

    `variables`, `events`, `messages` and `processors` each take the names to show: a name or a
    list, where `*` stands for any text. `None` shows all and `[]` none. Lanes come in the order
    of `processors`, where a group or a module stands for its devices. `threads` takes the
    routines whose threads and calls get bars. `lanes` takes the threads that get a lane each, such
    as "ed.patient#17", where "ed.patient" stands for them all.

    `axis` is "causal" (a receive is always right of its send), "time" or "realtime", and `window`
    is the part of it to show: positions (as in `trace.records`), times or milliseconds. An end
    that is `None` is the end of the records.
    Given `ax`, the diagram fills those axes, in the place of any earlier diagram there.
    Resize the figure or set the axes' limits, and the labels are laid out again.
    """
    trace = trace_of(source)
    if lanes is not None:
        own, trace = trace.processors, with_lanes(source, lanes, axis, ends_of(window))
        processors = and_threads(processors, own, trace)
    selection = select(trace, variables, events, messages, processors, axis, threads).trimmed()
    limits = _full_range(selection) if window is None else _limits(window, selection)
    if ax is None:
        ax = new_figure(*figure_size(selection), layout="none").add_axes((0, 0, 1, 1))
    drawn = Diagram(ax, selection, legend=legend, magnified=text_scale())
    ax.set_xlim(limits)
    drawn.refresh()
    figure: Figure = ax.figure.figure
    return figure


def _full_range(selection: Selection) -> tuple[float, float]:
    low, high = selection.extent
    margin = (high - low) * 0.025
    return low - margin, high + margin


def _limits(window: Any, selection: Selection) -> tuple[float, float]:
    """Return the window with its open ends filled in."""
    (start, end), (low, high) = ends_of(window), _full_range(selection)
    if start == -np.inf:
        start = low if low < end else end - (high - low)
    if end == np.inf:
        end = high if start < high else start + (high - low)
    return start, end


def figure_size(selection: Selection) -> tuple[float, float]:
    """Return a size in inches that suits what is selected."""
    trace, lanes = selection.trace, max(1, len(selection.names))
    places = trace.position.max(initial=0) + 1
    scale = text_scale()
    width = np.clip(90 + places * (13 if trace.run else 42), 6.5 * 72, 11 * 72 / scale)
    depth: Counter[int] = Counter()
    if trace.run and len(trace) <= MAX_MARKS:
        whole = View(*selection.extent, -0.5, lanes - 0.5, width, 1)
        depth = threads_in_view(selection, whole, range(lanes)).depth
    tallest = np.clip(lanes * 30, 7.5 * 72, 10.5 * 72)
    wanted = comfortable_height(lanes, depth)
    if not trace.run and is_crowd(len(trace) / lanes, width):
        wanted += lanes * 4 * ROW  # a third row of labels each side, and room for the arrows
    height = min(wanted, tallest / scale) + _FRAME
    return float(width) * scale / 72, float(height) * scale / 72


class Diagram(AxesLocator):
    """A selection drawn on an axes, whose x is the chosen axis and whose y counts the lanes.

    Text and marks are `magnified` so many times, if there is room.
    """

    def __init__(
        self, ax: Axes, selection: Selection, *, legend: bool = True, magnified: float = 1.0
    ) -> None:
        earlier = ax.get_axes_locator()
        super().__init__(ax)
        self.legend, self._magnified = legend, magnified
        self.focus: Focus | None = None
        self.painter: Painter | None = None
        self._explained: tuple[list[Look], int, float] = ([], 1, 1.0)
        if isinstance(earlier, Diagram) and self._artists:  # its legend may still serve
            self._explained = earlier._explained
        self._drawn_for: object = None
        self._box, self._distances = Bbox.unit(), Headings(0, 0, 0)
        self.selection = selection
        self.show_all()

    def show(self, selection: Selection) -> None:
        """Show another selection, within the same limits."""
        self.selection, self._drawn_for = selection, None

    def show_all(self) -> None:
        """Set the limits to take in everything."""
        self.ax.set_xlim(self.full_range())
        self.ax.set_ylim(max(1, len(self.selection.names)) - 0.5, -0.5)

    def full_range(self) -> tuple[float, float]:
        """Return the x limits that take in everything."""
        return _full_range(self.selection)

    def choose(self, row: int | None) -> None:
        """Light up a record's causes and effects; `None` puts the light out."""
        trace = self.selection.trace
        self.focus = None if row is None else Focus(row, trace.past(row), trace.future(row))
        self._drawn_for = None

    def record_at(self, x: float, y: float) -> int | None:
        """Return the row of the record that is drawn at that point in data coordinates, if any."""
        painter = self.painted()
        return record_at(painter, float(painter.view.across(x)), float(painter.view.down(y)))

    def painted(self) -> Painter:
        """Return what has painted the present view."""
        self.refresh()
        assert self.painter is not None
        return self.painter

    def _place(self, room: Bbox) -> Bbox:
        self._lay_out(room)
        place_headings(self.ax, self._distances)
        return self._box

    def _lay_out(self, room: Bbox) -> None:
        ax, selection = self.ax, self.selection
        page = np.array(ax.figure.bbox.size) * 72 / ax.figure.dpi
        width, height = page * room.size
        xs, ys = ax.get_xlim(), ax.get_ylim()
        limits = min(xs), max(xs), min(ys), max(ys)
        headings = headings_of(ax)
        state = (limits, room.bounds, round(width, 6), round(height, 6), headings)
        if state == self._drawn_for:
            return
        self._drawn_for = state

        free = width - headings.ylabel, height - headings.title - headings.xlabel
        fitting = max(min(np.divide(free, _LEAST_ROOM)), _LEAST_MAGNIFIED)
        magnified = min(self._magnified, float(fitting))
        page, width, height = page / magnified, width / magnified, height / magnified
        title, xlabel, ylabel = np.divide(headings, magnified)

        # The margins depend on what the legend and the notes must say, and so on the scene.
        names = frame.names_width(selection.names, width)
        left = _EDGE / 2 + ylabel + names
        across = max(width - left - _EDGE, _SMALLEST)
        view = View(*limits, across, max(height - _FRAME, _SMALLEST))
        scene = find_scene(selection, view, self.focus)
        looks = scene.looks() if self.legend else []
        columns, legend_height = frame.legend_shape(looks, width - ylabel - 2 * _EDGE)
        quarter = (height - title - xlabel) / 4  # the most for the legend, and for the notes
        if legend_height > quarter:
            looks, legend_height = [], 0
        caption = ruler.caption(selection) if len(selection.trace) else "No records"
        phrases = [*([] if xlabel else [caption]), *selection.notes, *scene.notes]
        longest = _LONGEST_NOTES[: 1 + bool(scene.threads.track)]
        most_lines = max(1, int(quarter / ROW))
        footer = len(frame.wrapped(phrases + longest, width - _EDGE, most_lines))
        top = _EDGE / 2 + legend_height + title
        bottom = ruler.HEIGHT + xlabel + footer * ROW + _EDGE / 2
        view = replace(view, height=max(height - top - bottom, _SMALLEST))
        corner, size = np.array([[left, bottom], [view.width, view.height]]) / page
        self._box = Bbox.from_bounds(*(room.min + corner), *size)
        self._distances = Headings(*np.multiply([legend_height, ruler.HEIGHT, names], magnified))

        sheet = Sheet(view, magnified)
        painter = (FoldedPainter if scene.folded else DetailPainter)(sheet, scene)
        sheet.claim(-left, -top, width, height)
        painter.paint()
        ruler.paint_ruler(sheet, scene)
        frame.paint_names(sheet, painter.lanes, selection.names, scene.levels, names)
        lines = frame.wrapped(phrases + painter.notes, width - _EDGE, footer)
        frame.paint_footer(sheet, lines, ruler.HEIGHT + xlabel, width / 2 - left)
        self.painter = painter
        self._replace_artists(sheet.finish())
        if (looks, columns, magnified) != self._explained:
            self._explained = looks, columns, magnified
            frame.replace_legend(ax, *self._explained)
