"""`animate`: the film above, and the longest queues over time below."""

import textwrap
from math import floor, inf, log10
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation, HTMLWriter
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from csimnb.plots.animation.backdrop import drawn_once
from csimnb.plots.animation.film import MESSAGE, Film
from csimnb.plots.animation.gauges import BUSY, FREE, WAITING
from csimnb.plots.charts import chart, count_on, legend, time_on
from csimnb.plots.recorded import Recorded, Window, widened
from csimnb.plots.style import GREY, INK, PALETTE, VERMILION, new_figure, one_line, text_scale, tint
from csimnb.plots.topology.chart import FLOW
from csimnb.plots.topology.figure import Fitted
from csimnb.plots.topology.scene import LOST
from csimnb.plots.topology.shapes import Shape, bounds
from csimnb.wording import ModelError, whole

_WIDTH, _TALLEST = 10.0, 4.6  # inches, for the topology
_HEAD, _FOOT = 0.55, 1.5  # inches, for the clock and the key, and for the chart of queues
_LARGEST, _LEGIBLE = 1.6, 0.45  # times the topology's own size
_QUEUES = (VERMILION, *(colour for colour in PALETTE[:5] if colour != VERMILION))
_MOST_FRAMES, _FPS = 2000, 10
_LOSSLESS = {"lossless": True, "method": 1, "quality": 0}  # and quick to write


def animate(sim: Recorded, *, window: Window | None = None, frames: int = 100) -> "Playback":
    """Play a run, live or saved, on its topology, with entities in queues and messages on links.

    The result is a matplotlib animation. It shows as a cell's value, and `save("run.html")` or
    `save("run.gif")` writes it. `window=(start, end)` is the time to play, and either end may be
    `None`. The `frames` are evenly spaced in that time, and ten play in a second.
    """
    if not isinstance(sim, Recorded):
        raise ModelError(
            f"animate plays a Simulation or a saved run, not {one_line(repr(sim), 60)}. For a "
            "model, run Simulation(model) first."
        )
    if whole(frames, "frames", 2) > _MOST_FRAMES:
        raise ModelError(f"An animation has at most {_MOST_FRAMES:,} frames, not {frames:,}.")
    return Playback(Film(sim, window, int(frames)))


class Playback(FuncAnimation):
    """An animation that a notebook shows with a player. `times` has each frame's time."""

    def __init__(self, film: Film) -> None:
        self._film, self.times = film, film.times
        size = bounds(film.shapes(0), 8).size / 72
        scale = min(_WIDTH / size.real, _TALLEST / size.imag, _LARGEST)
        self._captions = scale >= _LEGIBLE
        longest = film.longest_queues()[: len(_QUEUES)]
        self._tags = [] if self._captions else film.tags(longest, 8 / scale)
        foot = _FOOT * text_scale() if longest else 0.1
        height = round(_HEAD + size.imag * scale + foot + 0.05, 1)
        self.figure = figure = new_figure(_WIDTH, height, layout="none")
        stage = figure.add_axes((0, foot / height, 1, 1 - (_HEAD + foot) / height))
        self._stage = Fitted(self._shapes(0), stage, _LARGEST)
        self._clock = figure.text(0.012, 1 - 0.27 / height, "", size=14, weight="bold", color=INK)
        notes = textwrap.shorten(" ".join(film.notes), 150)
        figure.text(0.012, 1 - 0.48 / height, notes, size=8, color=GREY)
        _key(figure, film)
        self._cursor, self._html = None, ""
        if longest:
            digits = len(f"{max(film.queues[node].max() for node in longest):,.0f}")
            left, right, below = np.multiply([0.5 + 0.09 * digits, 2.1, 0.5], text_scale())
            place = left, below, _WIDTH - left - right, foot - below - 0.1
            ax = figure.add_axes(tuple(np.divide(place, [_WIDTH, height] * 2)))
            _plot_queues(ax, film, longest)
            self._cursor = Line2D([0, 0], [0, 1], color=INK, transform=ax.get_xaxis_transform())
            figure.add_artist(self._cursor)
        super().__init__(figure, self._show, len(film.times), init_func=list, interval=1000 / _FPS)
        self._show(0)
        figure.draw_without_rendering()  # or matplotlib warns if it is dropped unplayed

    def __repr__(self) -> str:
        first, last = self.times[[0, -1]]
        return f"<Animation: {len(self.times):,} frames, from time {first:.10g} to {last:.10g}>"

    def _repr_html_(self) -> str:
        if not self._html:  # a cell may show it again
            with TemporaryDirectory() as folder:
                self.save(path := Path(folder, "run.html"))
                self._html = path.read_text(encoding="utf-8")
        return self._html

    def still(self, time: float) -> Figure:
        """Return the figure, showing the frame that is nearest to that time."""
        self._show(int(abs(self.times - time).argmin()))
        return self.figure

    def save(self, filename: Any, writer: Any = None, *arguments: Any, **options: Any) -> None:
        """Write it. A `.html` file holds all its frames, and a `.gif` needs no ffmpeg."""
        suffix = Path(filename).suffix.lower()
        if writer is None and suffix in (".html", ".htm"):
            writer = _PageWriter(options.pop("fps", _FPS))
            options["savefig_kwargs"] = {"pil_kwargs": _LOSSLESS} | options.get(
                "savefig_kwargs", {}
            )
        elif writer is None and suffix == ".gif":
            writer = "pillow"
        with drawn_once(self.figure, [*self.figure.legends, *self.figure.axes[1:]]):
            super().save(filename, writer, *arguments, **options)

    def _shapes(self, frame: int) -> list[Shape]:
        return [*self._film.shapes(frame, self._captions), *self._tags]

    def _show(self, frame: int) -> list[Artist]:
        times = self.times
        step = times[1] - times[0]
        decimals = max(0, -floor(log10(step))) if step else 0
        self._clock.set_text(f"time {times[frame]:,.{decimals}f}")
        self._stage.show(self._shapes(frame))
        if self._cursor is not None:
            self._cursor.set_xdata([times[frame]] * 2)
        return []


