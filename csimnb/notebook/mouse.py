"""The mouse on a live diagram: drag to pan, wheel to zoom, hover and click on records."""

from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseEvent

from csimnb.notebook.navigation import Navigation

_WHEEL = 1.3  # of zoom, for each notch
_SLIP = 4  # pixels that a click may move without becoming a drag


class _Press(NamedTuple):
    """Where the button went down, and the limits then."""

    ax: Axes
    x: float
    y: float
    left: float
    top: float


class Mouse:
    """Steers `navigation` from the diagram and its strip, and reports the record pointed at."""

    def __init__(
        self,
        navigation: Navigation,
        strip: Axes,
        on_hover: Callable[[int | None], None],
        on_click: Callable[[int | None], None],
    ) -> None:
        self._navigation, self._diagram = navigation, navigation.diagram
        self._ax, self._strip = navigation.diagram.ax, strip
        self._on_hover, self._on_click = on_hover, on_click
        self._pressed: _Press | None = None
        self._dragged = False
        handlers: dict[Any, Any] = {
            "button_press_event": self._press,
            "motion_notify_event": self._move,
            "button_release_event": self._release,
            "scroll_event": self._scroll,
            "figure_leave_event": self._leave,
        }
        for event, handler in handlers.items():
            strip.figure.canvas.mpl_connect(event, handler)

    def _point(self, event: MouseEvent) -> tuple[float, float] | None:
        if event.inaxes is not self._ax or event.xdata is None or event.ydata is None:
            return None
        return event.xdata, event.ydata

    def _record(self, event: MouseEvent) -> int | None:
        point = self._point(event)
        return self._diagram.record_at(*point) if point else None

    def _press(self, event: MouseEvent) -> None:
        if event.inaxes:
            left, top = self._ax.get_xlim()[0], self._ax.get_ylim()[1]
            self._pressed, self._dragged = _Press(event.inaxes, event.x, event.y, left, top), False
            self._move_strip(event)

    def _move(self, event: MouseEvent) -> None:
        if not event.buttons:  # type: ignore[attr-defined]
            self._pressed = None  # it may have been let go outside the canvas
        if self._pressed is None:
            self._on_hover(self._record(event))
        elif not self._move_strip(event):
            self._drag(self._pressed, event.x - self._pressed.x, event.y - self._pressed.y)

    def _move_strip(self, event: MouseEvent) -> bool:
        if self._pressed is None or self._pressed.ax is not self._strip:
            return False
        self._navigation.centre(self._strip.transData.inverted().transform((event.x, event.y))[0])
        return True

    def _drag(self, press: _Press, across: float, up: float) -> None:
        self._dragged |= max(abs(across), abs(up)) > _SLIP
        if self._dragged:
            (left, right), count, box = (
                self._ax.get_xlim(),
                len(self._navigation.lanes),
                self._ax.bbox,
            )
            span = right - left
            self._navigation.show_lanes(press.top + 0.5 + up / box.height * count, count)
            self._navigation.show_span(press.left - across / box.width * span, span)

    def _release(self, event: MouseEvent) -> None:
        if (press := self._pressed) and press.ax is self._ax:
            self._drag(press, event.x - press.x, event.y - press.y)
            if not self._dragged:
                self._on_click(self._record(event))
        self._pressed = None

    def _leave(self, _event: object) -> None:
        self._on_hover(None)

    def _scroll(self, event: MouseEvent) -> None:
        self._navigation.zoom(_WHEEL**event.step, self._point(event))
