"""Painting a timeline's bars, with as much detail as the view has room for."""

from collections.abc import Iterator
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.text import Text

from csimnb.plots.diagram.lettering import text_width
from csimnb.plots.style import FAINT, GREY, INK, one_line, text_scale
from csimnb.plots.timeline.gantt import Gantt, within
from csimnb.simulation.measures import pooled_name
from csimnb.trace.columns import Floats

_MOST_BARS = 12_000
_NARROWEST = 1.5  # points for each bar of a row, on average
_CELLS = 12_000  # slices of time, in all the rows together
_FONT = 8.0
_THIN = 6.0  # points for a row
_INSET = 0.62  # of the height of the bar outside it
_SLICED = "Dense rows show shares of time."


class Bars(Artist):
    """It makes its parts when it is drawn, so they suit the axes' limits and size then."""

    def __init__(self, ax: Axes, gantt: Gantt) -> None:
        super().__init__()
        self._ax, self.gantt = ax, gantt
        self._is_mark = np.array([bool(look.marker) for look in gantt.looks], bool)
        self._is_backdrop = np.array([look.is_backdrop for look in gantt.looks], bool)
        self._colours = np.array([to_rgb(look.colour) for look in gantt.looks]).reshape(-1, 3)
        self.set(in_layout=False, zorder=2)

    @allow_rasterization  # type: ignore[untyped-decorator]
    def draw(self, renderer: RendererBase) -> None:
        """Paint what is in view."""
        for part in self.parts() if self.get_visible() else ():
            part.set(figure=self._ax.figure, transform=self._ax.transData, clip_box=self._ax.bbox)
            part.draw(renderer)

    def parts(self) -> Iterator[Artist]:
        """Yield the artists for the present view, from the bottom up."""
        ax, rows = self._ax, self.gantt.rows
        self._span = start, end = min(ax.get_xlim()), max(ax.get_xlim())
        width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
        self._width, self._pitch = width, height / abs(np.subtract(*ax.get_ylim()))
        # Thin rows overlap a little, or seams would show, and an inner bar covers the outer one.
        self._half, self._inset = (0.4, _INSET) if self._pitch > _THIN else (0.6, 1.0)
        bars = within(self.gantt.bars, self._span)
        marks, bars = bars[self._is_mark[bars["look"]]], bars[~self._is_mark[bars["look"]]]
        bars = bars.assign(start=bars["start"].clip(start), end=bars["end"].clip(None, end))
        counts = np.bincount(bars["row"], minlength=len(rows))
        most = min(width / _NARROWEST, _MOST_BARS / max(1, len(rows)))
        # Like rows are drawn alike, so that they can be compared.
        families = [pooled_name(row.group) for row in rows]
        is_dense = np.isin(families, list(compress(families, counts > most)))
        is_crowd = np.array([row.is_crowd for row in rows], bool)
        sliced = (is_dense | is_crowd)[bars["row"]]
        behind = self._is_backdrop[bars["look"]]
        yield self._rules()
        yield from self._slices(bars[sliced & behind])
        yield self._rectangles(bars[~sliced & behind])
        yield from self._slices(bars[sliced & ~behind])
        whole = bars[~sliced & ~behind].sort_values("depth", kind="stable")
        yield self._rectangles(whole)
        yield from self._labels(whole)
        yield from self._marks(marks)
        if (is_dense & ~is_crowd).any():
            yield from self._explanation()

    def _explanation(self) -> Iterator[Artist]:
        """Level with the axis's label, if there is room beside that."""
        ax, size = self._ax, _FONT * text_scale()
        if text_width(_SLICED, size) + text_width(ax.get_xlabel(), size) < self._width / 2:
            y = ax.transData.inverted().transform((0, ax.xaxis.label.get_position()[1]))[1]
            look: dict[str, Any] = {"color": GREY, "size": size, "ha": "right", "va": "top"}
            yield Text(self._span[1], y, _SLICED, clip_on=False, **look)

    def _rules(self) -> Artist:
        """A line between groups, if any has several rows."""
        groups = [row.group for row in self.gantt.rows]
        edges = [at - 0.5 for at in range(1, len(groups)) if groups[at] != groups[at - 1]]
        wanted = len(edges) + 1 < len(groups) and self._pitch * len(groups) > 12 * len(edges)
        lines = [[(x, y) for x in self._span] for y in edges if wanted]
        return LineCollection(lines, colors=FAINT, linewidths=0.8)

    def _points(self, bars: pd.DataFrame) -> Floats:
        """How wide each is."""
        times = (bars["end"] - bars["start"]).to_numpy(float)
        return np.asarray(times * self._width / (self._span[1] - self._span[0]))

    def _rectangles(self, bars: pd.DataFrame) -> Artist:
        half = self._half * self._inset ** bars["depth"].to_numpy()
        top, bottom = bars["row"] - half, bars["row"] + half
        xs = np.column_stack([bars["start"], bars["end"], bars["end"], bars["start"]])
        ys = np.column_stack([top, top, bottom, bottom])
        # A white edge parts a bar from the next, but would swallow a small one.
        edges = np.where((self._points(bars) > 5) & (self._pitch > _THIN), 0.6, 0.0)
        corners: Any = np.stack([xs, ys], axis=-1)
        return PolyCollection(
            corners,
            facecolors=self._colours[bars["look"]],
            edgecolors="white",
            linewidths=edges if len(edges) else 0,
            snap=False,
        )

    def _slices(self, bars: pd.DataFrame) -> Iterator[Artist]:
        """Each slice of time in a row is filled from the bottom with its share of each look."""
        if bars.empty:
            return
        count = int(max(1, min(self._width / 2, max(40, _CELLS / len(self.gantt.rows)))))
        edges = np.linspace(*self._span, count + 1)
        xs = np.repeat(edges, 2)[1:-1]
        outlines, looks, texts = [], list[Any](), []
        for key, own in bars.groupby("row"):
            row = int(str(key))
            shares = {look: mean_counts(some, edges) for look, some in own.groupby("look")}
            stacked = np.cumsum([np.zeros(count), *shares.values()], axis=0)
            peak = max(1.0, stacked.max())
            ys = np.repeat(row + min(self._half, 0.5) * (1 - 2 * stacked / peak), 2, axis=1)
            for low, high in pairwise(ys):
                outlines.append(np.column_stack([[*xs, *xs[::-1]], [*low, *high[::-1]]]))
            looks += shares
            if self.gantt.rows[row].is_crowd and self._pitch > 2 * _FONT:
                texts.append(self._scale(row, peak))
        yield PolyCollection(outlines, facecolors=self._colours[looks], linewidths=0, snap=False)
        yield from texts

    def _scale(self, row: int, peak: float) -> Text:
        words = f" full height: {peak:,.0f} thread{'s' * (round(peak) != 1)}"
        text = Text(self._span[0], row - self._half, words, color=INK, va="top", size="x-small")
        text.set_bbox({"facecolor": "#FFFFFFCC", "linewidth": 0, "pad": 1})
        return text

    def _labels(self, bars: pd.DataFrame) -> Iterator[Artist]:
        """Write in each bar that has room and lies on top: its name, or else the end of that."""
        font = min(_FONT * text_scale(), self._pitch * 0.7)
        if font < 6:
            return
        by_start = bars.sort_values(["row", "start", "depth"], kind="stable")
        following = by_start.groupby("row")[["start", "depth"]].shift(-1)
        covered = (following["start"] < by_start["end"]) & (following["depth"] > by_start["depth"])
        free = by_start.assign(room=self._points(by_start))[~covered]
        free = free[(free["room"] > 2 * font) & (free["label"] != "")]
        for bar in free.to_dict("records"):
            size = min(font, self._pitch * 0.8 * _INSET ** bar["depth"])
            name = one_line(bar["label"], 40)
            forms = name, name.rpartition(".")[2], "#" * ("#" in name) + name.rpartition("#")[2]
            words = next((one for one in forms if text_width(one, size) < bar["room"] - 2), "")
            if words and size >= 6:
                is_dark = self._colours[bar["look"]] @ (0.3, 0.59, 0.11) < 0.55
                yield Text(
                    (bar["start"] + bar["end"]) / 2,
                    bar["row"],
                    words,
                    color="white" if is_dark else INK,
                    size=size,
                    ha="center",
                    va="center_baseline",
                    parse_math=False,
                    usetex=False,
                )

    def _marks(self, marks: pd.DataFrame) -> Iterator[Artist]:
        """Of those that fall on one point of the page, one is enough."""
        point = (marks["start"] - self._span[0]) * self._width // (self._span[1] - self._span[0])
        marks = marks[~marks.assign(point=point).duplicated(["row", "look", "point"])]
        for place, some in marks.groupby("look"):
            look = self.gantt.looks[int(str(place))]
            size = self._pitch * 0.8 if look.marker == "|" else np.clip(self._pitch * 0.6, 3, 6)
            yield Line2D(
                some["start"].to_numpy(),
                some["row"].to_numpy(),
                linestyle="none",
                marker=look.marker,
                color=look.colour,
                markersize=float(size),
                markeredgewidth=0.9,
            )


def mean_counts(bars: pd.DataFrame, edges: Floats) -> Floats:
    """Return how many of the bars stand between each two edges, on average over that time."""

    def time_since(moments: pd.Series) -> Floats:
        times = np.sort(moments.to_numpy(float)) - edges[0]
        passed = np.searchsorted(times, edges - edges[0])
        return np.asarray(passed * (edges - edges[0]) - np.append(0, times.cumsum())[passed])

    return np.diff(time_since(bars["start"]) - time_since(bars["end"])) / np.diff(edges)