class _PageWriter(HTMLWriter):
    """Its frames are half the size that they would be as PNG."""

    supported_formats = ["webp", *HTMLWriter.supported_formats]

    def __init__(self, fps: float) -> None:
        super().__init__(fps, embed_frames=True, embed_limit=inf)  # type: ignore[arg-type]
        self.frame_format = "webp"


def _key(figure: Figure, film: Film) -> None:
    def mark(marker: str, fill: str, edge: str) -> Line2D:
        return Line2D([], [], ls="none", marker=marker, mfc=fill, mec=edge, ms=7, mew=0.6)

    entries = {}
    stations = film.stations.values()
    if film.has_gauges and any(one.used is not None for one in stations):
        has_stock = any(one.is_stock for one in stations)
        entries["in use, or in stock" if has_stock else "in use"] = mark(
            "s", BUSY.fill, BUSY.colour
        )
        entries["free"] = mark("s", FREE.fill, FREE.colour)
    if film.has_gauges and any(one.waiting.any() for one in stations):
        words = "waiting" if film.each == 1 else f"up to {film.each:,} waiting"
        entries[words] = mark("o", WAITING.fill, WAITING.colour)
    elif any(one.waiting.any() for one in stations):
        entries["darker: a longer queue"] = mark("s", tint(VERMILION, 0.7), "none")
    if film.has_messages:
        entries["message"] = mark("o", MESSAGE.fill, MESSAGE.colour)
    if not film.faults.lost.empty:
        entries["lost"] = Line2D([], [], ls="none", marker="x", color=LOST, ms=7, mew=1.8)
    if film.faults.partitions:
        entries["cut by a partition"] = Line2D([], [], ls="none", marker="$//$", color=LOST, ms=9)
    if film.has_flows:
        entries["flow of work"] = Line2D([], [], color=FLOW, linewidth=2.5)
    if entries:
        look: dict[str, Any] = {"frameon": False, "fontsize": 9, "handletextpad": 0.4}
        figure.legend(entries.values(), entries, loc="upper right", ncols=len(entries), **look)


def _plot_queues(ax: Axes, film: Film, longest: list[int]) -> None:
    chart(ax, "time", "waiting")
    lines = [
        ax.plot(film.moments, film.queues[node], color=colour, lw=1.2, zorder=3 - at / 10)[0]
        for at, (node, colour) in enumerate(zip(longest, _QUEUES, strict=False))
    ]
    ax.set(xlim=widened(film.times[0], film.times[-1]), ylim=(0, None))
    count_on(ax.yaxis)
    time_on(ax.xaxis)
    legend(ax, lines, [one_line(film.names[node], 22) for node in longest])
