"""Painting a view that has room for a mark for each record."""

import re
from collections import defaultdict

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.labels import Label, Labeller
from csimnb.plots.diagram.lanes import ROW
from csimnb.plots.diagram.lettering import text_width
from csimnb.plots.diagram.looks import Look
from csimnb.plots.diagram.painter import Painter
from csimnb.plots.diagram.threads import Bar
from csimnb.plots.style import one_line
from csimnb.trace.columns import NONE, Floats, Ints, Mask, starts_of_runs
from csimnb.trace.trace import count_of

MAX_LABELS = 400  # in a view with more to say than this, labels would only hide the arrows
_LABEL_LENGTH = 32
_BAR_FONT = 7.0
_LONG_FRACTION = re.compile(r"(?<![\w.])\d+\.\d{5,}(?![\d.])")


class DetailPainter(Painter):
    """Draws every record, with as many labels as fit."""

    def paint(self) -> None:
        """Draw the scene."""
        sheet, scene = self.sheet, self.scene
        busiest = np.bincount(self.trace.lane[scene.rows]).max(initial=1)
        sheet.scale = float(
            np.clip(min(self.view.pitch / 24, self.view.width / busiest / 7), 0.45, 1)
        )
        self.offset = min(5.0, self.lanes.core * 0.6)
        axes = self.lanes.axis(scene.levels)
        sheet.lines(looks.AXIS, 0, axes, self.view.width, axes)
        messages = scene.rows[self.sides(scene.rows) != 0]
        x, y = self.places(messages)
        sheet.lines(looks.AXIS, x, y, x, self.lanes.axis(self.selection.levels(messages)))
        self._paint_stretches()
        self._paint_cones()
        self.paint_marks()
        arrows = self.paint_arrows()
        labels = self._labels()
        dropped = self._paint_bars(labels)
        if len(labels) > MAX_LABELS:
            dropped += len(labels)
        else:
            taken = zip(
                self.selection.levels(scene.rows).tolist(),
                self.places(scene.rows)[0].tolist(),
                strict=True,
            )
            dropped += Labeller(sheet, self.lanes, scene.threads.depth, arrows).write(labels, taken)
        if dropped:
            self.notes.append(f"{count_of(dropped, 'label')} left out")

    def _runs(self, rows: Ints, *keys: Floats | Mask) -> tuple[Ints, Floats, Floats, Floats]:
        """Return each run of rows on a lane with equal keys: its first row, left, right and y."""
        x = self.view.across(self.selection.x[rows])
        starts = np.flatnonzero(starts_of_runs(self.trace.lane[rows], *keys))
        y = self.lanes.axis(self.selection.levels(rows[starts]))
        return starts, np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts), y

    def _in_lane_order(self) -> Ints:
        rows = self.scene.rows
        return rows[np.argsort(self.trace.lane[rows], kind="stable")]

    def _paint_stretches(self) -> None:
        """Where lanes keep their own time, shade each LVT's stretch; hatch what was undone."""
        trace, rows, core = self.trace, self._in_lane_order(), self.lanes.core
        pad = 5 * self.sheet.scale
        if trace.instants is None and self.selection.axis != "time":
            starts, left, right, y = self._runs(rows, trace.time[rows])
            timed = ~np.isnan(trace.time[rows[starts]])
            corners = left - pad, y - core, right + pad, y + core
            self.sheet.areas(looks.STRETCH, *(corner[timed] for corner in corners))
        starts, left, right, y = self._runs(rows, trace.rolled_back[rows])
        corners = left - pad, y - core, right + pad, y + core
        undone = trace.rolled_back[rows[starts]]
        self.sheet.areas(looks.ROLLED_BACK, *(corner[undone] for corner in corners))

    def _paint_cones(self) -> None:
        if focus := self.scene.focus:
            rows = self._in_lane_order()
            for look, cone in ((looks.CAUSES, focus.causes), (looks.EFFECTS, focus.effects)):
                _, left, right, y = self._runs(rows[cone[rows] | (rows == focus.row)])
                own = np.isclose(y, self.lanes.axis(self.selection.levels(np.array(focus.row))))
                before, after = (4, 4 * ~own) if look is looks.CAUSES else (4 * ~own, 4)
                self.sheet.lines(look, left - before, y, right + after, y)

    def _paint_bars(self, labels: list[Label]) -> int:
        """Draw threads, waits and calls, and add their labels. Return how many had no room."""
        lanes, threads = self.lanes, self.scene.threads
        groups: dict[Look, list[Bar]] = defaultdict(list)
        for bar in threads.bars:
            if threads.track.get(bar.task, NONE) < lanes.tracks:
                groups[bar.look].append(bar)
        if hidden := sum(track >= lanes.tracks for track in threads.track.values()):
            self.notes.append(f"{count_of(hidden, 'thread')} not drawn")
        dropped = 0
        for look, bars in groups.items():
            _, _, level, task, left, right = zip(*bars, strict=True)
            x0, x1, y = self.view.across(left), self.view.across(right), lanes.axis(level)
            if look is looks.CALL:
                half = min(3.5, lanes.core / 2)
                self.sheet.areas(look, x0 - 1.5, y - half, x1 + 1.5, y + half)
            else:
                y = y + lanes.middle_of_track([threads.track[each] for each in task])
            if look is looks.THREAD:
                self.sheet.lines(look, x0.clip(-5), y, x1.clip(None, self.view.width + 5), y)
                low, high = self.selection.extent
                ends = np.array([*left, *right])
                real = (ends >= low) & (ends <= high)
                self.sheet.marks(looks.THREAD_END, np.append(x0, x1)[real], np.tile(y, 2)[real])
            if look in (looks.THREAD, looks.CALL):
                labels += self._routine_labels(bars, x0, y)
            else:
                self.sheet.areas(look, x0, y - lanes.track * 0.42, x1, y + lanes.track * 0.42)
                if look is not looks.ON_UNKNOWN:
                    dropped += sum(
                        not self._label_wait(*wait) for wait in zip(bars, x0, x1, y, strict=True)
                    )
        return dropped

    def _routine_labels(self, bars: list[Bar], x: Floats, y: Floats) -> list[Label]:
        assert self.trace.run is not None
        routine = self.trace.run.routine
        return [
            Label(one_line(routine[bar.row], _LABEL_LENGTH), bar.look.ink, bar.level, left, down, 1)
            for bar, left, down in zip(bars, x.tolist(), y.tolist(), strict=True)
            if left >= 0
        ]

    def _label_wait(self, bar: Bar, left: float, right: float, y: float) -> bool:
        """Write inside a bar what its thread waits for: in full, or else its first or last word."""
        left, right = max(left, 0), min(right, self.view.width)
        if (
            self.lanes.track < ROW - 2
            or right - left < 12
            or not ROW / 2 < y < self.view.height - 4
        ):
            return False
        text = self._readable(self.trace.value[bar.row])
        for words in (text, text.partition(" ")[2]):
            width = text_width(words, _BAR_FONT)
            if words and width <= right - left - 1:
                self.sheet.text(
                    words, (left + right - width * 0.94) / 2, y, bar.look.ink, _BAR_FONT
                )
                return True
        return False

    def _labels(self) -> list[Label]:
        """Return the labels of the marks: the more telling kinds first, and right to left."""
        scene, trace = self.scene, self.trace
        labels: list[tuple[tuple[bool, bool, float], Label]] = []
        for look, rows in scene.marks.items():
            if look is looks.ARM:
                continue
            if look is looks.VARIABLE and self.selection.axis == "time":  # the ruler says it
                rows = rows[~trace.is_clock[rows]]
            if look is looks.RECEIVE:  # its send says it all, if that is in view
                rows = rows[~np.isin(trace.match[rows], scene.rows)]
            x, y = self.places(rows)
            side = -self.sides(rows) if look is not looks.VARIABLE else np.zeros(len(rows), int)
            if look in (looks.EVENT, looks.RESUMES, looks.CUT_SHORT):
                side = np.full(len(rows), 1 if look is looks.CUT_SHORT else -1)
            columns = rows, self.lit(rows), self.selection.levels(rows), x, y, side
            for row, lit, *place in zip(*(column.tolist() for column in columns), strict=True):
                label = Label(self._text(look, row), look.ink if lit else looks.RULE.colour, *place)
                labels.append(((not lit, not trace.is_clock[row], -label.x), label))
        return [label for _, label in sorted(labels)]

    def _text(self, look: Look, row: int) -> str:
        trace = self.trace
        name, value = one_line(trace.name[row], _LABEL_LENGTH), self._readable(trace.value[row])
        if look is looks.CUT_SHORT:
            return value
        text = f"{name}={value}" if look is looks.VARIABLE else f"{name} {value}".strip()
        partner = trace.match[row]
        if trace.peer[row] and (partner == NONE or not self.selection.shown[partner]):
            text += f" {'→' if trace.is_send[row] else '←'} {one_line(trace.peer[row], 20)}"
        return text

    def _readable(self, value: str) -> str:
        """Return a value as a label. A simulation's long fractions are rounded."""
        if self.trace.run:
            value = _LONG_FRACTION.sub(lambda found: _rounded(float(found[0])), value[:200])
        return one_line(value, _LABEL_LENGTH)


def _rounded(number: float) -> str:
    return f"{number:.3g}" if number < 10 else f"{number:.2f}"
