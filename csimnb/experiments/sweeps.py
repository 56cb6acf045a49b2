"""`sweep`: a model at each point of a grid, several times over."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from math import inf, nan
from typing import Any

import pandas as pd

from csimnb.experiments.notices import checked_time, spelled, warn
from csimnb.experiments.progress import run_counter
from csimnb.experiments.runs import SOUND, Build, Outcome, Point, Run, SweepPlan, check_options
from csimnb.experiments.seeding import globals_kept, seeds
from csimnb.experiments.workers import Dispatcher, check_n_jobs
from csimnb.model.model import Model
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError, whole, whole_valued

OWN_COLUMNS = ("replication", "seed", "reason", "detail")
MAX_RUNS = 10_000_000
_LISTED = 3


def sweep(
    build: Build,
    grid: Mapping[str, Any] | Iterable[Mapping[str, Any]] | None = None,
    replications: int = 1,
    until: float | None = None,
    warmup: float = 0,
    seed: int = 0,
    measure: Callable[[Simulation], Mapping[str, Any]] | None = None,
    n_jobs: int = -1,
    *,
    record: bool | int = False,
    progress: bool | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run a model at each point of `grid`, `replications` times. Return a row for each run.

        runs = sweep(bank, {"tellers": [2, 3, 4]}, replications=20, until=1000, warmup=100)
        summarize(runs)

    `build(**point)` returns a Model; or `build` is a Model, and the grid's keys are as in
    `with_values`. `grid` is a dict of lists, for every combination, or a list of points.
    Statistics are reset at time `warmup`, and the run ends at time `until`. `measure(sim)` returns
    a dict; by default it is the mean of every statistic. Pass `record=True` if it reads the trace.
    Further keywords, such as `ties="random"`, go to each `Simulation`.

    A row has the point, the `replication`, the `seed` that reproduces the run, the measures, and
    the `reason` it stopped. A run that fails ("error"), deadlocks, livelocks or violates a check
    has the cause in `detail`, and is warned of. Ctrl-C returns the runs that have finished.

    `n_jobs` is joblib's, and changes no result. At -1, all cores are used unless the sweep would
    be over before they had started. Inside `joblib.parallel_config(backend="dask")` it runs there.
    """
    replications = whole(replications, "replications", 1)
    points = _points(grid, replications)
    _check_build(build, points)
    warmup = checked_time(warmup, "warmup")
    if until is not None:
        until = checked_time(until, "until")
    if warmup and warmup >= (inf if until is None else until):
        raise ModelError(f"A warm-up of {warmup:g} leaves nothing to measure: `until` includes it.")
    if measure is not None and not callable(measure):
        raise ModelError(f"measure is a function from a Simulation to a dict, not {measure!r}.")
    check_n_jobs(n_jobs)
    options["record"] = record
    check_options(options, "sweep")
    # Replication by replication, so that an interrupted sweep has covered the points evenly.
    runs = [
        Run(point, replication, one)
        for replication, one in enumerate(seeds(whole_valued(seed, "seed"), replications))
        for point in range(len(points))
    ]
    bar = run_counter(len(runs), progress)
    plan = SweepPlan(build, until, options, points, warmup, measure)
    dispatcher = Dispatcher(plan, n_jobs, bar.update)
    try:
        with bar, globals_kept():
            dispatcher.perform(runs)
    except KeyboardInterrupt:
        done = len(dispatcher.outcomes)
        warn(f"The sweep was interrupted. These are the {done:,} of {len(runs):,} runs that ended.")
    table = _table(points, dispatcher.outcomes)
    if report := unsound_runs(table, table.attrs["point"]):
        warn(f"summarize will leave out {report}")
    return table


def _points(grid: Any, replications: int) -> list[Point]:
    if isinstance(grid, pd.DataFrame):
        grid = grid.to_dict("records")
    count, points = 1, iter([Point()])
    if isinstance(grid, Mapping):
        choices = [_choices(name, values) for name, values in grid.items()]
        for values in choices:
            count *= len(values)
        points = (dict(zip(grid, values, strict=True)) for values in product(*choices))
    elif grid is not None:
        listed = list(grid) if isinstance(grid, Iterable) else []
        if not listed or not all(isinstance(point, Mapping) for point in listed):
            raise ModelError(
                f'The grid is a dict of lists, such as {{"servers": [1, 2]}}, or a list of dicts, '
                f"one for each point; got {grid!r}."
            )
        count, points = len(listed), map(dict, listed)
    if count * replications > MAX_RUNS:
        raise ModelError(f"That is {count * replications:,} runs; a sweep can have {MAX_RUNS:,}.")
    return list(points)


def _choices(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | type) or not isinstance(values, Iterable):
        return [values]
    if not (choices := list(values)):
        raise ModelError(f"The grid lists no value for {name!r}.")
    return choices


def _check_build(build: Build, points: list[Point]) -> None:
    """Refuse at once what would fail every run alike."""
    if not isinstance(build, Model) and not callable(build):
        raise ModelError(f"sweep takes a Model, or a function that returns one, not {build!r}.")
    for point in {tuple(point): point for point in reversed(points)}.values():
        for name in point.keys() & OWN_COLUMNS:
            raise ModelError(
                f"The grid cannot have {name!r}, a column of the sweep's own. Rename it; for "
                "several seeds, give replications=."
            )
        if isinstance(build, Model):
            build.with_values(point)
            continue
        try:
            inspect.signature(build).bind(**point)
        except TypeError as error:
            raise ModelError(f"The grid does not fit build's parameters: {error}.") from None


def _table(points: list[Point], outcomes: dict[Run, Outcome]) -> pd.DataFrame:
    names = list(dict.fromkeys(name for point in points for name in point))
    runs = sorted(outcomes)
    ended = [outcomes[run] for run in runs]
    columns: dict[Any, Any] = {
        name: [points[run.point].get(name) for run in runs] for name in names
    }
    columns["replication"] = pd.Series([run.replication for run in runs], dtype="int64")
    columns["seed"] = [run.seed for run in runs]
    owner_of = {
        name: owner for one in ended if one.zeros for name, owner in one.zeros.owner_of.items()
    }
    for name in dict.fromkeys(name for outcome in ended for name in outcome.measures):
        label = f"{name} (measured)" if name in names or name in OWN_COLUMNS else name
        columns[label] = [
            one.measures.get(name, 0 if one.is_zero(name, owner_of.get(name)) else nan)
            for one in ended
        ]
    columns["reason"] = pd.Series([outcome.reason for outcome in ended], dtype=str)
    columns["detail"] = pd.Series([outcome.detail for outcome in ended], dtype=str)
    table = pd.DataFrame(columns)
    table.attrs["point"] = names
    return table


def unsound_runs(runs: pd.DataFrame, point: list[str]) -> str:
    """How many runs failed or stopped short, and the first few; empty if none did."""
    bad = runs[~runs["reason"].isin(SOUND)] if "reason" in runs else runs[:0]
    if bad.empty:
        return ""
    counts = ", ".join(f"{count:,} {reason}" for reason, count in Counter(bad["reason"]).items())
    lines = [f"{len(bad):,} of {len(runs):,} runs ({counts}):"]
    for row in bad[:_LISTED].to_dict("records"):
        where = spelled({name: row[name] for name in [*point, "seed"] if name in row})
        lines.append(f"  {where}: {row.get('detail', row['reason'])}")
    if len(bad) > _LISTED:
        lines.append(f"  and {len(bad) - _LISTED:,} more: see the columns reason and detail.")
    return "\n".join(lines)
