"""A sheet to paint on: shapes in points, gathered into a few matplotlib artists."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from csimnb.plots.diagram.lettering import FONT, Lettering, text_width
from csimnb.plots.diagram.looks import Look
from csimnb.plots.style import INK
from csimnb.trace.columns import Floats

_FADED = 0.2


@dataclass(frozen=True)
class View:
    """The ranges on show, and the size in points of the area that shows them."""

    left: float
    right: float
    top: float
    bottom: float
    width: float
    height: float

    @property
    def pitch(self) -> float:
        """Points from one lane to the next."""
        return self.height / (self.bottom - self.top)

    def across(self, x: ArrayLike) -> Floats:
        """Return points from the left edge."""
        return (np.asarray(x, np.float64) - self.left) * (self.width / (self.right - self.left))

    def down(self, y: ArrayLike) -> Floats:
        """Return points from the top edge."""
        return (np.asarray(y, np.float64) - self.top) * self.pitch

    def to_data(self, points: Floats) -> Floats:
        """Return the data coordinates of (across, down) pairs."""
        scale = (self.right - self.left) / self.width, 1 / self.pitch
        return np.asarray(points * scale + (self.left, self.top), np.float64)


class Sheet:
    """Collects shapes, in points from the top left corner of a view, by their look.

    Everything on it is `magnified` so many times on the page, text and lines included.
    """

    def __init__(self, view: View, magnified: float) -> None:
        self.view, self._magnified = view, magnified
        self.scale = 1.0  # of marks and lines, which shrink in a crowd
        self._shapes: dict[tuple[Look, str, bool, bool], list[Floats]] = defaultdict(list)
        self._artists: list[Artist] = []
        self.labels: list[tuple[float, float, float, int]] = []  # left, right, y and the record

    def marks(self, look: Look, x: ArrayLike, y: ArrayLike, faded: bool = False) -> None:
        """Put a mark at each point."""
        self._add(look, "mark", faded, True, (x, y))

    def lines(self, look: Look, *ends: ArrayLike, faded: bool = False, clip: bool = True) -> None:
        """Draw a line for each x0, y0, x1, y1."""
        self._add(look, "line", faded, clip, ends)

    def areas(self, look: Look, x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike) -> None:
        """Fill each rectangle."""
        x0, x1 = (np.clip(x, -5, self.view.width + 5) for x in (x0, x1))
        self._add(look, "area", False, True, (x0, y0, x1, y0, x1, y1, x0, y1))

    def heads(self, look: Look, *ends: Floats, gap: Floats, faded: bool = False) -> None:
        """Put an arrowhead on each line x0, y0, x1, y1, `gap` short of its end."""
        x0, y0, x1, y1 = ends
        tip, along = x1 + 1j * y1, np.exp(1j * np.arctan2(y1 - y0, x1 - x0))
        corners = [tip - along * (gap + self.scale * wing) for wing in (0, 6 + 2j, 6 - 2j)]
        self._add(look, "head", faded, True, [part for c in corners for part in (c.real, c.imag)])

    def text(
        self,
        text: str,
        x: float,
        y: float,
        colour: str = INK,
        size: float = FONT,
        row: int | None = None,
    ) -> None:
        """Write a line that starts at `x` and is centred on `y`. `row` is the record it names."""
        if row is not None:
            self.labels.append((x, x + text_width(text, size), y, row))
        x, y = self.view.to_data(np.array([x, y + 0.33 * size]))
        size *= self._magnified
        label = Lettering(
            x, y, text, color=colour, size=size, parse_math=False, usetex=False, zorder=8
        )
        self.add(label, clip=False)

    def add(self, artist: Artist, clip: bool = True) -> None:
        """Add an artist in data coordinates."""
        artist.set_clip_on(clip)
        artist.set_in_layout(False)  # `claim` stands for all, and is cheaper to measure
        self._artists.append(artist)

    def claim(self, left: float, top: float, width: float, height: float) -> None:
        """Tell layouts and `bbox_inches="tight"` of the whole area in use, margins included."""
        corners = np.array([[left, top], [left + width, top + height]])
        x, y = self.view.to_data(corners).T
        self._artists.append(Line2D(x, y, linestyle="none", clip_on=False))

    def finish(self) -> list[Artist]:
        """Return the artists for all that was painted."""
        for (look, shape, faded, clip), parts in self._shapes.items():
            artist = self._artist(look, shape, self.view.to_data(np.concatenate(parts)))
            artist.set_zorder(look.layer)
            artist.set_label(f"_{look.title}" if shape == look.shape else "_")
            if faded:
                artist.set_alpha(_FADED)
            self.add(artist, clip)
        return self._artists

    def _add(self, look: Look, shape: str, faded: bool, clip: bool, coordinates: Any) -> None:
        corners = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, coordinates)))
        if len(corners):
            self._shapes[look, shape, faded, clip].append(corners.reshape(len(corners), -1, 2))

    def _artist(self, look: Look, shape: str, corners: Any) -> Artist:
        if shape == "mark":
            return marker(look, corners[:, 0, 0], corners[:, 0, 1], self.scale * self._magnified)
        if shape == "line":
            width = look.size * self._magnified * (max(self.scale, 0.6) if look.title else 1)
            return LineCollection(corners, colors=look.colour, lw=width, linestyles=[look.dashes])
        if shape == "head":
            return PolyCollection(corners, facecolors=look.colour, lw=0)
        return PolyCollection(corners, **area_style(look))


def marker(look: Look, x: ArrayLike, y: ArrayLike, scale: float = 1.0) -> Line2D:
    """Return marks of that look."""
    hollow = look.fill is not None or look.marker in "|x"
    return Line2D(
        x,
        y,
        linestyle="none",
        marker=look.marker,
        markersize=look.size * scale,
        markerfacecolor=look.fill or look.colour,
        markeredgecolor=look.colour,
        markeredgewidth=(1.8 if look.marker == "x" else 1.1 if hollow else 0.4) * scale,
    )


def area_style(look: Look) -> dict[str, Any]:
    """Return the matplotlib properties of an area of that look."""
    return {"facecolor": look.fill, "edgecolor": look.colour, "lw": look.size, "hatch": look.hatch}
