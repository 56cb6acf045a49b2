"""`explore`: the cause-effect diagram as a widget."""

from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from csimnb.notebook.browser import page_code
from csimnb.notebook.canvas import KeptLegend, LiveCanvas
from csimnb.notebook.details import Details
from csimnb.notebook.filters import Filters
from csimnb.notebook.finding import FindBox
from csimnb.notebook.live import LiveBox
from csimnb.notebook.markup import button, show, styled
from csimnb.notebook.mouse import Mouse
from csimnb.notebook.navigation import Navigation
from csimnb.plots.diagram import Diagram, Selection, select
from csimnb.plots.diagram.figure import figure_size
from csimnb.plots.diagram.overview import Overview
from csimnb.plots.diagram.selection import Filter, HasTrace, trace_of
from csimnb.plots.diagram.thread_lanes import and_threads, with_lanes
from csimnb.plots.style import new_figure, text_scale
from csimnb.trace import Trace

_DPI = 100
_WIDTH, _TALLEST = 8.6, 6.0  # inches, until the page gives the diagram its size
_STRIP, _STRIP_MARGIN = 0.3, 0.06  # inches
_STYLE = """
.csimnb-explorer .tools { flex-flow: row wrap; column-gap: 8px; overflow: visible }
.csimnb-explorer .tools .widget-button { width: 32px; padding: 0 }
.csimnb-explorer .tools .widget-toggle-button { width: auto }
.csimnb-explorer .tools .widget-slider { flex: 1 1 210px; max-width: 340px; width: auto }
.csimnb-explorer .tools .widget-slider > label { width: auto }
.csimnb-explorer .find { max-width: 100% }
.csimnb-explorer .find > :not(.widget-label) { flex: none }
.csimnb-explorer .stage { resize: vertical; overflow: hidden; padding-bottom: 8px }
.csimnb-explorer .stage img { user-select: none }
.csimnb-explorer .filters { flex: 0 0 200px; overflow: hidden auto; padding-left: 4px }
.csimnb-explorer .filters > * { flex: none }
.csimnb-explorer .filters .widget-select-multiple { width: auto }
.csimnb-explorer .filters .widget-label, .csimnb-explorer .filters .widget-button {
  width: auto; height: 20px; line-height: 20px; font-size: 12px; flex: none }
.csimnb-explorer .filters .widget-label { flex: 1; min-width: 0 }
.csimnb-explorer .filters .widget-button { padding: 0 4px }
.csimnb-details { min-height: 4.8em; overflow-wrap: anywhere }
.csimnb-details button { all: unset; cursor: pointer; text-decoration: underline;
  color: var(--jp-content-link-color, #1565c0) }
.csimnb-details button:focus-visible { outline: auto }
"""


def explore(
    source: Trace | HasTrace,
    variables: Filter = None,
    events: Filter = None,
    messages: Filter = None,
    processors: Filter = None,
    axis: str = "causal",
    *,
    threads: Filter = None,
    lanes: Filter = None,
) -> "Explorer":
    """Return a widget to explore the diagram of a trace, or of a simulation as it stands now.

    Drag to pan, scroll to zoom, and point at a record for its details and source line. Click one
    to light up everything that caused it and everything it caused. The arguments are those of
    `diagram`, and set the controls. A saved notebook shows a still picture in the widget's place.
    """
    trace = trace_of(source)
    if lanes is not None:
        own, trace = trace.processors, with_lanes(source, lanes, axis)
        processors = and_threads(processors, own, trace)
    filters = {
        "variables": variables,
        "events": events,
        "messages": messages,
        "processors": processors,
        "threads": threads,
    }
    return Explorer(trace, filters, axis)


