"""`explore`: the cause-effect diagram as a widget."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from csimnb.notebook.canvas import live_canvas
from csimnb.notebook.details import details_of
from csimnb.notebook.live import LiveBox
from csimnb.notebook.navigation import Navigation
from csimnb.plots.diagram import Diagram, Selection, select
from csimnb.plots.diagram.figure import figure_size
from csimnb.plots.diagram.overview import Overview
from csimnb.plots.diagram.selection import Filter, HasTrace, matching, trace_of
from csimnb.plots.style import new_figure, one_line
from csimnb.trace import Trace
from csimnb.trace.trace import count_of

_WIDTH, _TALLEST = 8.6, 6.0  # inches, to fit a notebook on a laptop's screen
_WIDTH_CSS = "860px"
_STRIP, _STRIP_MARGIN = 0.3, 0.06  # inches
_HINT = (
    "Drag to pan and scroll to zoom. "
    "Point at a record for its details; click it for its causes and effects."
)


def explore(
    source: Trace | HasTrace,
    variables: Filter = None,
    events: Filter = None,
    messages: Filter = None,
    processors: Filter = None,
    axis: str = "causal",
) -> "Explorer":
    """Return a widget to explore the diagram of a trace, or of a simulation as it stands now.

    Drag to pan, scroll to zoom, and point at a record for its details and source line. Click one
    to light up everything that caused it and everything it caused. The arguments are those of
    `diagram`, and set the controls. A saved notebook shows a still picture in the widget's place.
    """
    trace = trace_of(source)
    filters = {
        "variables": variables,
        "events": events,
        "messages": messages,
        "processors": processors,
    }
    return Explorer(trace, filters, axis)


class Explorer(LiveBox):
    """The widget that `explore` returns. `chosen` is the row last clicked, for `trace.causes`."""

    def __init__(self, trace: Trace, filters: dict[str, Filter], axis: str) -> None:
        self.trace, self._filters = trace, filters
        selection = select(trace, **filters, axis=axis)
        height = min(figure_size(selection)[1], _TALLEST) + _STRIP + 2 * _STRIP_MARGIN
        self.figure = new_figure(_WIDTH, height, layout="none")
        canvas = self.canvas = live_canvas(self.figure)
        canvas.capture_scroll = True
        main, strip = (self.figure.add_axes((0, 0, 1, 1)) for _ in range(2))
        main.set_axes_locator(self._room_for_diagram)
        strip.set_axes_locator(self._room_for_strip)
        self.diagram = Diagram(main, selection)
        self._overview = Overview(strip, self.diagram)
        self._navigation = Navigation(self.diagram, strip, self._describe, self.choose)

        self.details = widgets.HTML(layout={"min_height": "5.2em", "max_width": _WIDTH_CSS})
        self.details.add_class("csimnb-details")
        self._describe(None)
        self.filters = {name: self._filter_list(name) for name in filters}
        lists = [widgets.VBox([widgets.Label(n.title()), box]) for n, box in self.filters.items()]
        panel = widgets.Accordion([widgets.HBox(lists)], titles=["Filters"])
        panel.layout.max_width = _WIDTH_CSS
        children = [self._toolbar(selection), canvas, self.details, panel]
        super().__init__(children, f"<Explorer of {trace!r}>")
        main.callbacks.connect("ylim_changed", self._follow_lanes)

    @property
    def chosen(self) -> int | None:
        """The row of `trace.records` whose causes and effects are lit, if any."""
        return self.diagram.focus.row if self.diagram.focus else None

    def choose(self, row: int | None) -> None:
        """Light up the causes and effects of a row, as a click does; `None` puts the light out."""
        self.diagram.choose(row)
        self._describe(row)
        if row is not None:
            left, right = self.diagram.ax.get_xlim()
            x = self.diagram.selection.x[row]
            if x < left or x > right:
                self._navigation.centre(x)
        self.canvas.draw_idle()

    def still(self) -> Figure:
        """Return the figure, which a saved notebook shows as it was when displayed."""
        return self.figure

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
        buttons = [
            _button("search-plus", "Zoom in", lambda: self._navigation.zoom(2)),
            _button("search-minus", "Zoom out", lambda: self._navigation.zoom(0.5)),
            _button("expand", "Show all", self._show_all),
        ]
        return widgets.HBox([self.axis, *buttons, self.lanes])

    def _filter_list(self, name: str) -> widgets.SelectMultiple:
        trace = self.trace
        kinds = {
            "variables": trace.is_variable,
            "events": trace.is_event,
            "messages": trace.is_send | trace.is_receive,
        }
        known = sorted(trace.name.distinct(kinds[name])) if name in kinds else trace.processors
        picked = matching(self._filters[name], known)[0]
        if trace.run and name == "variables" and self._filters[name] is None:
            picked = [variable for variable in picked if variable != "LVT"]
        if len(picked) > 1000:  # ipywidgets would search the options for each one
            picked = []
        options = [(one_line(option, 60), option) for option in known]
        box = widgets.SelectMultiple(options=options, value=picked, rows=6)
        box.layout.width = "190px"
        box.tooltip = "Ctrl-click or shift-click to choose several"
        box.observe(lambda change: self._change_filter(name, list(change.new)), "value")
        return box

    def _reselect(self) -> None:
        self.diagram.show(select(self.trace, **self._filters, axis=self.axis.value))
        self._overview.update()
        self.canvas.draw_idle()

    def _change_filter(self, name: str, picked: list[str]) -> None:
        self._filters[name] = picked
        self._reselect()
        if name == "processors":
            self._reset_lanes()
            self._change_lanes()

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
        self.lanes.layout.display = None if count > 4 else "none"

    def _change_lanes(self, _change: Any = None) -> None:
        first, last = self.lanes.value
        self.diagram.ax.set_ylim(last - 0.5, first - 1.5)
        self.canvas.draw_idle()

    def _follow_lanes(self, ax: Axes) -> None:
        bottom, top = ax.get_ylim()
        self.lanes.value = (round(top + 1.5), round(bottom + 0.5))

    def _show_all(self) -> None:
        self.diagram.show_all()
        self.canvas.draw_idle()

    def _describe(self, row: int | None) -> None:
        """Tell of the record under the pointer, or else of the chosen one."""
        row = self.chosen if row is None else row
        lines = [_HINT] if row is None else details_of(self.trace, row)
        if (focus := self.diagram.focus) and focus.row == row:
            causes, effects = (int(np.count_nonzero(cone)) for cone in focus[1:])
            lines[0] += f" · <b>{count_of(causes, 'cause')}, {count_of(effects, 'effect')}</b>"
        self.details.value = f'<div style="line-height: 1.5">{"<br>".join(lines)}</div>'

    def _room_for_diagram(self, _ax: Any, _renderer: Any) -> Bbox:
        return Bbox.from_extents(
            0, (_STRIP + 2 * _STRIP_MARGIN) / self.figure.get_figheight(), 1, 1
        )

    def _room_for_strip(self, _ax: Any, _renderer: Any) -> Bbox:
        lanes, height = self.diagram.refresh(), self.figure.get_figheight()
        bottom, top = _STRIP_MARGIN / height, (_STRIP_MARGIN + _STRIP) / height
        return Bbox([[lanes.x0, bottom], [lanes.x1, top]])


def _button(icon: str, tooltip: str, action: Callable[[], None]) -> widgets.Button:
    button = widgets.Button(icon=icon, tooltip=tooltip, layout={"width": "36px"})
    button.on_click(lambda _button: action())
    return button
