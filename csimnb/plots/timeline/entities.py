"""A row for each thread: what it waits for, and what serves it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from csimnb.plots.diagram.selection import Filter
from csimnb.plots.recorded import Reader, Window
from csimnb.plots.style import INK, tint
from csimnb.plots.timeline import activities
from csimnb.plots.timeline.gantt import (
    Gantt,
    Look,
    Row,
    chosen,
    coloured,
    first_of,
    nothing,
    within,
)
from csimnb.plots.timeline.resources import PREEMPTED
from csimnb.simulation.measures import pooled_name

_MOST = 200  # threads
_PRESENT = Look("otherwise present", "#E8E8E8", is_backdrop=True)
_GAVE_UP = Look("gave up", INK, "x")


def entity_rows(reader: Reader, only: Filter, window: Window | None) -> Gantt:
    """The threads that ask for resources. If none does, every thread with what it does."""
    threads, visits = reader.table("entities"), reader.table("visits")
    now = reader.run.now
    threads = threads.assign(start=threads["started"], end=threads["ended"].fillna(now))
    if only is not None:
        names = chosen(only, threads["thread"].tolist(), "threads")
        places = threads["thread"].map({name: at for at, name in enumerate(names)})
        threads = threads.loc[places.dropna().sort_values(kind="stable").index]
    visitors = threads[threads["task"].isin(visits["task"].dropna())]
    doing = activities.activities(reader) if visitors.empty else None
    span = reader.span(window)
    threads = within(visitors if doing is None and only is None else threads, span)
    if threads.empty:
        return nothing(span, "No thread stands in this time.")
    notes = first_of(min(len(threads), _MOST), len(threads), "threads")
    threads = threads.iloc[:_MOST]
    rows = [Row(name, name) for name in threads["thread"]]
    places = pd.Series(range(len(rows)), threads["task"])
    visits = visits[visits["task"].isin(places.index)]
    if window is None:  # a unit that was handed over may outlast its thread
        last = max([threads["end"].max(), *visits["left"].fillna(now)])
        span = max(span[0], threads["start"].min()), last
    if doing is not None:
        doing = doing[doing["task"].isin(places.index)]
        return Gantt(
            rows, activities.LOOKS, doing.assign(row=doing["task"].map(places)), span, notes
        )
    looks, bars = _visit_bars(visits.assign(row=visits["task"].map(places)), now)
    lives = threads.assign(row=range(len(rows)), look=looks.index(_PRESENT), label="", depth=0)
    outer = bars[bars["depth"] == 0]
    spent = lives["row"].map((outer["end"] - outer["start"]).groupby(outer["row"]).sum())
    lives = lives[~np.isclose(spent, lives["end"] - lives["start"])]
    return Gantt(rows, looks, pd.concat([lives, bars], ignore_index=True), span, notes)


def _visit_bars(visits: pd.DataFrame, now: float) -> tuple[list[Look], pd.DataFrame]:
    """A wait has a pale shade of its resource's colour. A group's resources share a colour."""
    kinds = visits["resource"].map(pooled_name)
    served = coloured(kinds.unique().tolist())
    looks: list[Look] = []
    for look in dict.fromkeys(served.values()):
        looks += Look(f"waits for {look.title}", tint(look.colour, 0.33)), look
    place = kinds.map({kind: looks.index(look) for kind, look in served.items()})
    looks += _GAVE_UP, PREEMPTED, _PRESENT
    left = visits["left"].fillna(now)
    got = visits["got"].fillna(left)
    visits = visits.assign(depth=list(_depths(visits["row"], visits["asked"], left)), label="")
    bars = [
        visits.assign(start=visits["asked"], end=got, look=place - 1)[got > visits["asked"]],
        visits.assign(start=got, end=left, look=place, label=visits["resource"])[left > got],
    ]
    for outcome, look in ("gave_up", _GAVE_UP), ("preempted", PREEMPTED):
        marks = visits.assign(start=left, end=left, look=looks.index(look))
        bars.append(marks[visits["outcome"] == outcome])
    return looks, pd.concat(bars, ignore_index=True)


def _depths(rows: pd.Series, starts: pd.Series, ends: pd.Series) -> Iterator[int]:
    """For visits in asking order, how deep each lies inside its thread's earlier ones."""
    open_until: dict[int, list[float]] = {}
    for row, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True):
        outer = open_until.setdefault(row, [])
        while outer and outer[-1] <= start:
            outer.pop()
        yield len(outer)
        outer.append(end)
