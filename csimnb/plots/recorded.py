"""What the timeline and the animation read from a run, live or saved."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from csimnb.simulation.measures import pooled_name
from csimnb.simulation.outline import Outline
from csimnb.simulation.saved_run import SavedRun
from csimnb.simulation.simulation import Simulation
from csimnb.wording import ModelError

Recorded = Simulation | SavedRun
Window = tuple[float | None, float | None]


class Reader:
    """A run's history. It is whole from the time `since`, and older records have gone."""

    def __init__(self, run: Recorded) -> None:
        if not run.is_recorded:
            raise ModelError(
                "This run keeps no history to draw. Make it with Simulation(model, record=True)."
            )
        self.run = run
        self.since = 0.0

    def table(self, name: str) -> pd.DataFrame:
        """Return a table, without its warning of lost rows: the picture starts after them."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            table = self.run.table(name)
        self.since = max(self.since, table.attrs.get("since", 0.0))
        return table

    def records(self, *kinds: str) -> pd.DataFrame:
        """Return the trace's records of those kinds, with its row numbers."""
        trace, run = self.run.trace, self.run.trace.run
        assert run is not None
        if trace.notes and len(trace):
            self.since = max(self.since, float(run.time[0]))
        rows = np.flatnonzero(run.kind.among(kinds))
        words = {"device": trace.processor, "peer": trace.peer, "name": trace.name}
        words |= {"value": trace.value, "routine": run.routine, "kind": run.kind}
        columns: dict[str, Any] = {
            name: pd.Series(column.take(rows).objects(), rows, object)
            for name, column in words.items()
        }
        numbers: dict[str, Any] = {"time": run.time, "task": run.task, "match": trace.match}
        numbers["arrived"] = run.arrived
        return pd.DataFrame(columns | {name: one[rows] for name, one in numbers.items()}, rows)

    @cached_property
    def outline(self) -> Outline | None:
        """The model, its resources and their histories. An early saved run has none."""
        return self.run.outline()

    def rosters(self, resources: Iterable[str]) -> dict[str, pd.DataFrame]:
        """Return the history of each capacity that has changed, if the run has those."""
        histories = self.outline.histories if self.outline else {}
        return {name: read() for name in resources if (read := histories.get(f"{name}.capacity"))}

    def changing(self, resources: Iterable[str]) -> list[str]:
        """Return those whose capacity has changed, or whose group has one that has."""
        measures = self.run.measures()
        return [name for name in resources if f"{pooled_name(name)}.capacity" in measures]

    def span(self, window: Window | None) -> tuple[float, float]:
        """Return the part of a window that the history covers. Call it after reading."""
        start, end = ends_of(window)
        if start >= self.run.now > self.since or end <= self.since:
            raise ModelError(
                f"The window {window!r} is outside the run's history, which is from time "
                f"{self.since:.10g} to {self.run.now:.10g}."
            )
        return max(start, self.since), min(end, self.run.now)

    def notes(self, window: Window | None) -> list[str]:
        """Return a sentence on the history that is asked for and missing, if any is."""
        missing = self.since > max(0.0, ends_of(window)[0])
        return [f"The history before time {self.since:,.6g} is not kept."] * missing


def ends_of(window: Any) -> tuple[float, float]:
    """Return a window's ends, infinite where it is open."""
    ends = [None, None] if window is None else list(window) if np.iterable(window) else []
    if len(ends) == 2 and all(end is None or isinstance(end, Real) for end in ends):
        start = -np.inf if ends[0] is None else float(ends[0])
        end = np.inf if ends[1] is None else float(ends[1])
        if start < end:
            return start, end
    raise ValueError(f"window must be two numbers or None, the smaller first, not {window!r}")


def widened(start: float, end: float) -> tuple[float, float]:
    """Return limits for an axis of time, even if none has passed."""
    return (start, end) if start < end else (start, start + 1)
