"""What threads and calls were doing, as the trace tells it."""

import numpy as np
import pandas as pd

from csimnb.plots.recorded import Reader
from csimnb.plots.style import BLUE, INK, ORANGE, PURPLE, VERMILION
from csimnb.plots.timeline.gantt import Look

_DELAY = Look("in a delay", BLUE)
_RESOURCE = Look("waits for a resource", ORANGE)
_OUTPUT = Look("waits to put or send", VERMILION)
_INPUT = Look("waits to get or receive", "#D5DBE1")
_SIGNAL = Look("waits for something else", PURPLE)
_UNKNOWN = Look("waits since earlier", "#F0F0F0")
_INSTANT = Look("runs and ends at once", INK, "|")
LOOKS = [_DELAY, _RESOURCE, _OUTPUT, _SIGNAL, _INPUT, _UNKNOWN, _INSTANT]

# By the first word of what a thread is blocked on.
_WAITS = {
    "DELAY": _DELAY,
    "acquire": _RESOURCE,
    "ALL_OF": _RESOURCE,
    "put": _OUTPUT,
    "SEND": _OUTPUT,
    "BROADCAST": _OUTPUT,
    "get": _INPUT,
    "RECEIVE": _INPUT,
}


def activities(reader: Reader) -> pd.DataFrame:
    """Return each wait that took time, and each task that had none, with a place in `LOOKS`.

    The columns are device, routine, task, start, end and look.
    """
    records = reader.records("start", "block", "wake", "end").sort_values("task", kind="stable")
    kind, time, task = (records[name].to_numpy() for name in ("kind", "time", "task"))
    is_first, is_last = np.diff(task, prepend=-2) != 0, np.diff(task, append=-2) != 0
    blocks, from_before = kind == "block", is_first & (kind == "wake")
    codes, waits = pd.factorize(records["value"][blocks])
    places = [LOOKS.index(_WAITS.get(one.partition(" ")[0], _SIGNAL)) for one in waits]
    look = np.where(from_before, LOOKS.index(_UNKNOWN), LOOKS.index(_INSTANT))
    look[blocks] = np.array(places, int)[codes]
    start = np.where(from_before, reader.since, time)
    end = np.where(blocks, np.where(is_last, reader.run.now, np.roll(time, -1)), time)
    lasts = end > start
    is_instant = (kind == "start") & ~np.isin(task, task[lasts])
    table = records[["device", "routine", "task"]].assign(start=start, end=end, look=look)
    return table.iloc[np.flatnonzero(lasts | is_instant)].sort_index()
