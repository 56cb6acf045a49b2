"""The statistics of a run, as DataFrames."""

from __future__ import annotations

from collections.abc import Iterator
from math import nan

import pandas as pd

from csimnb.kernel.scheduler import Kernel
from csimnb.kernel.statistics import Level, Statistic
from csimnb.simulation.tables import frame


def declared(kernel: Kernel) -> Iterator[tuple[str, str, Statistic]]:
    """Device, name and statistic, for each TALLY and LEVEL of the model."""
    for device, by_name in sorted(kernel.registry.statistics.items()):
        for name, statistic in by_name.items():
            yield kernel.devices[device].name, name, statistic


def stats(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    rows = (
        (
            device,
            name,
            "level" if isinstance(one, Level) else "tally",
            one.count,
            one.mean(kernel.now),
            one.std(kernel.now),
            *((one.low, one.high) if one.low <= one.high else (nan, nan)),
        )
        for device, name, one in declared(kernel)
    )
    moments = dict.fromkeys(("mean", "std", "min", "max"), float)
    return frame(rows, most, device=str, name=str, kind=str, count=int, **moments)


def thread_counts(kernel: Kernel) -> pd.DataFrame:
    rows = [
        (time, census.name, int(count))
        for census in kernel.registry.censuses.values()
        if census.standing.high > 0
        for time, count in census.standing.points(kernel.now)
    ]
    return frame(sorted(rows, key=lambda row: row[0]), time=float, type=str, threads=int)
