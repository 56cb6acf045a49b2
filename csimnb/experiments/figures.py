"""Plots of experiments: a sweep's intervals, and the warm-up."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from csimnb.experiments.intervals import column_for, point_columns, summarize
from csimnb.experiments.notices import checked_time, spelled
from csimnb.experiments.runs import SOUND
from csimnb.experiments.sweeps import sweep
from csimnb.model.model import Model
from csimnb.plots.experiments import draw_intervals, draw_warmup
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError, suggest, whole


def plot_sweep(
    runs: pd.DataFrame,
    measure: str,
    x: str | None = None,
    *,
    confidence: float = 0.95,
    baseline: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot a measure's means and intervals against parameter `x`, a line for each other point.

    `x` is the parameter with the most values, unless given. With `baseline`, as in `summarize`,
    it plots the paired differences from that point.
    """
    summary = summarize(runs, [measure], confidence=confidence, baseline=baseline)
    point = list(map(column_for, point_columns(runs)))
    values = {name: summary[name].map(repr).nunique() for name in point}
    if x is None:
        x = max(point, key=values.__getitem__, default="measure")
    elif (x := column_for(x)) not in point:
        raise ModelError(f"The sweep has no parameter {x!r}. {suggest(x, point, 'parameters')}")
    others = [name for name in point if name != x and values[name] > 1]
    lines = [spelled({name: row[name] for name in others}) for row in summary.to_dict("records")]
    label = measure if baseline is None else f"{measure}, less that at {spelled(baseline)}"
    return draw_intervals(summary, x, lines, label, confidence, baseline is not None, ax)


def plot_warmup(
    model: Model,
    measure: str,
    until: float,
    replications: int = 20,
    *,
    windows: int = 100,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Figure:
    """Plot how a measure settles from the start, to choose a sweep's `warmup` (Welch's method).

    `measure` is one of a sweep's default measures, such as "bank.tellers.wait". It is taken in each
    of `windows` stretches of time, averaged over the replications, and smoothed. Further keywords
    go to each `Simulation`.
    """
    if not isinstance(model, Model):
        raise ModelError(f"plot_warmup takes a Model, not {model!r}.")
    if not 0 < checked_time(until, "until") < inf:
        raise ModelError(f"until must be a finite time after 0, not {until!r}.")
    edges = np.linspace(0, until, whole(windows, "windows", 2) + 1)
    by_window = partial(_by_window, measure, edges[1:].tolist())
    runs = sweep(
        model, None, replications, 0, 0, seed, by_window, n_jobs, progress=progress, **options
    )
    sound = runs[runs["reason"].isin(SOUND)]
    if sound.empty:
        raise ModelError(f"No replication ran to the end. {' '.join(runs['detail'][:1])}")
    known = dict.fromkeys(name for names in sound["known"] for name in names)
    if measure not in known:
        raise ModelError(f"There is no measure {measure!r}. {suggest(measure, known, 'measures')}")
    means, weights = pd.DataFrame(list(sound["means"])), pd.DataFrame(list(sound["weights"]))
    if sound["zero_by_default"].any():
        means, weights = means.fillna(0), weights.replace(0, weights.max(axis=None))
    return draw_warmup(edges, means, weights, measure, len(runs) - len(sound), ax)


def _by_window(measure: str, ends: list[float], sim: Simulation) -> dict[str, Any]:
    means, weights = [], []
    for end in ends:
        stop = sim.run(end, progress=False, ends=end == ends[-1])
        if stop.reason not in ("until", "finished"):
            raise ModelError(str(stop))
        known = sim.weighted_measures()
        mean, weight = known.get(measure, (nan, 0))
        means.append(mean)
        weights.append(1 if weight is None else weight)
        sim.reset_stats()
    return {
        "means": means,
        "weights": weights,
        "known": [measure] if measure in known else list(known),
        "zero_by_default": measure in sim.zero_defaults().owner_of,
    }
