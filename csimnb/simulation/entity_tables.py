"""The tables of threads, visits and states.

`attrs["dropped"]` counts the older rows that have gone, which were over by `attrs["since"]`.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from csimnb.dataframes import frame
from csimnb.kernel import (
    Kernel,
    RecordedRows,
    entity_history,
    state_rows,
    stay_history,
    visit_history,
)


def entities(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    history = entity_history(kernel)
    times = dict.fromkeys(("started", "ended", "waited"), float)
    types = {"thread": str, "var": object, **times, "device": str, "routine": str, "task": int}
    table = _sorted(history, "task", most, types)
    table["ended"] = table["ended"].where(table["ended"] >= 0)
    return _noting_losses(table, history)


def visits(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    history = visit_history(kernel)
    return _noting_losses(_visits(history, most), history)


def _visits(history: RecordedRows, most: int | None, **more: Any) -> pd.DataFrame:
    times = dict.fromkeys(("asked", "got", "left"), float)
    request = {"units": int, "priority": float, "device": str, "task": int | None}
    types = {"thread": str, "resource": str, **times, "outcome": str, **request, **more}
    table = _sorted(history, "order", most, types)
    for name in ("got", "left"):
        table[name] = table[name].where(table[name] < inf)
    table["task"] = table["task"].where(table["task"] >= 0)
    return table


def states(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    return frame(
        state_rows(kernel),
        most,
        device=str,
        name=str,
        state=object,
        time=float,
        share=float,
        entries=int,
    )


def state_history(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    history = stay_history(kernel)
    types = {"device": str, "name": str, "state": object, "start": float, "end": float}
    return _noting_losses(_sorted(history, "start", most, types), history)


def unit_history(kernel: Kernel, most: int | None = None) -> pd.DataFrame:
    history = visit_history(kernel)
    held = _visits(history, None, early=object).dropna(subset="got")
    held = held.sort_values(["got", "left"], kind="stable")
    spans = frame(_unit_spans(held), most, visit=int, unit=int, left=float)
    table = held.loc[spans["visit"], ["resource", "thread", "got", "outcome", "device", "task"]]
    table = table.reset_index(drop=True)
    table.insert(1, "unit", spans["unit"])
    table.insert(4, "left", spans["left"])
    return _noting_losses(table.assign(visit=spans["visit"]), history)


def _unit_spans(held: pd.DataFrame) -> Iterator[tuple[int, int, float]]:
    free: dict[str, list[int]] = defaultdict(list)
    busy: dict[str, list[tuple[float, int]]] = defaultdict(list)
    columns = (held[name].tolist() for name in ("resource", "got", "left", "units", "early"))
    for visit, name, got, left, units, early in zip(held.index, *columns, strict=True):
        idle, in_use = free[name], busy[name]
        while in_use and in_use[0][0] <= got:
            heapq.heappush(idle, heapq.heappop(in_use)[1])
        early = early or []
        for end in [*[left] * (units - len(early)), *reversed(early)]:
            unit = heapq.heappop(idle) if idle else len(in_use)
            heapq.heappush(in_use, (end if end == end else inf, unit))
            yield visit, unit, end


def _sorted(
    history: RecordedRows, by: str, most: int | None, types: dict[str, Any]
) -> pd.DataFrame:
    order = np.argsort(history.columns[by], kind="stable")[:most]
    columns = {name: _column(history.columns[name], order, kind) for name, kind in types.items()}
    return pd.DataFrame(columns, copy=False)


def _column(values: list[Any], order: Any, kind: Any) -> Any:
    stored = object if kind in (str, object) else float if kind is float else np.int64
    array = np.fromiter(values, stored, len(values))[order]
    return pd.Series(array, dtype="Int64" if kind == int | None else str if kind is str else stored)


def _noting_losses(table: pd.DataFrame, history: RecordedRows) -> pd.DataFrame:
    table.attrs.update(dropped=history.dropped, since=history.since)
    return table
