"""Painting a view too dense for marks: records fold into cells, darker where there are more."""

import numpy as np
from matplotlib.collections import QuadMesh
from matplotlib.colors import to_rgb

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.painter import Painter
from csimnb.plots.style import GREEN, ORANGE, VERMILION
from csimnb.trace.columns import Floats, Ints

_CELL = 4.0  # points
_BAND = 14.0  # the most that a lane's cells are high


class FoldedPainter(Painter):
    """Draws a band of cells for each lane, or for each group of lanes if they are too thin."""

    def paint(self) -> None:
        """Draw the scene."""
        view, levels = self.view, self.scene.levels
        self.sheet.scale = 0.5
        per_band = int(np.ceil(_CELL / view.pitch))
        if per_band > 1:
            self.notes.append(f"{per_band:,} lanes to a row")
        else:
            axes = self.lanes.axis(levels)
            self.sheet.lines(looks.RULE, 0, axes, view.width, axes)
        bands, columns = -(-len(levels) // per_band), max(1, int(view.width / _CELL))
        first_cell = (self.selection.level - levels.start) // per_band * columns
        rows = self.scene.rows
        across = self.selection.x[rows]
        across -= view.left
        across *= columns * (1 - 1e-9) / (view.right - view.left)
        cells = first_cell[self.trace.lane[rows]]
        cells += across.astype(np.int64)
        self._paint_cells(
            self._colours(cells, bands * columns).reshape(bands, columns, 4), per_band
        )
        self.paint_outages()
        self.paint_arrows()
        self.paint_marks()

    def _colours(self, cells: Ints, count: int) -> Floats:
        records = np.bincount(cells, minlength=count)
        colours = looks.density_colours(records)
        tints = [(self.trace.rolled_back, VERMILION)]
        if focus := self.scene.focus:
            tints += [(focus.causes, ORANGE), (focus.effects, GREEN)]
        for mask, colour in tints:
            if mask.any():
                share = np.bincount(cells[mask[self.scene.rows]], minlength=count) / records.clip(1)
                colours[:, :3] += share[:, None] * (np.array(to_rgb(colour)) - colours[:, :3])
        return colours.clip(0, 1)

    def _paint_cells(self, colours: Floats, per_band: int) -> None:
        view = self.view
        bands, columns, _ = colours.shape
        tops = view.down(self.scene.levels.start - 0.5 + per_band * np.arange(bands + 1))
        if per_band == 1:  # each lane gets a row of cells, and a clear row to part it from the next
            half = min(_BAND, view.pitch * 0.7) / 2
            tops = (self.lanes.axis(self.scene.levels)[:, None] + [-half, half]).ravel()
            colours = np.stack([colours, np.zeros_like(colours)], axis=1).reshape(-1, columns, 4)[
                :-1
            ]
        corners = np.stack(np.meshgrid(np.linspace(0, view.width, columns + 1), tops), axis=-1)
        mesh = QuadMesh(view.to_data(corners), antialiased=False, facecolors=colours.reshape(-1, 4))
        mesh.set(edgecolor="none", zorder=looks.FOLDED.layer, rasterized=True)
        self.sheet.add(mesh)
