"""Matplotlib figures in widgets. pyplot is not involved, so no `%matplotlib` line is needed."""

import io
from collections.abc import Callable

import ipywidgets as widgets
from ipympl.backend_nbagg import Canvas, FigureManager
from matplotlib.figure import Figure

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
