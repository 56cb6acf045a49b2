"""The mouse on a live diagram: drag to pan, wheel to zoom, hover and click on records."""

from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseButton, MouseEvent

from csimnb.plots.diagram import Diagram

_WHEEL = 1.3  # of zoom, for each notch
_SLIP = 4  # pixels that a click may move without becoming a drag
_DEEPEST = 1e-9  # of the size of the coordinates, so that a view's ends stay distinct floats


class _Grip(NamedTuple):
    """Where the button went down, and the limits then."""

    ax: Axes
    x: float
    y: float
    left: float
    top: float


class Navigation:
    """Moves a diagram's limits within its trace, and reports the record under the pointer."""

    def __init__(
        self,
        diagram: Diagram,
        strip: Axes,
        on_hover: Callable[[int | None], None],
        on_click: Callable[[int | None], None],
    ) -> None:
        self._diagram, self._ax, self._strip = diagram, diagram.ax, strip
        self._on_hover, self._on_click = on_hover, on_click
        self._grip: _Grip | None = None
        self._dragged = False
        self._canvas = diagram.ax.figure.canvas
        handlers: dict[Any, Any] = {
            "button_press_event": self._press,
            "motion_notify_event": self._move,
            "button_release_event": self._release,
            "scroll_event": self._scroll,
        }
        for event, handler in handlers.items():
            self._canvas.mpl_connect(event, handler)

    def zoom(self, factor: float, about: float | None = None) -> None:
        """Magnify the x axis, keeping `about` where it is: by default, the chosen record."""
        left, right = self._ax.get_xlim()
        low, high = self._diagram.full_range()
        if about is None and (focus := self._diagram.focus):
            about = self._diagram.selection.x[focus.row]
        if about is None or not left <= about <= right:
            about = (left + right) / 2
        least = max(abs(low), abs(high)) * _DEEPEST
        least = least if self._diagram.selection.axis == "time" else max(least, 4)
        span = min(max((right - left) / factor, least), high - low)
        self._show(about - (about - left) * span / (right - left), span)

    def centre(self, x: float) -> None:
        """Bring that place on the x axis to the middle."""
        left, right = self._ax.get_xlim()
        self._show(x - (right - left) / 2, right - left)

    def _show(self, left: float, span: float) -> None:
        low, high = self._diagram.full_range()
        left = max(low, min(left, high - span))
        self._ax.set_xlim(left, left + span)
        self._canvas.draw_idle()

    def _record(self, event: MouseEvent) -> int | None:
        if event.inaxes is not self._ax or event.xdata is None or event.ydata is None:
            return None
        return self._diagram.record_at(event.xdata, event.ydata)

    def _press(self, event: MouseEvent) -> None:
        if event.inaxes and event.button == MouseButton.LEFT and not event.dblclick:
            left, top = self._ax.get_xlim()[0], self._ax.get_ylim()[1]
            self._grip, self._dragged = _Grip(event.inaxes, event.x, event.y, left, top), False
            self._move_strip(event)

    def _move(self, event: MouseEvent) -> None:
        if not getattr(event, "buttons", True):  # it was let go outside the canvas
            self._grip = None
        if self._grip is None:
            self._on_hover(self._record(event))
        elif not self._move_strip(event):
            self._drag(self._grip, event.x - self._grip.x, event.y - self._grip.y)

    def _move_strip(self, event: MouseEvent) -> bool:
        if self._grip is None or self._grip.ax is not self._strip:
            return False
        self.centre(self._strip.transData.inverted().transform((event.x, event.y))[0])
        return True

    def _drag(self, grip: _Grip, across: float, up: float) -> None:
        self._dragged |= max(abs(across), abs(up)) > _SLIP
        if self._dragged:
            (left, right), (bottom, top) = self._ax.get_xlim(), self._ax.get_ylim()
            span, height, box = right - left, bottom - top, self._ax.bbox
            last = len(self._diagram.selection.names) - 0.5 - height
            top = max(-0.5, min(round(grip.top + up / box.height * height + 0.5) - 0.5, last))
            self._ax.set_ylim(top + height, top)
            self._show(grip.left - across / box.width * span, span)

    def _release(self, event: MouseEvent) -> None:
        if self._grip and self._grip.ax is self._ax and not self._dragged:
            self._on_click(self._record(event))
        self._grip = None

    def _scroll(self, event: MouseEvent) -> None:
        self.zoom(_WHEEL**event.step, event.xdata if event.inaxes is self._ax else None)
