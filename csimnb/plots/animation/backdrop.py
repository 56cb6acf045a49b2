"""Drawing once what every frame has alike, since ticks and legends are half of a frame's cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure


@contextmanager
def drawn_once(figure: Figure, artists: list[Artist]) -> Iterator[None]:
    """Inside this, the figure must keep its size, and those artists must not change."""
    shown = [artist for artist in artists if artist.get_visible()]
    backdrop = figure.add_artist(_Backdrop(shown))
    _set_visible(shown, False)
    try:
        yield
    finally:
        backdrop.remove()
        _set_visible(shown, True)


class _Backdrop(Artist):
    def __init__(self, artists: list[Artist]) -> None:
        super().__init__()
        self._artists = artists
        self._pixels: Any = None
        self.set_zorder(-1)

    def draw(self, renderer: RendererBase) -> None:
        canvas: Any = renderer
        if self._pixels is not None:
            canvas.restore_region(self._pixels)
            return
        _set_visible(self._artists, True)
        for artist in self._artists:
            artist.draw(renderer)
        _set_visible(self._artists, False)
        if isinstance(renderer, RendererAgg) and self.figure is not None:
            self._pixels = canvas.copy_from_bbox(self.figure.bbox)


def _set_visible(artists: list[Artist], visible: bool) -> None:
    for artist in artists:
        artist.set_visible(visible)
