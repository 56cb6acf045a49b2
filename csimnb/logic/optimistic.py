"""The optimistic coordinator (Jefferson's Time Warp): process what is here, and repair mistakes.

A processor saves its state before each step. A straggler, which is an event for a time that it has
already processed, rolls it back, and anti-messages cancel what the undone steps had sent. Global
virtual time (GVT) is a time that no rollback can go below: older steps are committed and forgotten.
"""

from collections import deque
from math import inf
from typing import Any, NamedTuple

from csimnb import DELAY, RESUME_ALL
from csimnb.logic.evaluator import Step
from csimnb.logic.events import Event, Events
from csimnb.logic.marker import Marker, MarkerRing


class Checkpoint(NamedTuple):
    """A step, and the state before it. Only the nets that the step overwrote are saved."""

    lvt: int
    nets: list[Event]
    step: Step

    def __repr__(self) -> str:
        return f"step@{self.step.time}"


class Arrival(NamedTuple):
    kind: str
    message: Events

    def __repr__(self) -> str:
        return f"{self.kind} {self.message}"


class TimeWarp(MarkerRing):
    """Thread P steps and rolls back; thread S collects messages for it, and finds GVT."""

    gvt: float = 0
    rollbacks = 0
    history: deque[Checkpoint] = deque()  # the steps that may yet be undone, oldest first
    arrivals: list[Arrival] = []  # from thread S, for thread P
    earliest_sent = inf  # since the marker was last here
    steps_since_marker = 0
    gvt_interval: int

    def coordinate(self) -> None:
        while self.gvt < inf:
            if self.arrivals:
                self.take_arrivals()
            elif self.may_advance():
                self.advance()
            else:
                self.block()

    def may_advance(self) -> bool:
        return self.next_time() < self.gvt + self.window

    def advance(self) -> None:
        """Save the state and take the next step, safe or not."""
        lvt = self.lvt
        events = self.dequeue(self.next_time())
        nets = self.nets.save(events)
        self.history.append(Checkpoint(lvt, nets, self.process(events)))
        self.steps_since_marker += 1
        self.counts.peak_saved_states = max(self.counts.peak_saved_states, len(self.history))

    def accept(self, peer: str, kind: str, data: Any) -> None:
        self.arrivals.append(Arrival(kind, data))

    def take_arrivals(self) -> None:
        """Queue each event, and let each anti-message annihilate its twin; roll back if late."""
        arrivals, self.arrivals = self.arrivals, []
        earliest = min(arrivals, key=lambda arrival: arrival.message.time)
        is_late = earliest.message.time <= self.lvt
        if is_late:
            self.log("P", "straggler", earliest if earliest.kind == "anti" else earliest.message)
            self.roll_back(earliest.message.time)
        for kind, message in arrivals:
            if kind == "event":
                self.enqueue("P", message.events)
            else:  # links keep their order, so the twin came first
                self.agenda.remove(message.events)
                self.log("P", "annihilate", message)
        if is_late:
            DELAY(0)  # so that someone stepping through sees the restored state

    def roll_back(self, time: int) -> None:
        """Undo every step at or after `time`, latest first, and cancel what those produced."""
        self.rollbacks += 1
        cancelled: list[Event] = []
        while self.history and self.history[-1].step.time >= time:
            lvt, nets, step = self.history.pop()
            self.nets.apply(nets)
            self.agenda.remove(step.produced)
            self.agenda.add(step.consumed)
            cancelled += step.produced
            self.counts.events_undone += len(step.produced)
            self.counts.evaluations_undone += step.evaluations
        self.log("P", "rollback", f"{self.lvt}->{lvt}")
        self.set_lvt(lvt)
        self.send_events("anti", sorted(cancelled))

    # Global virtual time, on thread S

    def send(self, peer: str, kind: str, data: Any) -> None:
        if kind != "marker":
            self.earliest_sent = min(self.earliest_sent, data.time)
        super().send(peer, kind, data)

    def ready_for_marker(self) -> bool:
        idle = not (self.busy or self.arrivals or self.may_advance())
        return idle or self.steps_since_marker >= self.gvt_interval

    def visit(self, marker: Marker) -> None:
        """GVT is the earliest time of any work still to do, or any message perhaps in flight."""
        to_do = [self.lvt if self.busy else self.next_time()]
        to_do += [arrival.message.time for arrival in self.arrivals]
        marker = self.with_report(marker, min(self.earliest_sent, *to_do))
        self.earliest_sent, self.steps_since_marker = inf, 0
        if marker.time == inf:
            self.end_run(marker)
        else:
            self.collect_fossils(marker.time)
            self.pass_on(marker)

    def end_run(self, marker: Marker) -> None:
        self.collect_fossils(inf)
        super().end_run(marker)

    def committed_until(self) -> float:
        return self.gvt

    def collect_fossils(self, gvt: float) -> None:
        """Commit the steps before GVT and drop their saved states, which keeps memory bounded."""
        if gvt > self.gvt:
            self.gvt = gvt
            self.section.write("S", "P", None, "GVT", gvt)
            while self.history and self.history[0].step.time < gvt:
                self.commit(self.history.popleft().step)
            RESUME_ALL(self.news)
