"""Where the record of a run first differs from a saved one."""

from __future__ import annotations

from typing import Any

import numpy as np

from csimnb.trace.columns import NONE, Ints, Words

Columns = dict[str, Any]
_COMPARED = ("realtime", "time", "processor", "routine", "kind", "name", "value", "peer")


def first_difference(saved: Columns, new: Columns, are_whole: bool) -> str:
    """Words for it, or "" if there is none. Unless they `are_whole`, older records have gone."""
    events = [columns["realtime"] for columns in (saved, new)]
    partial = -1 if are_whole else max(one[0] if len(one) else 0 for one in events)
    old_rows, new_rows = (
        np.flatnonzero((one["compared"] == 1) & (one["realtime"] > partial)) for one in (saved, new)
    )
    both = min(len(old_rows), len(new_rows))
    differs = np.zeros(both, bool)
    for name in _COMPARED:
        differs |= _differ(saved[name], old_rows[:both], new[name], new_rows[:both])
    if not differs.any() and len(old_rows) == len(new_rows):
        return ""
    place = int(differs.argmax()) if differs.any() else both
    sides = [(saved, old_rows[place : place + 1]), (new, new_rows[place : place + 1])]
    event = min(int(columns["realtime"][row]) for columns, rows in sides for row in rows)
    was, now = (_described(columns, rows[0]) if len(rows) else "nothing" for columns, rows in sides)
    where = "They first differ" if are_whole else "Of the records kept, they first differ"
    return f"{where} in event {event:,}.\n  saved: {was}\n  now:   {now}"


def _differ(old: Any, old_rows: Ints, new: Any, new_rows: Ints) -> Any:
    if not isinstance(old, Words):
        return old[old_rows] != new[new_rows]
    old, new = old.take(old_rows), new.take(new_rows)
    return (old.codes != new.index_in(old.words)) | ((old.codes == NONE) != (new.codes == NONE))


def _described(columns: Columns, row: int) -> str:
    one = {name: column[row] for name, column in columns.items()}
    name = "" if one["name"] == one["kind"] else one["name"]
    what = " ".join(filter(None, [one["kind"], name, one["value"]]))
    if one["kind"] == "variable":
        what = f"{name} = {one['value']}"
    place = "" if one["line"] == NONE else f", line {one['line']} ({one['source']})"
    return f"at time {one['time']:.15g}, {one['processor']}.{one['routine']}{place}: {what}"
