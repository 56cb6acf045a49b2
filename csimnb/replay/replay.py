"""Taking a fresh kernel through a journal's history."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from copy import copy
from math import inf

from csimnb.debugging.breakpoints import Breakpoint
from csimnb.debugging.changes import Listener
from csimnb.debugging.moment import LIVELOCK, START, Moment, Spot
from csimnb.debugging.monitor import BreakpointMonitor, Hit, Memory
from csimnb.replay.fingerprint import Fingerprint
from csimnb.replay.journal import Journal
from csimnb.running.drive import drive
from csimnb.running.output import EVENTS, Capture, Printed
from csimnb.state.snapshot import Swaps, restore


class Replay:
    """Making one puts the notebook back as it was at the start.

    It keeps so many `records`, and notes in `hits` where `points` would have stopped it.
    """

    def __init__(
        self,
        journal: Journal,
        records: int,
        points: Iterable[Breakpoint] = (),
        simulation: object = None,
    ) -> None:
        blueprint = copy(journal.blueprint)
        blueprint.records = records
        self.journal = journal
        self.kernel = journal.build(blueprint.build)
        self.points = list(points)
        self.simulation = simulation
        self.memory = Memory()
        self.listener: Listener | None = None
        self.hits: deque[tuple[Moment, Hit]] = deque(maxlen=20)
        self.printed: Printed = deque(maxlen=EVENTS)
        self.moment = START
        self.edits_made = 0
        self.swap = Swaps(self.kernel.devices)
        restore(journal.baseline.saved, self.swap)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.kernel, self.journal.baseline)

    def reach(self, target: Moment) -> None:
        """Go on to a moment, and make the edits up to and at it. One that has diverged may not."""
        edits = self.journal.edits
        while self.edits_made < len(edits) and edits[self.edits_made].moment.leads_to(target):
            edit = edits[self.edits_made]
            self._run_to(edit.moment)
            if self.kernel.count != edit.moment.events:
                return
            if self.listener is not None:
                self.listener.after_run()
            edit.apply(self.kernel, self.swap)
            if self.listener is not None:
                self.listener.after_edit()
            self.edits_made += 1
        self._run_to(target)

    def wait_until(self, time: float) -> None:
        """Note the breakpoints on times between the last event and this one."""
        monitor = BreakpointMonitor(
            self.kernel, self.points, self.simulation, self.memory, notes=True
        )
        monitor.finish(time)
        self.hits.extend((self.moment, hit) for hit in monitor.hits)

    def _run_to(self, target: Moment) -> None:
        if self.moment == target:
            return
        if not target.pauses:
            self._run(target.events, None)
            return
        if self.moment.events < target.events:
            self._run(target.events - 1, None)
        for spot in target.pauses[len(self.moment.pauses) :]:
            self._run(target.events, spot)

    def _run(self, events: int, spot: Spot | None) -> None:
        """To the end of that event, or to a spot in it, through every stop of the model's own."""
        kernel = self.kernel
        goal = None if spot is LIVELOCK else spot
        monitor = BreakpointMonitor(
            kernel,
            self.points,
            self.simulation,
            self.memory,
            goal,
            notes=True,
            listener=self.listener,
        )
        with monitor, Capture(kernel, self.printed, False):
            while kernel.error is None and (kernel.count < events or kernel.paused is not None):
                reason = drive(kernel, inf, events)
                if reason == "interrupted":
                    raise KeyboardInterrupt
                if reason == "finished" or spot is not None:
                    break
            monitor.finish(kernel.now)
        self.hits.extend((self.moment.then(hit.events, hit.spot), hit) for hit in monitor.hits)
        self.moment = self.moment.then(events, spot)
