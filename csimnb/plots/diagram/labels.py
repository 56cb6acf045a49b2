"""Placing labels so that none overlaps another or the edge. One that finds no room is dropped."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.lanes import ROW, Lanes
from csimnb.plots.diagram.lettering import text_width
from csimnb.plots.diagram.sheet import Sheet
from csimnb.trace.columns import Floats

_SPACE = 2  # points each side of a label
_CROSS = 3.5  # from the middle of a lost message's cross to its edge
_TOE = 1.5  # how far a label reaches past its leader

# What each drawback of a place costs; a row further from the axis costs 1.
_WRONG_SIDE, _PAST_THREADS, _CROSSED, _COVERS_A_MARK, _OFF_CENTRE = 0.7, 1.0, 2.2, 1.2, 0.1


def is_crowd(records_on_a_lane: float, width: float) -> bool:
    """Return whether a lane that wide is unlikely to have room for all its labels."""
    return records_on_a_lane * 25 > width


class Label(NamedTuple):
    """Text for a record at (x, y) on a lane. `side` is -1 for above, 1 below, 0 on the axis."""

    record: int
    text: str
    ink: str
    level: int
    x: float
    y: float
    side: int


class _Row:
    """A strip for labels: which points of its width are taken, and where arrows cross it."""

    def __init__(self, y: float, width: float, arrows: Floats, crosses: Floats) -> None:
        self.y = y
        self.anchors: set[float] = set()
        self.taken = bytearray(int(width) + 1)
        self.crossed = bytearray(len(self.taken))
        x0, y0, x1, y1 = arrows[(arrows[:, 1] - y) * (arrows[:, 3] - y) < 0].T
        edges = x0 + (x1 - x0) * np.clip((y + np.array([[-4], [4]]) - y0) / (y1 - y0), 0, 1)
        for left, right in np.clip(np.sort(edges, axis=0), 0, width).astype(int).T.tolist():
            self.crossed[left : right + 1] = b"\1" * (right + 1 - left)
        for x in crosses[abs(crosses[:, 1] - y) < ROW / 2 + _CROSS, 0].tolist():
            self.take(x - _CROSS, x + _CROSS)

    def is_free(self, left: float, right: float) -> bool:
        inside = left >= 0 and right < len(self.taken) - 1
        return inside and self.taken.find(1, int(left), int(right) + 1) < 0

    def take(self, left: float, right: float) -> None:
        start, stop = max(int(left), 0), min(int(right) + 1, len(self.taken))
        self.taken[start:stop] = b"\1" * (stop - start)


class Labeller:
    """Writes labels in rows above and below each lane, with a leader to their mark.

    A label keeps off the arrows if it can. In a `crowd` it must, or labels would bury them.
    """

    def __init__(
        self, sheet: Sheet, lanes: Lanes, arrows: Floats, crosses: Floats, crowd: bool
    ) -> None:
        self._crossing = np.inf if crowd else _CROSSED
        self._sheet, self._lanes, self._arrows = sheet, lanes, arrows
        self._crosses = crosses  # rows of x and y, which no label may cover
        self._rows: dict[int, dict[int, list[_Row]]] = {}
        self._marks: dict[int, list[float]] = {}
        self._labelled: dict[int, list[float]] = {}
        self._backings: list[tuple[float, float, float, float]] = []
        self._leaders: list[tuple[float, float, float, float]] = []

    def write(self, labels: list[Label], marks: Iterable[tuple[int, float]]) -> int:
        """Write those that fit, in order, keeping off `marks`. Return how many did not."""
        for level, x in sorted(marks):
            self._marks.setdefault(level, []).append(x)
        for level, x in sorted((label.level, label.x) for label in labels):
            self._labelled.setdefault(level, []).append(x)
        dropped = sum(not self._write(label) for label in labels)
        self._sheet.areas(looks.BACKING, *np.reshape(self._backings, (-1, 4)).T)
        self._sheet.lines(looks.RULE, *np.reshape(self._leaders, (-1, 4)).T)
        return dropped

    def _rows_of(self, level: int) -> dict[int, list[_Row]]:
        if level not in self._rows:
            self._rows[level] = {
                side: [
                    _Row(y, self._lanes.view.width, self._arrows, self._crosses) for y in middles
                ]
                for side, middles in self._lanes.label_rows(level).items()
            }
        return self._rows[level]

    def _write(self, label: Label) -> bool:
        rows, x = self._rows_of(label.level), label.x
        width = text_width(label.text)
        if label.side == 0 and rows[0]:
            left, row = x + 4.5, rows[0][0]
            clear = not _any_between(self._marks[label.level], x - 1e-9, left + width + 3, but=1)
            if clear and row.is_free(left, left + width):
                return self._put(label, row, left, width)

        best: tuple[float, list[_Row], float] | None = None
        for side in (-1, 1):
            detour = 0.0 if side == (label.side or -1) else _WRONG_SIDE
            detour += _PAST_THREADS * (
                side == 1 > label.side and self._lanes.has_threads(label.level)
            )
            for tier, row in enumerate(rows[side]):
                base = tier + detour
                if best and best[0] <= base:
                    break
                for way, left in enumerate((x - width / 2, x - _TOE, x + _TOE - width)):
                    if not row.is_free(left - _SPACE, left + width + _SPACE):
                        continue
                    cost = base + _OFF_CENTRE * way
                    if row.crossed.find(1, int(left), int(left + width) + 1) >= 0:
                        cost += self._crossing
                    others = self._labelled[label.level]
                    cost += _COVERS_A_MARK * _any_between(others, left - _SPACE, x - 1e-9)
                    if cost < (best[0] if best else np.inf):
                        best = cost, rows[side][: tier + 1], left
                if not (row.is_free(x, x) or x in row.anchors):  # a leader could not get past
                    break
        if best is None:
            return False
        _, (*passed, row), left = best
        for inner in passed:
            inner.take(x, x)
        if not any(x in inner.anchors for inner in passed):  # else it stacks on that label
            reach = ROW / 2 - 1 if row.y < label.y else 1 - ROW / 2
            self._leaders.append((x, label.y, x, row.y + reach))
        row.anchors.add(x)
        return self._put(label, row, left, width)

    def _put(self, label: Label, row: _Row, left: float, width: float) -> bool:
        row.take(left - 1, left + width + 1)
        self._backings.append((left - 1, row.y - 4.5, left + width * 0.96, row.y + 4.5))
        self._sheet.text(label.text, left, row.y, label.ink, row=label.record)
        return True


def _any_between(ordered: list[float], low: float, high: float, but: int = 0) -> bool:
    return bisect_left(ordered, high) - bisect_left(ordered, low) > but
