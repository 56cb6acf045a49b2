"""All the links of a simulation."""

from __future__ import annotations

from typing import Any

from mypy_extensions import i32, i64

from csimnb.kernel.core.backlog import Item
from csimnb.kernel.core.scheduler import Scheduler
from csimnb.kernel.primitives.broadcasts import Broadcasts
from csimnb.kernel.primitives.links import Channel, Inbox, Ports, Wire
from csimnb.kernel.primitives.messages import Message
from csimnb.kernel.primitives.unreliable import Faults


class Network:
    def __init__(self) -> None:
        self.ports: list[Ports | None] = []  # by device; empty in a model with no links
        self.channels: list[Channel] = []
        self.last_wire = Wire(1.0, 0.0, 0.0)
        self.faults = Faults()
        self.broadcasts: Broadcasts | None = None

    def ports_of(self, kernel: Scheduler, device: i32) -> Ports:
        if not self.ports:
            self.ports = [None] * len(kernel.devices)
        ports = self.ports[i64(device)]
        if ports is None:
            ports = self.ports[i64(device)] = Ports(kernel, device)
        return ports

    def add_link(self, kernel: Scheduler, link: Any) -> None:
        source, target = int(link.source), int(link.target)
        out_port, in_port, direction, room = link.out_port, link.in_port, link.direction, link.queue
        rate, overhead, latency = link.rate, link.overhead, link.latency
        wire = self._wire(rate, overhead, latency)
        self._add(Channel(kernel, source, out_port, wire, room), target, in_port, link.faults)
        if direction != "smplx":
            back = wire if direction == "hdplx" else self._wire(rate, overhead, latency)
            self._add(Channel(kernel, target, in_port, back, room), source, out_port, link.faults)

    def _wire(self, rate: float, overhead: float, latency: float) -> Wire:
        """A wire that no message occupies has no state, so links can share it."""
        last, wire = self.last_wire, Wire(rate, overhead, latency)
        if wire.takes_time or last.takes_time or last.latency != latency:
            self.last_wire = wire
        return self.last_wire

    def _add(self, channel: Channel, target: i32, in_port: str, faults: object) -> None:
        self.ports_of(channel.kernel, channel.device).add_channel(channel)
        ports = self.ports_of(channel.kernel, target)
        inbox = channel.far_end = Inbox(ports, in_port, channel)
        ports.add_inbox(inbox)
        self.channels.append(channel)
        if faults is not None:
            self.faults.mishaps_of(channel).set_up(faults)

    def broadcasts_of(self, kernel: Scheduler) -> Broadcasts:
        if self.broadcasts is None:
            self.broadcasts = Broadcasts(kernel)
        return self.broadcasts

    def occupation_to_come(self, kernel: Scheduler) -> dict[Channel, float]:
        """For each channel, how much of its `busy` time lies after the present."""
        future: dict[Channel, float] = {}
        for entry in kernel.agenda.entries() if self.channels else []:
            item = entry.var
            if isinstance(item, Item) and item.since > kernel.now:
                inbox, message = item.queue, item.value
                assert isinstance(inbox, Inbox) and isinstance(message, Message)
                channel = inbox.channel
                ahead = min(item.since - kernel.now, channel.wire.occupation(message._size))
                future[channel] = future.get(channel, 0.0) + ahead
        return future

    def reset_statistics(self, kernel: Scheduler) -> None:
        for channel in self.channels:
            channel.reset_statistics()
        for channel, ahead in self.occupation_to_come(kernel).items():
            channel.busy = ahead
