"""Painting a simulation's calls on its lanes' axes, and its threads on tracks beneath them."""

from collections import defaultdict

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.labels import Label
from csimnb.plots.diagram.lanes import ROW
from csimnb.plots.diagram.lettering import text_width
from csimnb.plots.diagram.looks import Look
from csimnb.plots.diagram.painter import Painter
from csimnb.plots.diagram.threads import Bar
from csimnb.plots.diagram.wording import LONGEST, value_of
from csimnb.plots.style import one_line
from csimnb.trace.columns import NONE, Floats

_FONT = 7.0


class Bars:
    """Paints the bars of a scene.

    Names with no room beside their bar are left in `labels`, or in `repeats` if the one before on
    that track had the same name. `unlabelled` counts waits and `undrawn` threads with no room.
    """

    def __init__(self, painter: Painter) -> None:
        self._sheet, self._view, self._lanes = painter.sheet, painter.view, painter.lanes
        self._trace, self._track = painter.trace, painter.scene.threads.track
        self._extent = painter.selection.extent
        self.labels: list[Label] = []
        self.repeats: list[Label] = []
        self.unlabelled = 0
        self.undrawn = sum(track >= self._lanes.tracks for track in self._track.values())
        groups: dict[Look, list[Bar]] = defaultdict(list)
        for bar in painter.scene.threads.bars:
            if self._track.get(bar.task, NONE) < self._lanes.tracks:
                groups[bar.look].append(bar)
        for look, bars in groups.items():
            self._paint(look, bars)

    def _paint(self, look: Look, bars: list[Bar]) -> None:
        sheet, lanes = self._sheet, self._lanes
        _, _, level, task, left, right = zip(*bars, strict=True)
        x0, x1, y = self._view.across(left), self._view.across(right), lanes.axis(level)
        if look is not looks.CALL:
            y += lanes.middle_of_track([self._track[each] for each in task])
        if look is looks.CALL:
            half = min(3.8, lanes.core / 2)
            sheet.areas(look, x0 - 1.5, y - half, x1 + 1.5, y + half)
            self._name(bars, x0, x1, y)
        elif look is looks.THREAD:
            sheet.lines(look, x0.clip(-5), y, x1.clip(None, self._view.width + 5), y)
            ends = np.array([*left, *right])
            known = (ends >= self._extent[0]) & (ends <= self._extent[1])
            sheet.marks(looks.THREAD_END, np.append(x0, x1)[known], np.tile(y, 2)[known])
            self._name(bars, x0, x1, y)
        else:
            sheet.areas(look, x0, y - lanes.track * 0.42, x1, y + lanes.track * 0.42)
            if look is not looks.ON_UNKNOWN:
                waits = zip(bars, x0.clip(0), x1.clip(None, self._view.width), y, strict=True)
                self.unlabelled += sum(not self._label_wait(*wait) for wait in waits)

    def _fits(self, room: float, y: float) -> bool:
        """Return whether text could stand in that much of a track."""
        return self._lanes.track >= ROW - 2 and room > 10 and ROW / 2 < y < self._view.height - 4

    def _name(self, bars: list[Bar], x0: Floats, x1: Floats, ys: Floats) -> None:
        assert self._trace.run is not None
        before: dict[float, tuple[float, str]] = {}
        for bar, left, right, y in zip(bars, x0.tolist(), x1.tolist(), ys.tolist(), strict=True):
            is_call = bar.look is looks.CALL
            name = one_line(self._trace.run.routine[bar.row], LONGEST) + "()" * is_call
            edge, last_name = before.get(y, (0.0, ""))
            before[y] = right + 4, name
            if not 0 <= left <= self._view.width:
                continue
            width = text_width(name, _FONT) + 1
            if not is_call and width < left - edge and self._fits(left - edge, y):
                self._sheet.text(name, left - width, y, bar.look.ink, _FONT, bar.row)
            else:
                x = (left + min(right, self._view.width)) / 2 if is_call else left
                label = Label(bar.row, name, bar.look.ink, bar.level, x, y, -1 if is_call else 1)
                (self.repeats if name == last_name else self.labels).append(label)

    def _label_wait(self, bar: Bar, left: float, right: float, y: float) -> bool:
        """Write in a bar what its thread waits for: in full, or without the verb."""
        if self._fits(right - left, y):
            text = value_of(self._trace, bar.row)
            for words in (text, text.partition(" ")[2]):
                width = text_width(words, _FONT)
                if words and width <= right - left - 1:
                    x = (left + right - width * 0.94) / 2
                    self._sheet.text(words, x, y, bar.look.ink, _FONT)
                    return True
        return False