class Explorer(LiveBox):
    """The widget that `explore` returns. `chosen` is the row last clicked, for `trace.causes`."""

    def __init__(self, trace: Trace, filters: dict[str, Filter], axis: str) -> None:
        self.trace = trace
        selection = select(trace, **filters, axis=axis)
        height = min(figure_size(selection)[1], _TALLEST) + _STRIP + 2 * _STRIP_MARGIN
        self.figure = new_figure(_WIDTH, height, dpi=_DPI, layout="none")
        self.canvas = LiveCanvas(self.figure, flex="1 1 0", min_width="0")
        main, strip = (self.figure.add_axes((0, 0, 1, 1)) for _ in range(2))
        main.set_axes_locator(self._room_for_diagram)
        strip.set_axes_locator(self._room_for_strip)
        self.diagram = Diagram(main, selection, magnified=text_scale())
        self.figure.add_artist(KeptLegend(main))
        self._overview = Overview(strip, self.diagram)
        self.details = Details(self.diagram, self.go_to)
        self._navigation = Navigation(self.diagram)
        self._mouse = Mouse(self._navigation, strip, self.details.describe, self._click)
        self.filters = Filters(trace, filters, self._change_filters)
        self.find = FindBox(self.diagram, self.go_to)

        stage = styled(widgets.HBox([self.canvas.widget, self.filters.widget]), "stage")
        # The controls and the details must fit on the screen with it.
        stage.layout.height = f"clamp(240px, 100vh - 290px, {height * _DPI + 8:.0f}px)"
        children = [self._toolbar(selection), stage, self.details.widget, page_code(_STYLE)]
        super().__init__(children, f"<Explorer of {trace!r}>")
        self.add_class("csimnb-explorer")
        main.callbacks.connect("ylim_changed", self._follow_lanes)

    @property
    def chosen(self) -> int | None:
        """The row of `trace.records` whose causes and effects are lit, if any."""
        return self.diagram.focus.row if self.diagram.focus else None

    def choose(self, row: int | None) -> None:
        """Light up the causes and effects of a row, as a click does; `None` puts the light out."""
        self._light_up(row)
        if row is not None and not self._navigation.is_in_view(row):
            self._navigation.show_record(row)
        self.canvas.draw_idle()

    def go_to(self, row: int) -> None:
        """Choose a row and bring it to the middle, near enough to read, as the find box does."""
        self._light_up(row)
        self._navigation.show_record(row)
        self.canvas.draw_idle()

    def still(self) -> Figure:
        """Return the figure, which a saved notebook shows as it was when displayed."""
        return self.figure

    def _light_up(self, row: int | None) -> None:
        self.diagram.choose(row)
        self.details.describe(row)

    def _click(self, row: int | None) -> None:
        self._light_up(row)
        self.canvas.draw_idle()

    def _toolbar(self, selection: Selection) -> widgets.HBox:
        trace = self.trace
        axes = {
            "Causal": "causal",
            "Time": "time",
            "Events" if trace.run else "Real time": "realtime",
        }
        if len(trace) and not np.isfinite(trace.time).any():
            del axes["Time"]
        self.axis = widgets.ToggleButtons(
            options=axes, value=selection.axis, style={"button_width": "auto"}
        )
        self.axis.observe(self._change_axis, "value")
        self.lanes = widgets.IntRangeSlider(description="Lanes", min=1, continuous_update=False)
        self._reset_lanes()
        self.lanes.observe(self._change_lanes, "value")
        zooming = [
            button("", "search-plus", "Zoom in", lambda: self._navigation.zoom(2)),
            button("", "search-minus", "Zoom out", lambda: self._navigation.zoom(0.5)),
            button("", "expand", "Show all", self._navigation.show_all),
        ]
        filters = widgets.ToggleButton(description="Filters", icon="filter")
        filters.observe(lambda change: show(self.filters.widget, change.new), "value")
        show(self.filters.widget, False)
        tools = [self.axis, widgets.HBox(zooming), filters, self.find.widget, self.lanes]
        toolbar: widgets.HBox = styled(widgets.HBox(tools), "tools")
        return toolbar

    def _reselect(self) -> None:
        self.diagram.show(select(self.trace, **self.filters.wanted, axis=self.axis.value))
        self._overview.update()
        self.canvas.draw_idle()

    def _change_filters(self, names: list[str]) -> None:
        self._reselect()
        if "processors" in names:
            self._reset_lanes()
            self._navigation.show_all_lanes()

    def _change_axis(self, _change: Any) -> None:
        """Keep the same records in view on the new axis."""
        before, (left, right) = self.diagram.selection, self.diagram.ax.get_xlim()
        whole = left <= before.extent[0] and right >= before.extent[1]
        self._reselect()
        x = self.diagram.selection.x[(before.x >= left) & (before.x <= right)]
        x = x[~np.isnan(x)]
        if whole or not len(x) or x.min() == x.max():
            self.diagram.ax.set_xlim(self.diagram.full_range())
        else:
            margin = np.ptp(x) * 0.025
            self.diagram.ax.set_xlim(x.min() - margin, x.max() + margin)

    def _reset_lanes(self) -> None:
        count = max(1, len(self.diagram.selection.names))
        self.lanes.max = count
        self.lanes.value = (1, count)
        show(self.lanes, count > 4)

    def _change_lanes(self, _change: Any) -> None:
        first, last = self.lanes.value
        self._navigation.keep_lanes(range(first - 1, last))

    def _follow_lanes(self, _ax: Axes) -> None:
        lanes = self._navigation.lanes
        self.lanes.value = (lanes.start + 1, lanes.stop)

    def _room_for_diagram(self, _ax: Any, _renderer: Any) -> Bbox:
        return Bbox.from_extents(
            0, (_STRIP + 2 * _STRIP_MARGIN) / self.figure.get_figheight(), 1, 1
        )

    def _room_for_strip(self, _ax: Any, _renderer: Any) -> Bbox:
        lanes, height = self.diagram.refresh(), self.figure.get_figheight()
        bottom, top = _STRIP_MARGIN / height, (_STRIP_MARGIN + _STRIP) / height
        return Bbox([[lanes.x0, bottom], [lanes.x1, top]])
