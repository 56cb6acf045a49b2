"""A row for each unit of each resource: who holds it."""

from collections.abc import Iterator
from math import inf

import numpy as np
import pandas as pd

from csimnb.plots.diagram.selection import Filter
from csimnb.plots.recorded import Reader, Window
from csimnb.plots.style import INK
from csimnb.plots.timeline.gantt import (
    MOST_ROWS,
    Gantt,
    Look,
    Row,
    chosen,
    coloured,
    nothing,
    within,
)
from csimnb.simulation.measures import pooled_name

_OFF = Look("off duty", "#E3E3E3", is_backdrop=True)
PREEMPTED = Look("preempted", INK, "v")


def resource_rows(reader: Reader, only: Filter, window: Window | None) -> Gantt:
    """A bar has its holder's name, and the colour of the holder's routine."""
    listed = reader.table("resources")
    listed = listed[listed["kind"] == "Resource"]
    held = reader.table("unit_history").rename(columns={"got": "start"})
    names = chosen(only, [*listed["name"], *held["resource"].unique()], "resources")
    entities = reader.table("entities")
    span = reader.span(window)
    if not names:
        return nothing(span, "The model has no Resource.")
    held = within(held.assign(end=held["left"].fillna(reader.run.now)), span)
    rosters = reader.rosters(names[:MOST_ROWS])
    now = listed.groupby("name")["capacity"].sum().to_dict()
    used = (held.groupby("resource")["unit"].max() + 1).to_dict()
    sizes = {}
    for name in names:
        capacity = rosters[name]["value"].max() if name in rosters else now.get(name, 1)
        sizes[name] = int(max(used.get(name, 1), capacity if capacity < inf else 1))
    shown = _fitted(sizes)
    rows, firsts = list[Row](), dict[str, int]()
    for name, size in shown.items():
        firsts[name] = len(rows)
        rows += [Row(f"{name} {at + 1}" if sizes[name] > 1 else name, name) for at in range(size)]

    held = held[held["unit"] < held["resource"].map(shown).fillna(0)]
    routines = (entities["device"] + "." + entities["routine"]).set_axis(entities["task"])
    kinds = held["task"].map(routines).fillna(held["thread"]).map(pooled_name).map(_short)
    by_kind = coloured(kinds.unique().tolist())
    looks = [*dict.fromkeys(by_kind.values()), PREEMPTED, _OFF]
    bars = held.assign(
        row=held["resource"].map(firsts) + held["unit"],
        look=kinds.map({kind: looks.index(look) for kind, look in by_kind.items()}),
        label=held["thread"].map(_short),
    )
    cut = bars[bars["outcome"] == "preempted"]
    cut = cut.assign(start=cut["end"], look=looks.index(PREEMPTED))
    off = [
        one.assign(row=firsts[name] + unit, look=looks.index(_OFF), label="")
        for name, roster in rosters.items()
        for unit, one in _off_duty(roster, shown[name], reader.run.now)
    ]
    total = sum(sizes.values())
    notes = [f"{len(rows):,} of {total:,} units."] * (len(rows) < total)
    if reader.outline is None and reader.changing(names):
        notes.append("This file does not have the times off duty.")
    elif (known := min((one["time"].iloc[0] for one in rosters.values()), default=0)) > span[0]:
        notes.append(f"The times off duty are known from time {known:,.6g}.")
    return Gantt(rows, looks, pd.concat([bars, cut, *off], ignore_index=True), span, notes)


def _short(thread: str) -> str:
    return thread.removesuffix(".start_up")


def _off_duty(roster: pd.DataFrame, units: int, now: float) -> Iterator[tuple[int, pd.DataFrame]]:
    times, values = np.append(roster["time"], now), roster["value"].to_numpy()
    for unit in range(units):
        edges = times[np.flatnonzero(np.diff(values <= unit, prepend=False, append=False))]
        if len(edges):
            yield unit, pd.DataFrame({"start": edges[::2], "end": edges[1::2]})


def _fitted(sizes: dict[str, int]) -> dict[str, int]:
    """How many units of each resource get a row. The largest give theirs up first."""
    counts = np.array(list(sizes.values())[:MOST_ROWS])
    most = next(n for n in range(MOST_ROWS, 0, -1) if counts.clip(0, n).sum() <= MOST_ROWS)
    return dict(zip(sizes, counts.clip(0, most).tolist(), strict=False))
