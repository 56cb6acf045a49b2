"""A strip that shows a whole trace in small, and which part of it a diagram shows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.figure import Diagram
from csimnb.plots.style import BLUE, FAINT

_COLUMNS, _BANDS = 300, 12


class Overview:
    """The strip, on `ax`. Its x is the diagram's, and a frame follows the diagram's limits."""

    def __init__(self, ax: Axes, diagram: Diagram) -> None:
        self.ax, self._diagram = ax, diagram
        ax.set(xticks=[], yticks=[], ylim=(1, 0), autoscale_on=False)
        ax.spines[:].set_color(FAINT)
        self._image = ax.imshow(np.zeros((1, 1, 4)), aspect="auto", interpolation="nearest")
        self._frame = Rectangle((0, 0), 1, 1, facecolor=f"{BLUE}22", edgecolor=BLUE, lw=1.5)
        ax.add_patch(self._frame)
        for limits in ("xlim_changed", "ylim_changed"):
            diagram.ax.callbacks.connect(limits, self._follow)
        self.update()

    def update(self) -> None:
        """Show the diagram's present selection."""
        selection = self._diagram.selection
        rows = np.flatnonzero(selection.shown)
        low, high = self._diagram.full_range()
        lanes = max(1, len(selection.names))
        bands = min(lanes, _BANDS)
        column = ((selection.x[rows] - low) / (high - low) * _COLUMNS).astype(np.int64)
        cell = selection.levels(rows) * bands // lanes * _COLUMNS + column
        counts = np.bincount(cell, minlength=bands * _COLUMNS).reshape(bands, _COLUMNS)
        self._image.set_data(looks.density_colours(counts))
        self._image.set_extent((low, high, 1, 0))
        self.ax.set_xlim(low, high)
        self._follow(self._diagram.ax)

    def _follow(self, ax: Axes) -> None:
        (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
        lanes = max(1, len(self._diagram.selection.names))
        self._frame.set_bounds(left, (top + 0.5) / lanes, right - left, (bottom - top) / lanes)
