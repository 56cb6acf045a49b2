"""Painting a view that has room for a mark for each record."""

from collections import Counter

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.bars import Bars
from csimnb.plots.diagram.labels import Label, Labeller, is_crowd
from csimnb.plots.diagram.painter import Painter
from csimnb.plots.diagram.wording import label_of
from csimnb.trace.columns import Floats, Ints, Mask, starts_of_runs
from csimnb.trace.trace import count_of

MAX_LABELS = 400  # in a view with more to say than this, labels would only hide the arrows
_SIDES = {looks.VARIABLE: 0, looks.EVENT: -1, looks.RESUMES: -1, looks.CUT_SHORT: 1}
_SIDES[looks.OUTAGE_END] = -1


class DetailPainter(Painter):
    """Draws every record, with as many labels as fit."""

    def paint(self) -> None:
        """Draw the scene."""
        sheet, scene = self.sheet, self.scene
        busiest = np.bincount(self.trace.lane[scene.rows]).max(initial=1)
        room = min(self.view.pitch / 24, self.view.width / busiest / 7)
        sheet.scale = float(np.clip(room, 0.45, 1))
        self.offset = min(5.0, self.lanes.core * 0.6)
        axes = self.lanes.axis(scene.levels)
        sheet.lines(looks.AXIS, 0, axes, self.view.width, axes)
        messages = scene.rows[self.sides(scene.rows) != 0]
        x, y = self.places(messages)
        sheet.lines(looks.AXIS, x, y, x, self.lanes.axis(self.selection.levels(messages)))
        self._paint_stretches()
        self.paint_outages()
        self._paint_cones()
        self.paint_marks()
        arrows = self.paint_arrows()
        bars = Bars(self)
        if bars.undrawn:
            self.notes.append(f"{count_of(bars.undrawn, 'thread')} not drawn")
        marked = np.concatenate([scene.rows[:0], *scene.marks.values()])
        crowd = is_crowd(np.bincount(self.trace.lane[marked]).max(initial=0), self.view.width)
        if dropped := bars.unlabelled + self._write(self._labels(bars, crowd), arrows, crowd):
            why = "" if self.lanes.has_row else ": lanes too thin"
            self.notes.append(f"{count_of(dropped, 'label')} left out{why}")

    def _write(self, labels: list[Label], arrows: Floats, crowd: bool) -> int:
        """Write the labels that fit, and return how many did not."""
        if len(labels) > MAX_LABELS:
            return len(labels)
        rows = self.scene.rows
        levels, x = self.selection.levels(rows).tolist(), self.places(rows)[0].tolist()
        losses = (self.scene.marks.get(cross, rows[:0]) for cross in looks.TO_CROSS)
        crosses = np.column_stack(self.places(np.concatenate(list(losses))))
        labeller = Labeller(self.sheet, self.lanes, arrows, crosses, crowd)
        return labeller.write(labels, zip(levels, x, strict=True))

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

    def _labels(self, bars: Bars, crowd: bool) -> list[Label]:
        """Return the labels, the most telling first: in a crowd, those with the rarest names.

        Equals go right to left, so that one can reach over its neighbour, in an outer row.
        """
        scene, trace = self.scene, self.trace
        records: list[tuple[bool, Label]] = []
        for look, rows in scene.marks.items():
            if look is looks.ARM or look in looks.TO_CROSS:
                continue
            if look is looks.VARIABLE and self.selection.axis == "time":  # the ruler says it
                rows = rows[~trace.is_clock[rows]]
            if look is looks.RECEIVE:  # its send says it all, if that is in view
                rows = rows[~np.isin(trace.match[rows], scene.rows)]
            sides = np.full(len(rows), _SIDES[look]) if look in _SIDES else -self.sides(rows)
            columns = rows, self.lit(rows), self.selection.levels(rows), *self.places(rows), sides
            for row, lit, *place in zip(*(column.tolist() for column in columns), strict=True):
                ink = look.ink if lit else looks.RULE.colour
                records.append((lit, Label(row, label_of(self.selection, row), ink, *place)))

        uses = Counter(trace.name[label.record] for _, label in records)
        ranked = [(1.0, label) for label in bars.labels] + [(1e6, label) for label in bars.repeats]
        for lit, label in records:
            row = label.record
            rank = (uses[trace.name[row]] if crowd else 1) / (3 if trace.is_clock[row] else 1)
            ranked.append((rank if lit else np.inf, label))
        return [label for _, label in sorted(ranked, key=lambda each: (each[0], -each[1].x))]
