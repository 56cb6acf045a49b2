"""The conservative coordinator (Chandy, Misra and Bryant): process only what is known to be safe.

A channel's clock is a promise: no event earlier than that will come by it. A step is safe when its
time is below every channel clock. Processors that wait for each other's promises would deadlock,
and the two subclasses are the two classic cures.
"""

from math import inf
from typing import Any, NamedTuple

from csimnb import RESUME_ALL
from csimnb.logic.events import Events
from csimnb.logic.marker import Marker, MarkerRing
from csimnb.logic.network import Networked


class Conservative(Networked):
    """The rule of safety. Alone it would deadlock."""

    clocks: dict[str, float] = {}  # of the channel from each neighbour

    def start_up(self) -> None:
        for peer in self.plan.blocks:
            if self.lookahead(peer, self.name) < inf:
                self.raise_clock(peer, self.lookahead(peer, self.name))
        super().start_up()

    def coordinate(self) -> None:
        while (time := self.next_time()) < inf:
            if time < self.safe_before():
                self.commit(self.process(self.dequeue(time)))
            else:
                self.block()

    def safe_before(self) -> float:
        return min(self.clocks.values(), default=inf)

    def lookahead(self, sender: str, receiver: str) -> float:
        """How far beyond the sender's step any event that it sends the receiver must lie.

        Where nets run only the other way, a channel that carries no events holds the receiver
        within the window. Otherwise it could run ahead for ever, and flood the sender.
        """
        channels = self.wiring.lookahead
        without_nets = self.window if (receiver, sender) in channels else inf
        return channels.get((sender, receiver), without_nets)

    def accept_event(self, peer: str, message: Events) -> None:
        """An event shows how far its sender has got. With equal delays, the clock is its time."""
        ((time, net, _),) = message.events
        self.raise_clock(peer, time - self.plan.delay[net] + self.lookahead(peer, self.name))
        self.enqueue("S", message.events)

    def raise_clock(self, peer: str, time: float) -> None:
        if time > self.clocks.get(peer, 0):
            self.clocks[peer] = time
            self.section.write("S", "P", peer, "SE.CI.CC", time)


class NullMessages(Conservative):
    """Avoids deadlock: whenever it can promise a neighbour more, it says so in a null message."""

    promised: dict[str, float] = {}  # to each neighbour

    def coordinate(self) -> None:
        lookaheads = {peer: self.lookahead(self.name, peer) for peer in self.plan.blocks}
        self.promised = {peer: ticks for peer, ticks in lookaheads.items() if ticks < inf}
        while (time := self.next_time()) < inf:
            self.send_nulls(min(time, self.safe_before()))
            if time < self.safe_before():
                self.commit(self.process(self.dequeue(time)))
            else:
                self.block()
        self.send_nulls(inf)

    def send_nulls(self, horizon: float) -> None:
        """No step here will be earlier than `horizon`, so no event earlier than a lookahead on."""
        for peer, promised in self.promised.items():
            promise = horizon + self.lookahead(self.name, peer)
            # A channel that only keeps the window need not report every tick.
            worth = 1 if (self.name, peer) in self.wiring.lookahead else self.window / 2
            if promise >= promised + worth:
                self.promised[peer] = promise
                self.send(peer, "null", promise)

    def expects_messages(self) -> bool:
        return self.safe_before() < inf

    def receive(self, peer: str, kind: str, data: Any) -> None:
        if kind == "null":
            self.raise_clock(peer, data)
        else:
            self.accept_event(peer, data)


class Release(NamedTuple):
    """Word from the marker's holder that no processor has a step before `time`."""

    time: float

    def __repr__(self) -> str:
        return f"safe@{self.time}"


class DeadlockRecovery(Conservative, MarkerRing):
    """Lets deadlocks happen, finds them with the marker, and frees the earliest step of all."""

    deadlocks = 0

    def ready_for_marker(self) -> bool:
        time = self.next_time()
        return not self.busy and (time == inf or time >= self.safe_before())

    def visit(self, marker: Marker) -> None:
        marker = self.with_report(marker, self.next_time())
        if marker.quiet < len(marker.reports):
            self.pass_on(marker)
        elif marker.time == inf:
            self.end_run(marker)
        else:  # a whole lap found everyone blocked, with no message on its way to wake them
            self.break_deadlock(marker)

    def break_deadlock(self, marker: Marker) -> None:
        self.deadlocks += 1
        release = Release(marker.time)
        self.log("S", "deadlock", release)
        for peer in marker.reports:
            if peer != self.name:
                self.send(peer, "marker", release)
        self.release(release.time)
        self.marker = marker
        self.offer_marker()

    def release(self, time: float) -> None:
        for peer in self.clocks:
            self.raise_clock(peer, time + self.lookahead(peer, self.name))
        RESUME_ALL(self.news)

    def accept(self, peer: str, kind: str, data: Any) -> None:
        if isinstance(data, Release):
            self.release(data.time)
        else:
            self.accept_event(peer, data)
