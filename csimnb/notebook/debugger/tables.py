"""The pages that show the simulation's tables, with what just changed highlighted."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import ipywidgets as widgets
import numpy as np
import pandas as pd

from csimnb.notebook.markup import cell, escaped, note, styled, table
from csimnb.simulation.simulation import Simulation
from csimnb.wording import text

ROWS = 30
_TIMES = ("time", "since", "sent", "arrives")

Row = tuple[str, ...]


class Sight(NamedTuple):
    """What the panel is looking at."""

    state: int  # goes up by one whenever the simulation has moved
    device: str
    is_chosen: bool  # by the user, rather than for having run last


def page(controls: widgets.Widget, body: widgets.Widget) -> widgets.VBox:
    """Return a page whose body scrolls under its controls."""
    return styled(widgets.VBox([controls, styled(body, "scroll")]), "page")


def rows_of(frame: pd.DataFrame) -> list[Row]:
    """Return a table's cells as text."""
    return [tuple(map(_brief, frame.columns, row)) for row in frame.to_numpy(object).tolist()]


def plain_table(frame: pd.DataFrame) -> str:
    """Return a table as HTML."""
    return table(frame.columns, ([cell(words) for words in row] for row in rows_of(frame)))


def _brief(column: str, value: object) -> str:
    if column in ("data", "value"):
        return _quoted(value)
    if value is pd.NA or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, float):
        return f"{value:.10g}" if column in _TIMES else f"{value:.5g}"
    return text(value)


def _quoted(value: object) -> str:
    """A value of the model's, in which "3" must not look like 3."""
    return repr(text(value)) if isinstance(value, str) else text(value)


class Changes:
    """Tells what differs from the state before. A refresh of the same state changes nothing."""

    def __init__(self) -> None:
        self._before: dict[Any, Any] | None = None
        self._now: dict[Any, Any] | None = None
        self._state: int | None = None

    def before(self, state: int, contents: dict[Any, Any]) -> dict[Any, Any]:
        """Note the contents in the state of this number, and return those to compare them with."""
        if self._state is None or state > self._state + 1:  # the page has been out of sight
            self._before = None
        elif state != self._state or contents != self._now:
            self._before = self._now
        self._state, self._now = state, contents
        return contents if self._before is None else self._before


class TablePage:
    """The first rows of a table. The first `keys` columns tell one row from another."""

    def __init__(self, sim: Simulation, name: str, keys: int, empty: str) -> None:
        self._sim, self._name, self._keys, self._empty = sim, name, keys, empty
        self._changes = Changes()
        self.widget = styled(widgets.HTML(), "page scroll")

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands."""
        frame = self._sim.table(self._name, most=ROWS + 1)
        more = ""
        if len(frame) > ROWS:
            whose = f" of {sight.device}" * sight.is_chosen
            if sight.is_chosen:
                frame = self._sim.table(self._name, most=ROWS, device=sight.device)
            more = note(f"Only the first rows{whose}; sim.{self._name} has them all.")
        seen = Counter[Row]()
        rows = {}
        for row in rows_of(frame)[:ROWS]:
            seen[row[: self._keys]] += 1
            rows[row[: self._keys], seen[row[: self._keys]]] = row
        before = self._changes.before(sight.state, rows)
        cells = (_compared(row, before.get(key)) for key, row in rows.items())
        self.widget.value = (
            table(frame.columns, cells) + more if rows or more else note(self._empty)
        )


def _compared(row: Row, earlier: Row | None) -> Sequence[str]:
    return [cell(words, earlier is None or words != earlier[at]) for at, words in enumerate(row)]


class VariablesPage:
    """A row for each device. In a large model, the device in view comes first."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._changes = Changes()
        self.widget = styled(widgets.HTML(), "page scroll")

    def refresh(self, sight: Sight) -> None:
        """Show the simulation as it stands."""
        sim, roster = self._sim, self._sim.blueprint.model.roster
        names = list(islice(roster.names(), ROWS))
        if roster.size > ROWS:
            names = list(dict.fromkeys([sight.device, *names]))[:ROWS]
        values = {name: sim.variable_texts(name) for name in names}
        before, recorded = self._changes.before(sight.state, values), self._just_recorded()
        rows = []
        for name, own in values.items():
            earlier = before.get(name, own)
            chips = (
                _chip(
                    variable, value, earlier.get(variable) != value or (name, variable) in recorded
                )
                for variable, value in islice(own.items(), ROWS)
            )
            rest = f" and {len(own) - ROWS:,} more" * (len(own) > ROWS)
            rows.append([cell(name), f'<td class="values">{"".join(chips)}{rest}</td>'])
        more = note(f"{ROWS} of {roster.size:,} devices; choose another above the source.")
        self.widget.value = table(["device", "variables"], rows) + more * (roster.size > ROWS)

    def _just_recorded(self) -> set[tuple[str, str]]:
        """What the last event set, which comparing misses in a row that has just come into view."""
        sim = self._sim
        if not sim.is_recorded or not sim.event_count:
            return set()
        trace = sim.recent_trace(ROWS)
        rows = np.flatnonzero(trace.is_variable & (trace.realtime == sim.event_count)).tolist()
        assert trace.run is not None
        return {(trace.processor[row], trace.name[row]) for row in rows if trace.run.routine[row]}


def _chip(name: str, value: str, changed: bool) -> str:
    return (
        f'<span class="variable{" changed" * changed}">'
        f'<span class="dim">{escaped(name)} =</span> {escaped(value)}</span>'
    )
