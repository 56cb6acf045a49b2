"""A statistic over time, and its distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from csimnb.plots.charts import chart, count_on, legend, pen
from csimnb.plots.style import BLUE, INK, ORANGE, SKY, VERMILION
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError

_MEMBERS = 7
_BINS = 60


def plot_history(sim: Simulation, *names: str, ax: Axes | None = None) -> Figure:
    """Plot statistics over time: a level as steps, and a tally as a dot for each observation.

        plot_history(sim, "bank.tellers.queue", "bank.tellers.in_use")

    One statistic alone is shown with its mean so far. A group's name gives a line for each member.
    """
    if not names or not all(isinstance(name, str) for name in names):
        raise ModelError('Name the statistics one by one: plot_history(sim, "server.wait").')
    most = max(_MEMBERS, len(names))
    members = {key: one for name in names for key, one in sim.samples_by_member(name, most).items()}
    tables = {key: one for key, one in list(members.items())[:most] if one is not None}
    notes = [f"The first {len(tables)} of {len(members):,} members."] * (len(tables) < len(members))
    note = " ".join([*notes, _sample_note(list(tables.values()))]).strip()
    figure, ax = chart(ax, "time", names[0] if len(names) == 1 else "", note)
    handles, labels = [], list(tables)
    for number, table in enumerate(tables.values()):
        look: dict[str, Any] = pen(number) | ({"color": SKY} if len(tables) == 1 else {})
        times, values = table["time"].to_numpy(), table["value"].to_numpy()
        if table.attrs["kind"] == "level":
            times, values = np.append(times, sim.now), np.append(values, values[-1])
            look |= {"drawstyle": "steps-post", "linewidth": 1}
        else:
            look |= {"linestyle": "none", "marker": ".", "markersize": 6 if len(times) < 500 else 2}
        handles += ax.plot(times, values, **look)
    if len(tables) == 1:
        handles += ax.plot(*_mean_so_far(table), color=INK, linewidth=1.5)
        labels = ["level" if table.attrs["kind"] == "level" else "observation", "mean so far"]
    if all(_whole_numbers(table) for table in tables.values()):
        count_on(ax.yaxis)
    legend(ax, handles, labels)
    return figure


def _mean_so_far(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    table = table[table["weight"] > 0]
    ends = table["time"] + (table["weight"] if table.attrs["kind"] == "level" else 0)
    return ends, (table["value"] * table["weight"]).cumsum() / table["weight"].cumsum()


def plot_histogram(
    sim: Simulation, name: str, bins: int | Sequence[float] | None = None, ax: Axes | None = None
) -> Figure:
    """Plot a statistic's distribution, with its mean, median and 95th percentile.

    A bar is a share of a tally's observations, or of the time that a level spent there. `bins` is
    a number of bins or their edges; by default, small whole numbers get a bar each.
    """
    table = sim.distribution(name, [50, 95])
    share = "share of the time" if table.attrs["kind"] == "level" else "share of the observations"
    total = table["weight"].sum()
    note = _sample_note([table]) if total else "Nothing has been observed yet."
    figure, ax = chart(ax, name, share, note)
    if not total:
        return figure
    table = table[table["weight"] > 0]
    edges = _edges(table) if bins is None else bins
    shares, edges = np.histogram(table["value"], edges, weights=table["weight"] / total)
    ax.bar(edges[:-1], shares, np.diff(edges), align="edge", color=SKY, edgecolor="white", lw=0.5)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if _whole_numbers(table):
        count_on(ax.xaxis)
    median, high = table.attrs["percentiles"]
    marks = [
        ("mean", table.attrs["mean"], BLUE, "-"),
        ("median", median, ORANGE, "--"),
        ("95th percentile", high, VERMILION, ":"),
    ]
    lines = [ax.axvline(value, color=colour, linestyle=dash) for _, value, colour, dash in marks]
    legend(ax, lines, [f"{word} {value:,.4g}" for word, value, _, _ in marks])
    return figure


def _edges(table: pd.DataFrame) -> Any:
    low, high = table["value"].min(), table["value"].max()
    count = min(_BINS, int(2 * len(table) ** (1 / 3)) + 1)  # Rice's rule
    if _whole_numbers(table):  # as many whole numbers in every bar, or the bars would alternate
        step = 1 if high - low < _BINS else np.ceil((high - low + 1) / count)
        return np.arange(low - 0.5, high + step, step)
    if high - low <= 1e-9 * abs(high):  # one value, but for rounding
        return [low - abs(low) / 20, high + abs(high) / 20]
    return np.linspace(low, high, count + 1)


def _whole_numbers(table: pd.DataFrame) -> bool:
    return bool(((table["value"] % 1 == 0) & (table["value"].abs() < 1e12)).all())


def _sample_note(tables: list[pd.DataFrame]) -> str:
    kept = sum(len(table) for table in tables if table.attrs["sampled"])
    return f"Drawn from a fair sample of {kept:,} points." if kept else ""
