"""Matplotlib figures in widgets. pyplot is not involved, so no `%matplotlib` line is needed."""

import io
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
from ipympl.backend_nbagg import Canvas, FigureManager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from csimnb.notebook.browser import Measured


def live_canvas(figure: Figure) -> Canvas:
    """Return a widget that shows `figure` and passes it the mouse. Call `draw_idle` to redraw."""
    canvas = Canvas(figure)
    FigureManager(canvas, 0)
    canvas.header_visible = canvas.footer_visible = canvas.toolbar_visible = False
    return canvas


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
