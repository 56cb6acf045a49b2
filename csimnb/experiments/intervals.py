"""`summarize`: means over replications, and paired differences, with Student-t intervals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from csimnb.experiments.notices import spelled, warn
from csimnb.experiments.runs import SOUND
from csimnb.experiments.sweeps import OWN_COLUMNS, unsound_runs
from csimnb.wording import ModelError, suggest

Names = str | Sequence[str] | None

_SUMMARY_COLUMNS = ("measure", "mean", "low", "high", "half_width", "std", "runs", "left_out")


def summarize(
    runs: pd.DataFrame,
    measures: Names = None,
    *,
    confidence: float = 0.95,
    baseline: Mapping[str, Any] | None = None,
    by: Names = None,
) -> pd.DataFrame:
    """Return each measure's mean at each point of a sweep, with a Student-t interval.

    A row has the point, the `measure`, its `mean`, the interval's `low`, `high` and `half_width`,
    the `std` between runs, and how many `runs`. Runs that failed, deadlocked or livelocked are
    warned of and counted in `left_out`, as are those with no value for the measure.

    With `baseline={"tellers": 2}` the rows are differences from that point, paired seed by seed.
    `by` names the point's columns, where they are not those of the sweep's grid.
    """
    if not isinstance(runs, pd.DataFrame):
        raise ModelError(f"summarize takes the DataFrame that sweep returns, not {runs!r}.")
    if not (hasattr(confidence, "__float__") and 0 < confidence < 1):
        raise ModelError(f"confidence is between 0 and 1, such as 0.95, not {confidence!r}.")
    point = point_columns(runs) if by is None else _columns(by, list(runs), "column")
    names = _measures(runs, point, measures)
    if report := unsound_runs(runs, point):
        warn(f"The means leave out {report}")
    runs = runs.reset_index(drop=True)
    values = runs[names].astype(float)
    if "reason" in runs:
        values[~runs["reason"].isin(SOUND)] = np.nan
    seed = runs["seed"] if "seed" in runs else runs.index.to_series()
    group = _groups(runs, point)
    if by is None and pd.concat([group, seed], axis=1).duplicated().any():
        raise ModelError(
            "Some runs have the same point and seed, and so are not independent. Give each sweep "
            "its own seed=, or name the columns that tell them apart with by=[…]."
        )
    if baseline is not None:
        values = _differences(runs, values, point, seed, baseline)
    # Runs on one seed are correlated, so they count as one observation.
    by_point = values.groupby([group, seed]).mean().groupby(level=0)
    mean, std, n = by_point.mean(), by_point.std(), by_point.count()
    half = std / np.sqrt(n) * stdtrit(n - 1, (1 + confidence) / 2)
    parts = mean, mean - half, mean + half, half, std, n, values.isna().groupby(group).sum()
    firsts = group.drop_duplicates().sort_values()
    table = runs.loc[firsts.index[firsts.isin(mean.index)].repeat(len(names)), point]
    columns = names * len(mean), *(part.to_numpy().ravel() for part in parts)
    found = pd.DataFrame(dict(zip(_SUMMARY_COLUMNS, columns, strict=True)))
    table = table.rename(columns=column_for)
    table = pd.concat([table.reset_index(drop=True), found], axis=1)
    table.attrs = {}
    return table


def column_for(parameter: str) -> str:
    """A parameter's column in a summary, which has a `mean` of its own, say."""
    return f"{parameter} (point)" if parameter in _SUMMARY_COLUMNS else parameter


def point_columns(runs: pd.DataFrame) -> list[str]:
    """They come before `replication`, which tells them even after a trip through a CSV file."""
    columns, noted = list(runs.columns), runs.attrs.get("point")
    if "replication" not in columns or (noted is not None and set(noted) <= set(columns)):
        return [name for name in noted or () if name in columns]
    before = columns[: columns.index("replication")]
    return [name for name in before if name not in ("Unnamed: 0", "index", *OWN_COLUMNS)]


def _columns(asked: str | Sequence[str], known: list[Any], what: str) -> list[str]:
    names = [asked] if isinstance(asked, str) else list(asked)
    for name in names:
        if name not in known:
            hint = suggest(name, map(str, known), f"{what}s")
            raise ModelError(f"These runs have no {what} {name!r}. {hint}")
    return names


def _measures(runs: pd.DataFrame, point: list[str], asked: Names) -> list[str]:
    others = {*point, *point_columns(runs), *OWN_COLUMNS, "Unnamed: 0"}
    numeric = ("floating", "integer", "mixed-integer-float", "boolean", "decimal")
    known = [
        name
        for name in runs.columns
        if name not in others and pd.api.types.infer_dtype(runs[name].dropna()) in numeric
    ]
    return _columns(known if asked is None else asked, known, "numeric measure")


def _groups(runs: pd.DataFrame, columns: list[str]) -> pd.Series:
    """A number for each row, shared by those that agree in these columns, lists included."""
    keys = [runs[name].map(repr) if runs[name].dtype == object else runs[name] for name in columns]
    if not keys:
        return pd.Series(0, runs.index)
    return runs.groupby(keys, sort=False, dropna=False).ngroup()


def _differences(
    runs: pd.DataFrame, values: pd.DataFrame, point: list[str], seed: pd.Series, baseline: Any
) -> pd.DataFrame:
    """Each other run's values, less those of its seed's run at the baseline, all else equal."""
    if not isinstance(baseline, Mapping) or not baseline:
        raise ModelError(f'baseline is a point, such as {{"servers": 2}}, not {baseline!r}.')
    is_base = np.ones(len(runs), bool)
    for name in _columns(list(baseline), point, "parameter"):
        is_base &= np.array([value == baseline[name] for value in runs[name]], bool)
    if not is_base.any():
        raise ModelError(f"No run is at the baseline, {spelled(baseline)}.")
    rest = _groups(runs, [name for name in point if name not in baseline])
    pair = pd.MultiIndex.from_arrays([rest, seed])
    if not pair[~is_base].isin(pair[is_base]).any():
        raise ModelError("No other run shares a seed with the baseline. Sweep both with one seed=.")
    base = values[is_base].groupby([rest, seed]).mean()
    return values[~is_base] - base.reindex(pair[~is_base]).to_numpy()
