"""What lies in a view, before any of it is given a place on the page."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.fans import fan_out
from csimnb.plots.diagram.looks import Look
from csimnb.plots.diagram.selection import Selection
from csimnb.plots.diagram.sheet import View
from csimnb.plots.diagram.threads import Threads, threads_in_view
from csimnb.trace.columns import NONE, Floats, Ints, Mask
from csimnb.trace.faults import LOSSES, OUTAGES, outages_of
from csimnb.trace.trace import count_of

MAX_MARKS = 4000  # a view with more records than this folds them
MAX_ARROWS = 1500
MAX_FOLDED_ARROWS = 200
_POINTS_PER_MARK = 2.0
_POINTS_PER_LANE = 4.0
_POINTS_PER_INSTANT = 9.0
_POINTS_PER_FAN = 5.0


class Focus(NamedTuple):
    """A chosen record, and which records are its causes and its effects."""

    row: int
    causes: Mask
    effects: Mask


@dataclass(frozen=True)
class Scene:
    """The records in view, as marks and arrows. An arrow is the row that it points at.

    `selection` has the records where they are drawn, which is fanned out on a clock's axis.
    """

    selection: Selection
    focus: Focus | None
    levels: range
    rows: Ints
    folded: bool
    marks: dict[Look, Ints]
    arrows: dict[Look, Ints]
    threads: Threads
    outages: dict[Look, Floats]  # rows of level, left and right
    instants: range  # those to shade: none, if they are too narrow
    fans: Floats  # as `fan_out` gives them
    shaded_fans: Floats
    notes: list[str]

    @property
    def fan_look(self) -> Look:
        """What the records of one fan have in common."""
        if self.selection.axis == "time":
            return looks.INSTANT
        return looks.ONE_EVENT if self.selection.trace.run else looks.MILLISECOND

    def sources(self, arrows: Ints) -> Ints:
        """Return the row that each arrow comes from."""
        return _sources(self.selection, arrows)

    def looks(self) -> list[Look]:
        """Return what the legend must explain."""
        trace = self.selection.trace
        used = {*self.marks, *self.arrows, *self.outages, *self.threads.looks()}
        if self.folded:
            used.add(looks.FOLDED)
        elif trace.run and looks.MESSAGE in self.arrows:
            receives = self.arrows[looks.MESSAGE]
            if (trace.run.arrived[receives] < trace.time[receives]).any():
                used.add(looks.QUEUED)
        if trace.rolled_back[self.rows].any():
            used.add(looks.ROLLED_BACK)
        if self.instants:
            used.add(looks.INSTANT)
        if len(self.shaded_fans):
            used.add(self.fan_look)
        if self.focus:
            used |= {looks.CAUSES, looks.EFFECTS, looks.CHOSEN}
        return [look for look in looks.LEGEND if look in used]


def find_scene(selection: Selection, view: View, focus: Focus | None) -> Scene:
    """Gather what is in view, and fold it if there is no room for a mark for each record."""
    trace, x = selection.trace, selection.x
    first, last = max(0, int(np.ceil(view.top))), int(np.floor(view.bottom))
    levels = range(first, min(last + 1, len(selection.names)))
    inside = selection.shown & (x >= view.left) & (x <= view.right)
    if len(levels) < len(selection.names):
        inside &= ((selection.level >= first) & (selection.level <= last))[trace.lane]
    rows = np.flatnonzero(inside)
    folded = len(rows) > 0 and bool(
        len(rows) > MAX_MARKS
        or view.pitch < _POINTS_PER_LANE
        or np.bincount(trace.lane[rows]).max() > view.width / _POINTS_PER_MARK
    )

    notes = [f"{count_of(len(rows), 'record')} folded"] if folded else []
    if len(trace) and (view.right < selection.extent[0] or view.left > selection.extent[1]):
        places = "positions" if selection.axis == "causal" else "records"
        low, high = np.fmin.reduce(x), np.fmax.reduce(x)
        notes.append(f"nothing here: the {places} run from {low:.10g} to {high:.10g}")
    fans = np.empty((0, 3))
    if selection.axis != "causal" and len(rows) and not folded:
        selection, fans = fan_out(selection, view, rows)
    shaded = fans[np.ptp(view.across(fans), axis=1) >= _POINTS_PER_FAN]
    limit = MAX_FOLDED_ARROWS if folded else MAX_ARROWS

    def some(chosen: Ints, what: str) -> Ints:
        if len(chosen) <= limit:
            return chosen
        notes.append(f"{limit:,} of {len(chosen):,} {what} drawn")
        return np.sort(np.random.default_rng(0).choice(chosen, limit, replace=False))

    is_loss = trace.is_loss if trace.is_fault.any() else trace.is_fault
    ends = some(_crossing(selection, view, levels, trace.is_receive | is_loss), "messages")
    receives, losses = ends[~is_loss[ends]], ends[is_loss[ends]]
    backwards = x[receives] < x[trace.match[receives]]
    anti = trace.name.take(receives).among(["anti"])
    arrows = {
        looks.MESSAGE: receives[~backwards & ~anti],
        looks.ANTI: receives[~backwards & anti],
        looks.BACKWARDS: receives[backwards],
    }
    # A simulation's receive lacks its send only when that is older than the trace.
    lone = trace.is_unmatched & trace.is_send if trace.run else trace.is_unmatched
    unmatched = some(np.flatnonzero(inside & lone), "unmatched messages")
    marks = {looks.UNRECEIVED if trace.run else looks.UNMATCHED: unmatched}
    crosses = losses[inside[losses]] if folded else rows[is_loss[rows]]
    for cross, line in looks.TO_CROSS.items():
        arrows[line] = losses[trace.name.take(losses).among([cross.title])]
        marks[cross] = crosses[trace.name.take(crosses).among([cross.title])]
    threads = Threads()
    if not folded:
        marks |= _marks(selection, rows)
        if trace.run:
            threads = threads_in_view(selection, view, levels)
            woken = _crossing(selection, view, levels, trace.run.kind.among(["start", "wake"]))
            by = trace.run.kind.take(trace.run.cause[woken])
            arrows[looks.RESUME] = some(woken[by.among(["resume"])], "resumes")
            arrows[looks.HANDOVER] = some(woken[by.among(["resource"])], "handovers")
    marks, arrows = ({k: v for k, v in found.items() if len(v)} for found in (marks, arrows))
    instants = instants_in_view(selection, view)
    if len(instants) > view.width / _POINTS_PER_INSTANT:
        instants = range(0)
    return Scene(
        selection,
        focus,
        levels,
        rows,
        folded,
        marks,
        arrows,
        threads,
        _outages(selection, view, levels),
        instants,
        fans,
        shaded,
        notes,
    )


def instants_in_view(selection: Selection, view: View) -> range:
    """Return the numbers of the instants in view, if the axis is made of instants."""
    if selection.axis != "causal" or selection.trace.instants is None:
        return range(0)
    _, first, last = selection.trace.instants
    left, right = np.clip([np.ceil(view.left), view.right], -1, last[-1] + 1).astype(np.int64)
    return range(last.searchsorted(left), first.searchsorted(right, "right"))


def _sources(selection: Selection, targets: Ints) -> Ints:
    trace = selection.trace
    if trace.run is None:
        return np.maximum(trace.match[targets], trace.loss[targets])
    return np.where(trace.is_receive[targets], trace.match[targets], trace.run.cause[targets])


def _crossing(selection: Selection, view: View, levels: range, among: Mask) -> Ints:
    """Return the arrows with both ends shown that end in the view or pass through it."""
    targets = np.flatnonzero(among & selection.shown)
    sources = _sources(selection, targets)
    x0, x1 = selection.x[sources], selection.x[targets]
    kept = (sources != NONE) & selection.shown[sources]
    kept &= ((x0 >= view.left) | (x1 >= view.left)) & ((x0 <= view.right) | (x1 <= view.right))
    if len(levels) < len(selection.names):
        y0, y1 = selection.levels(sources), selection.levels(targets)
        kept &= (np.maximum(y0, y1) >= levels.start) & (np.minimum(y0, y1) < levels.stop)
    crossing: Ints = targets[kept]
    return crossing


def _outages(selection: Selection, view: View, levels: range) -> dict[Look, Floats]:
    """Return the stretches in view for which a lane is down, or cut off."""
    found = {}
    for name, look in ("crash", looks.DOWN), ("partition", looks.CUT_OFF):
        begin, end = outages_of(selection.trace, name)
        rows, x = np.where(begin == NONE, end, begin), selection.x
        left = np.where(begin == NONE, selection.extent[0], x[begin])
        right = np.where(end == NONE, view.right, x[end])
        level = selection.levels(rows)
        kept = selection.shown[rows] & (level >= levels.start) & (level < levels.stop)
        kept &= (left <= view.right) & (right >= view.left)
        if kept.any():
            found[look] = np.column_stack([level, left, right])[kept]
    return found


def _marks(selection: Selection, rows: Ints) -> dict[Look, Ints]:
    trace = selection.trace
    matched = (trace.match[rows] != NONE) | (trace.loss[rows] != NONE)
    is_fault, name = trace.is_fault[rows], trace.name.take(rows)
    is_bound = is_fault & name.among([*OUTAGES, *OUTAGES.values()])
    has_own_mark = is_bound | (is_fault & name.among(LOSSES))
    marks = {
        looks.VARIABLE: trace.is_variable[rows],
        looks.EVENT: trace.is_event[rows] & ~has_own_mark,
        looks.OUTAGE_END: is_bound,
        looks.SEND: trace.is_send[rows] & matched,
        looks.RECEIVE: trace.is_receive[rows] & matched,
    }
    if trace.run:
        kind = trace.run.kind.take(rows)
        has_reason = np.array([bool(trace.value[row]) for row in rows], dtype=bool)
        marks |= {
            looks.EVENT: kind.among(["log", "resource", "fault"]) & ~has_own_mark,
            looks.RECEIVE: trace.is_receive[rows],
            looks.RESUMES: kind.among(["resume"]),
            looks.ARM: kind.among(["arm"]),
            looks.CUT_SHORT: kind.among(["wake"]) & has_reason,
        }
    return {look: rows[chosen] for look, chosen in marks.items()}
