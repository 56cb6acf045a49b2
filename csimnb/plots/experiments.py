"""Drawing the results of many runs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csimnb.plots.charts import chart, count_on, legend, pen
from csimnb.plots.style import BLUE, GREY, ORANGE, SKY, literal
from csimnb.wording import text


def draw_intervals(
    summary: pd.DataFrame,
    x: str,
    lines: list[str],
    label: str,
    confidence: float,
    differences: bool,
    ax: Axes | None,
) -> Figure:
    """Draw a summary's means and intervals. `lines` names the line that each row is on."""
    counts = dict.fromkeys(f"{n:,}" for n in (summary["runs"].min(), summary["runs"].max()))
    unit = "paired runs" if differences else "runs"
    note = f"Means and {confidence * 100:g}% intervals, of {' to '.join(counts)} {unit} each"
    if summary["runs"].max() == 1:
        note = "One run each, so there are no intervals"
    if left_out := summary["left_out"].sum():
        note += f"; {left_out:,} left out"
    figure, ax = chart(ax, x, label, note)
    names = list(dict.fromkeys(lines))
    numeric = summary[x].dtype.kind in "iuf" and bool(np.isfinite(summary[x]).all())
    if numeric:
        places = summary[x].to_numpy()
        if summary[x].dtype.kind != "f":
            count_on(ax.xaxis)
    else:
        codes, kinds = pd.factorize(summary[x].map(text))
        places = codes + (pd.factorize(np.array(lines))[0] + 0.5) / len(names) * 0.4 - 0.2
        labels = [literal(kind, 24) for kind in kinds]
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if len("".join(labels)) > 50 else {}
        ax.set_xticks(range(len(kinds)), labels, **slant)
        ax.set_xlim(-0.5, len(kinds) - 0.5)
    bars = []
    for number, name in enumerate(names):
        rows = [row for row in np.argsort(places) if lines[row] == name]
        mean, half = summary["mean"].iloc[rows], summary["half_width"].iloc[rows].to_numpy()
        look: dict[str, Any] = pen(number) | ({} if numeric else {"linestyle": "none"})
        bars.append(ax.errorbar(places[rows], mean, half, marker="o", ms=4, capsize=3, **look))
    if differences:
        ax.axhline(0, color=GREY, linewidth=0.8)
    if len(names) > 1:
        legend(ax, bars, names)
    return figure


def draw_warmup(
    edges: Any, means: pd.DataFrame, weights: pd.DataFrame, name: str, lost: int, ax: Axes | None
) -> Figure:
    """Draw Welch's plot. The tables' rows are replications, and their columns windows."""
    note = f"{len(means):,} replications{f'; {lost:,} left out' if lost else ''}"
    figure, ax = chart(ax, "time", name, f"{note}. The warm-up ends where the curve levels off.")
    totals, counts = (means * weights).sum(), weights.sum()
    size, reach = len(totals), max(1, len(totals) // 20)

    def mean_of(first: int, last: int) -> float:
        count = counts[first:last].sum()
        return float(totals[first:last].sum() / count) if count else np.nan

    # The average narrows at the ends, so that it stays centred and does not flatten the rise.
    reaches = [min(reach, window, size - 1 - window) for window in range(size)]
    smooth = [mean_of(window - r, window + r + 1) for window, r in enumerate(reaches)]
    middles, end = (edges[:-1] + edges[1:]) / 2, size - reach
    handles = [
        *ax.plot(middles, totals / counts, ".", color=SKY, markersize=4),
        *ax.plot(middles[:end], smooth[:end], color=BLUE, linewidth=2),
        ax.axhline(mean_of(size // 2, size), color=ORANGE, linestyle="--", linewidth=1),
    ]
    legend(ax, handles, ["mean in a window", "moving average", "mean of the second half"])
    ax.set_xlim(edges[0], edges[-1])
    return figure
