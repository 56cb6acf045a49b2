"""A row for each device: its STATE, or else what it does."""

import numpy as np
import pandas as pd

from csimnb.plots.diagram.selection import Filter
from csimnb.plots.recorded import Reader, Window
from csimnb.plots.timeline.activities import LOOKS, activities
from csimnb.plots.timeline.gantt import (
    COLOURS,
    MOST_ROWS,
    Gantt,
    Look,
    Row,
    chosen,
    coloured,
    first_of,
    nothing,
    within,
)
from csimnb.trace.columns import NONE
from csimnb.trace.faults import outages_of
from csimnb.wording import text

_DOWN = Look("crashed", "#4D4D4D")


def device_rows(reader: Reader, only: Filter, window: Window | None) -> Gantt:
    """A device with several states, or several routines that take time, has a row for each."""
    known = chosen(only, reader.table("devices")["name"].tolist(), "devices")
    devices = known[:MOST_ROWS]
    stays = reader.table("state_history")
    stays = stays[stays["device"].isin(devices)].rename(columns={"name": "part"})
    stateless = set(devices) - set(stays["device"].unique())
    parts, looks = [], []
    if stateless:
        doing = activities(reader)
        doing = doing[doing["device"].isin(stateless)]
        lasts = doing["end"] > doing["start"]
        # What takes no time is marked only on a device that does nothing else.
        doing = doing[lasts | ~doing["device"].isin(doing["device"][lasts].unique())]
        parts.append(doing.assign(part=doing["routine"].where(lasts, ""), label=""))
        looks = [LOOKS[place] for place in sorted(doing["look"].unique())]
        parts[0]["look"] = doing["look"].map({LOOKS.index(one): at for at, one in enumerate(looks)})
    span = reader.span(window)
    if not devices:
        return nothing(span, "There are no devices to show.")
    titles = stays["state"].map(text)
    taken = {look.colour for look in looks}
    states = coloured(titles.unique().tolist(), tuple(one for one in COLOURS if one not in taken))
    looks += dict.fromkeys(states.values())
    places = {title: looks.index(look) for title, look in states.items()}
    parts.append(stays.assign(look=titles.map(places), label=titles))
    columns = ["device", "part", "start", "end", "look", "label"]
    bars = within(pd.concat([one[columns] for one in parts], ignore_index=True), span)

    own: dict[str, dict[str, pd.DataFrame]] = {device: {} for device in devices}
    for (device, part), some in bars.groupby(["device", "part"], sort=False):
        own[str(device)][str(part)] = some
    rows, row = list[Row](), pd.Series(-1, bars.index)
    shown = 0
    for device, by_part in own.items():
        if rows and len(rows) + max(1, len(by_part)) > MOST_ROWS:
            break
        shown += 1
        rows += [] if by_part else [Row(device, device)]
        for part, some in by_part.items():
            row[some.index] = len(rows)
            name = f"{device}.{part}" if len(by_part) > 1 else device
            rows.append(Row(name, device, _overlap(some)))
    bars = bars.assign(row=row)[row >= 0]
    if len(down := within(_downtimes(reader, rows), span)):
        bars = bars.assign(label=bars["label"].mask(_meets(bars, down), ""))
        bars = pd.concat([bars, down.assign(look=len(looks), label="")], ignore_index=True)
        looks.append(_DOWN)
    return Gantt(rows, looks, bars, span, first_of(shown, len(known), "devices"))


def _downtimes(reader: Reader, rows: list[Row]) -> pd.DataFrame:
    """From each crash to its restart, on each row of that device."""
    trace = reader.run.trace
    begin, end = outages_of(trace, "crash")
    spans = {
        "device": trace.processor.take(np.where(begin == NONE, end, begin)).objects(),
        "start": np.append(trace.time, reader.since)[begin],
        "end": np.append(trace.time, reader.run.now)[end],
    }
    places = pd.DataFrame({"device": [one.group for one in rows], "row": range(len(rows))})
    return pd.DataFrame(spans).astype({"device": object}).merge(places, on="device")


def _meets(bars: pd.DataFrame, down: pd.DataFrame) -> pd.Series:
    """Which bars lie partly under a downtime of their row."""
    found = pd.Series(False, bars.index)
    for row, own in down.groupby("row"):
        some = bars[bars["row"] == row]
        begun = np.searchsorted(np.sort(own["start"]), some["end"], "left")
        found[some.index] = begun > np.searchsorted(np.sort(own["end"]), some["start"], "right")
    return found


def _overlap(bars: pd.DataFrame) -> bool:
    """Whether any of these, which are in starting order, begins before the one above has ended."""
    return bool((bars["start"].to_numpy()[1:] < bars["end"].to_numpy()[:-1]).any())
