"""`compare`: versions of a model side by side."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import product
from math import nan
from typing import Any

import pandas as pd

from csimnb.experiments.behaviour import Verdict, verdicts
from csimnb.experiments.capacity import Growth, free_memory_mb
from csimnb.experiments.measurement import TOO_LARGE, Job, Measurement, in_fresh_process
from csimnb.experiments.notices import checked_time, warn
from csimnb.experiments.pickling import Pickled
from csimnb.experiments.progress import run_counter
from csimnb.experiments.runs import SOUND, Build, check_options
from csimnb.model.model import Model
from csimnb.wording import ModelError, whole_valued

_COLUMNS: dict[str, Any] = {
    "devices": "Int64",
    "peak_threads": "Int64",
    "peak_stacks": "Int64",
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
    seed = whole_valued(seed, "seed")
    ignore = [ignore] if isinstance(ignore, str) else ignore
    steps = [None] if sizes is None else _sizes(sizes, builds)
    limit = free_memory_mb() if memory_limit_mb is None else memory_limit_mb
    if not hasattr(limit, "__float__") or not limit > 0:
        raise ModelError(f"memory_limit_mb must be a number above 0, not {limit!r}.")
    jobs = {
        name: Job(Pickled(one), None, until, seed, True, options | own_options[name])
        for name, one in builds.items()
    }
    for reason in {job.version.needs_import for job in jobs.values()} - {""}:
        warn(reason)
    growths = {name: Growth(limit) for name in versions}
    measurements: dict[int | None, dict[str, Measurement]] = {}
    try:
        with run_counter(len(steps) * len(versions), progress) as bar:
            for size, name in product(steps, versions):
                measured = _attempt(jobs[name]._replace(size=size), growths[name])
                measurements.setdefault(size, {})[name] = measured
                bar.update()
    except KeyboardInterrupt:
        warn("The comparison was interrupted. These are the runs that ended.")
    rows = {
        (size, name): row
        for size, by_name in measurements.items()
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
    return [*sorted({whole_valued(size, "A size", 1) for size in listed})]


def _attempt(job: Job, growth: Growth) -> Measurement:
    if job.size is None:
        return in_fresh_process(job, growth.limit_mb)
    while not (objection := growth.objection(job.size)):
        smaller = growth.smaller_size_first(job.size)
        step = job if smaller is None else job._replace(size=smaller, checked=False)
        measured = in_fresh_process(step, growth.limit_mb)
        growth.note(smaller or job.size, measured)
        if smaller is None:
            return measured
    return Measurement(TOO_LARGE, f"Not attempted. {objection}")


def side_by_side(
    measurements: Mapping[str, Measurement], ignore: Collection[str]
) -> dict[str, dict[str, Any]]:
    """A row for each version. The first that ran is the one that the others are held against."""
    ran = {
        name: measured.observed
        for name, measured in measurements.items()
        if measured.observed is not None
    }
    found = verdicts(ran, ignore) if ran else {}
    reference = next((measurements[name].costs["seconds"] for name in ran), nan)
    rows = {}
    for name, measured in measurements.items():
        alike, note = found.get(name, Verdict(None, ""))
        rows[name] = {
            **measured.costs,
            "speed": reference / measured.costs.get("seconds", nan),
            "reason": measured.reason,
            "alike": alike,
            "note": f"{measured.detail} {note}".strip(),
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
