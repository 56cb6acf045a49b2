"""What each resource, store and container holds at each frame, and who waits there."""

from collections import defaultdict
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from csimnb.plots.recorded import Reader
from csimnb.simulation.drawing import ResourceState
from csimnb.simulation.outline import BUFFER_HISTORIES, MOST_RESOURCES, Outline
from csimnb.trace.columns import Floats

_LEVELS = ("level", "put_queue", "get_queue")


class Station(NamedTuple):
    """`used` is the units that are held, or the stock. It is None if there is only a queue."""

    waiting: Floats
    used: Floats | None = None
    capacity: Floats | None = None
    is_stock: bool = False


class Stations:
    """The histories of some resources. One that `is_sampled` is too long to be kept whole.

    The record knows a resource by its name, so those that share one are added up.
    """

    def __init__(self, reader: Reader, outline: Outline) -> None:
        self._reader = reader
        resources, histories = outline.resources[:MOST_RESOURCES], outline.histories
        namesakes = defaultdict[str, list[ResourceState]](list)
        for one in resources:
            namesakes[one.name].append(one)
        self.resources = list(map(_together, namesakes.values()))
        self.visits = reader.table("visits")
        self._units = reader.table("unit_history")
        self._rosters = reader.rosters(one.name for one in resources if one.kind == "Resource")
        self._samples = {
            (name, word): [histories[f"{name}.{word}{tail}"]() for tail in _tails(len(same))]
            for name, same in namesakes.items()
            if same[0].kind != "Resource"
            for word in BUFFER_HISTORIES
        }
        levels = (own for (_, word), own in self._samples.items() if word in _LEVELS)
        tables = [*self._rosters.values(), *chain.from_iterable(levels)]
        self.is_sampled = any(table.attrs["sampled"] for table in tables)
        if tables:  # the end of a warm-up cuts these histories
            reader.since = max(reader.since, min(float(one["time"].iloc[0]) for one in tables))

    def at(self, times: Floats) -> list[Station]:
        """Return a station for each resource."""
        return [
            self._resource(one, times) if one.kind == "Resource" else self._buffer(one, times)
            for one in self.resources
        ]

    def _resource(self, resource: ResourceState, times: Floats) -> Station:
        visits = self.visits[self.visits["resource"] == resource.name]
        waiting = standing(visits["asked"], visits["got"].fillna(visits["left"]), times)
        held = self._units[self._units["resource"] == resource.name]
        roster = self._rosters.get(resource.name)
        capacity = np.full(len(times), resource.capacity) if roster is None else _at(roster, times)
        return Station(waiting, standing(held["got"], held["left"], times), capacity)

    def _buffer(self, buffer: ResourceState, times: Floats) -> Station:
        """A store's items are a queue if it begins empty and is taken from, and else a stock."""
        level, putting, getting = (
            np.sum([_at(table, times) for table in self._samples[buffer.name, word]], axis=0)
            for word in _LEVELS
        )
        capacity = np.full(len(times), buffer.capacity)
        is_taken_from = any(map(len, self._samples[buffer.name, "get_wait"]))
        if buffer.kind == "Store" and is_taken_from and not self._first_level(buffer):
            return Station(level + putting, None, capacity)
        return Station(putting + getting, level, capacity, is_stock=True)

    def _first_level(self, store: ResourceState) -> float:
        """After a warm-up, it is counted back from the record. If that is cut too, it is 0."""
        time, level = self._samples[store.name, "level"][0][["time", "value"]].iloc[0]
        if not time or self._reader.run.trace.notes:
            return 0.0 if time else float(level)
        uses = self._reader.records("resource").query("time > 0")
        verbs = uses["name"][uses["value"] == store.name]
        return float(store.in_use + (verbs == "get").sum() - (verbs == "put").sum())


def _together(same: list[ResourceState]) -> ResourceState:
    capacity, in_use = sum(one.capacity for one in same), sum(one.in_use for one in same)
    return same[0]._replace(capacity=capacity, in_use=in_use)


def _tails(count: int) -> list[str]:
    """What tells apart so many statistics of one name."""
    return ["", *(f"#{number}" for number in range(2, count + 1))]


def standing(starts: Any, ends: Any, times: Floats) -> Floats:
    """Return how many spans have begun and not ended at each time. An open one ends at NaN."""
    begun, ended = (np.searchsorted(np.sort(one), times, "right") for one in (starts, ends))
    return np.asarray(begun - ended, float)


def _at(samples: pd.DataFrame, times: Floats) -> Floats:
    latest = np.searchsorted(samples["time"], times, "right") - 1
    return np.append(samples["value"].to_numpy(float), 0.0)[latest]  # 0 before it is made
