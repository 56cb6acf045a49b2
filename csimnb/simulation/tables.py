"""A simulation's state as DataFrames. `most` limits the rows, and `device` whose they are."""

from __future__ import annotations

from typing import Any

import pandas as pd

from csimnb.dataframes import as_it_is, frame
from csimnb.kernel import Kernel, rows

_COLUMNS: dict[str, dict[str, Any]] = {
    "devices": {"name": str, "type": str, "threads": int, "stacks": int},
    "variables": {"device": str, "name": str, "value": object},
    "threads": {
        "device": str,
        "routine": str,
        "kind": str,
        "waiting_for": str,
        "since": float,
        "line": int | None,
        "source": str,
        "thread": str,
        "var": str,
    },
    "events": {"time": float, "device": str, "routine": str, "kind": str},
    "links": {
        "source": str,
        "target": str,
        "queued": int,
        "sent": int,
        "utilization": float,
        "mean_queue": float,
        "mean_wait": float,
        "gave_up": int,
        "lost": int,
        "dropped": int,
    },
    "messages": {
        "source": str,
        "target": str,
        "data": object,
        "type": str,
        "sent": float,
        "arrives": float,
    },
    "synchrons": {"name": str, "waiting": int, "queued": int},
    "resources": {
        "name": str,
        "kind": str,
        "capacity": float,
        "in_use": float,
        "waiting": int,
        "utilization": float,
        "mean_queue": float,
        "mean_wait": float,
        "served": int,
        "gave_up": int,
        "preempted": int,
        "holders": str,
    },
}


def table(kernel: Kernel, name: str, most: int | None, device: int | None) -> pd.DataFrame:
    columns, found = _COLUMNS[name], getattr(rows, name)(kernel, most, device)
    if object in columns.values():
        found = (tuple(map(as_it_is, row)) for row in found)
    return frame(found, most, **columns)
