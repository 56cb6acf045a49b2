"""Giving some of a simulation's threads a lane each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from csimnb.plots.diagram.selection import Filter, matching
from csimnb.plots.recorded import Reader, Recorded
from csimnb.plots.style import one_line
from csimnb.trace import Trace
from csimnb.trace.columns import NONE, Words
from csimnb.trace.trace import COLUMNS

_MOST = 200


def with_lanes(
    source: Any, lanes: Filter, axis: str, limits: tuple[float, float] = (-np.inf, np.inf)
) -> Trace:
    """Return a run's trace, with a lane for each named thread that stands within the limits."""
    if not isinstance(source, Recorded):
        raise TypeError("only a simulation names its threads: give `lanes` one, not its trace")
    trace, threads = source.trace, Reader(source).table("entities")
    assert trace.run is not None
    names, unknown = matching(lanes, threads["thread"].unique().tolist())
    notes = [f"no thread is named {one_line(name, 30)}" for name in unknown]
    threads = threads[threads["thread"].isin(names)]
    places = pd.Series(trace.coordinates(axis)).groupby(trace.run.task)
    first, last = threads["task"].map(places.min()), threads["task"].map(places.max())
    has_ended = threads["ended"].notna() & (last < limits[0])
    threads = threads[~(first > limits[1]) & ~has_ended]
    if len(threads) > _MOST:
        notes.append(f"lanes for the first {_MOST} of {len(threads):,} threads")
    chosen = threads.iloc[:_MOST]
    return apart(trace, dict(zip(chosen["task"], chosen["thread"], strict=True)), notes)


def and_threads(processors: Filter, devices: list[str], trace: Trace) -> Filter:
    """Return a filter that also lets through the lanes that `with_lanes` has added."""
    if processors is None or processors is True:
        return None
    known = set(devices)
    found, unknown = matching(processors, devices)
    return [*found, *unknown, *(name for name in trace.processors if name not in known)]


def apart(trace: Trace, threads: Mapping[int, str], notes: list[str]) -> Trace:
    """Move the records of those tasks to lanes of those names, under their devices' lanes.

    Each record keeps its row and its place on the causal axis.
    """
    assert trace.run is not None
    names = list(dict.fromkeys([*trace.processors, *threads.values()]))
    numbers = {name: number for number, name in enumerate(names)}
    own = pd.Series(trace.run.task).map({task: numbers[name] for task, name in threads.items()})
    lane = np.where(own.isna(), trace.lane, own).astype(np.int64)
    device = np.append(np.arange(len(trace.processors)), [len(names)] * len(threads))[: len(names)]
    device[lane] = trace.lane
    records = {name: getattr(trace, name) for name in COLUMNS}
    records["processor"] = Words(lane, names)
    records["peer"] = Words(
        np.where(trace.match != NONE, lane[trace.match], trace.peer_lane), names
    )
    order = [names[at] for at in np.argsort(device, kind="stable")]
    moved = Trace(records, order, notes=[*trace.notes, *notes], match=trace.match, run=trace.run)
    moved.position, moved.instants = trace.position, trace.instants
    return moved
