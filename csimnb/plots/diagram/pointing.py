"""Which record the pointer means: that of the mark, label, arrow or bar under it."""

import numpy as np

from csimnb.plots.diagram.lanes import ROW
from csimnb.plots.diagram.painter import Painter
from csimnb.trace.columns import Ints

_ON, _NEAR = 3.5, 9.0  # points


def record_at(painter: Painter, x: float, y: float) -> int | None:
    """Return the row for a point of the sheet. What is drawn on top comes first."""
    scene, point = painter.scene, complex(x, y)
    marked = np.concatenate([scene.rows[:0], *scene.marks.values()])
    candidates = (
        _nearest(painter, marked, point, _ON),
        _label(painter, point),
        _arrow(painter, point),
        _nearest(painter, scene.rows, point, _NEAR if scene.folded else _ON),
        _bar(painter, point),
        _nearest(painter, marked, point, _NEAR),
    )
    return next((row for row in candidates if row is not None), None)


def _nearest(painter: Painter, rows: Ints, point: complex, reach: float) -> int | None:
    rows = rows[np.abs(painter.view.across(painter.selection.x[rows]) - point.real) <= reach]
    across, down = painter.places(rows)
    distance = np.abs(across + 1j * down - point)
    return int(rows[distance.argmin()]) if distance.min(initial=np.inf) <= reach else None


def _label(painter: Painter, point: complex) -> int | None:
    for left, right, y, row in painter.sheet.labels:
        if left <= point.real <= right and abs(point.imag - y) <= ROW / 2:
            return row
    return None


def _arrow(painter: Painter, point: complex) -> int | None:
    """The record that an arrow comes from; or, at its tip, the one that it leads to."""
    if not painter.arrows:
        return None
    lines, targets = map(np.concatenate, zip(*painter.arrows, strict=True))
    start, end = lines[:, 0] + 1j * lines[:, 1], lines[:, 2] + 1j * lines[:, 3]
    along = ((point - start) / np.where(start == end, 1, end - start)).real.clip(0, 1)
    distance = np.abs(start + along * (end - start) - point)
    if distance.min() > _ON:
        return None
    target = targets[[distance.argmin()]]
    at_tip = _nearest(painter, target, point, _ON)
    return int(painter.scene.sources(target)[0]) if at_tip is None else at_tip


def _bar(painter: Painter, point: complex) -> int | None:
    view, lanes, threads = painter.view, painter.lanes, painter.scene.threads
    for bar in reversed(threads.bars):  # waits lie on top of their threads
        track = threads.track.get(bar.task, lanes.tracks)
        if track < lanes.tracks and view.across(bar.left) <= point.real <= view.across(bar.right):
            middle = lanes.axis(bar.level) + lanes.middle_of_track(track)
            if abs(point.imag - middle) <= lanes.track / 2:
                return bar.row
    return None
