"""Messages, the links that carry them and the ports where they wait."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING, Any

from mypy_extensions import i32, i64, mypyc_attr

from csimnb.kernel.core.backlog import Backlog, Item
from csimnb.kernel.core.context import amount, misuse
from csimnb.kernel.core.errors import suggest
from csimnb.kernel.core.heap import Entry, precedes
from csimnb.kernel.core.routines import NO_ROUTINE
from csimnb.kernel.core.statistics import Level, Tally
from csimnb.kernel.core.waits import TIMEOUT, Wait, WaitQueue

if TYPE_CHECKING:
    from csimnb.kernel.core.scheduler import Kernel


@mypyc_attr(free_list_len=1)
class Message:
    """What every receive returns.

    `data`, `length` and `type` are as given to `SEND`. `port` is the port that it came in by,
    `sent` the time it was sent, and `arrived` the time it reached that port.
    """

    def __init__(
        self, data: Any, length: Any, port: str, sent: float, arrived: float, type: str
    ) -> None:
        self.data = data
        self.length = length
        self.port = port
        self.sent = sent
        self.arrived = arrived
        self.type = type
        self._given_type: str | None = None  # as opposed to the default, its sender's port

    def __repr__(self) -> str:
        return f"Message({self.data!r}, length={self.length}, port={self.port!r}, sent={self.sent})"

    def __reduce__(self) -> tuple[object, ...]:
        return Message, (self.data, self.length, self.port, self.sent, self.arrived, self.type)


class Wire:
    """What carries the messages, one at a time. The two ways of a half-duplex link share one."""

    def __init__(self, rate: float, overhead: float, latency: float) -> None:
        self.rate = rate
        self.overhead = overhead
        self.latency = latency
        self.free_at = 0.0

    def occupation(self, length: float) -> float:
        return self.overhead + length / self.rate


class Channel(WaitQueue):
    """One direction of a link. As a queue, it holds the senders that wait for room."""

    def __init__(self, kernel: Kernel, device: i32, port: str, wire: Wire, room: float) -> None:
        super().__init__(kernel)
        self.device = device
        self.port = port
        self.wire = wire
        self.room = room
        self.promised = 0.0  # places reserved for senders that have yet to continue
        self.far_end: Inbox | None = None
        self.in_flight: i64 = 0
        self.sent: i64 = 0
        self.abandoned: i64 = 0
        self.busy = 0.0  # includes transmissions that are still to come
        self.queued = Level(0.0, 1000)
        self.wait = Tally(1000)  # from SEND to receipt
        self.label = f"SEND {port}"

    def has_room(self) -> bool:
        return self.queued.value + self.promised < self.room

    def can_send(self) -> bool:
        kept = self.kernel.kept
        return self.has_room() or (
            kept is not None and kept.queue is self and kept.reserved is not None
        )

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        return self._promise() if self.has_room() else None

    def _promise(self) -> Item:
        self.promised += 1.0
        return Item(self, None, 0, -1)

    def give_back(self, item: Item) -> None:
        self.promised -= 1.0
        self.offer_room(-1)

    def offer_room(self, cause: i64) -> None:
        sender = self.first_waiter()
        if sender is not None:
            place = self._promise()
            place.cause = cause
            self.grant(sender, place)

    def gave_up(self, wait: Wait) -> None:
        self.abandoned += 1

    def describe(self, request: object) -> str:
        return self.label

    def awaited_devices(self, request: object) -> list[int]:
        assert self.far_end is not None
        return [self.far_end.ports.device]

    def send(self, data: object, length: object, kind: str | None, timeout: object) -> object:
        kernel = self.kernel
        size = amount(length, "the length")
        parcel = self.obtain(None, 0.0, timeout)
        if parcel is None:
            return TIMEOUT
        self.promised -= 1.0
        now = arrives = kernel.now
        wire = self.wire
        occupation = wire.occupation(size)
        if occupation > 0.0:
            wire.free_at = kernel.rounder.round(max(now, wire.free_at) + occupation)
            self.busy += occupation
        if wire.free_at > now:
            arrives = wire.free_at
        parcel.since = arrives  # when it is off the wire
        if wire.latency > 0.0:
            arrives = kernel.rounder.round(arrives + wire.latency)
        inbox = self.far_end
        assert inbox is not None
        label = self.port if kind is None else kind
        message = Message(data, length, inbox.port, now, arrives, label)
        message._given_type = kind
        parcel.queue = inbox
        parcel.value = message
        if kernel.recorder is not None:
            parcel.cause = kernel.recorder.send(inbox.ports.device, label, data)
        self.sent += 1
        self.queued.shift(now, 1.0)
        self.in_flight += 1
        if arrives == now and self.in_flight == 1:
            inbox.land(parcel)
        else:
            kernel.schedule(Entry(inbox.ports.device, NO_ROUTINE, parcel), arrives)
        return True

    def reset_statistics(self) -> None:
        self.sent = self.abandoned = 0
        self.busy = 0.0
        self.queued.reset(self.kernel.now)
        self.wait.reset(self.kernel.now)


class Inbox(WaitQueue):
    """An in-port: the messages that have arrived, and those who wait on this port alone."""

    def __init__(self, ports: Ports, port: str, channel: Channel) -> None:
        super().__init__(ports.kernel)
        self.ports = ports
        self.port = port
        self.channel = channel
        self.backlog = Backlog()
        self.label = f"RECEIVE {port}"

    def land(self, parcel: Item) -> None:
        self.channel.in_flight -= 1
        parcel.order = self.kernel.next_order()
        self._offer(parcel)

    def _offer(self, parcel: Item) -> None:
        ports = self.ports
        waiter = self.first_waiter()
        rival = ports.longest_waiter_on(self) if ports.waiters.size else None
        if rival is not None and (waiter is None or precedes(rival, waiter)):
            ports.grant(rival, parcel)
        elif waiter is not None:
            self.grant(waiter, parcel)
        else:
            self.backlog.push(parcel)
            if ports.arrivals is not None:
                ports.arrivals[parcel] = None

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        parcel = self.backlog.pop()
        if parcel is not None and self.ports.arrivals is not None:
            del self.ports.arrivals[parcel]
        return parcel

    def give_back(self, item: Item) -> None:
        self.ports.arrivals = None
        self._offer(item)

    def answers(self, kept: Wait, request: object) -> bool:
        if kept.reserved is not None:
            return kept.reserved.queue is self
        return kept.queue is self or (kept.queue is self.ports and _covers(kept.request, self))

    def describe(self, request: object) -> str:
        return self.label

    def awaited_devices(self, request: object) -> list[int]:
        return [self.channel.device]

    def waiting(self) -> int:
        """How many messages the running routine could receive here without blocking."""
        kept = self.kernel.kept
        is_kept = kept is not None and kept.reserved is not None and kept.reserved.queue is self
        return int(self.backlog.size) + is_kept


def _covers(request: object, inbox: Inbox) -> bool:
    return not isinstance(request, list) or inbox in request


class Ports(WaitQueue):
    """A device's ports. As a queue, it holds those who wait on a list of them, or (None) on all."""

    def __init__(self, kernel: Kernel, device: i32) -> None:
        super().__init__(kernel)
        self.device = device
        self.inboxes: dict[str, Inbox] = {}
        self.channels: dict[str, Channel] = {}
        # Every waiting message by arrival, so that a hub need not scan its ports. Made on demand.
        self.arrivals: OrderedDict[Item, None] | None = None

    def inbox(self, port: object) -> Inbox:
        inbox = self.inboxes.get(port) if isinstance(port, str) else None
        if inbox is None:
            raise self._no_port(port, "in", list(self.inboxes), list(self.channels))
        return inbox

    def channel(self, port: object) -> Channel:
        channel = self.channels.get(port) if isinstance(port, str) else None
        if channel is None:
            raise self._no_port(port, "out", list(self.channels), list(self.inboxes))
        return channel

    def _no_port(self, port: object, way: str, usable: list[str], others: list[str]) -> Exception:
        if not isinstance(port, str):
            return misuse(f'a port is named by a string, such as "{way}", not by {port!r}.')
        if port in others:
            return misuse(
                f"port {port!r} is not an {way}-port: its link is smplx, and runs the other way. "
                "Swap the link's ends, or make it fdplx."
            )
        return misuse(
            f"no link is connected to {way}-port {port!r}. {suggest(port, usable, way + '-ports')} "
            "A port exists once the topology links it."
        )

    def choose(self, ports: Any) -> list[Inbox]:
        if not hasattr(ports, "__iter__"):
            raise self._no_port(ports, "in", [], [])
        chosen = [self.inbox(port) for port in ports]
        if not chosen:
            raise misuse("the list of ports is empty. Link an in-port of this device, and list it.")
        return chosen

    def require_inbox(self) -> None:
        if not self.inboxes:
            raise misuse("this device has no in-port to receive on. Link one in the topology.")

    def _listed(self, request: object) -> list[Inbox]:
        return request if isinstance(request, list) else list(self.inboxes.values())

    def longest_waiter_on(self, inbox: Inbox) -> Wait | None:
        first = self.first_waiter()
        if first is not None and _covers(first.request, inbox):
            return first
        for wait in self.waiters.in_order():
            if isinstance(wait, Wait) and _covers(wait.request, inbox):
                return wait
        return None

    def reserve(self, wait: Entry, request: object, priority: float) -> Item | None:
        earliest: Item | None = None
        if request is None and len(self.inboxes) > 8:
            if self.arrivals is None:
                parcels = [one for box in self.inboxes.values() for one in box.backlog.in_order()]
                self.arrivals = OrderedDict.fromkeys(sorted(parcels, key=lambda one: one.order))
            earliest = next(iter(self.arrivals), None)
        else:
            for inbox in self._listed(request):
                first = inbox.backlog.first
                if first is not None and (earliest is None or first.order < earliest.order):
                    earliest = first
        return None if earliest is None else earliest.queue.reserve(wait, None, 0.0)

    def answers(self, kept: Wait, request: object) -> bool:
        if kept.reserved is None:
            return any(inbox.answers(kept, None) for inbox in self._listed(request))
        inbox = kept.reserved.queue
        return isinstance(inbox, Inbox) and inbox.ports is self and _covers(request, inbox)

    def describe(self, request: object) -> str:
        if not isinstance(request, list):
            return "RECEIVE any port"
        inboxes: list[Inbox] = request
        more = ", …" if len(inboxes) > 6 else ""
        return "RECEIVE " + ", ".join([inbox.port for inbox in inboxes[:6]]) + more

    def awaited_devices(self, request: object) -> list[int]:
        return [inbox.channel.device for inbox in self._listed(request)]


