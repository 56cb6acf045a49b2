"""Matplotlib figures in widgets. pyplot is not involved, so no `%matplotlib` line is needed."""

import asyncio
import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ipywidgets as widgets
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import MouseButton, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from csimnb.notebook.browser import Measured, page_code

# A move waits for the next frame, so that a fast mouse sends no more than the page can show.
_POINT = """
let moved
const report = (kind, event, step = 0) => {
  const {left, bottom} = box.getBoundingClientRect()
  tell(kind, event.clientX - left, bottom - event.clientY, event.buttons & 1, step)
}
const flush = () => { if (moved) report("motion_notify_event", moved); moved = null }
box.addEventListener("mousemove", event => { moved || requestAnimationFrame(flush); moved = event })
for (const [name, kind] of [["mousedown", "press"], ["mouseup", "release"]])
  box.addEventListener(name, event => {
    if (event.button == 0) { flush(); report(`button_${kind}_event`, event) }
  })
box.addEventListener("mouseleave", event => { moved = null; report("figure_leave_event", event) })
box.addEventListener("dragstart", event => event.preventDefault())
box.addEventListener("wheel", event => {
  event.preventDefault()
  const notches = event.deltaMode ? Math.sign(event.deltaY) : event.deltaY / 100
  if (notches) report("scroll_event", event, -Math.max(-1, Math.min(notches, 1)))
}, {passive: false})
"""


class Picture:
    """Shows a figure, at whatever size the page gives `widget`. Call `draw` after a change.

    It redraws itself at each new size, unless `resized` is given to do that.
    """

    def __init__(
        self,
        figure: Figure,
        resized: Callable[[float, float, float], object] | None = None,
        **layout: str,
    ) -> None:
        self.figure = figure
        self._dpi = figure.dpi
        self.image = widgets.Image(
            layout={"width": "100%", "height": "100%", "object_fit": "contain", "margin": "0"}
        )
        self.widget = Measured(self.image, resized or self._fit, overflow="hidden", **layout)

    def resize(self, width: float, height: float, sharpness: float, zoom: float = 1) -> None:
        """Give the figure this size in CSS pixels, with its lettering `zoom` times as large."""
        per_inch = self.figure.dpi * zoom
        self.figure.set_size_inches(width / per_inch, height / per_inch)
        self._dpi = per_inch * sharpness

    def draw(self) -> None:
        """Send the figure to the page."""
        picture = io.BytesIO()
        self.figure.savefig(picture, format="png", dpi=self._dpi, pil_kwargs={"compress_level": 1})
        self.image.value = picture.getvalue()

    def _fit(self, width: float, height: float, sharpness: float) -> None:
        self.resize(width, height, sharpness)
        self.draw()


class LiveCanvas(FigureCanvasAgg):
    """Shows a figure in `widget`, and passes it the mouse's events. Call `draw_idle` to redraw."""

    def __init__(self, figure: Figure, **layout: str) -> None:
        super().__init__(figure)
        self.picture = Picture(figure, None, **layout)
        self.widget = self.picture.widget
        self.widget.children += (page_code(script=_POINT, heard=self._point),)
        self._is_due = False

    def draw_idle(self, *_arguments: Any, **_options: Any) -> None:
        """Redraw once the present message or cell is done. A script has no page to draw on."""
        with suppress(RuntimeError):
            if not self._is_due:
                asyncio.get_running_loop().call_soon(self._redraw)
                self._is_due = True

    def _redraw(self) -> None:
        self._is_due = False
        if self.widget.comm is not None:
            self.picture.draw()

    def _point(self, kind: str, x: float, y: float, is_held: int, step: float) -> None:
        left = MouseButton.LEFT
        held: dict[str, Any] = {"buttons": [left] * is_held} if kind.startswith("motion") else {}
        event = MouseEvent(kind, self, round(x), round(y), left, step=step, **held)
        self.callbacks.process(kind, event)


class KeptLegend(Artist):
    """Draws the legend above some axes from its pixels, until that is replaced or has to move.

    Laying a legend out again is over a third of a redraw. Add this to the figure.
    """

    zorder = -1

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        self._ax = ax
        self._kept_for: object = None
        self._pixels: Any = None

    def draw(self, renderer: Any) -> None:
        """Draw the legend, and hide it from its axes, which would draw it again."""
        legend, box, page = self._ax.get_legend(), self._ax.bbox, self._ax.figure.bbox
        if legend is None:
            return
        state = legend, renderer, box.bounds
        if state == self._kept_for:
            renderer.restore_region(self._pixels)
            return
        legend.set_visible(True)
        legend.draw(renderer)
        legend.set_visible(False)
        if isinstance(renderer, RendererAgg):
            above = Bbox.from_extents(0, box.y1, page.x1, page.y1)
            self._kept_for, self._pixels = state, renderer.copy_from_bbox(above)
