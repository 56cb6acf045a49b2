"""`compare`: versions of a model side by side."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from math import nan
from typing import Any

import pandas as pd

from csimnb.experiments.behaviour import Verdict, verdicts
from csimnb.experiments.capacity import Growth, free_memory_mb
from csimnb.experiments.notices import checked_time, checked_whole, warn
from csimnb.experiments.parcel import Parcel
from csimnb.experiments.progress import run_counter
from csimnb.experiments.runs import SOUND, Build, check_options
from csimnb.experiments.trials import TOO_LARGE, Job, Trial, in_fresh_process
from csimnb.kernel import ModelError
from csimnb.model.model import Model

_COLUMNS: dict[str, Any] = {
    "devices": "Int64",
    "peak_threads": "Int64",
    "mean_threads": float,
    "threads_started": "Int64",
    "switches": "Int64",
    "calls": "Int64",
    "events": "Int64",
    "seconds": float,
    "speed": float,
    "memory_mb": float,
    "reason": str,
    "alike": "boolean",
    "note": str,
}


def compare(
    versions: Mapping[str, Build | tuple[Build, Mapping[str, Any]]],
    until: float | None = None,
    *,
    sizes: Iterable[int] | None = None,
    seed: int = 0,
    ignore: Collection[str] = (),
    memory_limit_mb: float | None = None,
    progress: bool | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Run versions of a model, each in a fresh process. Return their threads, speed and memory.

        compare({"procedural": procedural, "call": call}, until=100)

    `speed` is a multiple of the first version's. `alike` is whether a version behaved as the first
    did: the same messages, logged events, printed lines and shared variables at the same times,
    and the same statistics. If not, `note` says where they first differ. `ignore` names variables,
    statistics and types of event or message to leave out of that, or "print".

    With `sizes`, each version is a function from a size to a Model, and the rows are by size and
    version. A size that would need more than `memory_limit_mb` (by default, most of what is free)
    is not attempted: its `reason` is "too large". `plot_comparison` draws the result.

    Further keywords go to each `Simulation`. A version with its own is a pair: (model, {…}).
    """
    builds, own_options = _split_options(versions)
    check_versions(builds)
    for own in own_options.values():
        check_options(options | own, "compare")
    if until is not None:
        until = checked_time(until, "until")
    seed = checked_whole(seed, "seed")
    ignore = [ignore] if isinstance(ignore, str) else ignore
    steps = [None] if sizes is None else _sizes(sizes, builds)
    limit = free_memory_mb() if memory_limit_mb is None else memory_limit_mb
    if not hasattr(limit, "__float__") or not limit > 0:
        raise ModelError(f"memory_limit_mb must be a number above 0, not {limit!r}.")
    jobs = {
        name: Job(Parcel(one), None, until, seed, True, options | own_options[name])
        for name, one in builds.items()
    }
    growths = {name: Growth(limit) for name in versions}
    trials: dict[int | None, dict[str, Trial]] = {}
    try:
        with run_counter(len(steps) * len(versions), progress) as bar:
            for size, name in product(steps, versions):
                trial = _attempt(jobs[name]._replace(size=size), growths[name])
                trials.setdefault(size, {})[name] = trial
                bar.update()
    except KeyboardInterrupt:
        warn("The comparison was interrupted. These are the runs that ended.")
    rows = {
        (size, name): row
        for size, by_name in trials.items()
        for name, row in side_by_side(by_name, ignore).items()
    }
    _warn_of_trouble(rows)
    index = pd.MultiIndex.from_tuples(list(rows), names=["size", "version"])
    return table_of(rows.values(), index.droplevel("size") if sizes is None else index)


def _split_options(versions: Any) -> tuple[Any, dict[str, dict[str, Any]]]:
    """The versions without their own options, and those options."""
    if not isinstance(versions, Mapping):
        return versions, {}
    builds, options = {}, {}
    for name, version in versions.items():
        match version:
            case (build, Mapping() as own):
                builds[name], options[name] = build, dict(own)
            case _:
                builds[name], options[name] = version, {}
    return builds, options


def check_versions(versions: Mapping[str, Build]) -> None:
    if not isinstance(versions, Mapping) or not versions:
        raise ModelError(
            f'The versions go in a dict, such as {{"procedural": one, "call": other}}, '
            f"not {versions!r}."
        )
    for name, version in versions.items():
        if not isinstance(version, Model) and not callable(version):
            raise ModelError(f"{name}: {version!r} is no Model, nor a function that returns one.")


def _sizes(sizes: Any, versions: Mapping[str, Build]) -> list[int | None]:
    for name, version in versions.items():
        if isinstance(version, Model):
            raise ModelError(f"With sizes=, {name!r} must be a function from a size to a Model.")
    listed = list(sizes) if isinstance(sizes, Iterable) else [sizes]
    if not listed:
        raise ModelError("sizes lists no size.")
    return [*sorted({checked_whole(size, "A size", 1) for size in listed})]


def _attempt(job: Job, growth: Growth) -> Trial:
    if job.size is None:
        return in_fresh_process(job, growth.limit_mb)
    while not (objection := growth.objection(job.size)):
        stone = growth.stepping_stone(job.size)
        step = job if stone is None else job._replace(size=stone, checked=False)
        trial = in_fresh_process(step, growth.limit_mb)
        growth.note(stone or job.size, trial)
        if stone is None:
            return trial
    return Trial(TOO_LARGE, f"Not attempted. {objection}")


def side_by_side(trials: Mapping[str, Trial], ignore: Collection[str]) -> dict[str, dict[str, Any]]:
    """A row for each version. The first that ran is the one that the others are held against."""
    ran = {name: trial.conduct for name, trial in trials.items() if trial.conduct is not None}
    found = verdicts(ran, ignore) if ran else {}
    reference = next((trials[name].costs["seconds"] for name in ran), nan)
    rows = {}
    for name, trial in trials.items():
        alike, note = found.get(name, Verdict(None, ""))
        rows[name] = {
            **trial.costs,
            "speed": reference / trial.costs.get("seconds", nan),
            "reason": trial.reason,
            "alike": alike,
            "note": f"{trial.detail} {note}".strip(),
        }
    return rows


def table_of(rows: Iterable[dict[str, Any]], index: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(list(rows), index, list(_COLUMNS)).astype(_COLUMNS)


def _warn_of_trouble(rows: Mapping[tuple[int | None, str], dict[str, Any]]) -> None:
    """The table cuts a long note short, so say it in full: once for each version and kind."""
    told: dict[tuple[str, str], str] = {}
    for (size, name), row in rows.items():
        where = repr(name) if size is None else f"{name!r} at size {size:,}"
        if row["reason"] not in SOUND:
            told.setdefault((name, row["reason"]), f"{where}: {row['reason']}. {row['note']}")
        elif row["alike"] is False:
            told.setdefault((name, ""), f"{where} behaved differently. {row['note']}")
    if told:
        warn("\n".join(told.values()))
