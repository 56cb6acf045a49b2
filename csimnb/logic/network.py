"""A processor with peers: thread S takes messages from the network while thread P computes."""

from collections.abc import Collection, Iterable
from typing import Any

from csimnb import (
    CSIM_TIME,
    RECEIVE_ALL_PORTS,
    RESUME_ALL,
    SEND,
    TRIGGER_THREAD,
    WAIT,
    Synchron,
)
from csimnb.logic.circuit import Constant
from csimnb.logic.evaluator import Step
from csimnb.logic.events import Event, Events
from csimnb.logic.plan import Block, Plan
from csimnb.logic.processor import Processor


class Wiring(Constant):
    """Which nets cross from which processor to which."""

    def __init__(self, plan: Plan, blocks: dict[str, Block]) -> None:
        home = {gate: name for name, block in blocks.items() for gate in block.gates}
        self.audience: dict[int, list[str]] = {}  # for a net, the other processors that read it
        # For a channel (sender, receiver), the least delay of a gate whose net it carries.
        self.lookahead: dict[tuple[str, str], int] = {}
        for reader, block in blocks.items():
            for net in sorted(block.nets_read):
                if home.get(net, reader) != reader:
                    self.audience.setdefault(net, []).append(reader)
                    channel, delay = (home[net], reader), plan.delay[net]
                    self.lookahead[channel] = min(delay, self.lookahead.get(channel, delay))

    def __repr__(self) -> str:
        return f"<{len(self.audience):,} nets cut>"


class LinkJitter:
    """The random part of the delays on one processor's links."""

    __tracked__ = False

    def __init__(self) -> None:
        self.clear_at: dict[str, float] = {}

    def occupation(self, peer: str, jitter: float) -> float:
        """How long to hold the link, so that a message leaves it `jitter` from now.

        If the one before leaves later, this one follows it: the protocols need their order kept.
        """
        start = max(CSIM_TIME(), self.clear_at.get(peer, 0.0))
        self.clear_at[peer] = max(start, CSIM_TIME() + jitter)
        return self.clear_at[peer] - start

    def __repr__(self) -> str:
        return "<jitter>"


class Networked(Processor):
    """Each pair of processors has a link, and a port is named after the one at its far end."""

    window: float  # how many ticks a processor may run ahead, which bounds its peers' memory
    jitter: float
    wiring: Wiring
    link_jitter = LinkJitter()
    news = Synchron()

    def start_up(self) -> None:
        TRIGGER_THREAD(self.serve)
        super().start_up()

    def serve(self) -> None:
        """Thread S."""
        while self.expects_messages():
            message = RECEIVE_ALL_PORTS()
            self.section.write("S", "R", message.port, message.type, message.data)
            self.receive(message.port, message.type, message.data)
            RESUME_ALL(self.news)

    def expects_messages(self) -> bool:
        raise NotImplementedError

    def receive(self, peer: str, kind: str, data: Any) -> None:
        """Handle a message, on thread S."""
        raise NotImplementedError

    def block(self) -> None:
        """Make thread P wait until thread S has news."""
        since = CSIM_TIME()
        WAIT(self.news)
        self.counts.time_blocked += CSIM_TIME() - since

    def process(self, events: Collection[Event]) -> Step:
        step = super().process(events)
        self.send_events("event", step.produced)
        return step

    def send_events(self, kind: str, events: Iterable[Event]) -> None:
        """Send each event to the other processors that read its net."""
        audience = self.wiring.audience
        for event in events:
            for peer in audience.get(event[1], ()):
                self.send(peer, kind, Events(self.plan, [event]))

    def send(self, peer: str, kind: str, data: Any) -> None:
        vars(self.counts)[f"{kind}_messages"] += 1
        self.section.write("S" if kind == "marker" else "P", "S", peer, kind, data)
        held = self.link_jitter.occupation(peer, self.random.random() * self.jitter)
        SEND(peer, data, length=held, type=kind)  # the links' rate is 1
