"""Spreading out the records that a clock puts at one place, so that each can be seen."""

from dataclasses import replace

import numpy as np

from csimnb.plots.diagram.selection import THREAD_KINDS, Selection
from csimnb.plots.diagram.sheet import View
from csimnb.trace.columns import NONE, Floats, Ints, starts_of_runs

# Points from a record to the next, if there is room. A simulation's bars should keep their length.
_STEP, _SIMULATION_STEP = 28.0, 7.0
_UNMARKED = 0.3  # of a step, before a record that is only the end of a bar
_REACH = 0.35  # of the way to the next place that has records
_EDGE = 3.0  # points kept clear at each side of the view


def fan_out(selection: Selection, view: View, rows: Ints) -> tuple[Selection, Floats]:
    """Move the rows that share an x apart, in causal order. Return the fans too.

    A fan is its left end, its own x and its right end. It never reaches another, and it stays
    narrow on the page however far one zooms in.
    """
    trace, x = selection.trace, selection.x
    partners = np.maximum(trace.match[rows], trace.loss[rows])
    partners = partners[(partners != NONE) & selection.shown[partners]]
    rows = np.union1d(rows, partners[(x[partners] >= view.left) & (x[partners] <= view.right)])
    rows = rows[np.lexsort((trace.position[rows], x[rows]))]
    new_fan = starts_of_runs(x[rows])
    fan, first = np.cumsum(new_fan) - 1, np.flatnonzero(new_fan)
    new_rank = starts_of_runs(x[rows], trace.position[rows])
    strides = np.ones(len(rows))
    if trace.run:
        strides[trace.run.kind.take(rows).among(THREAD_KINDS)] = _UNMARKED
    strides = np.maximum.reduceat(strides, np.flatnonzero(new_rank))
    rank = np.cumsum(strides)[np.cumsum(new_rank) - 1]
    rank -= rank[first][fan]
    steps = np.maximum.reduceat(rank, first)

    point = (view.right - view.left) / view.width
    places = x[rows[first]]
    others = np.append(places, [-np.inf, np.inf])
    if trace.run and selection.axis == "time":  # an arrow can end where its message arrived
        others = np.append(others, trace.run.arrived[np.append(rows, partners)])
    others = np.unique(others[~np.isnan(others)])
    at = others.searchsorted(places)
    start = max(selection.extent[0], view.left + _EDGE * point)
    end = min(selection.extent[1], view.right - _EDGE * point)
    lowest = np.maximum(places - (places - others[at - 1]) * _REACH, start)
    highest = np.minimum(places + (others[at + 1] - places) * _REACH, end)
    lowest, highest = np.minimum(lowest, places), np.maximum(highest, places)
    step = (_SIMULATION_STEP if trace.run else _STEP) * point
    width = np.minimum(steps * step, highest - lowest)
    left = np.maximum(lowest, np.minimum(places - width / 2, highest - width))
    left = np.where(steps, left, places)

    x = x.copy()
    x[rows] = (left[fan] + rank * (width / steps.clip(_UNMARKED / 2))[fan]).clip(None, highest[fan])
    return replace(selection, x=x), np.column_stack([left, places, left + width])[steps > 0]
