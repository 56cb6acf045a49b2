"""`timeline`: the bars on axes, with the rows' names and a legend."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, Locator

from csimnb.plots.charts import chart, legend, time_on
from csimnb.plots.diagram.lettering import shortened
from csimnb.plots.diagram.selection import Filter
from csimnb.plots.recorded import Reader, Recorded, Window, widened
from csimnb.plots.style import FAINT, literal, new_figure, one_line, text_scale
from csimnb.plots.timeline.bars import Bars
from csimnb.plots.timeline.devices import device_rows
from csimnb.plots.timeline.entities import entity_rows
from csimnb.plots.timeline.gantt import Gantt, Look, Row, within
from csimnb.plots.timeline.resources import resource_rows
from csimnb.wording import ModelError, suggest

_KINDS = {"device": device_rows, "resource": resource_rows, "entity": entity_rows}
_WIDTH, _TALLEST = 10.0, 5.6  # inches: a slide's
_FONT = 9.0


def timeline(
    sim: Recorded,
    rows: str = "device",
    ax: Axes | None = None,
    *,
    only: Filter = None,
    window: Window | None = None,
) -> Figure:
    """Draw a Gantt chart of a simulation or a saved run, and return the figure.

    There is a row for each "device" (its STATE, or else what it does), each unit of a "resource"
    (who holds it), or each "entity" (what that thread waits for, and what serves it).

    `only` takes the names of those to show: a name or a list, where `*` stands for any text.
    `window=(start, end)` is the time to show, and either end may be `None`.
    """
    if not isinstance(sim, Recorded):
        raise ModelError(
            f"timeline draws a Simulation or a run from load_run, not {one_line(repr(sim), 60)}."
        )
    if not isinstance(rows, str) or rows not in _KINDS:
        raise ModelError(f"A timeline has no rows={rows!r}. {suggest(rows, _KINDS, 'choices')}")
    reader = Reader(sim)
    gantt = _KINDS[rows](reader, only, window)
    shown = sorted(within(gantt.bars, gantt.span)["look"].unique())
    if ax is None:
        lines = max(len(gantt.rows) * 0.36, len(shown) * 0.22, 0.8)
        ax = new_figure(_WIDTH, min(_TALLEST, (0.9 + lines) * text_scale())).add_subplot()
    figure, ax = chart(ax, "time", "", " ".join([*gantt.notes, *reader.notes(window)]))
    _draw(gantt, ax)
    if looks := [gantt.looks[place] for place in shown]:
        legend(ax, list(map(_sample, looks)), [look.title for look in looks], most=24)
    return figure


def _draw(gantt: Gantt, ax: Axes) -> None:
    ax.add_artist(Bars(ax, gantt))
    ax.set(xlim=widened(*gantt.span), ylim=(max(1, len(gantt.rows)) - 0.5, -0.5))
    ax.grid(False, axis="y")
    ax.grid(axis="x", color=FAINT, linewidth=0.6)
    ax.spines["left"].set_visible(False)
    time_on(ax.xaxis)
    font = _FONT * text_scale()
    ax.tick_params(axis="y", length=0, labelsize=font)
    ax.yaxis.set_major_locator(_Named(ax, gantt.rows, font))

    def name(row: float, _place: int) -> str:
        room = ax.figure.bbox.width * 72 / ax.figure.dpi / 4
        return literal(shortened(one_line(gantt.rows[round(row)].name, 120), room, font))

    ax.yaxis.set_major_formatter(FuncFormatter(name))


def _sample(look: Look) -> Artist:
    if look.marker:
        return Line2D([], [], linestyle="none", marker=look.marker, color=look.colour)
    return Patch(facecolor=look.colour)


class _Named(Locator):
    """The rows whose names have room. The first of each group is named before any other."""

    def __init__(self, ax: Axes, rows: list[Row], font: float) -> None:
        self._ax, self._rows, self._font = ax, rows, font

    def __call__(self) -> Sequence[float]:
        ax, rows = self._ax, self._rows
        low, high = sorted(ax.get_ylim())
        pitch = ax.bbox.height * 72 / ax.figure.dpi / (high - low)
        step = 1 if pitch >= self._font * 1.05 else int(np.ceil(self._font * 1.4 / pitch))
        in_view = [at for at in range(len(rows)) if low <= at <= high]
        firsts = [at for at in in_view if not at or rows[at].group != rows[at - 1].group]
        named: list[int] = []
        for at in firsts + in_view:
            if all(abs(at - other) >= step for other in named):
                named.append(at)
        return sorted(named)
