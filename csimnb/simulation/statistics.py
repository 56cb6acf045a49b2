"""The statistics of a run, as DataFrames.

Means and extremes are exact. Past its room, a statistic keeps only a fair sample of its points; a
view made from those has `attrs["sampled"]` set.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import nan
from typing import Any, get_type_hints

import numpy as np
import pandas as pd

from csimnb.dataframes import frame
from csimnb.kernel import (
    Kernel,
    Level,
    ModelError,
    Statistic,
    ThreadCost,
    tallies_and_levels,
    thread_costs,
    thread_histories,
)
from csimnb.simulation.measures import find


def stats(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    rows = (
        (
            device,
            name,
            _kind(one),
            one.count,
            one.mean(kernel.now),
            one.std(kernel.now),
            *((one.low, one.high) if one.low <= one.high else (nan, nan)),
        )
        for device, name, one in tallies_and_levels(kernel)
    )
    moments = dict.fromkeys(("mean", "std", "min", "max"), float)
    return frame(rows, most, device=str, name=str, kind=str, count=int, **moments)


def _kind(statistic: Statistic) -> str:
    return "level" if isinstance(statistic, Level) else "tally"


def thread_counts(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    histories, rows = thread_histories(kernel), list[tuple[float, str, int, int]]()
    for one in histories:
        threads, stacks = dict(one.points[:-1][:most]), dict(one.stack_points[:-1][:most])
        counts = 0, 0
        for time in sorted({*threads, *stacks}):
            counts = int(threads.get(time, counts[0])), int(stacks.get(time, counts[1]))
            rows.append((time, one.type, *counts))
    rows.sort(key=lambda row: row[0])
    table = frame(rows, most, time=float, type=str, threads=int, stacks=int)
    table.attrs["sampled"] = any(one.sampled for one in histories)
    return table


def thread_summary(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    return frame(thread_costs(kernel), most, **get_type_hints(ThreadCost))


def samples(kernel: Kernel, name: str) -> pd.DataFrame:
    return samples_of(find(kernel, name), name, kernel.now)


def samples_of(members: dict[str, Statistic], name: str, now: float) -> pd.DataFrame:
    """`weight` is how long a level's value lasted, or how many observations a row stands for."""
    parts = [_points(one, now) for one in members.values()]
    table = pd.DataFrame(np.concatenate(parts), columns=["time", "value", "weight"])
    if name not in members:
        table["member"] = np.repeat(list(members), [len(part) for part in parts])
        table = table.sort_values("time", kind="stable", ignore_index=True)
    table.attrs["kind"] = _kind(next(iter(members.values())))
    table.attrs["sampled"] = not all(one.complete() for one in members.values())
    return table


def _points(statistic: Statistic, now: float) -> Any:
    points = np.array(statistic.points(now), float).reshape(-1, 2)
    if isinstance(statistic, Level):
        weights = np.diff(points[:, 0], append=now)
    else:
        weights = np.full(len(points), statistic.count / max(1, len(points)))
    return np.column_stack([points, weights])


def percentiles(kernel: Kernel, name: str, percents: Sequence[float]) -> pd.Series:
    asked = np.atleast_1d(percents)
    if all(isinstance(one, Decimal | Fraction) for one in asked.flat):
        asked = asked.astype(float)
    if asked.dtype.kind not in "iuf" or not ((asked >= 0) & (asked <= 100)).all():
        raise ModelError(f"Percents are numbers from 0 to 100, as in [50, 95]; got {percents!r}.")
    table = samples(kernel, name)
    sampled = table.attrs["sampled"]
    found = pd.Series(
        percentiles_of(table, asked),
        pd.Index(asked, name="percent"),
        name=f"{name} (from a sample)" if sampled else name,
    )
    found.attrs["sampled"] = sampled
    return found


def percentiles_of(table: pd.DataFrame, percents: Any) -> Any:
    """Observations are interpolated, as NumPy's are. A level's is a value that it really had."""
    if table.empty:
        return np.full(len(percents), nan)
    weights = table["weight"]
    if weights.nunique() == 1 and (table.attrs["kind"] == "tally" or not weights.any()):
        return np.percentile(table["value"], percents)
    ranked = table[weights > 0].sort_values("value")
    shares = ranked["weight"].to_numpy().cumsum()
    return ranked["value"].to_numpy()[
        np.searchsorted(shares / shares[-1], np.divide(percents, 100))
    ]
