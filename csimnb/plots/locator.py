"""Pictures that lay themselves out afresh whenever their axes are drawn."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Bbox, TransformedPatchPath

from csimnb.plots.headings import clear_of_figure_headings


class AxesLocator:
    """A picture that is its axes' locator, and takes the place of any earlier one there.

    matplotlib asks the locator where the axes go just before drawing them, which is the one moment
    when both the limits and the size are known.
    """

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self._outer: Any = ax.get_axes_locator()
        self._artists: list[Artist] = []
        if isinstance(earlier := self._outer, AxesLocator):
            self._outer = earlier._outer
            self._artists = [] if earlier._is_cleared() else earlier._artists
        ax.xaxis.set_major_locator(NullLocator())
        ax.yaxis.set_major_locator(NullLocator())
        ax.set_axes_locator(self)

    def __call__(self, ax: Any, renderer: Any) -> Bbox:
        room: Bbox = self._outer(ax, renderer) if self._outer else ax.get_position(original=True)
        if self._is_cleared():
            ax.set_axes_locator(self._outer)
            return room
        return self._place(clear_of_figure_headings(ax, room))

    def refresh(self) -> Bbox:
        """Bring the artists up to date, as drawing does, and return where the axes lie."""
        box = self(self.ax, None)
        self.ax.apply_aspect(box)
        return box

    def get_subplotspec(self) -> SubplotSpec | None:
        """Return the axes' place in a grid, which `Figure.tight_layout` asks of a locator."""
        return self.ax.get_subplotspec()

    def _place(self, room: Bbox) -> Bbox:
        """Fit the picture into that part of the figure, and return where the axes go."""
        raise NotImplementedError

    def _replace_artists(self, artists: list[Artist]) -> None:
        for artist in self._artists:
            artist.remove()
        # Making a clip box for each is slow, and most are labels, which are not clipped.
        unused = TransformedPatchPath(self.ax.patch)
        for artist in artists:
            if not artist.get_clip_on():
                artist.set_clip_path(unused)
        self._artists = [self.ax.add_artist(artist) for artist in artists]

    def _is_cleared(self) -> bool:
        """`Axes.clear` removes the artists but leaves the locator."""
        return bool(self._artists) and self._artists[0].axes is None
