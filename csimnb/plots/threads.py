"""Standing threads over time, and versions of a model side by side."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from csimnb.plots.charts import chart, count_on, legend, pen
from csimnb.plots.style import GREY, literal, new_figure, one_line
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError

_COSTS = {
    "peak_threads": "peak threads",
    "peak_stacks": "peak stacks",
    "seconds": "seconds",
    "memory_mb": "memory, MB",
}
_SAMPLED = "Drawn from readings at regular times."

Line = list[tuple[float, float]]  # times and counts


def plot_threads(sim: Simulation, ax: Axes | None = None) -> Figure:
    """Plot the standing threads of each device type over time, with its peak and mean.

    A peak counts threads that start and end within an instant too, which the lines cannot show.
    """
    note = f"At most {sim.peak_threads:,} at once, and {sim.peak_stacks:,} with a stack."
    if any(history.sampled for history in sim.thread_histories()):
        note += f" {_SAMPLED}"
    return draw_thread_lines(lines_by_type(sim), note, ax)


def lines_by_type(sim: Simulation) -> dict[str, Line]:
    """By label, those with the most threads first."""
    lines: dict[str, Line] = {}
    for history in sorted(sim.thread_histories(), key=lambda history: -history.mean):
        label = f"{one_line(history.type, 20)}: peak {history.peak:,}, mean {_short(history.mean)}"
        while label in lines:  # two types of one name
            label += " "
        lines[label] = history.points
    return lines


def total_line(sim: Simulation) -> Line:
    changes: dict[float, float] = defaultdict(float, {sim.now: 0})
    for line in lines_by_type(sim).values():
        for (_, before), (time, count) in pairwise([(0, 0), *line]):
            changes[time] += count - before
    times = sorted(changes)
    return list(zip(times, accumulate(changes[time] for time in times), strict=True))


def draw_thread_lines(lines: Mapping[str, Line], note: str, ax: Axes | None) -> Figure:
    figure, ax = chart(ax, "time", "standing threads", note)
    handles = []
    for number, points in enumerate(lines.values()):
        times, counts = np.array(points).T
        # Thinner and thinner, so that lines which coincide all show.
        width = max(1.0, 2.2 - 0.5 * number) if len(points) < 300 else 0.8
        handles += ax.step(times, counts, where="post", linewidth=width, **pen(number))
    top = max(1.0, ax.dataLim.y1)
    ax.set_ylim(-0.03 * top, 1.05 * top)
    count_on(ax.yaxis)
    if lines:
        legend(ax, handles, list(lines))
    return figure


def plot_comparison(table: pd.DataFrame) -> Figure:
    """Plot what `compare` returned: threads, stacks, time and memory, as bars or as curves."""
    if not isinstance(table, pd.DataFrame) or not {*_COSTS, "reason", "alike"} <= set(table):
        raise ModelError("plot_comparison takes the whole DataFrame that compare returns.")
    scaling = "size" in table.index.names
    figure = new_figure(9.5, 3.4 if scaling else 1.3 + 0.35 * len(table))
    axes = figure.subplots(1, len(_COSTS), sharey=not scaling)
    (_draw_curves if scaling else _draw_bars)(table, list(axes))
    notes = []
    for key, row in table.iterrows():
        name = "{1} at {0:,}".format(*key) if isinstance(key, tuple) else key
        if row["reason"] in ("too large", "error", "deadlock", "livelock", "violation"):
            notes.append(f"{name}: {row['reason']}")
        elif row["alike"] is not pd.NA and not row["alike"]:
            notes.append(f"{name}: behaved differently")
    if notes:
        figure.supxlabel(literal("; ".join(notes), 150), fontsize="small", color=GREY)
    return figure


def _draw_bars(table: pd.DataFrame, axes: list[Axes]) -> None:
    places = range(len(table))
    for ax, (column, label) in zip(axes, _COSTS.items(), strict=True):
        chart(ax, label, "")
        values = table[column].astype(float)
        bars = ax.barh(places, values.fillna(0), color=[pen(place)["color"] for place in places])
        ax.bar_label(bars, ["" if np.isnan(v) else _short(v) for v in values], padding=3)
        ax.set_xlim(0, 1.35 * values.max() if values.max() > 0 else 1)
        ax.set_xticks([])
        ax.grid(False)
        ax.spines["bottom"].set_visible(False)
    axes[0].set_yticks(places, [literal(name, 24) for name in table.index])
    axes[0].invert_yaxis()


def _draw_curves(table: pd.DataFrame, axes: list[Axes]) -> None:
    versions = table.index.unique("version")
    for ax, (column, label) in zip(axes, _COSTS.items(), strict=True):
        chart(ax, "size", label)
        handles = []
        for number, version in enumerate(versions):
            values = table[column].xs(version, level="version").astype(float)
            look = {"marker": "osD^v"[number % 5], "ms": max(3, 7 - 2 * number), **pen(number)}
            handles += ax.plot(values.index, values.where(values > 0), **look)
        if (table[column] > 0).any():
            ax.set(xscale="log", yscale="log")
            for axis in (ax.xaxis, ax.yaxis):
                axis.set_minor_formatter(NullFormatter())
            ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _short(value)))
            low, high = np.log10(ax.get_ylim())
            if high - low < 2:  # or there might be no labelled tick
                ax.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
    legend(axes[-1], handles, list(versions))


def _short(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
