"""What the two ways of painting share: where records go, their marks, and arrows."""

from dataclasses import replace

import numpy as np

from csimnb.plots.diagram import looks
from csimnb.plots.diagram.lanes import Lanes
from csimnb.plots.diagram.scene import Scene
from csimnb.plots.diagram.selection import THREAD_KINDS
from csimnb.plots.diagram.sheet import Sheet
from csimnb.plots.style import tint
from csimnb.trace.columns import NONE, Floats, Ints, Mask
from csimnb.trace.faults import LOSSES

_SHORTFALL = 14.0  # points
_MOST_HATCHED = 40  # each takes milliseconds to draw


class Painter:
    """Gives the records of a scene their places on a sheet, and draws its arrows."""

    def __init__(self, sheet: Sheet, scene: Scene) -> None:
        self.sheet, self.scene, self.view = sheet, scene, sheet.view
        self.selection, self.trace = scene.selection, scene.selection.trace
        self.lanes = Lanes(self.view, scene.levels, scene.threads.depth)
        self.offset = 0.0  # of a send or receive from the axis
        self.notes: list[str] = []
        self.arrows: list[tuple[Floats, Ints]] = []  # lines x0, y0, x1, y1, and their targets

    def sides(self, rows: Ints) -> Ints:
        """Return -1 for a message whose peer is above, 1 if below, and 0 for other records."""
        trace = self.trace
        peer = np.append(self.selection.level, NONE)[trace.peer_lane[rows]]
        side = np.where(peer > self.selection.levels(rows), 1, -1)
        return side * (trace.is_send[rows] | trace.is_receive[rows])

    def places(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return where those records are on the sheet."""
        y = self.lanes.axis(self.selection.levels(rows)) + self.sides(rows) * self.offset
        if (is_loss := self.trace.is_fault[rows]).any():
            is_loss &= self.trace.name.take(rows).among(LOSSES)
            y[is_loss] = self._heights_of_crosses(rows[is_loss])
        if (run := self.trace.run) and self.scene.threads.track:
            tracks = self.scene.threads.track
            track = np.array([tracks.get(task, NONE) for task in run.task[rows].tolist()])
            on_track = run.kind.take(rows).among(THREAD_KINDS)
            on_track &= (track != NONE) & (track < self.lanes.tracks)
            y += on_track * self.lanes.middle_of_track(track)
        return self.view.across(self.selection.x[rows]), y

    def _heights_of_crosses(self, losses: Ints) -> Floats:
        """A lost message ends short of its receiver's lane, and a dropped one near its sender's."""
        sends = self.trace.loss[losses]
        receiver = self.selection.levels(losses)
        sender = np.where(sends == NONE, NONE, self.selection.levels(sends))
        is_dropped = self.trace.name.take(losses).among(["dropped"]) & (sender != NONE)
        near, far = np.where(is_dropped, [sender, receiver], [receiver, sender])
        gap = min(_SHORTFALL, self.view.pitch * 0.3)
        below = self.lanes.threads_height(near) + gap
        return self.lanes.axis(near) + np.where(far > near, below, -gap)

    def paint_outages(self) -> None:
        """Shade each lane while it is down, or cut off."""
        for look, spans in self.scene.outages.items():
            level, left, right = spans.T
            y, half = self.lanes.axis(level), self.lanes.core * (0.7 if look is looks.DOWN else 1)
            x0, x1 = self.view.across(left), self.view.across(right)
            if len(spans) > _MOST_HATCHED:
                look = replace(look, hatch=None, fill=tint(look.colour, 0.5))
            self.sheet.areas(look, x0, y - half, x1, y + half)

    def lit(self, rows: Ints) -> Mask:
        """Return which rows keep their colour: all, or the chosen one with its two cones."""
        if not (focus := self.scene.focus):
            return np.ones(len(rows), dtype=bool)
        lit: Mask = focus.causes[rows] | focus.effects[rows] | (rows == focus.row)
        return lit

    def paint_marks(self) -> None:
        """Draw the scene's marks, and ring the chosen record."""
        for look, rows in self.scene.marks.items():
            lit = self.lit(rows)
            self.sheet.marks(look, *self.places(rows[lit]))
            if not lit.all():
                self.sheet.marks(look, *self.places(rows[~lit]), faded=True)
        if (focus := self.scene.focus) and self.selection.shown[focus.row]:
            self.sheet.marks(looks.CHOSEN, *self.places(np.array([focus.row])))

    def paint_arrows(self) -> Floats:
        """Draw the scene's arrows, and return them as rows of x0, y0, x1, y1."""
        drawn = [np.empty((0, 4))]
        for look, targets in self.scene.arrows.items():
            sources = self.scene.sources(targets)
            ends = np.column_stack([*self.places(sources), *self.places(targets)])
            gap = np.where(self.trace.is_receive[targets], 2.5 * self.sheet.scale, 0)
            lit = self.lit(sources) & self.lit(targets)
            if focus := self.scene.focus:
                before = lit & ~focus.effects[targets]
                after = lit & ~focus.causes[sources]
                lit = before | after
                if not self.scene.folded:
                    self.sheet.lines(looks.CAUSES, *ends[before].T)
                    self.sheet.lines(looks.EFFECTS, *ends[after].T)
            received = ends[:, 2].copy()
            if look in (looks.MESSAGE, looks.ANTI) and not self.scene.folded:
                ends[:, 2] = np.clip(self._arrivals(targets), ends[:, 0], received)
            waited = ends[:, 2] < received
            for faded, part in ((False, lit), (True, ~lit)):
                self.sheet.lines(look, *ends[part].T, faded=faded)
                x, y = ends[part & waited, 2:].T
                self.sheet.lines(looks.QUEUED, x, y, received[part & waited], y, faded=faded)
                if self.sheet.scale > 0.5 and look not in looks.TO_CROSS.values():
                    self.sheet.heads(look, *ends[part].T, gap=(gap * ~waited)[part], faded=faded)
            drawn.append(ends)
            waits = np.column_stack([ends[:, 2:], received, ends[:, 3]])
            self.arrows += (ends, targets), (waits[waited], targets[waited])
        return np.concatenate(drawn)

    def _arrivals(self, receives: Ints) -> Floats:
        """Return where on the sheet each message reached its port."""
        trace, x = self.trace, self.selection.x[receives]
        if trace.run and trace.instants:
            arrived = trace.run.arrived[receives]
            waited = arrived < trace.time[receives]
            arrived = arrived[waited]
            if self.selection.axis == "time":
                x[waited] = arrived
            elif self.selection.axis == "realtime":
                x[waited] = trace.realtime[np.searchsorted(trace.time, arrived)]
            else:
                times, first, last = trace.instants
                after = np.searchsorted(times, arrived)
                before = np.maximum(after - 1, 0)
                early = (times[after] - arrived) / np.maximum(times[after] - times[before], 1e-300)
                x[waited] = first[after] - np.minimum(early, 1) * (
                    first[after] - last[before]
                ).clip(0)
                sent = trace.match[receives[waited]]
                x[waited] = np.maximum(x[waited], trace.position[sent] + 1)
        return self.view.across(x)
