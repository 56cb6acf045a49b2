"""A marker that goes round the processors to learn what none of them can see alone.

Each adds its earliest time, and how many messages it has sent to each peer. The marker stays with
a processor until all the messages that it knows of have arrived there, so none slips past unseen.
The conservative protocol finds deadlocks with it, and the optimistic one global virtual time.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from csimnb import CALL_THREAD, RESUME_ALL
from csimnb.logic.evaluator import Step
from csimnb.logic.events import Event
from csimnb.logic.network import Networked


class Report(NamedTuple):
    time: float
    sent: dict[str, int]


class Marker:
    """Each visit makes a new one, so the trace keeps every marker as it was sent."""

    def __init__(self, reports: dict[str, Report], quiet: int = 0, last_lap: bool = False) -> None:
        self.reports = reports  # the latest from each processor
        self.quiet = quiet  # visits in a row, from the last processor that had sent something
        self.last_lap = last_lap
        self.time = min(report.time for report in reports.values())

    def __repr__(self) -> str:
        return "end" if self.last_lap else f"min@{self.time}"


class MarkerRing(Networked):
    """A processor that takes its turn with the marker. That is the work of thread S."""

    marker: Marker | None = None  # while it is here
    sent: dict[str, int] = {}  # messages other than the marker, by peer
    received: dict[str, int] = {}
    ending = False
    ended = False

    def start_up(self) -> None:
        if self.name == "P1":
            self.marker = Marker(dict.fromkeys(self.plan.blocks, Report(0, {})))
        super().start_up()

    def ready_for_marker(self) -> bool:
        """Whether the protocol lets this processor report now."""
        raise NotImplementedError

    def visit(self, marker: Marker) -> None:
        """Report, act on what the marker then says, and pass it on."""
        raise NotImplementedError

    def tend_marker(self) -> None:
        """Take this processor's turn, if the marker is here and the time has come."""
        marker = self.marker
        if marker and self.ready_for_marker() and not self.awaits_messages(marker):
            self.marker = None
            self.visit(marker)

    def awaits_messages(self, marker: Marker) -> bool:
        return any(
            report.sent.get(self.name, 0) > self.received.get(peer, 0)
            for peer, report in marker.reports.items()
        )

    def with_report(self, marker: Marker, time: float) -> Marker:
        has_sent = self.sent != marker.reports[self.name].sent
        reports = marker.reports | {self.name: Report(time, dict(self.sent))}
        return Marker(reports, 1 if has_sent else marker.quiet + 1)

    def pass_on(self, marker: Marker) -> None:
        successor = int(self.name[1:]) % len(self.plan.blocks) + 1
        self.send(f"P{successor}", "marker", marker)

    def end_run(self, marker: Marker) -> None:
        """Send the marker on a last lap, which tells everyone that nothing is left to do."""
        self.ending = True
        self.pass_on(Marker(marker.reports, last_lap=True))
        RESUME_ALL(self.news)

    def expects_messages(self) -> bool:
        return not self.ended

    def receive(self, peer: str, kind: str, data: Any) -> None:
        if not isinstance(data, Marker):
            self.received[peer] = self.received.get(peer, 0) + 1
            self.accept(peer, kind, data)
        elif not data.last_lap:
            self.marker = data
        else:
            self.ended = True
            if not self.ending:
                self.end_run(data)
        self.tend_marker()

    def accept(self, peer: str, kind: str, data: Any) -> None:
        """Handle a message other than the marker."""
        raise NotImplementedError

    def send(self, peer: str, kind: str, data: Any) -> None:
        if not isinstance(data, Marker):
            self.sent[peer] = self.sent.get(peer, 0) + 1
        super().send(peer, kind, data)

    def process(self, events: Collection[Event]) -> Step:
        step = super().process(events)
        self.offer_marker()
        return step

    def block(self) -> None:
        self.offer_marker()
        super().block()

    def offer_marker(self) -> None:
        """Have the marker looked at again, as soon as thread P pauses."""
        if self.marker:
            CALL_THREAD(self.tend_marker)