def receive(queue: WaitQueue, request: object, timeout: object) -> object:
    parcel = queue.obtain(request, 0.0, timeout)
    if parcel is None:
        return TIMEOUT
    kernel, inbox, message = queue.kernel, parcel.queue, parcel.value
    assert isinstance(inbox, Inbox) and isinstance(message, Message)
    channel = inbox.channel
    channel.queued.shift(kernel.now, -1.0)
    channel.wait.add(kernel.now, kernel.now - message.sent)
    recorder = kernel.recorder
    cause = -1 if recorder is None else recorder.receive(channel.device, message, parcel.cause)
    if channel.waiters.size:
        channel.offer_room(cause)
    return message


def ports_of(kernel: Kernel, device: i32) -> Ports:
    table = kernel.registry.ports
    if not table:
        table.extend([None] * len(kernel.devices))
    ports = table[device]
    if ports is None:
        ports = table[device] = Ports(kernel, device)
    return ports


def lay_channel(
    kernel: Kernel, source: i32, out_port: str, target: i32, in_port: str, wire: Wire, room: float
) -> None:
    channel = Channel(kernel, source, out_port, wire, room)
    ports_of(kernel, source).channels[out_port] = channel
    ports = ports_of(kernel, target)
    channel.far_end = ports.inboxes[in_port] = Inbox(ports, in_port, channel)
    kernel.registry.channels.append(channel)


def occupation_to_come(kernel: Kernel) -> dict[Channel, float]:
    """For each channel, how much of its `busy` time lies after the present."""
    future: dict[Channel, float] = {}
    for entry in kernel.agenda.entries():
        parcel = entry.var
        if isinstance(parcel, Item) and parcel.since > kernel.now:
            inbox, message = parcel.queue, parcel.value
            assert isinstance(inbox, Inbox) and isinstance(message, Message)
            channel = inbox.channel
            ahead = min(parcel.since - kernel.now, channel.wire.occupation(float(message.length)))
            future[channel] = future.get(channel, 0.0) + ahead
    return future
