"""SavedRun: what a file of `Simulation.save` shows without its model."""

from __future__ import annotations

import warnings
from functools import cached_property
from typing import Any

import pandas as pd

from csimnb.kernel import ModelError, count_of, suggest, whole
from csimnb.replay.saved.archive import Archive
from csimnb.replay.saved.plain import decode
from csimnb.simulation.history import History
from csimnb.simulation.outline import Outline, get_outline
from csimnb.simulation.simulation import Simulation
from csimnb.trace import Trace
from csimnb.trace.history import from_history


class SavedRun:
    """A run to look at. It has the tables and the `trace` that its Simulation had when saved.

    `options` are those of that Simulation. `last_stop` and `error` are text, or None.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        with archive.checking():
            summary = archive.get_json("run.json")
            self.now = float(summary["now"])
            self.event_count = int(summary["position"]["events"])
            self.options = {name: decode(one) for name, one in summary["options"].items()}
            self.seed = self.options["seed"]
            self.last_stop: str | None = summary["stop"]
            self.error: str | None = summary["error"]
            self.output = [(count, printed) for count, printed in summary["output"]]
            self._measures = dict(decode(summary["measures"]))
            self._tables = dict(summary["tables"])
            self._record = summary["record"]
            self._outline = summary.get("outline")

    @property
    def is_recorded(self) -> bool:
        """Whether it has a `trace`."""
        return self._record is not None

    @cached_property
    def trace(self) -> Trace:
        """The history: sends, receives, changes, blocks, wakes and logged events."""
        with self._archive.checking():
            return from_history(*self._history())

    def _history(self) -> History:
        if not self.is_recorded:
            raise ModelError("This run kept no history, as it was made with record=False.")
        record, get = self._record, self._archive.get_column
        columns = {name: get(column) for name, column in record["columns"].items()}
        return History(columns, record["processors"], record["dropped"], self.now)

    def outline(self) -> Outline | None:
        """What a timeline or an animation needs beside the tables. An early file has none."""
        with self._archive.checking():
            return get_outline(self._archive, self._outline) if self._outline else None

    def table(self, name: str, most: int | None = None) -> pd.DataFrame:
        """A table, such as "threads", cut to `most` rows. It is also an attribute of that name."""
        if name not in self._tables:
            raise ModelError(f"There is no table {name!r}. {suggest(name, self._tables, 'tables')}")
        most = None if most is None else whole(most, "most", 0)
        with self._archive.checking():
            if "error" in self._tables[name]:
                raise ModelError(self._tables[name]["error"])
            for warning in self._tables[name].get("warnings", ()):
                warnings.warn(warning, stacklevel=2)
            return self._archive.get_table(self._tables[name]).iloc[:most]

    def measures(self) -> dict[str, float]:
        """The mean of every statistic, with counts and utilizations."""
        return dict(self._measures)

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_tables", ()):
            return self.table(name)
        hint = " For a live Simulation, use load_run(path, model)." * hasattr(Simulation, name)
        raise AttributeError(f"A saved run has no {name!r}.{hint}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._tables]

    def __repr__(self) -> str:
        state = "failed at" if self.error else "at"
        return f"<SavedRun {state} time {self.now:.10g}: {count_of(self.event_count, 'event')} run>"
